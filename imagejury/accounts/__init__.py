"""Signing in, the first admin, and the staff whom an admin adds."""
