"""Stored images: the originals, and the copies that browsers get."""
