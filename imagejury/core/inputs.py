"""Declares a use case's input once, for its command, its route and its page.

A declaration is a dataclass whose fields are made by `ask` or, for a stored row's settings, a
ModelForm. Both give Django form fields, from which `imagejury/terminal/flags.py` derives the flags
and `benchmarks/api/bodies.py` the body. A page's form extends `InputForm`.
"""

import copy
import dataclasses
import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from types import NoneType
from typing import Any, ClassVar, Generic, Literal, TypeVar, get_args, get_origin, get_type_hints

from django import forms
from django.utils.text import capfirst

from imagejury.core.errors import UserError

T = TypeVar("T")
REQUIRED: Any = dataclasses.MISSING
#: A flag, unless it is inside quotes, where it is a user's text.
_FLAG = re.compile(r'"[^"\n]*"|(?<![\w-])--[a-z]+(?:-[a-z]+)*')


class ListField(forms.CharField):
    """Names, which are typed with commas between them."""

    between = ", "

    def to_python(self, value: Any) -> Any:
        is_list = isinstance(value, list | tuple)
        items = value if is_list else str(value or "").split(self.between[0])
        return [item for each in items if (item := super(ListField, self).to_python(each))]

    def prepare_value(self, value: Any) -> Any:
        return self.between.join(value) if isinstance(value, list | tuple) else value


class LinesField(ListField):
    """Names that may hold commas, and so have a line or a flag each."""

    between, widget = "\n", forms.Textarea(attrs={"rows": 2})


class SettingsField(forms.Field):
    """Named values, which are typed as `NAME=VALUE`, one a line. A value is JSON or a text."""

    widget = forms.Textarea(attrs={"rows": 2})

    def to_python(self, value: Any) -> dict[str, Any]:
        if isinstance(value, Mapping):
            return dict(value)
        found = {}
        for line in filter(
            str.strip, value if isinstance(value, list) else (value or "").split("\n")
        ):
            name, equals, text = map(str.strip, line.partition("="))
            if not (name and equals):
                raise forms.ValidationError("Write each as NAME=VALUE.")
            try:
                found[name] = json.loads({"True": "true", "False": "false"}.get(text, text))
            except ValueError:
                found[name] = text
        return found

    def prepare_value(self, value: Any) -> Any:
        if isinstance(value, Mapping):
            return "\n".join(f"{name}={json.dumps(each)}" for name, each in value.items())
        return value


_FIELDS: dict[Any, type[forms.Field]] = {
    dict: SettingsField,
    bool: forms.BooleanField,
    int: forms.IntegerField,
    float: forms.FloatField,
    str: forms.CharField,
    list: ListField,
}


def ask(default: T, about: str = "", **how: Any) -> T:
    """Declare a field, with its help. Its default may be `REQUIRED`.

    `how` has `metavar` and `aliases` for its flag, `repeated` for a list whose flag is given once
    for each item, and any arguments of its form field.
    """
    given: Any = {"default_factory": default.copy} if isinstance(default, list | dict) else {}
    field: T = dataclasses.field(
        **given or {"default": default}, metadata=how | {"help_text": about}
    )
    return field


def is_edit(declared: Any) -> bool:
    """Whether it changes a stored row, so that what is not named stays as it is."""
    return issubclass(declared, forms.BaseForm)


def fields_of(declared: Any) -> dict[str, Any]:
    if is_edit(declared):
        return copy.deepcopy(declared.base_fields)
    hints = get_type_hints(declared)
    return {each.name: _field(each, hints[each.name]) for each in dataclasses.fields(declared)}


def _field(declared: "dataclasses.Field[Any]", hint: Any) -> forms.Field:
    how, factory = dict(declared.metadata), declared.default_factory
    default = declared.default if factory is dataclasses.MISSING else factory()
    flag = {name: how.pop(name) for name in ("metavar", "aliases") if name in how}
    if NoneType in get_args(hint):
        (hint,) = set(get_args(hint)) - {NoneType}
    if get_origin(hint) is Literal:
        how.setdefault("choices", [(each, capfirst(each)) for each in get_args(hint)])
    kind = forms.ChoiceField if "choices" in how else _FIELDS[get_origin(hint) or hint]
    kind = LinesField if how.pop("repeated", False) else kind
    how |= {"required": True} if default is REQUIRED else {"required": False, "initial": default}
    vars(field := kind(**how)).update(flag)
    return field


def build(declared: type[T], values: Mapping[str, Any]) -> T:
    """Make the input from cleaned values. What was left empty takes its default."""
    names = fields_of(declared)
    return declared(**{k: v for k, v in values.items() if k in names and v not in (None, "", [])})


def flag_of(name: str) -> str:
    return f"--{name.replace('_', '-')}"


def in_terms(message: str, terms: Mapping[str, str]) -> str:
    """Messages name an option by its flag. This gives another door's word for each."""
    return _FLAG.sub(lambda found: terms.get(found[0], found[0]), message)


def page_terms(fields: Mapping[str, forms.Field]) -> dict[str, str]:
    labels = {name: each.label or capfirst(name.replace("_", " ")) for name, each in fields.items()}
    return {flag_of(name): f"“{label}”" for name, label in labels.items()}


class InputForm(forms.Form, Generic[T]):
    """A page's form for the input that it `takes`, with any further fields of its own."""

    takes: ClassVar[type]

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields = self.fields | fields_of(self.takes) | self.fields

    def offer(
        self, name: str, values: Iterable[str], blank: str = "", title: Callable[[str], str] = str
    ) -> None:
        """Make a field a choice among these. `blank` describes choosing none."""
        old, choices = self.fields[name], [("", blank)] * bool(blank)
        choices += [(value, title(value)) for value in values]
        same = {key: getattr(old, key) for key in ("label", "required", "initial")}
        help_text = "" if blank else old.help_text
        self.fields[name] = forms.ChoiceField(choices=choices, help_text=help_text, **same)

    @property
    def value(self) -> T:
        value: T = build(self.takes, self.cleaned_data)
        return value

    @contextmanager
    def refusing(self) -> Iterator[None]:
        """Show a refusal on the form."""
        try:
            yield
        except UserError as error:
            self.add_error(None, in_terms(str(error), page_terms(self.fields)))
