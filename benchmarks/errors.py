"""Keeps `UserError` where other packages' plug-ins import it from. Ours use `imagejury.core`."""

from imagejury.core.errors import UserError

__all__ = ["UserError"]
