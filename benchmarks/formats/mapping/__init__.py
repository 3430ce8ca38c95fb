"""Reads any layout of files by one mapping: what the user said, and what leaves no doubt.

`reader` goes through a folder. Prompts without a table come from `prompt_lists`, and images that no
table names from `trees`, by `patterns`. For each table, `layouts` finds which column holds which of
the `fields`, and turns a wide row into one row a label, which `score_rows` or `vote_rows`
reads. `doubts` refuses what would be lost, and `recipes` checks and saves the user's choices.
"""
