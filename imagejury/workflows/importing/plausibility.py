"""Asks of what was read, whichever reader read it, whether it could be a benchmark.

Each check yields the place and the cause of what it finds, and may note an idea for mending it.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from difflib import get_close_matches

import numpy as np

from benchmarks.files.columns import Column
from benchmarks.files.findings import listed, quoted
from benchmarks.formats import registry
from benchmarks.formats.base.records import OVERALL, Where
from benchmarks.formats.mapping import doubts, fields, model_names, reader, trees
from benchmarks.models import Benchmark, Output
from evaluation.standards import registry as standards
from imagejury.core.plurals import counted
from imagejury.workflows.importing import repeated_labels
from imagejury.workflows.importing.stage import Stage
from imagejury.workflows.importing.staged_labels import groups

Findings = Iterator[tuple[Where, str]]

_NUMBER = re.compile(r"[-+]?[0-9]+([.,][0-9]+)?")
_NO_MODELS = {
    "a mask": fields.MASK,
    "the source of an edit": fields.INPUT,
    "a summary of the others": re.compile(
        rf"{fields.SUMMARY.pattern}|overall|all|max|min|diff(erence)?|delta|best|worst|var(iance)?",
        re.I,
    ),
    "a setting": re.compile(r"steps?|cfg([ _]?scale)?|guidance([ _]?scale)?|time|cost|price", re.I),
    "a question or a measure": re.compile(
        rf"answer(\..*)?|.*scores?|(.*[ _])?ratings?|value|label|rank|count|{fields.ASPECTS}"
        r"|lpips|psnr|ssim|fid",
        re.I,
    ),
    "a row's number": re.compile(r"id|index|idx|row|#|no\.?|unnamed: 0", re.I),
}
#: What survey tools write for a question that was seen and not answered.
_NO_ANSWER = (-99, -999)
_LARGEST_RATING = 1e5


def check(stage: Stage, format: str, benchmark: Benchmark | None) -> None:
    """Add what is wrong to the report. An export or a standard is a benchmark already."""
    if stage.about.models or stage.about.standard or stage.report.problems:
        return
    some_images = stage.official or registry.format_named(format).takes_some_images
    _warn_of_odd_models(stage)
    say = stage.report.warn if stage.reading.options.as_is else stage.report.problem
    for (file, row), cause in (
        *_prompts(stage),
        *_other_than_the_standard(stage, benchmark),
        *_models(stage),
        *(() if some_images else _missing_images(stage, benchmark)),
        *_other_inputs(stage),
        *_values(stage),
        *repeated_labels.find(stage),
    ):
        stage.doubted = True
        say(file or stage.reading.source_name, cause, row)


def _warn_of_odd_models(stage: Stage) -> None:
    """A copied or a misspelt folder looks so, but so can a model."""
    made: dict[str, set[tuple[str, str]]] = defaultdict(set)
    query = "SELECT model, prompt, sha256 FROM outputs JOIN pictures ON number = picture"
    for model, *output in stage.db.execute(query):
        made[model].add(tuple(output))
    name, first = stage.reading.source_name, dict[frozenset[tuple[str, str]], str]()
    for model, own in made.items():
        if own and (other := first.setdefault(frozenset(own), model)) != model and len(own) > 1:
            stage.report.warn(name, f"{quoted(model)} has the same images as {quoted(other)}.")
    prompts = {model: {key for key, _ in own} for model, own in made.items()}
    for model in made:
        alike = get_close_matches(model, made.keys() - {model}, 1, 0.7) if len(made) < 100 else []
        if alike and model < alike[0] and prompts[model].isdisjoint(prompts[alike[0]]):
            cause = f"{quoted(model)} and {quoted(alike[0])} share no prompt. Are they one model?"
            stage.report.warn(name, f"{cause} If so, spell them alike, or merge them afterwards.")


def may_be_advised(stage: Stage) -> bool:
    """Advice is held to more than the user's own word is."""
    reading = stage.reading
    # Prompts with no text, beside images that went unread, whose names may have it.
    if reading.prompts and not reading.index.has_texts and trees.unread_images(reading):
        return False
    # Models that never meet may as well be categories.
    shared = "SELECT 1 FROM outputs GROUP BY prompt HAVING count(DISTINCT model) > 1 LIMIT 1"
    (models,) = stage.db.execute("SELECT count(DISTINCT model) FROM outputs").fetchone()
    return models < 2 or bool(stage.db.execute(shared).fetchone() or stage.votes.count)


def _prompts(stage: Stage) -> Findings:
    """Labels alone may name prompts by id. An image cannot be judged without its prompt."""
    texts, stored = stage.reading.index.texts, stage.reading.known.prompts
    rows = stage.db.execute("SELECT key, file, row FROM prompts").fetchall()
    new = {key: stage.where(file, row) for key, file, row in rows if key not in stored}
    blank = [key for key in new if not texts.get(key)]
    if blank and stage.about.job != Benchmark.Kind.RETRIEVAL:
        beside_texts = len(blank) < len(new)
        query = "SELECT DISTINCT prompt FROM outputs WHERE picture IS NOT NULL OR ?"
        judged = {key for (key,) in stage.db.execute(query, [beside_texts])}
        if blank := [key for key in blank if key in judged]:
            yield (
                new[blank[0]],
                f"{counted(len(blank), 'prompt')} would have no text, such as {listed(blank[:3])}. "
                "Add a table with their id and prompt, or say which column holds the text.",
            )
    # A list of prompts may have "42" among them.
    numbers = [key for key in new if _NUMBER.fullmatch(texts.get(key, ""))]
    if 2 * len(numbers) <= len(new):
        numbers = [key for key in numbers if not texts[key].isdigit() and stage.series]
    for key in numbers[:1]:
        yield (
            new[key],
            f"the prompt's text is the number {quoted(texts[key])}. Check this row's cells, and "
            "which column holds the prompt. If that holds ids, name it with --column id=….",
        )


def _other_than_the_standard(stage: Stage, benchmark: Benchmark | None) -> Findings:
    """Another scorer's result, or a log, can pass for a list of prompts."""
    reading = stage.reading
    brings = stage.count("outputs") or stage.votes.count or stage.model_scores
    if brings or reading.options.replace or not (standard := standards.of_benchmark(benchmark)):
        return
    stored = reading.known.prompts
    if other := [k for k, text in reading.index.texts.items() if text and stored.get(k) != text]:
        result = f" It is not the {standard.result} that its scorer writes." * bool(standard.result)
        cause = f"would add or change {counted(len(other), 'prompt')} of {standard.title}."
        yield ("", None), cause + result


def _models(stage: Stage) -> Findings:
    reading = stage.reading
    every = set(stage.models())
    new = sorted(every - reading.known.models - {reading.options.model})
    if reading.notes.took_title_as_model and reading.title in new:
        new.remove(reading.title)
        generic = not reading.single_file and model_names.GENERIC.fullmatch(reading.title)
        if generic or len(every) > 1 or stage.scores.count:
            doubts.suggest_models(reading, reader.survey(reading).usable)
            yield (
                ("", None),
                f"names no model, and {quoted(reading.title)} is only what it is called itself. "
                "Name the model with --model, or say where it stands with --column or --pattern.",
            )
    odd = {name: what for name in new for what, form in _NO_MODELS.items() if form.fullmatch(name)}
    query = "SELECT model, min(looks = 'mask') FROM outputs JOIN pictures ON number = picture"
    are_masks = dict(stage.db.execute(f"{query} GROUP BY 1"))
    if not all(are_masks.values()):
        odd |= {name: "a mask" for name in new if are_masks.get(name)}
    if len(odd) < len(every):
        reading.notes.suggest(*(("skip", name) for name in odd))
    for name, what in odd.items():
        cause = f"{quoted(name)} would be a model, but it seems to be {what}."
        yield ("", None), f"{cause} Leave it out with --skip, or say what it is."
    counting = sorted(int(name) for name in new if re.fullmatch("[0-9]{1,9}", name))
    if len(counting) > 2 and counting[0] < 2 and counting[-1] - counting[0] == len(counting) - 1:
        cause = f"its models would be {listed(counting[:4])} and so on, which seem to number rows"
        yield ("", None), f"{cause} or samples. Say where the models' names are."


def _missing_images(stage: Stage, benchmark: Benchmark | None) -> Findings:
    db = stage.db
    pictured = {m for (m,) in db.execute("SELECT DISTINCT model FROM outputs WHERE picture")}
    if not (pictured and stage.series) or stage.about.job == Benchmark.Kind.RETRIEVAL:
        return
    stored = Output.objects.filter(model__benchmark=benchmark.pk if benchmark else 0)
    here = set(stored.values_list("prompt__key", "model__name", "sample"))
    query = (
        "SELECT picture FROM outputs WHERE (prompt, model, sample) = (?, ?, ?)"
        " AND coalesce(state, 'ok') = 'ok'"
    )
    bare: dict[tuple[str, ...], Where] = {}
    # A set may have a board for models of another kind, whose outputs are no images.
    for source in dict.fromkeys(series.source for series in stage.series):
        own = {each for each in stage.series if each.source == source}
        has_images, without = False, dict[tuple[str, ...], Where]()
        for *place, where in stage.scores.firsts(
            "prompt", "model", "sample", valued=True, series=own
        ):
            for (picture,) in db.execute(query, place):
                has_images |= bool(picture)
                without |= {} if picture or tuple(place) in here else {tuple(place): where}
        bare |= {
            place: where for place, where in without.items() if has_images and place not in bare
        }
    judged = set(stage.scores.codes("model"))
    unseen = judged - pictured - stage.reading.known.models
    if unseen and pictured - judged:
        yield (
            ("", None),
            f"{listed(sorted(pictured - judged)[:5])} would have images and no labels, and "
            f"{listed(sorted(unseen)[:5])} labels and no images. If those are the same models, "
            "spell their names alike.",
        )
    elif bare:
        (key, model, _), where = next(iter(bare.items()))
        yield (
            where,
            f"scores {quoted(model)} on the prompt {quoted(key)}, which has no image while other "
            f"outputs have. That holds for {counted(len(bare), 'output')}. Add the images, or "
            "correct the names.",
        )


def _other_inputs(stage: Stage) -> Findings:
    """Rows of one id that bring other input images are of different prompts."""
    query = "SELECT sha256 FROM pictures WHERE number = ?"
    for key, (where, *both) in list(stage.other_inputs.items())[:1000]:
        first, second = ([stage.db.execute(query, [n]).fetchone() for n in each] for each in both)
        if first != second:
            yield (
                where,
                f"the prompt {quoted(key)} has another input image earlier. Ids must differ.",
            )


def _values(stage: Stage) -> Findings:
    """People's scores that are times, ids or counts. A metric may measure such things."""
    ends: dict[tuple[str, str], tuple[float, float]] = {}
    dimensions = Column.of(series.dimension for series in stage.series)
    for part in stage.scores.parts(series={each for each in stage.series if each.human}):
        part = part[~np.isnan(part["value"])]
        part["series"] = dimensions.codes[part["series"]]
        firsts, group = groups(part, ["series", "file"])
        lows, highs = part["value"][firsts], part["value"][firsts]
        np.minimum.at(lows, group, part["value"])
        np.maximum.at(highs, group, part["value"])
        for first, low, high in zip(part[firsts], lows.tolist(), highs.tolist(), strict=True):
            key = stage.where(first["file"], None)[0], dimensions.values[first["series"]]
            least, most = ends.get(key, (low, high))
            ends[key] = min(low, least), max(high, most)
    seen = set()
    for (file, dimension), (low, high) in ends.items():
        columns = stage.reading.notes.rating_columns.get(file, [])
        name = columns[0] if dimension == OVERALL and len(columns) == 1 else dimension
        kind = fields.other_quantity(name) if high > 1 else ""
        kind = kind or "a time or an id" * (high > _LARGEST_RATING)
        if fields.RANK.fullmatch(name) and not stage.reading.options.better:
            cause = f"{quoted(name)} seems to hold ranks. Say which is better, with --better lower."
            yield (file, None), cause
        if name in seen or not (kind or low in _NO_ANSWER):
            continue
        seen.add(name)
        if kind:
            cause = f"{quoted(name)} would be people's score, but it seems to be {kind}."
            yield (file, None), f"{cause} Name the right column with --column value=…."
        else:
            stage.reading.notes.suggest(("means", f"{low:g}=skip"))
            yield (
                (file, None),
                f"has the score {low:g}, which survey tools write for no answer.",
            )
