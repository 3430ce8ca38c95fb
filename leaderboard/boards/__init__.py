"""Computes boards from observations, stores them, and keeps them up to date."""
