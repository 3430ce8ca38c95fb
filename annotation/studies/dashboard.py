"""How a study is going: pace, agreement, and each rater's habits."""

import json
import statistics
import time
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from django.core.cache import cache
from django.utils import timezone

from annotation.models import Assignment, Rater, Study
from annotation.protocols.labels import Item, by_item
from annotation.quality import agreement, habits
from annotation.quality.consensus import Labels
from annotation.review import arena_addresses, image_reports
from annotation.studies import editions, invites, judge_labels, lifecycle, scope
from imagejury.core.plurals import counted

LATEST = 50_000  # Only this many of the newest judgments are read, to bound the cost.
PACE_WINDOW = timedelta(minutes=15)


class _Row(NamedTuple):
    rater: int
    task: int
    kind: str
    seated: bool
    answer: dict[str, Any]
    labels: list[list[Any]]
    seconds: float
    created: datetime
    original: int | None
    pk: int


@dataclass(frozen=True)
class Agreement:
    dimension: str
    level: str
    items: int
    alpha: float | None
    kappa: float | None
    #: By the board of a judge that answered the same form, α between it and each rater.
    judges: dict[str, float | None] = field(default_factory=dict)


@dataclass(frozen=True)
class RaterHabits:
    median_seconds: float | None = None
    repeats: int = 0
    consistency: float | None = None  # The share of labels that they gave again on a repeat.
    left_share: float | None = None
    longest_run: int = 0
    warnings: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Figures:
    status: dict[str, Any]
    ends: datetime | None
    agreement: list[Agreement]
    conduct: dict[int, RaterHabits]
    flags: list[tuple[int, str, int]]  # Task, flag, how often.
    partial: bool


def figures(study: Study) -> Figures:
    """Return the study's figures, from the cache if they are there.

    They are cached for ten times as long as they took, so an open dashboard never slows raters.
    """
    key = f"dashboard:{study.pk}:{study.invite}"
    if (found := cache.get(key)) is None:
        started = time.monotonic()
        found = compute(study)
        if (cost := time.monotonic() - started) > 0.2:
            cache.set(key, found, 10 * cost)
    return found


def as_json(study: Study) -> dict[str, Any]:
    """The status, with the scope, the agreement, named people's answers and the warnings."""
    found = compute(study)
    return found.status | {
        "agreement": [vars(each) for each in found.agreement],
        "edition": study.edition,
        "form": editions.form_of(study),
        "scope": scope.as_choices(study),
        "people": {
            each.name: each.rater.answered if hasattr(each, "rater") else 0
            for each in invites.listed(study)
        },
        "warnings": lifecycle.warnings(study) + suspicions(study),
    }


def suspicions(study: Study) -> list[str]:
    """Name signs that one person is acting as several."""
    found = []
    twins = study.raters.filter(role=Rater.Role.INVITED, twins__isnull=False, excluded="").count()
    if twins:
        found.append(
            f"{counted(twins, 'rater')} joined from a browser that joined more than once. "
            "The Raters tab marks them. Only people with named links can get the same task there."
        )
    crowded, allowed = arena_addresses.crowding(study)
    if crowded:
        found.append(
            f"{counted(sum(crowded.values()), 'arena vote')} came from "
            f"{counted(len(crowded), 'address', 'addresses')}. Only the first {allowed:,} of an "
            "address count, and the Raters tab marks its voters."
        )
    return found


def compute(
    study: Study, hidden: Iterable[int] = (), roles: Iterable[str] = Rater.CROWD
) -> Figures:
    """Labels of the `hidden` outputs, and of withdrawn ones, have no part in the agreement."""
    withdrawn = image_reports.withdrawn(study).exclude(image__in=study.spared)
    hidden = {*hidden, *withdrawn.values_list("pk", flat=True)}
    roles = set(roles).intersection(Rater.CROWD)
    crowd = {rater.pk: rater for rater in study.raters.filter(role__in=roles)}
    latest = study.judgments.filter(superseded=False, rater__role__in=roles).order_by("-pk")
    columns = ("rater", "task", "assignment__kind", *_Row._fields[3:])
    rows = [_Row(*row) for row in latest.values_list(*columns)[:LATEST]][::-1]
    partial, rows = len(rows) == LATEST, [row for row in rows if row.rater in crowd]
    counting = [
        row
        for row in rows
        if (row.seated or crowd[row.rater].role == Rater.Role.ARENA)
        and not crowd[row.rater].excluded
    ]
    by_rater = defaultdict(list)
    revised = study.judgments.filter(revised=True, original=None, rater__role__in=Rater.CROWD)
    first = {}  # A rater's habits are in what they answered before any review.
    if any(row.original for row in rows):
        first = {row.pk: row for row in map(_Row._make, revised.values_list(*columns))}
    for row in sorted((first.get(e.original or 0, e) for e in rows), key=lambda row: row.pk):
        by_rater[row.rater].append(row)
    status = lifecycle.status(study)
    flagged = counting if study.configured_protocol.flags else []
    flags = Counter((row.task, flag) for row in flagged for flag in row.answer.get("flags", ()))
    return Figures(
        status,
        _expected_end(study, status, counting),
        _agreement(study, [row for row in counting if row.seated] or counting, hidden),
        {pk: _habits(crowd[pk], theirs) for pk, theirs in by_rater.items()},
        [(task, flag, times) for (task, flag), times in flags.most_common(20)],
        partial,
    )


def _expected_end(study: Study, status: dict[str, Any], counting: list[_Row]) -> datetime | None:
    now = timezone.now()
    new = (row.created for row in counting if row.seated and not row.original)
    recent = [each for each in new if each > now - PACE_WINDOW]
    left = status["left"]
    if len(recent) < 2 or left <= 0 or study.state != Study.State.OPEN:
        return None
    return now + min((now - recent[0]) / len(recent), PACE_WINDOW) * min(left, 10**8)


def _agreement(study: Study, counting: list[_Row], hidden: set[int]) -> list[Agreement]:
    said: dict[str, dict[tuple[Item, int], float]] = defaultdict(dict)
    for row in sorted(counting, key=lambda row: row.original or row.pk):
        for item, value in by_item(row.labels).items():
            if hidden.isdisjoint(item[1:3]):
                said[item[0]].setdefault((item, row.rater), value)
    found, protocol, judged = [], study.configured_protocol, judge_labels.by_board(study)
    for dimension in (each for each in protocol.dimensions if each.name in said):
        labels = Labels.of([(*about, value) for about, value in said[dimension.name].items()])
        ordered = len(dimension.anchors) > 2 and not (
            dimension.options or protocol.is_vote(dimension)
        )
        level: agreement.Level = "ordinal" if ordered else "nominal"
        if not (dimension.anchors or protocol.compares):
            level = "interval"
        shared = int((labels.counts()[1].sum(1) > 1).sum())
        alpha, kappa = agreement.krippendorff_alpha(labels, level), agreement.fleiss_kappa(labels)
        judges = {
            board: _with_judge(said[dimension.name], own, level) for board, own in judged.items()
        }
        found.append(Agreement(dimension.name, level, shared, alpha, kappa, judges))
    return found


def _with_judge(
    said: dict[tuple[Item, int], float], judge: dict[Item, float], level: agreement.Level
) -> float | None:
    """Each rater's label makes an item with the judge's, so that α is on the raters' own scale."""
    both = [
        (about, who, label)
        for about, value in said.items()
        if about[0] in judge
        for who, label in enumerate((value, judge[about[0]]))
    ]
    return agreement.krippendorff_alpha(Labels.of(both), level) if both else None


def _habits(rater: Rater, rows: list[_Row]) -> RaterHabits:
    repeats = [row for row in rows if row.kind == Assignment.Kind.REPEAT]
    first = {row.task: row.labels for row in rows if row.kind != Assignment.Kind.REPEAT}
    same = [
        by_item(first[row.task]).get(item) == value
        for row in repeats
        if row.task in first
        for item, value in by_item(row.labels).items()
    ]
    median = statistics.median(row.seconds for row in rows)
    run = habits.longest_run([json.dumps(row.answer, sort_keys=True) for row in rows])
    sided = rater.left + rater.right
    signs = {
        "hasty": len(rows) >= 10 and median < habits.HASTY_SECONDS,
        "side bias": habits.favours_a_side(rater.left, rater.right),
        "straight-lining": run >= habits.SUSPICIOUS_RUN,
    }
    return RaterHabits(
        median,
        len(repeats),
        statistics.fmean(same) if same else None,
        rater.left / sided if sided else None,
        run,
        [sign for sign, seen in signs.items() if seen],
    )
