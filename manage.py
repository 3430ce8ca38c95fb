#!/usr/bin/env python
"""Django's own commands (makemigrations, shell, ...). The product's are in `./run --help`."""

import os
import sys

from django.core.management import execute_from_command_line

if __name__ == "__main__":
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "imagejury.settings")
    execute_from_command_line(sys.argv)
