"""What a page shows of staged files before anything is stored."""

import base64
import io
import json
import os
from collections.abc import Callable, Iterator
from dataclasses import asdict
from itertools import islice
from pathlib import Path
from textwrap import shorten
from typing import Any

from benchmarks.files import pixels
from benchmarks.formats import registry
from benchmarks.formats.base.reading import Reading
from benchmarks.formats.base.records import OVERALL, Series
from benchmarks.formats.table_previews import preview_tables
from imagejury.core.errors import InputError
from imagejury.workflows.importing import history
from imagejury.workflows.importing.saving import Progress, save
from imagejury.workflows.importing.stage import Stage

_PROMPTS, _MODELS, _LABELS, _ANSWERS, _SIDE = 4, 6, 5, 30, 240
_OUTCOMES = {
    "model_a": "preferred {a} to {b}",
    "model_b": "preferred {b} to {a}",
    "tie": "found {a} and {b} equal",
    "both_bad": "found {a} and {b} both bad",
}


def of_stage(
    stage: Stage, slug: str, format: str, progress: Progress, advise: Callable[[InputError], None]
) -> dict[str, Any]:
    reading = stage.reading
    found = {
        "format": format,
        "counts": counts(stage),
        "images": stage.count("pictures"),
        "models": list(dict.fromkeys(stage.models()))[:100],
        "sources": list(dict.fromkeys(series.source for series in stage.series))[:100],
        "grid": _grid(stage),
        "labels": [
            *_votes_in_words(stage),
            *_scores_in_words(stage),
            *_model_scores_in_words(stage),
        ],
        "guessed": reading.notes.guessed,
        "doubted": stage.doubted,
        "columns": reading.notes.columns_used or _columns_of_tables(reading),
        "answers": list(reading.notes.unknown_answers)[:_ANSWERS],
        "unread": list(map(asdict, stage.report.unread)),
        "tables": [asdict(table) for table in preview_tables(stage.reading)],
    }
    try:
        summary = save(stage, slug, format, dry_run=True, progress=progress)
    except InputError as error:
        advise(error)
        return found | of_refusal(error) | {"warnings": list(map(str, stage.report.warnings))}
    warnings = list(map(str, summary.warnings))
    return found | {
        "added": summary.added,
        "dropped": summary.dropped,
        "overwritten": summary.overwritten,
        "history": history.mark(slug),
        "blanks": bool(stage.db.execute("SELECT 1 FROM pictures WHERE looks = 'blank'").fetchone()),
        "problems": [],
        "warnings": warnings,
    }


def counts(stage: Stage) -> dict[str, int]:
    return {
        "prompts": stage.count("prompts"),
        "models": len(set(stage.models())),
        "outputs": stage.count("outputs"),
        "observations": stage.labels + len(stage.model_scores),
    }


def of_refusal(error: InputError) -> dict[str, Any]:
    found: dict[str, Any] = {"problems": list(map(str, error.problems))}
    found |= {"suggested": error.flags, "outcome": error.outcome}
    if isinstance(error, registry.UnknownColumns):
        found |= {"unknown": True, "tables": [asdict(table) for table in error.tables]}
    return found


def _columns_of_tables(reading: Reading) -> dict[str, str]:
    tables = reversed(reading.tables[:_PROMPTS])
    return {ours: table.header[index] for table in tables for ours, index in table.columns.items()}


def _grid(stage: Stage) -> dict[str, Any]:
    """A few prompts by a few models, so that a wrong match shows at a glance."""
    query = (
        "SELECT key, fields FROM prompts ORDER BY NOT EXISTS"
        " (SELECT 1 FROM outputs WHERE prompt = key AND picture IS NOT NULL), rowid LIMIT ?"
    )
    prompts = [(key, json.loads(each)) for key, each in stage.db.execute(query, (_PROMPTS,))]
    query = "SELECT DISTINCT model FROM outputs WHERE picture IS NOT NULL ORDER BY model"
    models = [name for (name,) in stage.db.execute(query)]
    has_inputs = any(fields["inputs"] for _, fields in prompts)
    query = (
        "SELECT picture FROM outputs WHERE prompt = ? AND model = ? AND picture IS NOT NULL"
        " ORDER BY sample"
    )
    rows = []
    for key, fields in prompts:
        pictures = [fields["inputs"]] * has_inputs
        pictures += [[n for (n,) in stage.db.execute(query, (key, m))] for m in models[:_MODELS]]
        shown = [
            {"url": _thumbnail(stage, n[0]), "more": len(n) - 1} if n else {} for n in pictures
        ]
        rows.append({"id": key, "text": _text(stage, key)[:300], "cells": shown})
    columns = ["Input"] * has_inputs + models[:_MODELS]
    return {"columns": columns, "rows": rows, "more": max(0, len(models) - _MODELS)}


def _text(stage: Stage, key: str) -> str:
    return stage.reading.index.texts.get(key, "")


def _in_words(stage: Stage, series: Series, key: str, said: str) -> str:
    who = (
        series.source
        if not series.human
        else f"Rater {series.observer}"
        if series.observer
        else "Someone"
    )
    # An e-mail address is stored under a pseudonym, and so should not be kept in a preview.
    who = "A rater" if "@" in who else who
    aspect = f" for {series.dimension}" if series.dimension != OVERALL else ""
    about = f", on “{shorten(_text(stage, key) or key, 70, placeholder='…')}”" if key else ""
    return f"{who} {said}{aspect}{about}."


def _votes_in_words(stage: Stage) -> Iterator[str]:
    fields = ("series", "prompt", "model_a", "sample_a", "model_b", "sample_b", "winner")
    for series, key, a, sample_a, b, sample_b, winner, _ in islice(
        stage.votes.rows(*fields), _LABELS
    ):
        if a == b:
            a, b = f"sample {sample_a}", f"sample {sample_b} of {b}"
        yield _in_words(stage, series, key, _OUTCOMES[winner].format(a=a, b=b))


def _scores_in_words(stage: Stage) -> Iterator[str]:
    scores = stage.scores.rows("series", "prompt", "model", "value")
    for series, key, model, value, _ in islice(scores, _LABELS):
        said = f"gave {model} {'no score' if value is None else format(value, 'g')}"
        yield _in_words(stage, series, key, said)


def _thumbnail(stage: Stage, number: int) -> str:
    query = "SELECT path FROM pictures WHERE number = ? AND sha256 IS NOT NULL"
    row = stage.db.execute(query, (number,)).fetchone()
    if row is None:
        return ""
    picture, out = pixels.decode(Path(os.fsdecode(row[0]))), io.BytesIO()
    picture.thumbnail((_SIDE, _SIDE))
    picture.save(out, "JPEG", quality=80)
    return f"data:image/jpeg;base64,{base64.b64encode(out.getvalue()).decode()}"


def _model_scores_in_words(stage: Stage) -> list[str]:
    some = stage.model_scores[:_LABELS]
    return [f"{each.model} as a whole has {each.value:g} on {each.metric}." for each in some]
