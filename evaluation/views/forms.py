from typing import Any

from django import forms

from evaluation.metrics.against import TARGETS
from evaluation.metrics.base import Metric
from evaluation.models import Run
from evaluation.runs import ready_sets
from imagejury.core import judge_names
from imagejury.core.edits import EditForm

MOST_TOKENS = 10**15
BUDGET_HELP = "In tokens. The work stops before it would spend more. Empty means no limit."


def budget_field() -> forms.IntegerField:
    return forms.IntegerField(
        required=False,
        min_value=0,
        max_value=MOST_TOKENS,
        help_text=BUDGET_HELP,
    )


class BudgetForm(EditForm):
    budget = budget_field()

    def __init__(self, run: Run, data: Any = None) -> None:
        super().__init__(data, initial={"budget": run.budget})


class SplitForm(forms.Form):
    judge = forms.ChoiceField(choices=lambda: [(name, name) for name in judge_names.names()])
    budget = budget_field()


class ReadySetForm(forms.Form):
    name = forms.ChoiceField(
        label="Set",
        choices=[(name, name) for name in ready_sets.SETS],
        help_text=" ".join(
            f"{k.capitalize()}: {', '.join(v)}." for k, v in ready_sets.SETS.items()
        ),
    )
    judge = forms.ChoiceField(
        required=False,
        choices=lambda: [("", "No judge"), *((name, name) for name in judge_names.names())],
        help_text=f"With a judge, {ready_sets.JUDGED} runs too.",
    )
    budget = budget_field()


class RunForm(forms.Form):
    def __init__(self, metric: type[Metric], *args: Any, admin: bool) -> None:
        super().__init__(*args)
        defaults, known = metric().options, judge_names.names()
        self.asks_judges = bool({"judge", "assign"} & defaults.keys())
        for option in metric.takes:
            field: forms.Field = forms.CharField(required=False)
            field.help_text = option.about
            if option.name == "assign":
                choices = [("", "No judge"), *zip(known, known, strict=True)]
                field = forms.ChoiceField(required=False, choices=choices, help_text=option.about)
            elif option.name == "against":
                choices = [(name, text.capitalize()) for name, text in TARGETS.items()]
                field = forms.ChoiceField(required=False, choices=choices)
            elif isinstance(option.default, bool):
                choices = [("False", "no"), ("True", "yes")]
                field = forms.ChoiceField(required=False, choices=choices, help_text=option.about)
            elif option.name == "judge":
                field.help_text += f" Known: {', '.join(known)}."
            elif option.long:
                field.widget = forms.Textarea({"rows": 8})
            field.initial, field.disabled = defaults[option.name], option.admin_only and not admin
            self.fields[option.name] = field
        if self.asks_judges:
            self.fields["budget"] = budget_field()
        self.fields["board"] = forms.CharField(
            required=False,
            initial=metric.name,
            help_text="Give another name to keep two versions of the metric side by side.",
        )
        texts = [option.name for option in metric.takes if option.long]
        self.texts = [self[name] for name in texts]
        self.settings = [self[name] for name in self.fields if name not in texts]
