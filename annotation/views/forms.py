"""The forms that open a study and change it."""

import math
from collections.abc import Iterator
from typing import Any

from django import forms
from django.utils.html import escape
from django.utils.text import capfirst

from annotation import protocols
from annotation.models import Control, Study
from annotation.protocols.forms import reading
from annotation.protocols.forms.protocol import FORM, Form
from annotation.studies import guidelines, invites, lifecycle, scope, workload
from annotation.studies.presets import PRESETS
from annotation.studies.settings import OF_ARENAS, SECTIONS, WORDING, StudySettings
from annotation.views import builder
from annotation.views.scope_fields import ScopeFields
from benchmarks.models import Benchmark
from imagejury.core import judge_names
from imagejury.core.edits import EditForm
from imagejury.core.errors import UserError
from imagejury.core.options import ListOption, Option

DELETED = "(deleted)"
#: These stand beside the picture of the rating screen, and not among the settings.
WITH_PREVIEW = ("form", "instructions", "replace_instructions")


class StudyForm(ScopeFields, StudySettings):
    #: The fields that stand above the folded sections.
    first: tuple[str, ...] = ("against", "models", "prompts", "raters_per_task")

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        # An arena is opened as one, and a study does not turn into one.
        for name in ("arena",) if self.instance.arena else OF_ARENAS:
            del self.fields[name]
        if self.instance.arena:
            judges = dict.fromkeys(["", *judge_names.names(), self.instance.screening_judge])
            offered = [(name, name or "None") for name in judges]
            self.fields["screening_judge"].widget = forms.Select(choices=offered)

    def basics(self) -> list[forms.BoundField]:
        return [self[name] for name in self.first if name in self.fields]

    def sections(self) -> Iterator[tuple[str, list[forms.BoundField], bool]]:
        """Yield each section's title, its fields, and whether one of those has an error."""
        others = [each.name for each in self.visible_fields() if each.name not in WORDING]
        for title, names in {"Scope and design": others, **SECTIONS}.items():
            apart = (*self.first, *WITH_PREVIEW)
            if fields := [self[n] for n in names if n in self.fields and n not in apart]:
                yield title, fields, any(each.errors for each in fields)


class SettingsForm(EditForm, StudyForm):
    first = ("against", "models", "later_models", "prompts", "raters_per_task")

    def __init__(self, data: Any = None, *, instance: Study) -> None:
        super().__init__(data, instance=instance)
        del self.fields["instructions"], self.fields["replace_instructions"]
        self.offer_scope(
            instance.benchmark, instance.configured_protocol.compares, scope.as_choices(instance)
        )
        self.initial.update(split=instance.split, raters_per_task=instance.raters_per_task)
        if instance.is_arena_alone:
            for name in (*SECTIONS["Quality"], *SECTIONS["Crowd"], "raters_per_task"):
                del self.fields[name]
            del self.fields["share_answers"]
        if scope.lacks_our_model(instance) and "against" in self.fields:
            # Shown as a choice of its own, so that choosing none is a change.
            field: Any = self.fields["against"]
            field.choices = [*field.choices, (DELETED, DELETED)]
            self.initial["against"] = DELETED

    def apply(self) -> bool:
        if not self.is_valid():
            return False
        # The form has written every field to its own instance, changed or not.
        study, changes = Study.objects.get(pk=self.instance.pk), self.changes()
        ticked, unticked = self.added_and_removed("models") if self.from_page else (set(), set())
        if ticked or unticked or ("later_models" in changes and self.from_page):
            changes["models"] = sorted({*self.initial["models"], *ticked} - unticked)
        try:
            lifecycle.change(study, **self.with_choices(changes))
        except UserError as error:
            self.add_error(None, str(error))
        return not self.errors


class FeedbackForm(EditForm):
    """What a control tells a rater in the qualification round."""

    feedback = forms.CharField(required=False, widget=forms.Textarea)

    def __init__(self, control: Control, data: Any = None) -> None:
        super().__init__(data, initial={"feedback": control.feedback}, auto_id=False)


class NewStudyForm(StudyForm):
    people = forms.CharField(
        required=False,
        help_text="How many, or their names with commas for a link each. They share the work.",
    )
    name = forms.SlugField(max_length=120, required=False, help_text="Also the name of its board.")
    sampling = forms.ChoiceField(choices=Study.Sampling, initial=Study.Sampling.UNIFORM)
    top = forms.IntegerField(
        label="Top K", required=False, min_value=1, help_text="Adaptive: settle only the first K."
    )

    def __init__(self, data: Any, benchmark: Benchmark, design: str, *, admin: bool) -> None:
        """Build the form for `design`, which names a protocol or a preset."""
        preset: dict[str, Any] = {"protocol": design}
        preset |= PRESETS[design].settings if design in PRESETS else {}
        super().__init__(data, initial={"raters_per_task": 3} | preset)
        self.benchmark, self.protocol = benchmark, protocols.named(preset["protocol"])
        self.option_names: dict[str, str] = {}  # By the field's name.
        self.template = builder.template_of(self.protocol)
        if self.template:
            self.fields["form"] = builder.FormField(initial=self.template)
        for name, option in () if self.template else self.protocol.declared_options().items():
            key = f"option-{name}" if name in self.base_fields else name
            self.option_names[key], self.fields[key] = name, _option_field(option)
            self.fields[key].disabled = option.admin_only and not admin
            self.initial[key] = preset.get("options", {}).get(name, self.fields[key].initial)
        self.offer_scope(benchmark, bool(self.template) or self.protocol.compares, {"seed": 0})
        self.first = ("against", "prompts", "models", *self.option_names)
        self.first += ("people", "raters_per_task", "hourly_pay", "currency")
        if not self.protocol.can_adapt():
            del self.fields["sampling"], self.fields["top"]

    def clean_people(self) -> int | list[str] | None:
        text = self.cleaned_data["people"]
        if text.isdecimal():
            return int(text[:9])
        try:
            invites.check_names(names := invites.split_names(text))
        except UserError as error:
            raise forms.ValidationError(str(error)) from None
        return names or None

    def estimate(self) -> dict[str, Any]:
        """Say what the study would be as the form stands, or what is wrong with it."""
        if not self.is_valid():
            faulty = (each for each in self if each.errors and each.name != "form")
            return {"faults": [f"{each.label}: {each.errors[0]}" for each in faulty]}
        try:
            study, found = lifecycle.draft(self.benchmark, **(settings := self._settings()))
        except UserError as error:
            return {"faults": [str(error)]}
        work = workload.estimate(study, next(iter(found.undrawn)), settings["people"])
        return {"study": study, "work": work, "warnings": lifecycle.warnings(study)}

    def create(self, pictures: guidelines.Files) -> Study | None:
        if not self.is_valid():
            return None
        try:
            study = lifecycle.create(self.benchmark, pictures=pictures, **self._settings())
        except UserError as error:
            self.add_error(None, str(error))
            return None
        if isinstance(names := self.cleaned_data["people"], list):
            invites.add(study, names)
        return study

    def _settings(self) -> dict[str, Any]:
        settings = self.with_choices(self.cleaned_data) | {"protocol": self.protocol.name}
        settings["options"] = {name: settings.pop(key) for key, name in self.option_names.items()}
        built = settings.pop("form", None) or self.template
        if built and (
            self.protocol is Form or reading.design(built) != reading.design(self.template)
        ):
            settings |= {"protocol": FORM, "form": built}
        people = settings["people"]
        return settings | {"people": len(people) if isinstance(people, list) else people}


def _option_field(option: Option | ListOption) -> forms.Field:
    """Build the field for a protocol's option. While it is empty it shows the default."""
    common: dict[str, Any] = {
        "required": False,
        "label": option.label or capfirst(option.name.replace("_", " ")),
        "help_text": escape(option.about),
    }
    field: forms.Field = forms.CharField(
        widget=forms.Textarea({"rows": 3}) if option.long else None, **common
    )
    if isinstance(option, ListOption):
        default = ("\n" if option.long else ", ").join(map(str, option.default))
        field.widget.attrs["placeholder"] = option.example or default
        return field
    if isinstance(option.default, bool):
        return forms.BooleanField(initial=option.default, **common)
    if not isinstance(option.default, str):
        common |= {"min_value": option.least}
        common |= {"max_value": option.most} if option.most < math.inf else {}
        field = (forms.IntegerField if type(option.default) is int else forms.FloatField)(**common)
    field.widget.attrs["placeholder"] = option.default or ""
    return field
