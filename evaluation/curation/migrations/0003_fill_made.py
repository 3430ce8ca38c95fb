"""Takes each earlier job's requests for its images, so that its generator can go on."""

from typing import Any

from django.db import migrations
from django.db.models import F


def fill(apps: Any, schema_editor: Any) -> None:
    apps.get_model("curation", "Generation").objects.update(made=F("asked"))


class Migration(migrations.Migration):
    dependencies = [("curation", "0002_generation_results")]
    operations = [migrations.RunPython(fill, migrations.RunPython.noop)]
