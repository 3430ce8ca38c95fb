"""Checking raters' work: controls, screening, adjudication, consensus and reported images."""
