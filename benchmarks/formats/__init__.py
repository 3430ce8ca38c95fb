"""Files in and out. Nothing here knows of Django or the database.

This file imports nothing, so that a command which needs only `tables` starts quickly.
"""
