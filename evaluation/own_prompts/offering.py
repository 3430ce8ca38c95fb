"""Hands a visitor's prompt, with their consent, to the review that posts go through."""

from django.db import transaction

from annotation.models import OwnPrompt
from evaluation.curation import prompt_texts
from evaluation.curation.models import Collection, Sample, Stage
from imagejury.core.errors import UserError

TITLE = "Visitors' prompts"


def sample_of(own: OwnPrompt) -> Sample | None:
    return Sample.objects.filter(collection__from_visitors=True, key=_key(own)).first()


@transaction.atomic
def offer(own: OwnPrompt) -> None:
    """Only the prompt and its picture go on. Their author has seen the models' images named."""
    own = OwnPrompt.objects.select_for_update(no_key=True).get(pk=own.pk)
    if own.outcome not in (OwnPrompt.Outcome.READY, OwnPrompt.Outcome.SUGGESTED):
        raise UserError("This prompt cannot be offered.")
    OwnPrompt.objects.filter(pk=own.pk).update(offered=True)
    if sample_of(own):
        return
    done = {"title": TITLE, "state": Collection.State.DONE}
    collections = own.study.benchmark.collections
    collection = collections.filter(from_visitors=True).first()
    inputs = [own.picture.sha256] if own.picture else []
    Sample.objects.create(
        collection=collection or collections.create(from_visitors=True, **done),
        key=_key(own),
        posts=[{"id": _key(own), "url": "", "text": own.text, "images": inputs}],
        context=[],
        feedback=[],
        stage=Stage.UNIQUE,
        text=prompt_texts.scrub(own.text),
        images={"input": inputs, "output": []},
        grade=Sample.Grade.BENCHMARK,
        remark="A judge found no harm in it." if own.models_asked else "No judge has screened it.",
    )


def take_back(own: OwnPrompt) -> None:
    """One that was accepted is the benchmark's. Those who run it can withdraw it."""
    if (sample := sample_of(own)) and not sample.prompt_id:
        sample.delete()


def _key(own: OwnPrompt) -> str:
    return f"visitor{own.key.hex[:12]}"
