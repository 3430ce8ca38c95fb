"""A benchmark that the program draws itself, so that an empty install has something to judge."""
