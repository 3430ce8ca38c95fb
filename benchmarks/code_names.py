"""Code names, under which private models fight in a benchmark's arenas."""

from collections.abc import Collection

from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from benchmarks.files import cells
from benchmarks.files.findings import quoted
from benchmarks.models import Benchmark, CodeName, Model
from benchmarks.observations import mark_all_changed
from imagejury.core.errors import UserError
from imagejury.core.plurals import counted

LONGEST = 60
#: Of models: those whose images an arena may show.
MAY_FIGHT = Q(public=True) | Q(code__name__gt="")


def checked(model: Model, name: str) -> str:
    """The code name as it would be stored. An empty one takes the model out of the arenas."""
    if not (name := cells.text(name)):
        return ""
    if model.public:
        raise UserError(f"{quoted(model.name)} is public, so it needs no code name.")
    if not name.isprintable() or len(name) > LONGEST:
        raise UserError(f"A code name is one line of at most {LONGEST} characters.")
    benchmark = model.benchmark
    taken = [
        *benchmark.ranked_models.values_list("name", flat=True),
        *benchmark.ranked_models.values_list("card__title", flat=True),
        *benchmark.former_names.exclude(model=None).values_list("name", flat=True),
        *in_use(benchmark).exclude(model=model).values_list("name", flat=True),
    ]
    if name.casefold() in {each.casefold() for each in taken if each}:
        raise UserError(f"{quoted(name)} names a model already. Choose another code name.")
    return name


@transaction.atomic
def give(model: Model, name: str) -> None:
    if name := checked(model, name):
        given = {"benchmark": model.benchmark, "name": name, "since": timezone.now()}
        if not CodeName.objects.filter(model=model, name=name).exists():
            CodeName.objects.update_or_create(model=model, defaults=given)
    else:
        CodeName.objects.filter(model=model).update(name="")
    mark_all_changed(model.benchmark)


def in_use(benchmark: Benchmark) -> QuerySet[CodeName]:
    return benchmark.code_names.filter(model__public=False).exclude(name="")


def kept_out(benchmark: Benchmark) -> set[int]:
    """The private models that have no code name."""
    return set(benchmark.ranked_models.exclude(MAY_FIGHT).values_list("pk", flat=True))


def note_vote(models: Collection[int] | QuerySet[Model]) -> None:
    """From its first vote on, a private model counts as tried."""
    CodeName.objects.filter(model__in=models, tried=False).exclude(name="").update(tried=True)


def in_words(benchmark: Benchmark) -> str:
    """How many were tried, for a board. Empty if none was."""
    public = list(benchmark.code_names.filter(tried=True).values_list("model__public", flat=True))
    if not public:
        return ""
    said = f"{counted(len(public), 'private variant')} tried under a code name, "
    said += f"{public.count(True) or 'none'} published."
    flatters = len(public) > public.count(True) > 0
    return said + " Publishing only the best of several flatters it." * flatters
