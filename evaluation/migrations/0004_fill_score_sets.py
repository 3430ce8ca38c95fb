"""Records which version each metric's board shows, and what a run took off it."""

from typing import Any

from django.db import migrations

IDENTITIES = {
    "Score": ("judge", "dimension", "output", "element"),
    "Preference": ("judge", "prompt", "dimension", "model_a", "model_b", "output_a", "output_b"),
}


def fill(apps: Any, schema_editor: Any) -> None:
    runs = apps.get_model("evaluation", "Run").objects.exclude(judge=None).order_by("-pk")
    sets = apps.get_model("evaluation", "ScoreSet").objects
    for source in apps.get_model("benchmarks", "Source").objects.filter(kind="metric"):
        own = list(runs.filter(benchmark=source.benchmark_id, name=source.name))
        if not own:
            continue
        layout = {"main_dimension": source.main_dimension, "dimensions": source.dimensions}
        imported = {
            name: apps.get_model("benchmarks", name).objects.filter(source=source, origin=None)
            for name in IDENTITIES
        }
        if any(rows.exists() for rows in imported.values()):
            ids = {name: superseded(name, rows) for name, rows in imported.items()}
            sets.create(source=source, layout=layout, superseded=ids)
        for judge in reversed(dict.fromkeys(run.judge_id for run in own)):
            shown = judge == own[0].judge_id
            sets.create(source=source, judge_id=judge, shown=shown, layout=layout if shown else {})


def superseded(name: str, rows: Any) -> list[int]:
    """The run deactivated all rows alike, so the newest about each thing is taken to have stood."""
    seen, ids = set(), []
    for pk, *identity in rows.order_by("-pk").values_list("pk", *IDENTITIES[name]).iterator():
        # A vote that lacks its judge or its prompt never supersedes another.
        if tuple(identity) in seen and (name == "Score" or None not in identity[:2]):
            ids.append(pk)
        seen.add(tuple(identity))
    return ids


class Migration(migrations.Migration):
    dependencies = [("evaluation", "0003_score_sets")]
    operations = [migrations.RunPython(fill, migrations.RunPython.noop)]
