"""Runs the command as `python -m imagejury`."""

import sys
from pathlib import Path

if __name__ == "__main__":
    # Python puts the working folder first, where a user's `evaluation.py` would shadow ours.
    if not sys.flags.safe_path and Path(sys.path[0]) != Path(__file__).parent.parent:
        del sys.path[0]

    from imagejury.cli import main

    raise SystemExit(main())
