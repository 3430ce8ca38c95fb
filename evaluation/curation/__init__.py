"""From posts to prompts, and from prompts to outputs: the parts that call a model.

The parts that call none are in `benchmarks.curation`.
"""
