"""Makes a study like another: its form, wording, settings and controls."""

from typing import Any

from annotation.models import Control, Study, Translation
from annotation.protocols.labels import Label
from annotation.review import controls
from annotation.studies import guidelines, scope
from annotation.studies.settings import WORDING
from annotation.tasks import drawing, planning
from benchmarks.models import Benchmark
from imagejury.core.plurals import counted

#: These belong to one launch, or would show something to more people.
_NOT_COPIED = (
    *("completion_url", "completion_code", "screened_url", "screened_code"),
    *("arena", "visitors_prompts", "share_answers", "budget"),
)


def settings_of(like: Study, benchmark: Benchmark) -> dict[str, Any]:
    """What `lifecycle.draft` starts from. Only the same benchmark has the scope's names."""
    names = [*WORDING, "protocol", "options", "raters_per_task", "sampling", "top"]
    found = {name: getattr(like, name) for name in names if name not in _NOT_COPIED}
    found |= {"max_tasks": None} if like.shared_among else {}
    if benchmark.pk == like.benchmark_id:
        found |= {"split": like.split} | scope.as_choices(like)
    return found


def copy_rows(like: Study, study: Study) -> None:
    """Give a stored study the other's pictures, translations and controls, as far as they fit."""
    own = guidelines.pictures(study)
    guidelines.keep(
        study, {n: e.image for n, e in guidelines.pictures(like).items() if n not in own}
    )
    texts = like.translations.exclude(language=study.language).order_by("pk")
    texts = texts if like.benchmark_id == study.benchmark_id else texts.filter(prompt=None)
    rows = texts.values("language", "prompt_id", "text", "translation", "outdated")
    Translation.objects.bulk_create((Translation(study=study, **row) for row in rows), 500)
    study.languages = sorted({row["language"] for row in rows})
    study.save(update_fields=["languages"])
    for control in _controls(like).filter(task__study__benchmark=study.benchmark_id):
        drawing.draw_showing(study, control.task.prompt_id, control.task.outputs)
        for task in study.tasks.filter(key=control.task.key, withdrawn=False):
            labels = [Label(*row) for row in control.labels]
            controls.set_known(task, control.expert, labels, control.feedback)
    planning.count_controls(study)


def warnings(like: Study | None, study: Study) -> list[str]:
    lost = like.control_count - study.control_count if like and study.pk else 0
    said = f"Left out, since the new study does not show their images: {counted(lost, 'control')}."
    return [said] * (lost > 0)


def _controls(study: Study) -> Any:
    rows = Control.objects.filter(task__study=study, task__withdrawn=False)
    return rows.select_related("task").order_by("pk")
