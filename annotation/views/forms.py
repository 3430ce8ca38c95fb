"""The forms that open a study and change it."""

import math
from collections.abc import Iterator
from typing import Any

from django import forms
from django.utils.html import escape
from django.utils.text import capfirst

from annotation import protocols
from annotation.models import Control, Study
from annotation.studies import lifecycle
from annotation.studies.presets import PRESETS
from benchmarks.models import Benchmark
from imagejury.core.edits import EditForm
from imagejury.core.errors import UserError
from imagejury.core.options import ListOption, Option

# By section: each field's label and help. The command line offers the same under its flags.
SECTIONS = {
    "What raters read": {
        "instructions": ("Instructions", "Shown below the protocol's own."),
        "consent": ("Consent text", "Raters must agree to it before they start."),
        "content_warning": ("Content warning", "Shown before the first image."),
    },
    "Quality": {
        "control_share": ("Share of control tasks", "Used once the study has controls."),
        "qualification_tasks": ("Qualification tasks", "Controls with feedback, given first."),
        "gate": ("Gate", "Excludes raters who do badly on controls, or always pick one side."),
        "gate_threshold": ("Gate threshold", "The least accuracy or κ."),
        "repeat_share": ("Share of repeats", "Earlier tasks again, with the sides swapped."),
        "dispute_gap": (
            "Dispute gap",
            "Labels this far apart bring more raters. Opposite votes are 2 apart.",
        ),
        "extra_raters": ("Extra raters", "For a disputed task, before it goes to adjudication."),
        "consensus": ("Consensus", "Any but the mean adds a second set of boards."),
    },
    "Crowd": {
        "max_tasks": ("Most tasks for one rater", ""),
        "budget": ("Budget", "Close the study after this many judgments."),
        "lease_minutes": (
            "Lease in minutes",
            "After this an unanswered task may go to another rater.",
        ),
        "worker_parameter": (
            "Worker id parameter",
            "Makes the id required. Prolific's is PROLIFIC_PID.",
        ),
        "submission_parameter": (
            "Submission id parameter",
            "Prolific's, and the default, is SESSION_ID.",
        ),
        "completion_url": ("Completion address", "Where a rater goes at the end."),
        "completion_code": ("Completion code", "If the address does not hold it."),
        "screened_url": ("Screened-out address", "Where an excluded rater goes."),
        "screened_code": ("Screened-out code", ""),
        "hourly_pay": ("Pay an hour", "For the payment sheet."),
        "arena": ("Open an arena", "Anyone may vote, and sees the models' names afterwards."),
    },
}
WORDING = {name: words for fields in SECTIONS.values() for name, words in fields.items()}


class StudyForm(forms.ModelForm):
    """The settings that may change while a study runs."""

    completion_url = forms.URLField(required=False, max_length=500, assume_scheme="https")
    screened_url = forms.URLField(required=False, max_length=500, assume_scheme="https")

    class Meta:
        model = Study
        fields = list(WORDING)

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        for name, (label, help_text) in WORDING.items():
            self.fields[name].label, self.fields[name].help_text = label, help_text
            if isinstance(self.fields[name].widget, forms.Textarea):
                self.fields[name].widget.attrs["rows"] = 3

    def sections(self) -> Iterator[tuple[str, list[forms.BoundField], bool]]:
        """Yield each section's title, its fields, and whether one of those has an error."""
        for title, names in SECTIONS.items():
            yield title, [self[name] for name in names], any(self[name].errors for name in names)


class SettingsForm(EditForm, StudyForm):
    def apply(self) -> bool:
        if not self.is_valid():
            return False
        # The form has written every field to its own instance, changed or not.
        study, changes = Study.objects.get(pk=self.instance.pk), self.changes()
        vars(study).update(changes)
        try:
            lifecycle.change(study, list(changes))
        except UserError as error:
            self.add_error(None, str(error))
        return not self.errors


class FeedbackForm(EditForm):
    """What a control tells a rater in the qualification round."""

    feedback = forms.CharField(required=False, widget=forms.Textarea)

    def __init__(self, control: Control, data: Any = None) -> None:
        super().__init__(data, initial={"feedback": control.feedback}, auto_id=False)


class NewStudyForm(StudyForm):
    name = forms.SlugField(max_length=120, required=False, help_text="Also the name of its board.")
    raters_per_task = forms.IntegerField(label="Raters for each task", min_value=1, max_value=1000)
    split = forms.ChoiceField(required=False)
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
        for name, option in self.protocol.declared_options().items():
            key = f"option-{name}" if name in self.base_fields else name
            self.option_names[key], self.fields[key] = name, _option_field(option)
            self.fields[key].disabled = option.admin_only and not admin
            self.initial[key] = preset.get("options", {}).get(name, self.fields[key].initial)
        self.order_fields(["name", "raters_per_task", "split", *self.option_names])
        splits = sorted(set(benchmark.prompts.values_list("split", flat=True).distinct()) - {""})
        self.fields["split"].choices = [("", "All prompts"), *((s, s) for s in splits)]  # type: ignore[attr-defined]
        if not splits:
            del self.fields["split"]
        if not self.protocol.allows_adaptive:
            del self.fields["sampling"], self.fields["top"]

    def basics(self) -> list[forms.BoundField]:
        return [self[name] for name in self.fields if name not in WORDING]

    def create(self) -> Study | None:
        if not self.is_valid():
            return None
        settings = dict(self.cleaned_data)
        settings["options"] = {name: settings.pop(key) for key, name in self.option_names.items()}
        try:
            return lifecycle.create(self.benchmark, protocol=self.protocol.name, **settings)
        except UserError as error:
            self.add_error(None, str(error))
            return None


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
