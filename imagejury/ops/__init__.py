"""What it takes to host the site: the audit log, monitoring, checks and backups."""
