"""A judge answers a study's form, with the guidelines and examples that its raters have."""

import hashlib
import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

from annotation.models import Study
from annotation.protocols.base import Subject, Words
from annotation.protocols.forms.design import Design
from annotation.protocols.forms.kinds import MOST_BOXES, SIDES
from annotation.protocols.forms.protocol import FORM, Form
from annotation.protocols.labels import NOT_APPLICABLE, Label
from annotation.studies import editions, guidelines, judge_labels
from benchmarks import former_names
from benchmarks.files.findings import quoted as in_quotes
from benchmarks.models import Benchmark
from evaluation.judging import reply_parsing
from evaluation.judging.questions import Question, Unreadable, quoted
from evaluation.metrics.base import OVERALL, Better, Dimension, Needs, Option, Picture, Sample
from evaluation.metrics.judged import (
    JUDGE,
    REASON_LENGTH,
    Interview,
    Judged,
    concluded,
    remark,
    request_of,
)
from imagejury.core.errors import UserError
from imagejury.core.json_values import JSON

_REASON = "(reason)"  # No question can have this name.
_BOXES = (
    "a list of boxes, which may be empty. Each has x, y, width and height, as shares of the image "
    "from its top left corner"
)


class FormJudge(Judged):
    name = FORM
    summary = "A judge answers a study's form, with its guidelines"
    title = "Form judge"
    in_a_paper = "has a model answer the raters' questions, under their guidelines"
    form = (
        "Reply in JSON, with your reasons first and then a field for each question. Answer every "
        "question, even one that your other answers make pointless."
    )
    dimensions: Sequence[Dimension] = (Dimension(OVERALL, "A judge's answers to a form"),)
    takes = (
        Option("study", "", "Whose form is answered. By default the latest study that has one."),
        JUDGE,
        REASON_LENGTH,
        Option("edition", 0, "Of its guidelines and wording. 0 is the latest."),
    )

    def equip(self, benchmark: Benchmark) -> None:
        """Fix the study and its edition, so that a later edition does not have all scored again."""
        found = _study(benchmark, self.options["study"])
        self.study = study = editions.as_of(found, self.options["edition"] or found.edition)
        self.options |= {"study": study.name, "edition": study.edition}
        protocol, facts = study.configured_protocol, editions.layout(study.configured_protocol)
        assert isinstance(protocol, Form)
        if not protocol.boards:
            raise UserError(f"{study.name} asks nothing that gives a board.")
        self.pair = protocol if protocol.has_sides else None
        self.one = _of_one_image(protocol)
        self.needs = frozenset({Needs.RIVALS} if self.pair else ())
        self.dimensions = [
            Dimension(
                each.name,
                each.question,
                Better(each.better),
                pairs="bradley-terry" * protocol.is_vote(each),
                more=facts["dimensions"][each.name],
            )
            for each in protocol.boards
            if not each.of_elements
        ] or [Dimension("element", protocol.boards[0].question, range=(0, 1))]
        self.briefing = list(_briefing(study))

    def identity(self) -> dict[str, Any]:
        """Visitors can read it, so it has only a hash of what the raters are told."""
        told = [each if isinstance(each, str) else each.sha256 for each in self.briefing]
        protocol: Any = self.study.configured_protocol
        whole = json.dumps([told, protocol.design.as_json()], sort_keys=True)
        own = {k: v for k, v in super().identity().items() if k not in ("study", "edition")}
        return own | {"questions": hashlib.sha256(whole.encode()).hexdigest()[:12]}

    def facts(self) -> dict[str, str]:
        return {judge_labels.ANSWERS: judge_labels.mark(self.study)}

    def interview(self, sample: Sample) -> Interview:
        alone = [self._question(self.one, sample, [sample.image])] if self.one else []
        answers = yield alone + [
            self._question(self.pair, sample, order)
            for rival in sample.rivals.values()
            for order in ([sample.image, rival], [rival, sample.image])
            if self.pair
        ]
        remarks, values, elements = [], {}, {}
        for answer in answers[: len(alone)]:
            remarks.append(_remark(answer))
            for label in answer.value[0] if answer.value else ():
                if label.element:
                    elements[label.element] = label.number
                else:
                    values[label.dimension] = label.number
        wins: dict[str, dict[int, float]] = {}
        paired = answers[len(alone) :]
        for rival, first, second in zip(sample.rivals, paired[::2], paired[1::2], strict=False):
            remarks += [_remark(first) | {"rival": rival, "side": "A"}]
            remarks += [_remark(second) | {"rival": rival, "side": "B"}]
            ours, theirs = (_votes(each.value[0] if each.value else ()) for each in (first, second))
            for name in ours.keys() & theirs.keys():
                # Verdicts that follow the side cancel out. A win and a tie make a win.
                lead = ours[name] - theirs[name]
                wins.setdefault(name, {})[rival] = 1.0 if lead > 0 else 0.0 if lead < 0 else 0.5
        details = {"rivals": list(sample.rivals)} if self.pair else {}
        return concluded(remarks, details, values=values, elements=elements, wins_on=wins)

    def _question(self, protocol: Form, sample: Sample, images: list[Picture]) -> Question:
        pieces = [(each.id, each.text) for each in sample.elements]
        subject = Subject(
            sample.text, range(1, len(images) + 1), sample.explanation, sample.categories, pieces
        )
        steps = protocol.form(subject)["questions"]
        text = {"type": "string", "maxLength": self.options["reason_length"]}
        fields = {_REASON: text} | {each["key"]: _schema(each, text) for each in steps}
        names = ["Image A (left):", "Image B (right):"] if images[1:] else ["Image:"]
        shown = [part for name, image in zip(names, images, strict=True) for part in (name, image)]
        notes = [
            quoted("Explanation", note) for note in {each.get("note") for each in steps} if note
        ]
        return Question(
            self.options["judge"],
            self.told(
                "You stand in for a person who judges images. Their instructions come first."
            ),
            [*self.briefing, "The task:", *request_of(sample), *notes, *shown, *map(_asked, steps)],
            partial(_read, protocol, subject),
            reply_parsing.object_schema(fields),
            max_tokens=self.max_tokens + sum(300 if "control" in each else 15 for each in steps),
        )


def _study(benchmark: Benchmark, name: str) -> Study:
    able = [
        each
        for each in benchmark.studies.order_by("-pk")
        if isinstance(each.configured_protocol, Form)
    ]
    if found := next(
        (e for e in able if not name or e.name == former_names.study_name(name)), None
    ):
        return found
    known = f"These have one: {', '.join(each.name for each in able)}." if able else "None has one."
    raise UserError(f"{benchmark.slug} has no study {in_quotes(name)} with a form. {known}")


def _of_one_image(protocol: Form) -> Form | None:
    """What a pair asks of each side is asked once of each output, so that it has one score."""
    if not protocol.design.pair:
        return protocol
    if not protocol.scores_again:
        return None
    own = {each.name: each for each in protocol.design.questions if each.each_side}
    questions = (
        replace(each, each_side=False, show_if=tuple(c for c in each.show_if if c[0] in own))
        for each in own.values()
    )
    return Form({FORM: Design(False, tuple(questions)).as_json()})


def _briefing(study: Study) -> Iterator[str | Picture]:
    """The raters' instructions, each piece followed by the pictures that it shows."""
    pictures, texts = (
        guidelines.pictures(study),
        [guidelines.introduction(study, Words()), study.instructions],
    )
    for question in guidelines.with_examples(study):
        texts += [
            f"An example of the answer “{each.text}” to “{question.text}”:\n{each.example}"
            for each in question.options
            if each.example
        ]
    for text in filter(None, texts):
        yield text
        for name in guidelines.named_in([text]):
            if stored := guidelines.lookup(name, pictures):
                yield from (f"The picture {name}:", Picture.stored(pictures[stored].image))


def _asked(step: JSON) -> str:
    offered = ", ".join(
        f"{json.dumps(e['value'], ensure_ascii=False)} ({e['label']})" for e in step["choices"]
    )
    how = {
        "several": f"a list of any of {offered}",
        "boxes": _BOXES + f", and a tag of {offered}" * bool(offered),
        "text": "a short text",
    }.get(step.get("control", ""), f"one of {offered}")
    side = f" of image {'AB'[step['image']]}" if "image" in step else ""
    passing = f', or "{NOT_APPLICABLE}" if it does not apply' * ("not_applicable" in step)
    return f"{quoted(step['key'], step['text'])} Answer{side} with {how}{passing}."


def _schema(step: JSON, text: JSON) -> JSON:
    values = [each["value"] for each in step["choices"]]
    one = {"type": "integer" if values and type(values[0]) is int else "string", "enum": values}
    box = {side: {"type": "number"} for side in SIDES} | ({"tag": one} if values else {})
    own = {
        "several": {"type": "array", "items": one, "maxItems": len(values)},
        "boxes": {"type": "array", "items": reply_parsing.object_schema(box), "maxItems": 5},
        "text": text,
    }.get(step.get("control", ""), one)
    passing = {"type": "string", "enum": [NOT_APPLICABLE]}
    return {"anyOf": [own, passing]} if "not_applicable" in step else own


def _read(protocol: Form, subject: Subject, reply: str) -> tuple[list[Label], JSON, str]:
    """Keep the answers to the questions that a rater would have been asked."""
    found, answer = reply_parsing.json_object(reply), dict[str, Any]()
    for step in protocol.steps(subject):
        if step.is_asked(answer):
            answer[step.key] = _tidied(step.question.kind, found.get(step.key))
    try:
        answer = protocol.validate(subject, answer)
    except UserError as error:
        raise Unreadable(str(error)) from None
    labels = protocol.observed(protocol.labels(subject, answer))
    return [each for each in labels if each.applies], answer, str(found.get(_REASON) or "")


def _tidied(kind: str, value: Any) -> Any:
    if kind in ("scale", "elements"):
        with suppress(Unreadable):
            return reply_parsing.whole_number(value, 0, 10)
    if kind == "boxes" and isinstance(value, list):
        return [_inside(each) for each in value[:MOST_BOXES]]
    return value


def _inside(box: Any) -> Any:
    """A box that juts out still says what was found, and only that reaches a board."""
    if not isinstance(box, dict) or any(type(box.get(side)) not in (int, float) for side in SIDES):
        return box
    x, y = (min(max(box[side], 0), 0.99) for side in "xy")
    width, height = min(max(box["width"], 0.01), 1 - x), min(max(box["height"], 0.01), 1 - y)
    return box | {"x": x, "y": y, "width": width, "height": height}


def _votes(labels: Sequence[Label]) -> Mapping[str, float]:
    return {each.dimension: each.number for each in labels if each.rival is not None}


def _remark(answer: Any) -> Any:
    if answer.failure or not answer.value:
        return remark("", answer)
    _, said, reason = answer.value
    shown = ", ".join(
        f"{key}: {json.dumps(value, ensure_ascii=False)}" for key, value in said.items()
    )
    return remark("", answer, shown, reason)
