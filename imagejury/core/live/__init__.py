"""Tells open pages, over WebSockets, that they should fetch themselves again."""
