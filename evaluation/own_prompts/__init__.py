"""Visitors' own prompts in an arena: screened, made into two images, voted on, and offered."""
