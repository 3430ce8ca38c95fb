"""Benchmarks, their prompts, models, outputs and images, and the observations made of them."""
