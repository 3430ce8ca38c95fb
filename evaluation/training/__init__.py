"""Fits models as jobs, and trains FGA-BLIP2 evaluators from human labels."""
