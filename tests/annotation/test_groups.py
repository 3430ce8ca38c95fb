"""Several raters' turns in one transaction."""

import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from threading import Barrier
from uuid import UUID

import pytest
from django.db import OperationalError, connection, connections, transaction
from django.db.models import Count, F

from annotation import studies, turns
from annotation.models import Assignment, Judgment, Rater, Task
from benchmarks.errors import UserError
from benchmarks.models import Change
from benchmarks.postgres.pipeline import Pipeline
from tests.annotation.crowd import (
    PROTOCOLS,
    Person,
    alphabetical,
    any_answer,
    contrary,
    counted,
    rich_benchmark,
)
from tests.factories import make_benchmark

LEFT = {"choice": "left"}
on_postgres = pytest.mark.skipif(connection.vendor != "postgresql", reason="Needs DATABASE_URL.")


def sent(person, answer=LEFT, task=None, **body):
    return turns.Sent(person.token, UUID((task or person.task)["id"]), {"answer": answer, **body})


def answer_together(people, decide, **body):
    taken = turns.take_together([sent(each, decide(each), **body) for each in people])
    for person, turn in zip(people, taken, strict=True):
        person.reply = json.loads(json.dumps(turn.reply()))


def off_their_quota(study):
    tasks = study.tasks.annotate(n=Count("judgments"))
    return tasks.exclude(n=F("quota"), judged=F("quota"), taken=F("quota")).count()


def test_a_group_of_every_protocol_is_told_what_each_would_be_alone(db):
    benchmark = rich_benchmark()
    every = [studies.create(benchmark, protocol=each, raters_per_task=2) for each in PROTOCOLS]
    people = [Person(study) for _ in range(2) for study in every]
    while people := [each for each in people if each.task]:
        answer_together(people, any_answer, ahead=1)
        for person in people:
            assert person.reply == person.next(ahead=1)
    for study in every:
        assert study.tasks.exists() and not off_their_quota(study)
        observed = counted(study, "preferences" if study.rules.compares else "scores")
        judges = dict(study.judgments.values_list("pk", "rater__judge"))
        assert dict(observed.values_list("origin", "judge")) == judges
        assert Change.objects.filter(source=study.source).exists()


def test_raters_who_disagree_within_one_group_extend_the_task_once(open_study):
    study = open_study(prompts=1, models=("alpha", "beta"), dispute_gap=1, extra_raters=2)
    people = [Person(study) for _ in range(3)]
    answer_together(people, lambda each: (contrary if each is people[0] else alphabetical)(each))
    task = study.tasks.get()
    assert (task.judged, task.quota, task.gap, task.dispute) == (3, 5, 2, Task.Dispute.EXTENDED)


def test_what_is_not_an_invited_raters_first_answer_is_left_out(open_study):
    study = open_study(arena=True)
    twice, again, thief, plain = (Person(study) for _ in range(4))
    second, answered = twice.next(ahead=1)["upcoming"][0], sent(again)
    again.answer(**LEFT)
    left_out = [
        sent(twice, task=second),
        answered,
        sent(thief, task=plain.task),
        sent(plain)._replace(token="unknown"),
        sent(Person(study, invite="")),
        sent(Person(study, "expert")),
    ]
    first, *others, last = turns.take_together([sent(twice), *left_out, sent(plain)])
    assert first and last and others == [None] * len(left_out)
    names = study.judgments.values_list("rater__name", flat=True)
    assert sorted(names) == sorted(each.name for each in (twice, again, plain))


def test_one_bad_answer_leaves_nothing_of_its_group(open_study):
    study = open_study()
    good, bad = Person(study), Person(study)
    with pytest.raises(UserError, match="choice"):
        turns.take_together([sent(good), sent(bad, {"choice": "up"})])
    assert not Judgment.objects.exists() and Assignment.objects.count() == 2
    answer_together([good, bad], alphabetical)
    assert Judgment.objects.count() == 2


@on_postgres
def test_a_group_takes_as_many_trips_as_one_answer(open_study, monkeypatch):
    study, trips, send = open_study(raters_per_task=9), [], Pipeline.send
    group = [sent(Person(study)) for _ in range(8)]

    def counting(pipeline):
        trips.extend([pipeline.statements] if pipeline.statements else [])
        send(pipeline)

    monkeypatch.setattr(Pipeline, "send", counting)
    assert all(turn.is_over for turn in turns.take_together(group))
    assert len(trips) == 3


@contextmanager
def other_connections(count):
    with ThreadPoolExecutor(count) as pool:

        def elsewhere(work, *arguments):
            def closing():
                try:
                    return work(*arguments)
                finally:
                    connections.close_all()

            return pool.submit(closing)

        yield elsewhere


@on_postgres
def test_a_group_passes_over_a_busy_rater_and_gives_up_on_a_held_task(transactional_db):
    study = studies.create(make_benchmark(), protocol="pairwise")
    busy, free = Person(study), Person(study)
    with other_connections(1) as elsewhere:
        with transaction.atomic():
            Rater.objects.filter(name=busy.name).update(left=0)
            skipped, taken = elsewhere(turns.take_together, [sent(busy), sent(free)]).result(30)
        assert taken and not skipped
        free.next()
        with transaction.atomic(), pytest.raises(OperationalError, match="lock timeout"):
            Task.objects.filter(pk=busy.assignment.task_id).update(gap=0)
            elsewhere(turns.take_together, [sent(busy), sent(free)]).result(30)
    assert study.judgments.count() == 1


@on_postgres
def test_two_groups_on_the_same_tasks_do_not_deadlock(transactional_db, monkeypatch):
    monkeypatch.setattr(turns, "GROUP_WAITS_SECONDS", 30)
    study = studies.create(make_benchmark(prompts=40), protocol="pairwise", raters_per_task=2)
    people, start = [Person(study) for _ in range(24)], Barrier(2)

    def work(group):
        for _ in range(5):
            start.wait(10)
            answer_together(group, lambda _: LEFT)

    with other_connections(2) as elsewhere:
        for each in [elsewhere(work, people[::2]), elsewhere(work, people[:0:-2])]:
            each.result(60)
    assert study.judgments.count() == 24 * 5
