from typing import Any

from django.db import migrations


def link(apps: Any, schema_editor: Any) -> None:
    """Find each study's consensus by its name, and leave imported boards of that name alone."""
    sources = apps.get_model("benchmarks", "Source").objects.filter(kind="study")
    for study in apps.get_model("annotation", "Study").objects.all():
        named = sources.filter(benchmark=study.benchmark_id, name=f"{study.name}-consensus")
        study.consensus_source = named.first()
        study.save(update_fields=["consensus_source"])


class Migration(migrations.Migration):
    dependencies = [("annotation", "0003_consensus_source")]

    operations = [migrations.RunPython(link, migrations.RunPython.noop)]
