"""Keeps runs, results and trained models in step when things are removed, merged or renamed."""

from collections import defaultdict
from collections.abc import Collection, Mapping

from django.db.models import Q, QuerySet

from annotation.models import OwnPrompt
from benchmarks.corrections.consequences import Consequences
from benchmarks.corrections.merge import Merge
from benchmarks.corrections.removal import Removal
from benchmarks.images import trash
from benchmarks.models import Benchmark, Image, Model, Preference, Score, Source
from evaluation.curation import unused_images
from evaluation.curation.models import Sample
from evaluation.models import Evaluation, Generation, Run
from evaluation.training import labels
from imagejury.core import bulk_delete, bulk_rows


def describe(removal: Removal, consequences: Consequences) -> None:
    consequences.lose(_runs(removal).count(), "run")
    going = {} if removal.whole else {"model__in": removal.models.values("name")}
    warn_of_generating(removal.benchmark.generations.filter(**going), consequences)
    if removal.whole:
        benchmark = removal.benchmark
        consequences.lose(benchmark.collections.count(), "archive of posts", "archives of posts")
        consequences.lose(benchmark.fits.count(), "trained predictor")
        for name in benchmark.evaluators.values_list("name", flat=True):
            consequences.warnings.append(f"The evaluator {name} goes, for other benchmarks too.")
    elif consequences.gone and removal.benchmark.fits.exclude(file="").exists():
        consequences.notes.append("Trained predictors lose the boards and models that go.")


def warn_of_generating(generations: QuerySet[Generation], consequences: Consequences) -> None:
    for job in generations.filter(state__in=Generation.UNFINISHED):
        consequences.warnings.append(
            f"Images of {job.model} are being generated. That stops, and those under way are lost."
        )


def remove(removal: Removal) -> None:
    benchmark = removal.benchmark
    bulk_delete.delete(_runs(removal))
    benchmark.generations.filter(model__in=removal.models.values("name")).delete()
    own = OwnPrompt.objects.filter(study__source__in=removal.sources)
    held = own.values_list("picture", "image_a", "image_b")
    removal.images.update(pk for row in held for pk in row if pk)
    if not removal.whole:
        forget(removal.reimaged)
        _replace_rivals(benchmark, dict.fromkeys(removal.output_ids))
        return
    trash.add(benchmark.collections.values_list("upload", flat=True))
    for trained in (benchmark.evaluators, benchmark.fits):
        trash.add(name for names in trained.values_list("file", "checkpoint") for name in names)
    for some in bulk_delete.batches(
        unused_images.held_by(Sample.objects.filter(collection__benchmark=benchmark))
    ):
        removal.images.update(Image.objects.filter(sha256__in=some).values_list("pk", flat=True))


def forget(outputs: Collection[int]) -> None:
    """Delete what metrics made of these outputs, so that their runs score them again."""
    for some in bulk_delete.batches(outputs):
        by_runs = {"source__kind": Source.Kind.METRIC, "origin__isnull": False}
        Score.objects.filter(output__in=some, **by_runs).delete()
        Preference.objects.filter(Q(output_a__in=some) | Q(output_b__in=some), **by_runs).delete()
        Evaluation.objects.filter(output__in=some).delete()


def merge(merge: Merge) -> None:
    """Where both models had the same image, a metric's result for it counts once."""
    kept = merge.replacements
    both = Evaluation.objects.filter(output__model__in=[merge.model, merge.into])
    rows = list(both.values_list("pk", "source", "observer", "output"))
    had, twice = {row[2:] for row in rows}, defaultdict(list)
    for pk, source, observer, output in rows:
        if output in kept and (observer, kept[output]) in had:
            twice[source].append(pk)
    for source, ids in twice.items():
        for some in bulk_delete.batches(ids, bulk_delete.MOST_IDS):
            for table in (Score, Preference):
                bulk_delete.delete(table.objects.filter(source=source, origin__in=some))
            bulk_delete.delete(Evaluation.objects.filter(pk__in=some))
    bulk_rows.look_up(Evaluation, "output_id", "output_id", kept)
    _replace_rivals(merge.into.benchmark, merge.replacements)
    merge.into.benchmark.generations.filter(model=merge.model.name).delete()


def rename(row: Model | Source, old: str) -> None:
    benchmark = row.benchmark

    def renamed(target: str) -> str:
        """A target is `BOARD` or `BOARD:MODEL`."""
        if isinstance(row, Model):
            return target.removesuffix(old) + row.name if target.endswith(f":{old}") else target
        starts = target == old or target.startswith((f"{old}.", f"{old}:"))
        return row.name + target.removeprefix(old) if starts else target

    if isinstance(row, Model):
        benchmark.generations.filter(model=old).update(model=row.name)
    else:
        benchmark.runs.filter(name=old).update(name=row.name)
        for evaluator in benchmark.evaluators.all():
            evaluator.board = renamed(evaluator.board)
            evaluator.save(update_fields=["board"])
    for fit in benchmark.fits.all():
        fit.target, fit.targets = renamed(fit.target), list(map(renamed, fit.targets))
        fit.results = {renamed(target): figures for target, figures in fit.results.items()}
        fit.save(update_fields=["target", "targets", "results"])


def prune_predictors(benchmark: Benchmark) -> None:
    """Blank the targets whose board or model is gone, and delete a predictor that has none left.

    A blank keeps the others' places among the trained arrays' columns.
    """
    if not (fits := list(benchmark.fits.exclude(file=""))):
        return
    models = benchmark.ranked_models.values_list("name", flat=True)
    endings = ["", *(f":{model}" for model in models)]
    known = {board + ending for board in labels.boards(benchmark) for ending in endings}
    for fit in fits:
        if not (left := [target for target in fit.targets if target in known]):
            trash.add([fit.file, fit.checkpoint])
            fit.delete()
        elif left != fit.targets:
            fit.target = fit.target if fit.target in left else left[0]
            fit.targets = [target if target in known else "" for target in fit.targets]
            fit.results = {target: fit.results[target] for target in left}
            fit.save(update_fields=["target", "targets", "results"])


def _runs(removal: Removal) -> QuerySet[Run]:
    runs = removal.benchmark.runs.all()
    return runs if removal.whole else runs.filter(name__in=removal.sources.values("name"))


def _replace_rivals(benchmark: Benchmark, outputs: Mapping[int, int | None]) -> None:
    """A comparison's details name the other outputs by id. None takes one out."""
    compared = Evaluation.objects.filter(source__benchmark=benchmark, details__has_key="rivals")
    for each in compared.iterator() if outputs else ():
        details = each.details
        if outputs.keys() & details["rivals"]:
            details["rivals"] = [pk for old in details["rivals"] if (pk := outputs.get(old, old))]
            details["remarks"] = [
                remark | {"rival": rival}
                for remark in details.get("remarks", ())
                if (rival := outputs.get(remark["rival"], remark["rival"]))
            ]
            each.save(update_fields=["details"])
