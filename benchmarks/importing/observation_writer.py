"""Writes the staged observations, less those already stored. Runs inside the transaction.

A score is the same as a stored one if source, judge, dimension, output and element agree. The
file's values for those supersede the stored ones. A vote does the same if it names both its rater
and its prompt. Other votes only ever add to the count of stored votes that are exactly like them.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby, islice
from typing import Any

from django.utils.crypto import salted_hmac

from benchmarks.files.findings import quoted
from benchmarks.formats.base.records import OVERALL, RATINGS, Series, SourceRecord
from benchmarks.importing import bulk_insert
from benchmarks.importing.stage import Stage
from benchmarks.models import Benchmark, Judge, Preference, Score, Source

_BATCH = 10_000


@dataclass(frozen=True)
class _Kind:
    """How scores or votes are stored.

    `query` selects `identity`, `content` and `rest`, in order.
    """

    model: type[Score] | type[Preference]
    identity: tuple[str, ...]
    content: tuple[str, ...]
    rest: tuple[str, ...]
    query: str


_SCORES = _Kind(
    Score,
    ("source_id", "judge_id", "dimension", "output_id", "element_id"),
    ("value", "state"),
    (),
    """SELECT source, judge, dimension, outputs.id, elements.id, value, scores.state FROM scores
    CROSS JOIN series ON series.number = scores.series
    CROSS JOIN outputs USING (prompt, model, sample)
    LEFT JOIN elements ON elements.prompt = scores.prompt AND label = element""",
)
_VOTES = _Kind(
    Preference,
    ("source_id", "judge_id", "dimension", "prompt_id", "model_a_id", "model_b_id"),
    ("outcome", "category"),
    ("output_a_id", "output_b_id"),
    """SELECT source, judge, dimension, prompts.id, ma.id, mb.id, replace(winner, 'model_', ''),
    category, oa.id, ob.id FROM votes
    CROSS JOIN series ON series.number = votes.series
    CROSS JOIN models ma ON ma.name = model_a CROSS JOIN models mb ON mb.name = model_b
    LEFT JOIN prompts ON key = votes.prompt
    LEFT JOIN outputs oa ON (oa.prompt, oa.model, oa.sample) = (votes.prompt, model_a, sample_a)
    LEFT JOIN outputs ob ON (ob.prompt, ob.model, ob.sample) = (votes.prompt, model_b, sample_b)""",
)


class ObservationWriter:
    def __init__(self, benchmark: Benchmark, stage: Stage, models: dict[str, int]) -> None:
        self.benchmark, self.stage, self.db = benchmark, stage, stage.db
        self.sources: dict[str, Source] = {}
        self.added = self.repeated = self.superseded = self.repeated_anonymous = 0
        self.db.execute("CREATE TABLE models (name PRIMARY KEY, id)")
        self.db.executemany("INSERT INTO models VALUES (?, ?)", models.items())
        self.db.execute(
            "CREATE TABLE series (number INTEGER PRIMARY KEY, source, judge, dimension)"
        )

    def write(self, progress: Callable[[int], None]) -> None:
        judges = self._judges()
        self.db.executemany(
            "INSERT INTO series VALUES (?, ?, ?, ?)",
            [
                (number, self._source(series).pk, judges.get(_judge_key(series)), series.dimension)
                for series, number in self.stage.series.items()
            ],
        )
        for kind in (_SCORES, _VOTES):
            for source in self.sources.values():
                self._write(kind, source, progress)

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

    def _judges(self) -> dict[tuple[str, str, str], int]:
        def stored() -> dict[Any, int]:
            rows = self.benchmark.judges.values_list("kind", "name", "version", "pk")
            return {row[:3]: row[3] for row in rows.iterator()}

        known = stored()
        new = []
        for kind, name, version in {_judge_key(s): 0 for s in self.stage.series if s.judge}:
            if (kind, name, version) not in known:
                pool = self.stage.about.pools.get(name, "")
                pool = pool if pool in Judge.Pool.values else Judge.Pool.IMPORTED
                pool = pool if kind == Judge.Kind.RATER else ""
                new.append(
                    Judge(
                        benchmark=self.benchmark, kind=kind, name=name, version=version, pool=pool
                    )
                )
        Judge.objects.bulk_create(new, batch_size=1000)
        return stored()

    def _write(self, kind: _Kind, source: Source, progress: Callable[[int], None]) -> None:
        query = f"{kind.query} WHERE source = {source.pk}"
        if not self.db.execute(f"{query} LIMIT 1").fetchone():
            return
        stored = kind.model.objects.filter(source=source, active=True)
        ours = source.kind == Source.Kind.STUDY or stored.filter(origin__isnull=False).exists()
        rows: Iterator[Any] = self.db.execute(query)
        stale: list[int] = []
        if stored.exists() and (ours or not self.stage.reading.options.append):
            rows = self._new_rows(kind, query, stored, stale)
        columns = (*kind.identity, *kind.content, *kind.rest, "active")
        for batch in _batches(rows):
            if ours:
                self._refuse(source, "belongs to a study or a metric run on this install")
                return
            bulk_insert.insert(kind.model, columns, [(*row, True) for row in batch])
            self.added += len(batch)
            progress(len(batch))
        for ids in _batches(stale if not ours else []):
            self.superseded += kind.model.objects.filter(pk__in=ids).update(active=False)

    def _new_rows(self, kind: _Kind, query: str, stored: Any, stale: list[int]) -> Iterator[Any]:
        """Yield the staged rows that are not stored, and add to `stale` the ids they supersede.

        It sorts the stored and the staged rows together, and compares those of one identity.
        """
        columns = [*kind.identity, *kind.content, *kind.rest]
        identity, compared = len(kind.identity), len(kind.identity) + len(kind.content)
        self.db.execute("DROP TABLE IF EXISTS compared")
        self.db.execute(f"CREATE TABLE compared ({', '.join(columns)}, id)")
        self.db.executemany(
            f"INSERT INTO compared VALUES ({', '.join('?' * (len(columns) + 1))})",
            stored.values_list(*columns, "pk").iterator(_BATCH),
        )
        self.db.execute(f"INSERT INTO compared ({', '.join(columns)}) {query}")
        ordered = self.db.execute(f"SELECT * FROM compared ORDER BY {', '.join(kind.identity)}")
        for key, group in groupby(ordered, lambda row: row[:identity]):
            rows = list(group)
            staged = [row for row in rows if row[-1] is None]
            unmatched = Counter(row[:compared] for row in rows if row[-1] is not None)
            named = kind is _SCORES or (key[1] is not None and key[3] is not None)
            for row in staged:
                if unmatched[row[:compared]]:
                    unmatched[row[:compared]] -= 1
                    self.repeated += 1
                    self.repeated_anonymous += not named
                else:
                    yield row[:-1]
            # A vote on other samples of the same two models is another vote.
            spoken_of = {row[compared:-1] for row in staged} if named else set()
            for row in rows:
                if row[-1] and unmatched[row[:compared]] and row[compared:-1] in spoken_of:
                    unmatched[row[:compared]] -= 1
                    stale.append(row[-1])

    def _refuse(self, source: Source, why: str) -> None:
        numbers = [n for series, n in self.stage.series.items() if series.source == source.name]
        for table in ("scores", "votes"):
            query = f"SELECT file, row FROM {table} WHERE series = ? LIMIT 1"
            if where := self.db.execute(query, numbers[-1:]).fetchone():
                cause = f"the board {quoted(source.name)} {why}. Give this one another name."
                self.stage.problem(where[0], where[1], cause)


def _judge_key(series: Series) -> tuple[str, str, str]:
    if not series.human:
        return Judge.Kind.METRIC.value, series.judge, series.version
    name = series.judge
    if "@" in name:  # A judge's name gets published, and an e-mail address must not be.
        name = f"rater-{salted_hmac('imported rater', name.lower()).hexdigest()[:10]}"
    return Judge.Kind.RATER.value, name, ""


def _batches(rows: Iterable[Any]) -> Iterator[list[Any]]:
    each = iter(rows)
    return iter(lambda: list(islice(each, _BATCH)), [])
