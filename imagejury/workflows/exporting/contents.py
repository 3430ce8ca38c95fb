"""A stored benchmark as the plain records that the formats write, a few prompts at a time."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from operator import itemgetter
from typing import Any

import numpy as np
from django.db.models import Max, QuerySet

from benchmarks import model_cards, pseudonyms
from benchmarks.corrections.restatements import BENCHMARK_TEXTS
from benchmarks.files import cells
from benchmarks.files.columns import Column
from benchmarks.formats.base.records import (
    About,
    Labels,
    ModelScoreRecord,
    OutputRecord,
    PromptRecord,
    ScoreRecord,
    Series,
    SourceRecord,
    VoteRecord,
)
from benchmarks.formats.base.writing import Case, Contents
from benchmarks.models import (
    Element,
    Observer,
    Output,
    Prompt,
    PromptInput,
    Score,
    Source,
    StandardCopy,
    Version,
)
from benchmarks.prompt_downloads import picture
from benchmarks.visibility import Visible
from imagejury.core import bulk_rows

_PROMPTS, _PROMPTS_ALONE = 100, 900
_LABELS = 50_000
_WINNERS = {"a": "model_a", "b": "model_b"}


def contents(visible: Visible, progress: Callable[[int, int], None] = lambda *_: None) -> Contents:
    reader = _Reader(visible)
    whole = [each for rows in reader.model_scores.values() for each in rows]
    cases, labels = partial(reader.cases, progress), reader.labels()
    return Contents(reader.about(), reader.records(), reader.dimensions, cases, labels, whole)


class _Reader:
    def __init__(self, visible: Visible) -> None:
        self.visible, self.benchmark = visible, (benchmark := visible.benchmark)
        self.models = {model.pk: model for model in visible.models.order_by("pk")}
        self.observers = {
            pk: facts for pk, *facts in benchmark.observers.values_list("pk", "name", "version")
        }
        if not visible.private:
            for pk, name in pseudonyms.by_observer(benchmark).items():
                self.observers[pk] = [name, ""]
        #: By id, the prompts that have been read. What came later is left out with its labels.
        self.keys: dict[int | None, str] = {None: ""}
        self.last_output = Output.objects.aggregate(last=Max("pk"))["last"] or 0
        self.scores, self.votes, self.dimensions, self.model_scores = {}, {}, {}, {}
        for source in benchmark.sources.order_by("pk"):
            scores = visible.scores(source)
            votes = visible.preferences(source)
            found = set(scores.values_list("dimension", flat=True).distinct())
            if found:
                self.scores[source] = scores.order_by("pk")
            if votes.exists():
                self.votes[source] = votes.order_by("pk")
            if found or source in self.votes:
                self.dimensions[source.name] = found
            if whole := visible.model_scores(source).values_list("model__name", "value"):
                self.model_scores[source] = [ModelScoreRecord(source.name, *row) for row in whole]

    def about(self) -> About:
        benchmark = self.benchmark
        pooled = benchmark.observers.filter(kind=Observer.Kind.RATER, excluded=False)
        pools = pooled.exclude(pool__in=["", "imported"]).values_list("pk", "pool")
        withdrawn = Output.objects.filter(model__in=self.models, withdrawn=True).exclude(image=None)
        cards = model_cards.of_models(benchmark, [model.name for model in self.models.values()])
        copy = StandardCopy.of(benchmark)
        return About(
            standard=copy.exported if copy else {},
            name=benchmark.name,
            slug=benchmark.slug,
            job=benchmark.job,
            **{name: getattr(benchmark, name) for name in BENCHMARK_TEXTS},
            cards={name: cells.storable(model_cards.filled(cards[name])) for name in sorted(cards)},
            configs={model.name: model.config for model in self.models.values() if model.config},
            simulated=benchmark.simulated,
            public=benchmark.public,
            hidden_splits=list(benchmark.hidden_splits),
            models=[model.name for model in self.models.values()],
            private_models=[model.name for model in self.models.values() if not model.public],
            withdrawn=sorted(set(withdrawn.values_list("image__sha256", flat=True))),
            checkpoints={
                model.name: {"series": model.series, "step": model.step}
                for model in self.models.values()
                if model.series
            },
            pools={self.observers[pk][0]: pool for pk, pool in pools if pk in self.observers},
            retired=_keys(benchmark.prompts.filter(retired=True)),
            versions={
                str(each.number): {
                    "note": each.note,
                    "published": each.published.isoformat(),
                    "prompts": _keys(each.prompts.all()),
                    "categories": _categories(each),
                }
                for each in benchmark.versions.order_by("number")
            },
        )

    def records(self) -> dict[str, SourceRecord]:
        return {
            s.name: SourceRecord(
                s.name, _is_human(s), s.main_dimension, s.dimensions, s.simulated, _labels(s)
            )
            for s in sorted({*self.scores, *self.votes, *self.model_scores}, key=lambda s: s.pk)
        }

    def cases(self, progress: Callable[[int, int], None], with_labels: bool) -> Iterator[Case]:
        prompts = self.visible.prompts.order_by("pk").select_related("reference", "mask")
        done, total, last = 0, prompts.count(), 0
        size = _PROMPTS if with_labels else _PROMPTS_ALONE
        while batch := list(prompts.filter(pk__gt=last)[:size]):
            cases = self._cases(batch)
            for labels in self.labels(prompt__in=batch) if with_labels else ():
                for each in labels.records():
                    case = cases[each.prompt]
                    (case.votes if labels.kind is VoteRecord else case.scores).append(each)
            yield from cases.values()
            done, last = done + len(batch), batch[-1].pk
            progress(done, total)
        for labels in self.labels(prompt=None) if with_labels else ():
            yield Case(PromptRecord(""), votes=list(labels.records()))

    def _cases(self, prompts: list[Prompt]) -> dict[str, Case]:
        self.keys |= {prompt.pk: prompt.key for prompt in prompts}
        own = {"prompt__in": prompts}
        links = Prompt.categories.through.objects.filter(**own)
        categories = _by_prompt(links.values_list("prompt", "category__name"))
        named = Element.objects.filter(**own).order_by("position")
        elements = _by_prompt(
            (row[0], row[1:]) for row in named.values_list("prompt", "text", "skill")
        )
        given = PromptInput.objects.filter(**own).select_related("image").order_by("position")
        inputs = _by_prompt((each.prompt_id, picture(each.image)) for each in given)
        # A format's own fields may be labels too: relevance judgments, or raters' flags.
        cases, hidden = {}, self.visible.hidden_splits
        for prompt in prompts:
            record = PromptRecord(
                prompt.key,
                prompt.text,
                prompt.split,
                prompt.explanation,
                categories=sorted(categories[prompt.pk]),
                elements=elements[prompt.pk],
                inputs=inputs[prompt.pk],
                reference=picture(prompt.reference) if prompt.reference else None,
                mask=picture(prompt.mask) if prompt.mask else None,
                extra={} if prompt.split in hidden else prompt.extra,
            )
            cases[prompt.key] = Case(record)
        stored = Output.objects.filter(**own, pk__lte=self.last_output).select_related("image")
        for output in stored.order_by("prompt_id", "model_id", "sample"):
            if model := self.models.get(output.model_id):
                case = cases[self.keys[output.prompt_id]]
                shown = self.visible.private or not output.withdrawn
                image = picture(output.image) if output.image and shown else None
                extra = {} if case.prompt.split in hidden else output.extra
                if not self.visible.private:  # A service's error may name its paths or accounts.
                    extra.pop("reason", None)
                place = case.prompt.key, model.name, output.sample
                case.outputs.append(OutputRecord(*place, image, output.state, output.name, extra))
        return cases

    def labels(self, **prompts: Any) -> Iterator[Labels]:
        """Of the prompts that have been read, or of some, as in `prompt__in=…`."""
        chosen = {f"output__{name}": value for name, value in prompts.items()}
        for source, scores in self.scores.items() if prompts != {"prompt": None} else ():
            fields = {name: f"output__{name}" for name in ("prompt", "model", "sample")}
            fields |= {"value": "value", "state": "state"}
            fields |= {"text": "element__text", "skill": "element__skill"}
            rows = scores.filter(**chosen, output__lte=self.last_output)
            for read in self._columns(source, rows, fields):
                elements = zip(read.pop("text").as_list(), read.pop("skill").as_list(), strict=True)
                read["element"] = Column.of(elements).mapped(lambda x: "" if x[0] is None else x)
                read["applicable"] = read["state"].mapped(lambda x: x != Score.State.NOT_APPLICABLE)
                yield Labels.in_file(ScoreRecord, read, "", [0] * len(read["value"].codes))
        for source, votes in self.votes.items():
            fields = {
                name: name for name in ("prompt", "model_a", "model_b", "outcome", "category")
            }
            fields |= {f"sample_{side}": f"output_{side}__sample" for side in "ab"}
            for read in self._columns(source, votes.filter(**prompts), fields):
                read["winner"] = read["outcome"].mapped(lambda x: _WINNERS.get(x, x))
                read |= {n: read[n].mapped(lambda x: x or 0) for n in ("sample_a", "sample_b")}
                yield Labels.in_file(VoteRecord, read, "", [0] * len(read["winner"].codes))

    def _columns(
        self, source: Source, rows: QuerySet[Any], fields: dict[str, str]
    ) -> Iterator[dict[str, Column]]:
        """With the series, and with names in the place of prompts' and models' ids."""
        names = {pk: model.name for pk, model in self.models.items()}
        query = rows.values_list(*fields.values(), "dimension", "observer")
        for part in bulk_rows.read(query, _LABELS):
            read = {n: Column.of(map(itemgetter(at), part)) for at, n in enumerate(fields)}
            read["series"] = Column.of(map(itemgetter(-2, -1), part)).mapped(
                lambda each: self._series(source, *each)
            )
            named = {n: read[n].mapped(names.get) for n in fields if n.startswith("model")}
            named["prompt"] = read["prompt"].mapped(self.keys.get)
            kept = ~np.any([each.is_none() for each in named.values()], axis=0)
            yield {name: each.take(kept) for name, each in (read | named).items()}

    def _series(self, source: Source, dimension: str, observer: int | None) -> Series:
        if observer is not None and observer not in self.observers:
            name, version = Observer.objects.values_list("name", "version").get(pk=observer)
            others = {} if self.visible.private else pseudonyms.by_observer(self.benchmark)
            self.observers[observer] = [others.get(observer, name), version]
        name, version = self.observers[observer] if observer is not None else ("", "")
        return Series(source.name, _is_human(source), dimension, name, version)


def _labels(source: Source) -> dict[str, Any]:
    fields = ("dimension", "title", "description", "order", "weight", "headline")
    rows: Any = source.labels.order_by("dimension").values(*fields)
    return {row.pop("dimension"): row for row in rows}


def _by_prompt(rows: Iterable[tuple[int, Any]]) -> defaultdict[int, list[Any]]:
    found = defaultdict(list)
    for prompt, value in rows:
        found[prompt].append(value)
    return found


def _keys(prompts: QuerySet[Prompt]) -> list[str]:
    return list(prompts.order_by("pk").values_list("key", flat=True))


def _categories(version: Version) -> dict[str, list[str]]:
    found = defaultdict(list)
    links = version.category_links.order_by("category__name", "prompt")
    for name, key in links.values_list("category__name", "prompt__key"):
        found[name].append(key)
    return dict(found)


def _is_human(source: Source) -> bool:
    return source.kind != Source.Kind.METRIC
