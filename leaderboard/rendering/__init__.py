"""Turns a computed board into tables, charts, files and sentences."""
