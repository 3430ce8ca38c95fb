"""Writes the staged observations, less those already stored. Runs inside the transaction.

A score is the same as a stored one if source, observer, dimension, output and element agree. The
file's values for those supersede the stored ones. A vote does the same if it names both its rater
and its prompt. Other votes only ever add to the count of stored votes that are exactly like them.
People's scores that name no rater are another person's, unless the file repeats an earlier one.
"""

from array import array
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import chain, groupby, islice
from operator import or_
from typing import Any

import numpy as np
from django.db.models import Q
from django.utils.crypto import salted_hmac

from benchmarks import pseudonyms
from benchmarks.files.findings import quoted
from benchmarks.formats.base.records import OVERALL, RATINGS, Series, SourceRecord
from benchmarks.models import ImportRecord, Observer, Output, Preference, Score, Source
from benchmarks.visibility import narrowed
from imagejury.core import bulk_rows
from imagejury.core.bulk_delete import batches
from imagejury.workflows.importing.stage import Stage
from imagejury.workflows.importing.stored_ids import StoredIds

_BATCH = 10_000

Rows = list[tuple[Any, ...]]
Columns = dict[str, Sequence[Any]]
Insert = Callable[[Any, Columns], None]


@dataclass(frozen=True)
class _Kind:
    """How scores or votes are stored."""

    model: type[Score] | type[Preference]
    identity: tuple[str, ...]
    content: tuple[str, ...]
    rest: tuple[str, ...]

    @property
    def columns(self) -> tuple[str, ...]:
        return (*self.identity, *self.content, *self.rest)


_SCORES = _Kind(
    Score,
    ("source_id", "observer_id", "dimension", "output_id", "element_id"),
    ("value", "state"),
    (),
)
_VOTES = _Kind(
    Preference,
    ("source_id", "observer_id", "dimension", "prompt_id", "model_a_id", "model_b_id"),
    ("outcome", "category"),
    ("output_a_id", "output_b_id"),
)


class ObservationWriter:
    def __init__(self, record: ImportRecord, stage: Stage, models: dict[str, int]) -> None:
        self.record, self.benchmark, self.stage, self.db = record, record.benchmark, stage, stage.db
        self.sources: dict[str, Source] = {}
        self.added = self.repeated_anonymous = self.beside_unnamed = 0
        #: The ids of the stored labels that the files supersede, and of those that they have too.
        self.stale = {kind.model: array("q") for kind in (_SCORES, _VOTES)}
        self.repeated = {kind.model: array("q") for kind in (_SCORES, _VOTES)}
        self._models = models

    def prepare(self) -> None:
        """Store the sources and the observers."""
        observers, every = self._observers(), list(self.stage.series)
        #: By a series' code, its stored values.
        self._of_series: dict[str, list[Any]] = {
            "source_id": [self._source(series).pk for series in every],
            "observer_id": [observers.get(_observer_key(series)) for series in every],
            "dimension": [series.dimension for series in every],
        }

    def write(
        self,
        progress: Callable[[int], None],
        insert: Insert = bulk_rows.insert_columns,
        *,
        active: bool = True,
    ) -> None:
        """Pass the labels that are new to `insert`, a batch at a time."""
        for kind, labels in ((_SCORES, self.stage.scores), (_VOTES, self.stage.votes)):
            ids = StoredIds(self.stage, labels, self._models, self._of_series)
            for source in self.sources.values() if labels.count else ():
                own = {each for each in self.stage.series if each.source == source.name}
                parts = (
                    part[at : at + _BATCH]
                    for part in labels.parts(series=own)
                    for at in range(0, len(part), _BATCH)
                )
                for batch in self._new_batches(kind, source, map(ids.columns, parts)):
                    count = len(batch["source_id"])
                    stamp: Columns = {
                        "active": [int(active)] * count,
                        "added_by": [self.record.pk] * count,
                    }
                    insert(kind.model, batch | stamp)
                    bulk_rows.check_keys()
                    self.added += count
                    progress(count)

    def activate(self) -> None:
        """Make the labels count that were written as not yet active."""
        for table in self.stale:
            own = table.objects.filter(source__in=self.sources.values(), added_by=self.record.pk)
            own.update(active=True)

    def supersede(self) -> None:
        for table, stale in self.stale.items():
            for ids in batches(stale, _BATCH):
                table.objects.filter(pk__in=ids).update(active=False, superseded_by=self.record.pk)

    @property
    def superseded(self) -> int:
        return sum(map(len, self.stale.values()))

    def repeated_spans(self) -> dict[str, list[list[int]]]:
        """`repeated` as `ImportRecord` holds it."""
        found = {}
        for table, repeated in self.repeated.items():
            if len(ids := np.sort(repeated)):
                ends = np.append(np.diff(ids) != 1, True)
                spans = np.column_stack([ids[np.roll(ends, 1)], ids[ends]])
                found[str(table._meta.model_name)] = spans.tolist()
        return found

    def _source(self, series: Series) -> Source:
        name = series.source
        if name not in self.sources:
            main = "" if name == RATINGS else OVERALL
            record = self.stage.sources.get(name) or SourceRecord(name, series.human, main)
            self.sources[name], _ = Source.objects.get_or_create(
                benchmark=self.benchmark,
                name=name,
                defaults={
                    "kind": Source.Kind.IMPORTED if series.human else Source.Kind.METRIC,
                    "main_dimension": record.main_dimension,
                    "dimensions": {
                        name: {key: str(value) for key, value in facts.items()}
                        for name, facts in record.dimensions.items()
                        if isinstance(facts, dict)
                    },
                    "simulated": record.simulated,
                },
            )
        source = self.sources[name]
        if series.human == (source.kind == Source.Kind.METRIC):
            self._refuse(source, "cannot hold both people's labels and a metric's")
        return source

    def _observers(self) -> dict[tuple[str, str, str], int]:
        def stored() -> dict[Any, int]:
            rows = self.benchmark.observers.values_list("kind", "name", "version", "pk")
            exported = pseudonyms.by_observer(self.benchmark).items()
            found = {(Observer.Kind.RATER.value, name, ""): pk for pk, name in exported}
            return found | {row[:3]: row[3] for row in rows.iterator()}

        known = stored()
        new = []
        for kind, name, version in {_observer_key(s): 0 for s in self.stage.series if s.observer}:
            if (kind, name, version) not in known:
                pool = self.stage.about.pools.get(name, "")
                pool = pool if pool in Observer.Pool.values else Observer.Pool.IMPORTED
                pool = pool if kind == Observer.Kind.RATER else ""
                new.append(
                    Observer(
                        benchmark=self.benchmark, kind=kind, name=name, version=version, pool=pool
                    )
                )
        Observer.objects.bulk_create(new, batch_size=1000)
        return stored()

    def _new_batches(
        self, kind: _Kind, source: Source, staged: Iterator[Columns]
    ) -> Iterator[Columns]:
        if not (first := next(staged, None)):
            return
        staged = chain([first], staged)
        stored = kind.model.objects.filter(source=source, active=True)
        ours = source.kind == Source.Kind.STUDY or stored.filter(origin__isnull=False).exists()
        if stored.exists() and (ours or not self.stage.reading.options.append):
            stale = array("q") if ours else self.stale[kind.model]
            rows = batches(self._new_rows(kind, source, staged, stored, stale), _BATCH)
            staged = (
                dict(zip(kind.columns, zip(*each, strict=True), strict=True)) for each in rows
            )
        for batch in staged:
            if ours:
                self._refuse(source, "belongs to a study or a metric run on this install")
                return
            yield batch

    def _new_rows(
        self,
        kind: _Kind,
        source: Source,
        given: Iterator[Columns],
        stored: Any,
        stale: "array[int]",
    ) -> Iterator[Any]:
        """Yield the staged rows that are not stored, and add to `stale` the ids they supersede.

        It sorts the stored and the staged rows together, and compares those of one identity.
        """
        columns, marks = kind.columns, ", ".join("?" * len(kind.columns))
        compared = len(kind.identity) + len(kind.content)
        self.db.execute("DROP TABLE IF EXISTS compared")
        self.db.execute(f"CREATE TABLE compared ({', '.join(columns)}, added_by, id)")
        for some in bulk_rows.read(
            self._comparable(stored, source).values_list(*columns, "added_by", "pk")
        ):
            self.db.executemany(f"INSERT INTO compared VALUES ({marks}, ?, ?)", some)
        for batch in given:
            values = zip(*(batch[name] for name in columns), strict=True)
            self.db.executemany(f"INSERT INTO compared VALUES ({marks}, NULL, NULL)", values)
        by_people, replace = source.kind != Source.Kind.METRIC, self.stage.reading.options.replace
        adds_unnamed = kind is _SCORES and by_people and not replace
        same_files = self._same_files(compared, stored) if adds_unnamed else set()
        for key, staged, rows in self._by_identity(kind):
            named = key[1] is not None and key[3] is not None
            if not named and adds_unnamed:
                others, rows = rows, [row for row in rows if row[-2] in same_files]
                self.beside_unnamed += max(0, len(staged) - len(rows)) if others else 0
            # By what they say, and then by the outputs that they say it of.
            unmatched: dict[Any, dict[Any, Rows]] = defaultdict(lambda: defaultdict(list))
            for row in reversed(rows):
                unmatched[row[:compared]][row[compared:-2]].append(row)
            for row in staged:
                if like := _of_same_outputs(unmatched[row[:compared]], row[compared:-2]):
                    self.repeated[kind.model].append(like.pop()[-1])
                    self.repeated_anonymous += not named and (kind is _VOTES or adds_unnamed)
                else:
                    yield row[:-2]
            if named or (kind is _SCORES and not adds_unnamed):
                # A vote on other samples of the same two models is another vote.
                spoken_of = {row[compared:-2] for row in staged}
                left = (
                    row for said in unmatched.values() for like in said.values() for row in like
                )
                stale.extend(row[-1] for row in left if row[compared:-2] in spoken_of)

    def _comparable(self, stored: Any, source: Source) -> Any:
        """Those of the files' models. Scores that name no rater are compared as whole imports."""
        models = [self._models[name] for name in self.stage.scores.codes("model")]
        if stored.model is Preference:
            return stored.filter(model_a__in=models)
        if any(each.source == source.name and not each.observer for each in self.stage.series):
            return stored
        return narrowed(stored, output__in=Output.objects.filter(model__in=models))

    def _by_identity(self, kind: _Kind, where: str = "1") -> Iterator[tuple[Any, Rows, Rows]]:
        """Each identity among the compared rows, with its staged and its stored rows."""
        order = f"{', '.join(kind.identity)}, id, rowid"
        ordered = self.db.execute(f"SELECT * FROM compared WHERE {where} ORDER BY {order}")
        for key, group in groupby(ordered, lambda row: row[: len(kind.identity)]):
            rows = list(group)
            staged = [row for row in rows if row[-1] is None]
            yield key, staged, rows[len(staged) :]

    def _same_files(self, compared: int, stored: Any) -> set[int | None]:
        """The imports whose unnamed scores the files have in full, or are a part of."""
        theirs, shared, ours = Counter[int | None](), Counter[int | None](), 0
        for _, staged, rows in self._by_identity(_SCORES, "observer_id IS NULL"):
            ours += len(staged)
            for (added_by, content), count in Counter((r[-2], r[:compared]) for r in rows).items():
                theirs[added_by] += count
                shared[added_by] += min(count, sum(row[:compared] == content for row in staged))
        same = {added_by for added_by, count in theirs.items() if shared[added_by] == count}
        # A file that grew added only its new rows, and is here in full only with its older ones.
        for grown in self.benchmark.history.filter(pk__in=[pk for pk in same if pk]).order_by("pk"):
            for spans in batches(grown.repeated.get("score", ()), 200):
                older = stored.filter(reduce(or_, (Q(pk__range=s) for s in spans)), observer=None)
                if not same.issuperset(older.values_list("added_by", flat=True).distinct()):
                    same.discard(grown.pk)
        return same | {added_by for added_by in theirs if shared[added_by] == ours}

    def _refuse(self, source: Source, why: str) -> None:
        own = [series for series in self.stage.series if series.source == source.name]
        for labels in (self.stage.scores, self.stage.votes):
            for ((file, row),) in islice(labels.rows(series=own[-1:]), 1):
                cause = f"the board {quoted(source.name)} {why}. Give this one another name."
                self.stage.report.problem(file, cause, row)


def _of_same_outputs(stored: dict[Any, Rows], outputs: tuple[Any, ...]) -> Rows:
    """A vote that names no outputs, because it came before its images, may be of any."""
    fitting = (
        rows
        for theirs, rows in stored.items()
        if rows and all(a == b or None in (a, b) for a, b in zip(theirs, outputs, strict=True))
    )
    return stored.get(outputs) or next(fitting, [])


def _observer_key(series: Series) -> tuple[str, str, str]:
    if not series.human:
        return Observer.Kind.METRIC.value, series.observer, series.version
    name = series.observer
    if "@" in name:  # An observer's name gets published, and an e-mail address must not be.
        name = f"rater-{salted_hmac('imported rater', name.lower()).hexdigest()[:10]}"
    return Observer.Kind.RATER.value, name, ""
