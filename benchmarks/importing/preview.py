"""What a page shows of staged files before anything is stored."""

import base64
import io
import json
import os
from dataclasses import asdict
from pathlib import Path
from typing import Any

from benchmarks.files import pixels
from benchmarks.files.table_previews import preview_tables
from benchmarks.formats import registry
from benchmarks.importing.saving import Progress, save
from benchmarks.importing.stage import Stage
from imagejury.core.errors import InputError

_PROMPTS, _IMAGES, _SIDE = 3, 6, 240


def of_stage(stage: Stage, slug: str, format: str, progress: Progress) -> dict[str, Any]:
    found = {
        "format": format,
        "counts": {
            "prompts": stage.count("prompts"),
            "models": len(set(stage.models())),
            "outputs": stage.count("outputs"),
            "observations": stage.count("scores") + stage.count("votes"),
        },
        "images": stage.count("pictures"),
        "models": list(dict.fromkeys(stage.models()))[:100],
        "sources": list(dict.fromkeys(series.source for series in stage.series))[:100],
        "samples": _samples(stage),
        "tables": [asdict(table) for table in preview_tables(stage.reading)],
    }
    try:
        summary = save(stage, slug, format, dry_run=True, progress=progress)
    except InputError as error:
        return found | of_refusal(error) | {"warnings": list(map(str, stage.report.warnings))}
    warnings = list(map(str, summary.warnings))
    return found | {"added": summary.added, "problems": [], "warnings": warnings}


def of_refusal(error: InputError) -> dict[str, Any]:
    found: dict[str, Any] = {"problems": list(map(str, error.problems))}
    if isinstance(error, registry.UnknownColumns):
        found |= {"unknown": True, "tables": [asdict(table) for table in error.tables]}
    return found


def _samples(stage: Stage) -> list[dict[str, Any]]:
    """A few prompts, by preference those with images, so that a wrong match shows at a glance."""
    query = (
        "SELECT key, fields FROM prompts ORDER BY NOT EXISTS"
        " (SELECT 1 FROM outputs WHERE prompt = key AND picture IS NOT NULL), rowid LIMIT ?"
    )
    samples = []
    for key, encoded in stage.db.execute(query, (_PROMPTS,)).fetchall():
        fields = json.loads(encoded)
        outputs = "SELECT model, picture FROM outputs WHERE prompt = ? AND picture IS NOT NULL"
        named = [("Input", number) for number in fields["inputs"]]
        named += stage.db.execute(f"{outputs} ORDER BY sample, model", (key,)).fetchmany(_IMAGES)
        images = [{"name": name, "url": _thumbnail(stage, n)} for name, n in named[:_IMAGES]]
        text = fields["text"] or stage.reading.known.prompts.get(key, "")
        samples.append({"id": key, "text": text[:400], "images": [i for i in images if i["url"]]})
    return samples


def _thumbnail(stage: Stage, number: int) -> str:
    query = "SELECT path FROM pictures WHERE number = ? AND sha256 IS NOT NULL"
    row = stage.db.execute(query, (number,)).fetchone()
    if row is None:
        return ""
    picture, out = pixels.decode(Path(os.fsdecode(row[0]))), io.BytesIO()
    picture.thumbnail((_SIDE, _SIDE))
    picture.save(out, "JPEG", quality=80)
    return f"data:image/jpeg;base64,{base64.b64encode(out.getvalue()).decode()}"
