"""Takes a visitor's prompt within the day's budgets, stores their vote on it, and deletes it."""

import random
from datetime import datetime

from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from annotation.arena import reveal
from annotation.models import OwnPrompt, Rater, Study
from annotation.tasks import prompt_plans
from benchmarks import code_names, observations
from benchmarks.files import cells, pixels
from benchmarks.images import originals
from benchmarks.models import Benchmark, Preference
from evaluation.curation import unused_images
from evaluation.generation import recipes, registry
from evaluation.generation.base import Recipe
from evaluation.judging import judges
from evaluation.own_prompts import offering
from imagejury.core import jobs
from imagejury.core.errors import UserError
from imagejury.core.plurals import counted

LONGEST = 1000
#: A flagged or failed prompt is free for its author, up to this many times their budget.
TRIES = 4
_IMAGES = ("picture", "image_a", "image_b")

rng: random.Random = random.SystemRandom()


def makers(study: Study) -> list[int]:
    """The arena's models whose generator is set up."""
    ids = dict(study.benchmark.ranked_models.values_list("name", "pk"))
    fighting, found = set(prompt_plans.arena_models(study)), []
    for job in recipes.of_benchmark(study.benchmark):
        try:
            registry.endpoint(Recipe.of(job))
        except UserError:
            continue
        found += [ids[job.model]] * (ids[job.model] in fighting)
    return found


def why_no_images(study: Study) -> str:
    """Why visitors can only suggest prompts. Empty if they get images."""
    if not study.screening_judge:
        return "No judge is chosen to screen them."
    try:
        judges.named(study.screening_judge)
    except UserError as error:
        return str(error)
    if len(able := makers(study)) < 2 or study.scope.against not in (None, *able):
        return "It takes two of the arena's models that were generated here, and so have recipes."
    return ""


def of_today(study: Study) -> QuerySet[OwnPrompt]:
    return study.own_prompts.filter(created__gte=_midnight())


def left_for(study: Study, rater: Rater | None) -> int:
    own = of_today(study).filter(rater=rater.pk if rater else 0)
    served = own.exclude(state=OwnPrompt.State.FAILED)
    used = served.filter(Q(charged=True) | Q(models_asked=False)).count()
    tries = TRIES * study.daily_prompts_a_person - own.count()
    return max(min(study.daily_prompts_a_person - used, tries), 0)


def is_spent(study: Study) -> bool:
    return of_today(study).filter(charged=True).count() >= study.daily_prompts


def ask(rater: Rater, text: str, picture: bytes = b"", *, offered: bool = False) -> OwnPrompt:
    """Queue a prompt for two images or, where none can be made, offer it as a suggestion."""
    study, text = rater.study, cells.text(text.replace("\r\n", "\n"))
    generates = not why_no_images(study)
    if not text or len(text) > LONGEST:
        raise UserError(f"Write a prompt of at most {LONGEST:,} characters.")
    if bool(picture) != (study.benchmark.job == Benchmark.Kind.EDITING):
        raise UserError("This arena takes no picture." if picture else "Add the picture to edit.")
    if not (generates or offered):
        raise UserError("A suggestion is for the benchmark, so it needs your consent.")
    _check_room(study, rater, generates)
    try:
        image = originals.keep(picture) if picture else None
    except pixels.BadImage as error:
        raise UserError(f"The picture {error}") from None
    new = OwnPrompt(study=study, rater=rater, text=text, picture=image, offered=offered)
    try:
        with transaction.atomic():
            # Visitors take turns here, or several could take the budget's last prompt.
            locked = Study.objects.select_for_update(no_key=True).get(pk=study.pk)
            _check_room(locked, rater, generates)
            _start(new) if generates else _suggest(new)
    except UserError:
        with transaction.atomic():
            unused_images.free([new.picture_id])
        raise
    return new


def _check_room(study: Study, rater: Rater, generates: bool) -> None:
    if not (study.visitors_prompts and study.state == Study.State.OPEN) or rater.excluded:
        raise UserError("This arena takes no prompts just now.")
    if not left_for(study, rater):
        most = counted(study.daily_prompts_a_person, "prompt")
        raise UserError(f"You have had your {most} for today. The day begins at midnight UTC.")
    if generates and is_spent(study):
        raise UserError(
            "Today's budget for all visitors is spent. It begins again at midnight UTC."
        )


def _start(new: OwnPrompt) -> None:
    able, ours = makers(new.study), new.study.scope.against
    first = ours or rng.choice(able)
    pair = [first, rng.choice([pk for pk in able if pk != first])]
    new.model_a_id, new.model_b_id = rng.sample(pair, 2)
    new.models_asked = new.charged = True
    jobs.enqueue(new)


def _suggest(new: OwnPrompt) -> None:
    new.state, new.outcome = OwnPrompt.State.DONE, OwnPrompt.Outcome.SUGGESTED
    new.save()
    offering.offer(new)


def may_show(own: OwnPrompt) -> bool:
    """Its two images are there, and neither model has been hidden or deleted since."""
    models = reveal.of_models({own.model_a_id, own.model_b_id}).values()
    known = sum(each.for_vote_of(own.created).known for each in models)
    return own.outcome == OwnPrompt.Outcome.READY and known == 2


@transaction.atomic
def vote(own: OwnPrompt, outcome: str) -> None:
    """The first vote stands, since the names follow it."""
    if outcome not in Preference.Outcome.values or not may_show(own):
        raise UserError("That cannot be voted on.")
    study = own.study
    if not OwnPrompt.objects.filter(pk=own.pk, vote="").update(vote=outcome):
        return
    models = [pk for pk in (own.model_a_id, own.model_b_id) if pk]
    code_names.note_vote(models)
    if study.state != Study.State.CLOSED:
        sides = dict(zip(("model_a_id", "model_b_id"), models, strict=True))
        study.source.preferences.create(
            dimension=OwnPrompt.DIMENSION,
            observer_id=own.rater.observer_id,
            outcome=outcome,
            **sides,
        )
        observations.mark_changed([study.source_id])


@transaction.atomic
def delete(own: OwnPrompt) -> None:
    """Erase its text and images. Its vote and its place in the day's budget stay."""
    OwnPrompt.objects.filter(pk=own.pk).update(text="", outcome=OwnPrompt.Outcome.DELETED)
    jobs.cancel(own)
    clear_deleted()


@transaction.atomic
def clear_deleted() -> None:
    """Free what deleted prompts hold, those of erased voters too."""
    holding = Q(offered=True) | ~Q(picture=None) | ~Q(image_a=None)
    for own in OwnPrompt.objects.filter(holding, outcome=OwnPrompt.Outcome.DELETED):
        offering.take_back(own)
        drop_images(own, offered=False)


@transaction.atomic
def drop_images(own: OwnPrompt, **fields: object) -> None:
    row = OwnPrompt.objects.filter(pk=own.pk)
    held = row.values_list(*_IMAGES).first() or ()
    row.update(**dict.fromkeys(_IMAGES), **fields)
    unused_images.free(held)


def _midnight() -> datetime:
    return timezone.now().replace(hour=0, minute=0, second=0, microsecond=0)
