"""The names of the judges that the environment sets up. Studies and metrics both take them."""

import os
import re

from imagejury.core.errors import UserError

LOCAL, KRIS = "local", "kris"


def names() -> list[str]:
    """List the judges that the admin set up, and then the local one, which needs no setting up."""
    given = {name for name, value in os.environ.items() if value.strip()}
    found = {
        match[1].lower().replace("_", "-")
        for name in given
        if (match := re.fullmatch(r"IMAGEJURY_JUDGE_([A-Z0-9_]+)_(URL|WEIGHTS)", name))
    }
    if given & {"KRIS_BENCH_BASE_URL", "KRIS_BENCH_API_KEY"}:
        found.add(KRIS)
    return [*sorted(found - {LOCAL}), LOCAL]


def check(name: str) -> None:
    if name not in names():
        raise UserError(
            f'There is no judge "{name}". Known: {", ".join(names())}. '
            "An admin adds one by setting IMAGEJURY_JUDGE_<NAME>_URL."
        )
