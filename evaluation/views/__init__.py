"""The pages of runs and of their results."""
