"""Tasks with known answers: set by experts on the rating screen, or read from a file."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from django.db import transaction
from django.db.models import F

from annotation.models import Control, Study, Task
from annotation.protocols import feedback_wording
from annotation.protocols.base import Dimension
from annotation.protocols.forms.kinds import OUTCOMES
from annotation.protocols.forms.protocol import FORM
from annotation.protocols.labels import Label
from annotation.tasks import drawing, planning
from benchmarks.files.findings import Report, quoted, refusal
from benchmarks.files.rows import Row
from benchmarks.files.tables import Table
from benchmarks.formats.base import vote_tables
from benchmarks.former_names import FormerNames
from benchmarks.models import Element, Output
from imagejury.core.errors import UserError

_OPTIONAL = ("sample", "dimension", "element", "expert", "feedback")
_OUTCOME = dict(zip(vote_tables.WINNERS, OUTCOMES.values(), strict=True))


def set_known(task: Task, expert: str, labels: Sequence[Label], feedback: str = "") -> None:
    _mark(task, True)
    known = {"labels": labels, "feedback": feedback}
    Control.objects.update_or_create(task=task, expert=expert, defaults=known)


def forget(task: Task, expert: str) -> None:
    task.controls.filter(expert=expert).delete()
    _mark(task, task.controls.exists())
    Task.objects.filter(pk=task.pk, is_control=False).update(control_since=None)


@transaction.atomic
def load(study: Study, path: Path, name: str | None = None, report: Report | None = None) -> int:
    """Read known answers, all or none. Returns how many tasks the file gave one."""
    report = report or Report()
    protocol = study.configured_protocol
    kinds = {protocol.is_vote(each) for each in protocol.dimensions}
    if not kinds:
        raise UserError("This study asks nothing that has a known answer.")
    # A form that asks for both has a table for each.
    votes = (
        "value" not in Table(path, [], ["value"], name=name).columns
        if len(kinds) > 1
        else kinds.pop()
    )
    dimensions = {e.name: e for e in protocol.dimensions if protocol.is_vote(e) == votes}
    if votes:
        table = vote_tables.open_votes(path, report, name=name, optional=_OPTIONAL)
    else:
        table = Table(path, ["prompt", "model", "value"], _OPTIONAL, name=name, report=report)
    known: dict[tuple[Task, str], list[Label]] = defaultdict(list)
    feedback: dict[tuple[Task, str], str] = defaultdict(str)
    former = FormerNames(study.benchmark)
    for row in table:
        if (label := _label(study, dimensions, votes, row, former)) is None:
            continue
        needed = {label.output, label.rival or label.output}
        prompt = Output.objects.get(pk=label.output).prompt_id
        drawing.draw_showing(study, prompt, needed)
        near = study.tasks.filter(prompt=prompt, withdrawn=False)
        tasks = [task for task in near if needed <= set(task.outputs)]
        if not tasks:
            row.problem("no task of this study shows that.")
        for task in tasks:
            key = task, row.text("expert")
            if any(each.item == label.item and each.number != label.number for each in known[key]):
                row.problem("an earlier row gives this expert another answer to the same question.")
            known[key].append(label)
            feedback[key] = feedback[key] or _feedback(row, label, task)
    report.raise_problems()
    if not known:
        raise refusal(table.name, "holds no answers.")
    for (task, expert), labels in known.items():
        for earlier in task.controls.filter(expert=expert):
            labels += [e for e in map(Label._make, earlier.labels) if e.dimension not in dimensions]
        set_known(task, expert, labels, feedback[task, expert])
    planning.count_controls(study)
    return len({task for task, _ in known})


def _feedback(row: Row, label: Label, task: Task) -> str:
    """Read a row's feedback, in which A is its `model_a` and B its `model_b`."""
    text, written = row.text("feedback"), [label.output, label.rival or label.output]
    if label.rival is None or written == task.outputs:
        return text
    return feedback_wording.reletter(text, written, task.outputs, braces=True)


def _mark(task: Task, is_control: bool) -> None:
    Task.objects.filter(pk=task.pk).update(untallied=True)
    if Task.objects.filter(pk=task.pk, is_control=not is_control).update(is_control=is_control):
        count = F("control_count") + (1 if is_control else -1) * (not task.withdrawn)
        Study.objects.filter(pk=task.study_id).update(control_count=count)


def _label(
    study: Study, dimensions: dict[str, Dimension], votes: bool, row: Row, former: FormerNames
) -> Label | None:
    of_elements = next((each.name for each in dimensions.values() if each.of_elements), "element")
    name = row.text("dimension") or (of_elements if row.text("element") else next(iter(dimensions)))
    if name not in dimensions:
        row.problem(f"dimension is {quoted(name)}. Use {', '.join(dimensions)}.")
        return None
    if votes:
        a, b = row.need("model_a"), row.need("model_b")
        winner = vote_tables.winner_in(row, a, b)
        left, right = _output(former, row, a), _output(former, row, b)
        if left == right and not row.faulty:
            row.problem("model_a and model_b are the same.")
        return None if row.faulty else Label(name, left, _OUTCOME[winner], right)
    output, value = _output(former, row, row.need("model")), _value(study, dimensions[name], row)
    element = None
    if name == of_elements and not row.faulty:
        named = Element.objects.filter(prompt__outputs=output, text=row.need("element"))
        if (element := named.values_list("pk", flat=True).first()) is None and not row.faulty:
            row.problem(f"the prompt has no element {quoted(row.text('element'))}.")
    return None if row.faulty or value is None else Label(name, output, value, element=element)


def _value(study: Study, dimension: Dimension, row: Row) -> float | None:
    """A point of a scale, as its number or its anchor, or one of a choice's options."""
    written, scale = row.text("value"), [each["value"] for each in dimension.choices()]
    is_place = written.lstrip("-").isdecimal() and study.protocol != FORM
    for names in (dimension.options, () if is_place else dimension.anchors):
        if (folded := written.casefold()) in (known := [each.casefold() for each in names]):
            return float(scale[known.index(folded)])
    if dimension.options:
        row.problem(f"value is {quoted(written)}. Use {', '.join(dimension.options)}.")
        return None
    value = row.number("value")
    if scale and value not in scale and not row.faulty:
        row.problem(f"value is {quoted(written)}. Use {scale[0]} to {scale[-1]}.")
    return value


def _output(former: FormerNames, row: Row, model: str) -> int:
    prompt, sample = row.need("prompt"), row.number("sample") or 0
    if row.faulty:
        return 0
    outputs = Output.objects.filter(
        prompt__benchmark=former.benchmark,
        prompt__key=former.prompts.get(prompt, prompt),
        model__name=former.model(model),
    )
    found = {number: pk for number, pk in outputs.values_list("sample", "pk") if number == sample}
    if not found:
        row.problem(f"{quoted(model)} has no such output for the prompt {quoted(prompt)}.")
    return next(iter(found.values()), 0)
