"""The lowest layer, which every app builds on: errors, jobs, rate limits, live pages and SQL."""
