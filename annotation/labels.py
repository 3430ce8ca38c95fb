"""Keeps `Label` where protocols in other packages import it from. Ours use `protocols.labels`."""

from annotation.protocols.labels import Label

__all__ = ["Label"]
