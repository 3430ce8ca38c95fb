"""Running a metric over a benchmark as a job, and storing its results."""
