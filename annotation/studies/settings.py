"""The settings that may change while a study runs, declared once for every door."""

from typing import Any

from django import forms
from django.conf import settings
from django.db import models

from annotation.models import Study

# By section: each field's label and help.
SECTIONS = {
    "What raters read": {
        "instructions": ("Guidelines", "In Markdown. A picture is ![what it shows](name.png)."),
        "replace_instructions": ("Leave out the instructions that follow from the questions", ""),
        "language": ("Language", "The one that the study is written in."),
        "consent": ("Consent text", "Raters must agree to it before they start."),
        "content_warning": ("Content warning", "Shown before the first image."),
    },
    "Quality": {
        "control_share": ("Share of control tasks", "Used once the study has controls."),
        "qualification_tasks": ("Qualification tasks", "Controls with feedback, given first."),
        "gate": ("Gate", "Excludes raters who do badly on controls, or always pick one side."),
        "gate_threshold": ("Gate threshold", "The least accuracy or κ."),
        "repeat_share": ("Share of repeats", "Earlier tasks again, with the sides swapped."),
        "review_share": ("Share for review", "So much of each rater's work waits under Answers."),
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
        "currency": ("Currency", "Such as USD, for a report's methods."),
        "reward": ("The platform's reward", "What it pays each finisher. Bonuses are the rest."),
    },
    "Outsiders": {
        "share_answers": (
            "Let researchers read the answers",
            "With reasons and no rater's name, once judging is over. It takes an account.",
        ),
    },
    "Arena": {
        "arena": ("Open an arena", "Anyone may vote, and sees the models' names afterwards."),
        "sign_in": ("Voters must sign in", ""),
        "showcase": (
            "Prompts in the showcase",
            "Nobody votes on them, so public pages can name their images. By default a fifth, "
            "up to 12.",
        ),
        "address_votes": (
            "Votes of one address that always count",
            "Raise it for a classroom behind one address.",
        ),
    },
    "Visitors' prompts": {
        "visitors_prompts": (
            "Let signed-in visitors bring prompts",
            "Two models that have recipes make their images, which may cost money.",
        ),
        "screening_judge": (
            "Judge that screens them",
            "It sees each prompt and image first. Without one, visitors can only suggest prompts.",
        ),
        "daily_prompts_a_person": ("Prompts a day for one person", ""),
        "daily_prompts": ("Prompts a day for all", "Each is two images."),
    },
}


ARENA_SECTIONS = ("Arena", "Visitors' prompts")
OF_ARENAS = tuple(name for title in ARENA_SECTIONS for name in SECTIONS[title])
_TEXTS = ("instructions", "consent", "content_warning")
WORDING = {name: words for fields in SECTIONS.values() for name, words in fields.items()}


class StudySettings(forms.ModelForm):
    language = forms.TypedChoiceField(
        required=False,
        choices=settings.LANGUAGES,
        initial="en",
        empty_value="en",
        label=WORDING["language"][0],
        help_text=WORDING["language"][1],
    )
    language.metavar = "CODE"  # type: ignore[attr-defined]

    class Meta:
        model = Study
        fields = list(WORDING)
        labels = {name: label for name, (label, _) in WORDING.items()}
        help_texts = {name: about for name, (_, about) in WORDING.items()}
        widgets = dict.fromkeys(_TEXTS, forms.Textarea({"rows": 3}))

        @staticmethod
        def formfield_callback(field: Any, **how: Any) -> Any:
            secure = {"assume_scheme": "https"} if isinstance(field, models.URLField) else {}
            return field.formfield(**how, **secure)
