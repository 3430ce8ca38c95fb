"""The mathematics of boards: arrays in, small frozen dataclasses out. See docs/statistics.md."""
