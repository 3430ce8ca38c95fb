"""Turns social media posts into prompts, and asks image generators for their outputs."""
