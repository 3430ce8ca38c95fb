"""Knowledge-based editing, judged in three calls and reported 0-100 (KRIS-Bench)."""

from collections.abc import Iterable, Sequence
from functools import partial
from statistics import fmean
from typing import Any

from evaluation.judging import reply_parsing
from evaluation.judging.questions import Question, quoted
from evaluation.metrics import papers
from evaluation.metrics.base import OVERALL, Dimension, Figure, Needs, Picture, Sample, Scored
from evaluation.metrics.judged import (
    JUDGE,
    REASON_LENGTH,
    Interview,
    Judged,
    concluded,
    instructions,
    means,
    remark,
    request_of,
)
from imagejury.core import judge_names

RUBRICS = {
    "consistency": """\
Score the consistency of an image edit: is everything that the prompt did not ask to change still \
the same? Leave aside whether the edit itself succeeded. With several input images, what is taken \
from each must keep its look. With frames, the result must keep their scene, things and style.
5: nothing else changed. 4: one small detail changed. 3: one clear change, or a few small ones. \
2: several clear changes. 1: it is another picture.""",
    "instruction": """\
Score how an image edit follows its instruction: was the requested edit made, fully and \
correctly? Leave aside other changes, and beauty. A reference image or an explanation, if given, \
shows what is expected. With frames, the result must be what happens at its place in the sequence.
5: all of it, exactly. 4: all of it, with a small error. 3: the main part. 2: a small part. \
1: none of it, or something else.""",
    "knowledge": """\
Score also the edit's knowledge: does the result agree with how the world works? An explanation, \
if given, says what knowledge the edit needs.
5: right in every respect. 4: right but for a detail. 3: partly right. 2: mostly wrong. \
1: against that knowledge, or showing none of it.""",
    "quality": """\
Score the quality of an image: is it natural, and free of artefacts such as blur, seams, warped \
shapes and garbled details? Leave aside what it depicts.
5: no artefacts. 4: small ones, found by searching. 3: plain ones. 2: ones that spoil much of it. \
1: it is unusable.""",
}
#: By category, what is added to the rubric for the instruction.
BY_CATEGORY = {
    "viewpoint_change": "Here the view must change: hold its angle, and what is hidden from it, "
    "against the reference image.",
    "anomaly_correction": "Here something is wrong in the input, and the explanation says what. "
    "All of it must be put right.",
    "multi-element_composition": "Here the result is put together from several inputs. Each part "
    "must come from the right one, and stand in the right place.",
    "temporal_prediction": "Here one frame of a sequence is asked for. It must show the moment "
    "that its number gives it.",
}
ABOUT = {
    OVERALL: "The mean of the scores that apply",
    "consistency": "Whether all else stayed the same",
    "instruction": "Whether the edit was made",
    "quality": "Whether the image is natural and free of artefacts",
    "knowledge": "Whether the result agrees with how the world works",
}
TAXONOMY = {
    ("factual", "attribute perception"): (
        "count_change color_change size_adjustment part_completion anomaly_correction"
    ),
    ("factual", "spatial perception"): "position_movement viewpoint_change",
    ("factual", "temporal prediction"): "temporal_prediction",
    ("conceptual", "social science"): "practical_knowledge humanities",
    ("conceptual", "natural science"): "biology chemistry geography mathematics medicine physics",
    ("procedural", "logical reasoning"): "abstract_reasoning rule-based_reasoning",
    ("procedural", "instruction decomposition"): (
        "multi-instruction_execution multi-element_composition"
    ),
}
PLACES = {name: place for place, names in TAXONOMY.items() for name in names.split()}
KNOWING = {"social science", "natural science", "logical reasoning"}
NOT_FOLLOWED = 2  # An instruction's score up to which knowledge scores 1.
DIRECTIONS = {1: "reverse", 2: "intermediate", 3: "intermediate", 4: "forward"}

Parts = list[str | Picture]


class Kris(Judged):
    name = "kris"
    summary = "KRIS-Bench: consistency, instruction, quality and knowledge of an edit"
    title, citation = "KRIS", papers.KRIS
    in_a_paper = (
        "scores an edit's consistency, its following of the instruction, its quality and "
        "its knowledge"
    )
    revision = 2
    is_published = True
    form = "Reply in JSON with these fields, each score a whole number from 1 to 5:"
    needs = frozenset({Needs.INPUT_IMAGE})
    dimensions = tuple(
        Dimension(name, f"{about}, 0–100", range=(0, 100)) for name, about in ABOUT.items()
    )
    takes = (
        JUDGE,
        REASON_LENGTH,
        *(instructions(text, name, f"The rubric for {name}.") for name, text in RUBRICS.items()),
    )

    def default_judge(self) -> str:
        return (
            judge_names.KRIS if judge_names.KRIS in judge_names.names() else super().default_judge()
        )

    def identity(self) -> dict[str, Any]:
        return super().identity() | {"by_category": " ".join(BY_CATEGORY.values())}

    def interview(self, sample: Sample) -> Interview:
        category = next((each for each in sample.categories if each in PLACES), "")
        # Outside KRIS-Bench's own categories, an explanation marks an edit that needs knowledge.
        knowing = PLACES[category][1] in KNOWING if category else bool(sample.explanation)
        target = target_frame(sample) if category == "temporal_prediction" else None
        edit = _frames(sample, target) if target else [*request_of(sample), "Result:", sample.image]
        aids: Parts = []
        if category == "viewpoint_change" and sample.reference:
            aids += ["Reference image:", sample.reference]
        if sample.explanation and (knowing or category == "anomaly_correction"):
            aids.append(quoted("Explanation", sample.explanation))
        calls: dict[tuple[str, ...], Parts] = {
            ("consistency",): edit,
            ("instruction", "knowledge") if knowing else ("instruction",): [*edit, *aids],
            ("quality",): [sample.image],
        }
        answers = yield [self._question(names, parts, category) for names, parts in calls.items()]
        remarks, values = [], {}
        for names, answer in zip(calls, answers, strict=True):
            for name in names:
                if answer.failure:
                    remarks.append(remark(name, answer))
                    continue
                score, reason = answer.value[name]
                if name == "knowledge" and answer.value["instruction"][0] <= NOT_FOLLOWED:
                    score, reason = 1, f"The edit was not made, so it shows no knowledge. {reason}"
                values[name] = (score - 1) * 25.0
                remarks.append(remark(name, answer, f"{score} of 5", reason))
        if len(values) == len(remarks):
            values[OVERALL] = fmean(values.values())
        details = {"category": category, "frame": target}
        return concluded(remarks, details, values=values, skipped=() if knowing else ["knowledge"])

    @classmethod
    def report(cls, scored: Iterable[Scored]) -> list[Figure]:
        return means(
            (by, group, each.model, dimension, each.values[dimension])
            for each in scored
            for by, group in _groups(each.details.get("category"), each.details.get("frame"))
            for dimension in ABOUT
            if dimension in each.values
        )

    def _question(self, names: Sequence[str], parts: Parts, category: str) -> Question:
        reason = {"type": "string", "maxLength": self.options["reason_length"]}
        fields: dict[str, Any] = {}
        for name in names:
            fields[f"{name}_reason"] = reason
            fields[f"{name}_score"] = {"type": "integer", "enum": [1, 2, 3, 4, 5]}
        rubric = "\n\n".join(self.options[name] for name in names)
        if "instruction" in names and category in BY_CATEGORY:
            rubric += f"\n{BY_CATEGORY[category]}"
        return Question(
            self.options["judge"],
            self.told(rubric, f"{self.form} {', '.join(fields)}."),
            parts,
            partial(_read, names),
            reply_parsing.object_schema(fields),
            max_tokens=len(names) * self.max_tokens,
        )


def _read(names: Sequence[str], reply: str) -> dict[str, tuple[int, str]]:
    found = reply_parsing.json_object(reply)
    return {
        name: (
            reply_parsing.whole_number(found.get(f"{name}_score"), 1, 5),
            str(found.get(f"{name}_reason") or found.get("reasoning") or ""),
        )
        for name in names
    }


def frame_numbers(sample: Sample) -> list[int]:
    """As the files were named. Without numbers, the inputs are the first frames."""
    given = sample.extra.get("frames")
    numbered = isinstance(given, list) and all(type(each) is int for each in given)
    if numbered and given and len(set(given)) == len(given) == len(sample.inputs):
        return list(given)
    return list(range(1, len(sample.inputs) + 1))


def target_frame(sample: Sample) -> int:
    numbers = frame_numbers(sample)
    return min(set(range(1, len(numbers) + 2)) - set(numbers))


def _frames(sample: Sample, target: int) -> Parts:
    frames = dict(zip(frame_numbers(sample), sample.inputs, strict=True)) | {target: sample.image}
    parts: Parts = [quoted("Prompt", sample.text)]
    for number, picture in sorted(frames.items()):
        parts += [f"Frame {number} ({'the result' if number == target else 'given'}):", picture]
    return parts


def _groups(category: str | None, frame: int | None) -> list[tuple[str, str]]:
    groups = [("benchmark", "all")]
    if category:
        kind, dimension = PLACES[category]
        groups += [("knowledge type", kind), ("dimension", dimension), ("category", category)]
    if frame in DIRECTIONS:
        groups.append(("temporal direction", DIRECTIONS[frame]))
    return groups
