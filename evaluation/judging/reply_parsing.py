"""Strict readers of replies. None of them guesses or clamps."""

import json
import re
from collections.abc import Mapping, Sequence
from typing import Any

from evaluation.judging.questions import Unreadable, storable


def json_object(reply: str) -> dict[str, Any]:
    """The object that the reply ends with, in a code fence or not."""
    text = reply.strip().removesuffix("```").rstrip()
    for opening in re.finditer(r"\{", text):
        try:
            return dict(storable(json.loads(text[opening.start() :])))
        except (ValueError, RecursionError):
            continue
    raise Unreadable("The reply does not end with a JSON object.")


def whole_number(value: Any, low: int, high: int) -> int:
    if isinstance(value, str) and re.fullmatch(r"-?[0-9]{1,9}", value.strip()):
        value = int(value)
    if type(value) not in (int, float) or value not in range(low, high + 1):
        shown = "missing" if value is None else json.dumps(value)[:40]
        raise Unreadable(f"The score is {shown}, not a whole number from {low} to {high}.")
    return int(value)


def one_of(value: Any, choices: Sequence[str]) -> str:
    for choice in choices:
        if isinstance(value, str) and value.strip().casefold() == choice.casefold():
            return choice
    raise Unreadable(f"The reply has {json.dumps(value)[:40]}, not one of {', '.join(choices)}.")


def closing_brackets(reply: str) -> str:
    """The 7 of a final `[[7]]`. Earlier ones may be quotations from the material."""
    if found := re.search(r"\[\[([^\[\]]*)\]\][\s*_`.\"']*(?:/ ?10\W*)?\Z", reply):
        return found[1].strip()
    raise Unreadable("The reply does not end with a verdict in double square brackets.")


def bracket_pattern(choices: Sequence[str], reason_length: int) -> str:
    return rf"[^\[\]]{{1,{reason_length}}} \[\[({'|'.join(choices)})\]\]"


def object_schema(fields: Mapping[str, Any]) -> dict[str, Any]:
    """An object's schema as strict servers want it: every field required, and no others."""
    return {
        "type": "object",
        "properties": dict(fields),
        "required": list(fields),
        "additionalProperties": False,
    }
