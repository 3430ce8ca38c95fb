"""The settings that a metric or a protocol declares. Its form and its checks follow from them."""

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from imagejury.core.errors import UserError

_SWITCH = {"yes": True, "true": True, "no": False, "false": False}


@dataclass(frozen=True)
class Option:
    """One setting. A value has the type of the default."""

    name: str
    default: str | int | float | bool
    about: str
    admin_only: bool = False  # It names a folder or a download, or is a judge's instructions.
    least: float = 0
    long: bool = False  # A text of several lines.
    most: float = math.inf
    label: str = ""  # Its field's label on a study's page, if the name will not do.

    def clean(self, value: Any) -> Any:
        """Convert a typed or a stored value, or raise a `UserError`. A blank gives the default."""
        if is_blank(value):
            return self.default
        if isinstance(self.default, str):
            # A browser sends line ends as CR LF, which must not make another version of a metric.
            return str(value).replace("\r\n", "\n").replace("\0", "").strip() or self.default
        if isinstance(self.default, bool):
            if (switch := _SWITCH.get(str(value).lower())) is None:
                raise UserError(f'{self.name} is "{value}". Use yes or no.')
            return switch
        with suppress(ValueError):
            number = type(self.default)(str(value))
            if self.least <= number <= self.most and number < math.inf:
                return number
        kind = "a whole number" if isinstance(self.default, int) else "a number"
        most = f" and at most {self.most}" if self.most < math.inf else ""
        raise UserError(f'{self.name} is "{value}". Use {kind}, at least {self.least}{most}.')


@dataclass(frozen=True)
class ListOption:
    """A protocol's setting that holds a list, typed with commas or, if `long`, an entry a line."""

    name: str
    default: tuple[Any, ...]
    about: str
    long: bool = False
    parse: Callable[[str], Any] = str  # Turns one typed entry into the JSON value to store.
    label: str = ""
    example: str = ""  # Shown in the empty field, in place of the default.
    admin_only: bool = False

    def clean(self, value: Any) -> list[Any]:
        """Convert a typed text or a stored list. A blank gives the default."""
        if is_blank(value):
            return list(self.default)
        if isinstance(value, str):
            value = [self.parse(entry) for entry in self.split(value)]
        if not isinstance(value, list | tuple):
            raise UserError(f'{self.name} is "{value}". Use a list.')
        return list(value or self.default)

    def split(self, text: str) -> list[str]:
        entries = text.splitlines() if self.long else text.replace("\n", ",").split(",")
        return [entry.strip() for entry in entries if entry.strip()]


def is_blank(value: Any) -> bool:
    return value is None or value == ""
