"""Queues a report, and finds the choices with which one was last written."""

import json
import shlex
from dataclasses import asdict
from pathlib import Path

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import QuerySet

from benchmarks import former_names
from benchmarks.files.findings import listed, quoted
from benchmarks.models import Benchmark, Export
from imagejury.core.errors import UserError
from imagejury.core.inputs import flag_of
from imagejury.core.json_values import JSON
from imagejury.workflows.exporting import exports
from leaderboard.models import KeptReportChoices
from leaderboard.reports import choices
from leaderboard.reports.selecting import Selected


def start(
    benchmark: Benchmark, chosen: choices.ReportChoices, allowed: QuerySet[Benchmark], user: User
) -> Export:
    """Refuse what names nothing, or a benchmark that is not `allowed`, before a worker has it."""
    drawn_on = [pk for pk in Selected(benchmark, chosen, allowed).views if pk != benchmark.pk]
    with transaction.atomic():
        job = exports.start(benchmark, "report", chosen.private, **asdict(chosen))
        Export.objects.filter(pk=job.pk).update(draws_on=drawn_on, user=user)
    return job


def kept_choices(benchmark: Benchmark, folder: Path) -> tuple[JSON, list[str]]:
    """Those of the report in the folder, or if it has none those on the page. And any notes.

    The page's never replace a folder's, since they may be for another paper, or another person's.
    """
    on_page = list(benchmark.report_choices.select_related("user").order_by("changed"))
    if not (path := folder.expanduser() / choices.FILE).is_file():
        return _from_the_page(benchmark, on_page, folder), []
    try:
        kept = dict(json.loads(path.read_bytes()))
    except (ValueError, TypeError) as error:
        raise UserError(f"{path} cannot be read: {error}") from None
    if (slug := former_names.benchmark_slug(str(kept.pop("benchmark", "")))) != benchmark.slug:
        raise UserError(f"{folder} has a report that begins with {slug}, not {benchmark.slug}.")
    others = kept.get("benchmarks", ())
    gone = [each for each in others if not _exists(each)]
    notes = [f"There is no benchmark {quoted(each)} now, so it is left out." for each in gone]
    since = (each for each in on_page if each.changed.timestamp() > path.stat().st_mtime)
    notes += [
        f"{each.user} has made other choices on the page since. For those, unzip their report."
        for each in since
        if each.choices != kept
    ]
    return kept | {"benchmarks": [each for each in others if each not in gone]}, notes


def _exists(slug: str) -> bool:
    return Benchmark.objects.filter(slug=former_names.benchmark_slug(slug)).exists()


def flags_to_go_on(benchmark: Benchmark, chosen: choices.ReportChoices) -> str:
    """Those that leave out of the choices what a report cannot have."""
    found = Selected(benchmark, chosen, Benchmark.objects.all(), lenient=True)
    words, left = [], asdict(found.under_todays_names())
    for name in found.faulty:
        values = [",".join(left[name])] if name == "prompts" else left[name] or ""
        for value in [values] if isinstance(values, str) else values:
            words += [flag_of(name), value]
    return shlex.join(words)


def _from_the_page(benchmark: Benchmark, made: list[KeptReportChoices], folder: Path) -> JSON:
    if not made:
        raise UserError(
            f"{folder} has no report, and none of {benchmark.slug} was made on its page."
        )
    if any(each.choices != made[0].choices for each in made):
        raise UserError(
            f"{folder} has no report, and {listed(each.user for each in made)} have each made "
            "their own on the page. Download yours, unzip it, and name that folder."
        )
    return dict(made[0].choices)
