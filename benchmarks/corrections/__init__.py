"""Putting mistakes right: undoing an import, renaming, merging and deleting.

Each is one transaction. The apps above keep their own tables in step by the signals in `signals`.
"""
