"""Gives records that use a former name of a model, prompt or board the name of today."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from benchmarks.formats.base.reading import Reading
from benchmarks.formats.base.records import (
    About,
    Labels,
    ModelScoreRecord,
    OutputRecord,
    PromptRecord,
    Record,
    ScoreRecord,
    Series,
    SourceRecord,
    VoteRecord,
)
from benchmarks.former_names import FormerNames

Names = frozenset[str]


def renamed(records: Iterator[Record], former: FormerNames, reading: Reading) -> Iterator[Record]:
    """A label that the files have under two names of one model is passed on once."""
    if not (former.models or former.prompts or former.sources):
        yield from records
        return
    report, joined = reading.report, {former.model(name) for name in former.merged}
    against_itself: list[str] = []
    # By what a label of a merged model is of, those under each spelling.
    spelt: dict[object, dict[Names, list[Record]]] = defaultdict(lambda: defaultdict(list))
    for given in _singly_where_renamed(records, former, joined):
        record, names = _renamed(given, former), _models(given)
        if isinstance(given, OutputRecord):
            if given.model in former.models:
                reading.former_names[former.model(given.model)] = given.model
            yield record
            continue
        # A sample that the merge moved is the merged model's alone.
        if not (
            isinstance(given, ScoreRecord)
            and (given.model, given.prompt, given.sample) in former.samples
        ):
            reading.merged_names.update(former.merged.intersection(names))
        # A vote between two samples of one model stays.
        if isinstance(record, VoteRecord) and len(set(_models(record))) < len(set(names)):
            against_itself.append(record.where[0])
        elif joined.intersection(_models(record)) and (subject := _subject(record)):
            spelt[subject][names].append(record)
        else:
            yield record
    for spellings in spelt.values():
        yield from spellings[min(spellings, key=lambda names: len(former.merged & set(names)))]
    if against_itself:
        count = f"{len(against_itself):,}"
        report.warn(against_itself[0], f"votes between merged models are left out: {count}.")
        report.leave(against_itself[0], f"votes between merged models: {count}")


def _singly_where_renamed(
    records: Iterator[Record], former: FormerNames, joined: set[str]
) -> Iterator[Record]:
    touched = {*former.models, *former.prompts, *former.sources, *joined}
    for record in records:
        if isinstance(record, Labels):
            used = (value for each in record.columns.values() for value in each.compact().values)
            names = (name for x in used for name in (x if isinstance(x, Series) else [x]))
            yield from [record] if touched.isdisjoint(names) else record.records()
        else:
            yield record


def _models(record: Record) -> Names:
    if isinstance(record, VoteRecord):
        return frozenset([record.model_a, record.model_b])
    return frozenset([record.model] if isinstance(record, ScoreRecord | ModelScoreRecord) else [])


def _subject(record: Record) -> object:
    """Who said it of what, where a label tells both."""
    if isinstance(record, ScoreRecord) and record.series.observer:
        return record.series, record.prompt, record.model, record.sample, record.element
    if isinstance(record, VoteRecord) and record.series.observer and record.prompt:
        sides = [(record.model_a, record.sample_a), (record.model_b, record.sample_b)]
        return record.series, record.prompt, frozenset(sides)
    return None


def _renamed(record: Record, former: FormerNames) -> Record:
    model, place = former.model, former.output

    def prompt(key: str) -> str:
        return former.prompts.get(key, key)

    def series(old: Series) -> Series:
        observer = old.observer if old.human else former.sources.get(old.observer, old.observer)
        return old._replace(source=former.sources.get(old.source, old.source), observer=observer)

    match record:
        case Labels():
            return record
        case ScoreRecord():
            key, name, sample = place(record.model, record.prompt, record.sample)
            return record._replace(
                series=series(record.series), prompt=key, model=name, sample=sample
            )
        case VoteRecord():
            key, a, sample_a = place(record.model_a, record.prompt, record.sample_a)
            _, b, sample_b = place(record.model_b, record.prompt, record.sample_b)
            record = record._replace(model_a=a, model_b=b, sample_a=sample_a, sample_b=sample_b)
            return record._replace(series=series(record.series), prompt=key)
        case ModelScoreRecord():
            metric = former.sources.get(record.metric, record.metric)
            return record._replace(metric=metric, model=model(record.model))
        case OutputRecord():
            key, name, sample = place(record.model, record.prompt, record.sample)
            return replace(record, prompt=key, model=name, sample=sample)
        case PromptRecord():
            return replace(record, key=prompt(record.key))
        case SourceRecord():
            return replace(record, name=former.sources.get(record.name, record.name))
        case About():
            return replace(
                record,
                models=list(map(model, record.models)),
                private_models=list(map(model, record.private_models)),
                checkpoints={model(name): at for name, at in record.checkpoints.items()},
                retired=list(map(prompt, record.retired)),
            )
