"""What every format is built from: the interface, the records, and shared readers and writers."""
