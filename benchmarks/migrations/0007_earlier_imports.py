from typing import Any

from django.db import migrations


def add_lines(apps: Any, schema_editor: Any) -> None:
    """Give each benchmark one line for all that it had before there was a history."""
    records = apps.get_model("benchmarks", "ImportRecord").objects
    for benchmark in apps.get_model("benchmarks", "Benchmark").objects.order_by("pk"):
        if benchmark.prompts.exists() or benchmark.ranked_models.exists():
            line = records.create(benchmark=benchmark, title="Earlier imports", undoable=False)
            records.filter(pk=line.pk).update(created=benchmark.created)


class Migration(migrations.Migration):
    dependencies = [("benchmarks", "0006_history")]

    operations = [migrations.RunPython(add_lines, migrations.RunPython.noop)]
