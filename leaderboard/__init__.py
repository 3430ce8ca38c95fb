"""Boards: rankings of models computed from observations."""
