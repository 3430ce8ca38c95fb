from typing import Any

from django import forms

from benchmarks.former_names import benchmark_slug
from benchmarks.models import Benchmark
from evaluation.curation import collecting
from evaluation.curation.models import Collection, Sample
from imagejury.core import inputs, judge_names
from imagejury.core.edits import EditForm
from imagejury.core.inputs import InputForm


class ArchiveForm(InputForm[collecting.JudgingChoices]):
    takes = collecting.JudgingChoices

    archive = forms.FileField(help_text="A zip or tar of the posts' JSON with their images.")

    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        self.offer("judge", judge_names.names())


class NewForm(ArchiveForm):
    slug = forms.SlugField(label="Name of the new benchmark", max_length=80)
    field_order = ["slug"]

    def clean_slug(self) -> str:
        if Benchmark.objects.filter(slug=benchmark_slug(self.cleaned_data["slug"])).exists():
            raise forms.ValidationError("A benchmark has or had this name. Add posts on its page.")
        return str(self.cleaned_data["slug"])


class AgainForm(EditForm, InputForm[collecting.JudgingChoices]):
    """The settings with which a collection goes on."""

    takes = collecting.JudgingChoices

    def __init__(self, collection: Collection, data: Any = None) -> None:
        initial = {name: getattr(collection, name) for name in inputs.fields_of(self.takes)}
        super().__init__(data, initial=initial, auto_id=f"again-{collection.pk}-%s")
        self.offer("judge", dict.fromkeys([*judge_names.names(), collection.judge]))


class ReviewForm(EditForm):
    text = forms.CharField(required=False, widget=forms.Textarea)
    category = forms.CharField(required=False)

    def __init__(self, sample: Sample, data: Any = None) -> None:
        category = sample.prompt and sample.prompt.categories.first()
        super().__init__(
            data, initial={"text": sample.text, "category": category and category.name}
        )
