"""Loads the networks that turn images, faces and texts into vectors."""
