"""Queues a report, and finds the choices with which one was last written."""

import json
from dataclasses import asdict
from pathlib import Path

from django.db import transaction
from django.db.models import QuerySet

from benchmarks import former_names
from benchmarks.models import Benchmark, Export
from imagejury.core.errors import UserError
from imagejury.core.json_values import JSON
from imagejury.workflows.exporting import exports
from leaderboard.reports import choices
from leaderboard.reports.selecting import Selected


def start(
    benchmark: Benchmark, chosen: choices.ReportChoices, allowed: QuerySet[Benchmark]
) -> Export:
    """Refuse what names nothing, or a benchmark that is not `allowed`, before a worker has it."""
    drawn_on = [pk for pk in Selected(benchmark, chosen, allowed).views if pk != benchmark.pk]
    with transaction.atomic():
        job = exports.start(benchmark, "report", chosen.private, **asdict(chosen))
        Export.objects.filter(pk=job.pk).update(draws_on=drawn_on)
    return job


def kept_choices(benchmark: Benchmark, folder: Path) -> JSON:
    """Those of the report in the folder, unless newer ones were made on the page since."""
    on_page = benchmark.report_choices.order_by("changed").last()
    path = folder.expanduser() / choices.FILE
    if path.is_file() and not (on_page and on_page.changed.timestamp() > path.stat().st_mtime):
        try:
            kept = dict(json.loads(path.read_bytes()))
        except (ValueError, TypeError) as error:
            raise UserError(f"{path} cannot be read: {error}") from None
        if (slug := former_names.benchmark_slug(str(kept.pop("benchmark", "")))) != benchmark.slug:
            raise UserError(f"{folder} has a report that begins with {slug}, not {benchmark.slug}.")
        return kept
    if on_page is None:
        raise UserError(
            f"{folder} has no report, and none of {benchmark.slug} was made on its page."
        )
    return dict(on_page.choices)
