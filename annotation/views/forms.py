"""The forms that open a study and change it."""

from collections.abc import Iterator
from typing import Any

from django import forms

from annotation import options, protocols
from annotation.models import Study
from annotation.studies import lifecycle
from annotation.studies.presets import PRESETS
from imagejury.core.errors import UserError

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


class SettingsForm(forms.ModelForm):
    """What may change while a study runs."""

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
        """Each one's title, its fields, and whether one of those has an error."""
        for title, names in SECTIONS.items():
            yield title, [self[name] for name in names], any(self[name].errors for name in names)

    def apply(self) -> bool:
        if not self.is_valid():
            return False
        try:
            lifecycle.change(self.instance, list(WORDING))
        except UserError as error:
            self.add_error(None, str(error))
        return not self.errors


class NewStudyForm(SettingsForm):
    name = forms.SlugField(max_length=120, required=False, help_text="Also the name of its board.")
    raters_per_task = forms.IntegerField(label="Raters for each task", min_value=1, max_value=1000)
    split = forms.ChoiceField(required=False)
    dimensions = forms.CharField(
        required=False,
        widget=forms.Textarea({"rows": 3, "placeholder": "realism | How real does it look?"}),
        help_text="One a line: name | question | anchor | anchor … Only the name is needed.",
    )
    size = forms.IntegerField(label="Images to rank", required=False, min_value=3, max_value=8)
    tags = forms.CharField(required=False, help_text="Up to 9, with commas between them.")
    sampling = forms.ChoiceField(choices=Study.Sampling, initial=Study.Sampling.UNIFORM)
    top = forms.IntegerField(
        label="Top K", required=False, min_value=1, help_text="Adaptive: settle only the first K."
    )

    def __init__(self, data: Any, benchmark: Any, design: str) -> None:
        """`design` names a protocol or a preset."""
        self.benchmark = benchmark
        self.design = design_settings(design)
        initial = {"raters_per_task": 3} | self.design | self.design.get("options", {})
        super().__init__(data, initial=initial)
        self.protocol = protocols.named(self.design["protocol"])
        splits = sorted(set(benchmark.prompts.values_list("split", flat=True).distinct()) - {""})
        self.fields["split"].choices = [("", "All prompts"), *((s, s) for s in splits)]  # type: ignore[attr-defined]
        unused = {"dimensions", "size", "tags"} - set(self.protocol.takes)
        unused |= set() if self.protocol.name == "pairwise" else {"sampling", "top"}
        for name in unused | (set() if splits else {"split"}):
            del self.fields[name]

    def basics(self) -> list[forms.BoundField]:
        return [self[name] for name in self.fields if name not in WORDING]

    def create(self) -> Study | None:
        if not self.is_valid():
            return None
        settings = dict(self.cleaned_data)
        lines, size = settings.pop("dimensions", "").splitlines(), settings.pop("size", None)
        settings["options"] = options.parse(lines, size, settings.pop("tags", ""))
        try:
            return lifecycle.create(self.benchmark, protocol=self.protocol.name, **settings)
        except UserError as error:
            self.add_error(None, str(error))
            return None


def design_settings(design: str) -> dict[str, Any]:
    return PRESETS[design].settings if design in PRESETS else {"protocol": design}
