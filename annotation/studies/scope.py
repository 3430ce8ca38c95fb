"""Turns an admin's choice of models, prompts and samples into a study's scope, and back."""

import csv
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from annotation.models import Study
from annotation.tasks import planning, prompt_order
from benchmarks import former_names
from benchmarks.files.encodings import detect_encoding, open_text
from benchmarks.files.findings import Report, quoted, refusal
from benchmarks.files.tables import SUFFIXES, Table
from benchmarks.models import Benchmark
from imagejury.core.errors import UserError
from imagejury.core.plurals import counted, first_few

#: `models` and `prompts` take "all". Else `models` is a list of names, and `prompts` a number, or a
#: list of ids or texts. An empty `against` or `category`, or 0 `samples`, lifts that limit.
#: "all" leaves out the checkpoints of a series.
CHOICES = ("models", "against", "prompts", "category", "samples", "seed")
ALL = "all"


def choose(study: Study, choices: Mapping[str, Any]) -> None:
    """Change `study.scope` by those of `CHOICES` that are given. The caller saves it."""
    scope, benchmark = study.scope, study.benchmark
    if "models" in choices:
        names = choices["models"]
        scope.model_ids = None if names == ALL else sorted({_model(benchmark, n) for n in names})
    if "against" in choices:
        scope.against = _model(benchmark, choices["against"]) if choices["against"] else None
    if scope.against and not study.configured_protocol.compares:
        raise UserError(f"The {study.protocol} protocol compares no models. Choose them instead.")
    if scope.against and scope.model_ids is not None:
        scope.model_ids = sorted({*scope.model_ids, scope.against})
    scope.category = choices.get("category", scope.category)
    if scope.category and not benchmark.categories.filter(name=scope.category).exists():
        known = ", ".join(benchmark.categories.order_by("name").values_list("name", flat=True))
        raise UserError(
            f"{benchmark.slug} has no category {quoted(scope.category)}. Known: {known or 'none'}."
        )
    scope.samples = _whole("samples", choices.get("samples", scope.samples) or 0, least=0) or None
    seed = _whole("seed", choices.get("seed", scope.seed), least=0)
    kept = (scope.prompt_ids or []) if seed == scope.seed else []
    scope.seed, prompts = seed, choices.get("prompts", scope.how_many)
    if prompts == ALL:
        scope.prompt_ids = scope.how_many = None
    elif isinstance(prompts, int):
        scope.how_many = _whole("prompts", prompts, least=1)
        scope.prompt_ids = _drawn_prompts(study, scope.how_many, kept)
    elif prompts is not None:
        scope.prompt_ids, scope.how_many = _listed_prompts(study, prompts), None


def as_choices(study: Study) -> dict[str, Any]:
    """The inverse of `choose`."""
    scope, benchmark = study.scope, study.benchmark
    names = dict(benchmark.ranked_models.order_by("name").values_list("pk", "name"))
    prompts: Any = scope.how_many or ALL
    if scope.prompt_ids is not None and not scope.how_many:
        keys = dict(benchmark.prompts.values_list("pk", "key"))
        prompts = [keys[pk] for pk in scope.prompt_ids if pk in keys]
    chosen = scope.model_ids
    return {
        "models": ALL if chosen is None else [name for pk, name in names.items() if pk in chosen],
        "against": names.get(scope.against or 0, ""),
        "prompts": prompts,
        "category": scope.category,
        "samples": scope.samples,
        "seed": scope.seed,
    }


def lacks_our_model(study: Study) -> bool:
    """Whether the model that is in every task has been deleted."""
    ours = study.scope.against
    return bool(ours) and not study.benchmark.ranked_models.filter(pk=ours or 0).exists()


def in_words(study: Study) -> str:
    chosen = as_choices(study)
    models = chosen["models"]
    others = "all other models" if chosen["against"] else "All models"
    if models != ALL:
        others = ", ".join(name for name in models if name != chosen["against"])
    elif study.benchmark.ranked_models.exclude(series="").exists():
        others += ", without checkpoints"
    parts = [f"{chosen['against']} against {others}" if chosen["against"] else others]
    parts.append(counted(study.prompt_count, "prompt"))
    parts[-1] += f" of {within}" if (within := chosen["category"] or study.split) else ""
    parts[-1] += f", drawn with seed {chosen['seed']}" if study.scope.how_many else ""
    parts[-1] += (
        f", and {len(scope)} in the showcase" if (scope := study.scope.showcase_ids) else ""
    )
    parts += [counted(chosen["samples"], "sample") + " a model"] if chosen["samples"] else []
    parts += [] if study.is_arena_alone else [counted(study.raters_per_task, "rater") + " a task"]
    parts += [f"at most {counted(study.max_tasks, 'task')} a rater"] if study.max_tasks else []
    return " · ".join(parts)


def read_models(benchmark: Benchmark, text: str) -> list[str] | str:
    """Split `A,B,C`. A name with a comma in it goes in double quotes."""
    if benchmark.ranked_models.filter(name=text).exists():
        return [text]
    names = next(csv.reader([text.replace("\n", ",")], skipinitialspace=True), [])
    return ALL if text == ALL else [name.strip() for name in names if name.strip()]


def read_prompts(path: Path, report: Report) -> list[str]:
    """Read ids or texts: a table's column `id` or `prompt`, or else one a line."""
    if not path.is_file():
        raise refusal(str(path), f"is no file. Give a number of prompts, a file, or {ALL}.")
    if path.suffix.lower() in set(SUFFIXES) - {".txt"}:
        aliases = {"prompt": ["id", "prompt_id", "prompt", "text"]}
        return [row.need("prompt") for row in Table(path, ["prompt"], aliases=aliases)]
    with open_text(path, path.name, detect_encoding(path, path.name, report)) as lines:
        return [line.strip() for line in lines if line.strip()]


def _model(benchmark: Benchmark, name: str) -> int:
    return former_names.model_named(benchmark, name).pk


def _whole(what: str, number: int, *, least: int) -> int:
    if not least <= number < 2**31:
        raise UserError(f"{what}: {number} is out of range. Use a whole number from {least}.")
    return number


def _drawn_prompts(study: Study, how_many: int, kept: Sequence[int]) -> list[int]:
    """Draw among the prompts that have tasks. Those that the study has already stay."""
    eligible = list(planning.eligible_prompts(study).values_list("pk", flat=True))
    usable = planning.survey(study, eligible).undrawn
    ordered = prompt_order.evenly(usable, planning.categories(study.benchmark), study.scope.seed)
    return list(dict.fromkeys(pk for pk in (*kept, *ordered) if pk in usable))[:how_many]


def _listed_prompts(study: Study, given: Sequence[str]) -> list[int]:
    benchmark = study.benchmark
    rows = list(benchmark.prompts.order_by("-pk").values_list("pk", "key", "text"))
    ids = {" ".join(text.split()): pk for pk, _, text in rows}
    ids |= dict(benchmark.former_names.exclude(prompt=None).values_list("name", "prompt"))
    ids |= {" ".join(key.split()): pk for pk, key, _ in rows}
    given = [" ".join(each.split()) for each in given]
    if not given:
        raise UserError("The list of prompts is empty.")
    if unknown := [
        f"{quoted(each)} (entry {at})" for at, each in enumerate(given, 1) if each not in ids
    ]:
        raise UserError(f"{benchmark.slug} has no prompt {first_few(unknown, most=10)}.")
    return list(dict.fromkeys(ids[each] for each in given))
