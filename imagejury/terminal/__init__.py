"""What the commands share: flags, tables and progress bars."""
