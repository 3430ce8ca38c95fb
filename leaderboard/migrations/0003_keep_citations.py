from typing import Any

from django.db import migrations


def keep(apps: Any, schema_editor: Any) -> None:
    """Fix each snapshot's citation as it reads today."""
    snapshots = apps.get_model("leaderboard", "Snapshot").objects
    for benchmark in apps.get_model("benchmarks", "Benchmark").objects.all():
        cited_as = {"name": benchmark.name, "slug": benchmark.slug}
        snapshots.filter(benchmark=benchmark).update(cited_as=cited_as)


class Migration(migrations.Migration):
    dependencies = [("leaderboard", "0002_cited_as")]

    operations = [migrations.RunPython(keep, migrations.RunPython.noop)]
