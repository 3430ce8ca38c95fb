"""A study's tables for download. None holds both a worker's id and their pseudonym."""

import json
from collections.abc import Callable, Iterator
from decimal import Decimal
from typing import Any, TextIO

from annotation.models import Judgment, Rater, Study
from annotation.protocols.base import REFERENCE
from benchmarks.files.tables import write_csv
from benchmarks.models import Output


def payments(study: Study, stream: TextIO) -> None:
    """Write each invited rater's time and pay. One with no worker id goes by their pseudonym."""

    def row(rater: Rater) -> list[Any]:
        pay = study.hourly_pay and round(study.hourly_pay * Decimal(rater.seconds) / 3600, 2)
        status = f"excluded: {rater.excluded}" if rater.excluded else "ok"
        who = rater.worker or ("(erased)" if rater.erased else rater.name)
        minutes = round(rater.seconds / 60, 1)
        return [who, rater.submission, rater.answered, minutes, "" if pay is None else pay, status]

    invited = study.raters.filter(role=Rater.Role.INVITED).order_by("worker", "name")
    header = ["worker", "submission", "answers", "minutes", "pay", "status"]
    write_csv(stream, header, map(row, invited))


def judgments(study: Study, stream: TextIO) -> None:
    """Write whole answers, with what observations leave out: boxes, flags, times, undone ones."""
    header = ["rater", "role", "prompt", "shown", "answer", "seconds", "status", "created"]
    write_csv(stream, header, _judgment_rows(study))


SHEETS: dict[str, Callable[[Study, TextIO], None]] = {"judgments": judgments, "payments": payments}


def _judgment_rows(study: Study) -> Iterator[list[Any]]:
    outputs = Output.objects.filter(prompt__benchmark=study.benchmark_id)
    names: dict[int, Any] = {REFERENCE: "reference"}
    for pk, model, sample in outputs.values_list("pk", "model__name", "sample").iterator():
        names[pk] = {"model": model, "sample": sample}
    judged = study.judgments.filter(rater__judge__isnull=False).order_by("pk")
    for each in judged.select_related("rater__judge", "assignment", "task__prompt").iterator(1000):
        shown = [names[output] for output in each.assignment.shown]
        yield [
            each.rater.judge and each.rater.judge.name,
            each.rater.role,
            each.task.prompt.key,
            json.dumps(shown, ensure_ascii=False),
            json.dumps(each.answer, ensure_ascii=False),
            round(each.seconds, 2),
            _status(each),
            each.created.isoformat(timespec="seconds"),
        ]


def _status(judgment: Judgment) -> str:
    if judgment.superseded:
        return "undone"
    if judgment.rater.excluded:
        return "excluded"
    if judgment.rater.role == Rater.Role.INVITED and not judgment.seated:
        return (
            "repeat" if judgment.assignment.kind == judgment.assignment.Kind.REPEAT else "surplus"
        )
    overruled = judgment.task.dispute == judgment.task.Dispute.SETTLED and judgment.seated
    return "adjudicated" if overruled else "counts"
