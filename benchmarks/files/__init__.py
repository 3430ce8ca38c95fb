"""Reads and writes tables, archives and images as people save them. Imports no Django."""
