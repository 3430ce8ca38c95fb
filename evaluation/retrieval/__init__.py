"""Indexes collections of images, searches them, and measures the results by judgments."""
