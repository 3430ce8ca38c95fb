"""Automatic judging: metrics and their runs."""
