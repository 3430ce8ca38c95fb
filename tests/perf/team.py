"""The answers browser, a home and the team's page: `python -m tests.perf.team [--judgments N]`.

A pairwise study of five models, in which 300 people gave 1,000,000 simulated votes over 30 days.
It runs on PostgreSQL with DATABASE_URL, and else on SQLite. Each time is the median of five.
"""

import argparse
import json
import os
import random
import time
import uuid
from collections import Counter
from datetime import timedelta
from itertools import combinations, count
from statistics import median

from tests.perf.stand import embedded_install, fresh_install, large_benchmark

PEOPLE, DAYS, RATERS_A_TASK = 300, 30, 3


def insert(model, rows):
    """Rows are dictionaries of columns. The other columns get their defaults."""
    from django.db import connection

    from imagejury.core import bulk_rows

    rest = [
        e for e in model._meta.concrete_fields if e.attname not in rows[0] and not e.primary_key
    ]
    usual = [
        json.dumps(value) if isinstance(value, list) else each.get_db_prep_save(value, connection)
        for each in rest
        for value in [each.get_default()]
    ]
    columns = [*rows[0], *(each.column for each in rest)]
    bulk_rows.insert(model, columns, [(*row.values(), *usual) for row in rows])


def fill(judgments):
    from django.db import connection, transaction
    from django.utils import timezone

    from annotation.models import Assignment, Judgment, Task, WorkDay
    from annotation.seating import raters
    from annotation.studies import lifecycle
    from annotation.team import people
    from benchmarks.models import Output, Preference
    from imagejury.core.bulk_delete import batches

    benchmark = large_benchmark("large", judgments // (10 * RATERS_A_TASK) + 1)
    study = lifecycle.create(
        benchmark, protocol="pairwise", name="s", hourly_pay=20, review_share=0.05
    )
    team = people.found_team("t")
    people.add(team, [f"person {n}" for n in range(PEOPLE)])
    people.give_to_team(study, team)
    crowd = [raters.join(study, invite=each)[0] for each in study.invites.order_by("pk")]
    outputs = list(Output.objects.order_by("prompt", "pk").values_list("pk", "prompt", "model"))
    pairs = [pair for own in batches(outputs, 5) for pair in combinations(own, 2)]
    rng, ids, days, handed = random.Random(0), count(1), Counter(), Counter()
    start, step = timezone.now() - timedelta(DAYS), timedelta(DAYS) / len(pairs)
    for some in batches(enumerate(pairs, 1), 5000):
        tasks, leases, answers, votes = [], [], [], []
        for pk, ((a, prompt, model_a), (b, _, model_b)) in some:
            shown, when = json.dumps([a, b]), start + step * pk
            stamp = connection.ops.adapt_datetimefield_value(when)
            own = {"study_id": study.pk, "task_id": pk, "seated": True, "created": stamp}
            full = dict.fromkeys(("quota", "taken", "judged"), RATERS_A_TASK)
            tasks.append(
                {"id": pk, "study_id": study.pk, "prompt_id": prompt, "outputs": shown}
                | {"key": str(pk), "position": pk, "untallied": True, **full}
            )
            for rater in rng.sample(crowd, RATERS_A_TASK):
                side, lease, number = "ab"[rng.random() < 0.2], uuid.uuid4().hex, next(ids)
                days[rater.pk, when.date()] += 1
                handed[rater.pk] += 1
                leases.append(
                    {"id": lease, "rater_id": rater.pk, "number": handed[rater.pk], "shown": shown}
                    | {"state": "answered", "expires": stamp, **own}
                )
                answers.append(
                    {
                        "id": number,
                        "assignment_id": lease,
                        "rater_id": rater.pk,
                        "seconds": 5,
                        **own,
                    }
                    | {"answer": json.dumps({"choice": "left" if side == "a" else "right"})}
                    | {"labels": json.dumps([["overall", a, side, b, None]])}
                )
                votes.append(
                    {"source_id": study.source_id, "dimension": "overall", "prompt_id": prompt}
                    | {"model_a_id": model_a, "model_b_id": model_b, "outcome": side}
                    | {"observer_id": rater.observer_id, "origin": number}
                )
        with transaction.atomic():
            for table, rows in {
                Task: tasks,
                Assignment: leases,
                Judgment: answers,
                Preference: votes,
            }.items():
                insert(table, rows)
    WorkDay.objects.bulk_create(
        WorkDay(rater_id=rater, day=day, answers=n, seconds=5 * n)
        for (rater, day), n in days.items()
    )
    study.prompts.update(undrawn=0)
    return study


def main(judgments):
    from django.contrib.auth.models import User
    from django.db import connection
    from django.test import Client
    from django.utils import timezone

    from annotation.models import Judgment
    from annotation.protocols.labels import Label
    from annotation.review import controls, tally
    from annotation.team import people, reviewing
    from imagejury.core import queue

    if connection.vendor == "sqlite":
        connection.cursor().execute("PRAGMA synchronous = off")
    study = fill(judgments)
    for task in study.tasks.order_by("pk")[:40]:
        controls.set_known(
            task, "expert", [Label("overall", task.outputs[0], "a", task.outputs[1])]
        )
    invite = study.invites.order_by("pk").first()
    if connection.vendor == "postgresql":
        connection.cursor().execute("ANALYZE")
    for each in Judgment.objects.filter(rater=invite.rater).order_by("pk")[:10]:
        reviewing.act(each, reviewing.Actor("lead", "admin"), "send-back", "Look again.")
    started = time.perf_counter()
    tally.TALLY.add([study.pk])
    entry = tally.TALLY.entries([study.pk]).get()
    while tally.turn(queue.Lease(), entry):
        pass
    print(f"{study.judgments.count():,} judgments tallied in {time.perf_counter() - started:.0f} s")
    if connection.vendor == "postgresql":
        connection.cursor().execute("VACUUM ANALYZE")
    (client := Client(SERVER_NAME="localhost")).force_login(User.objects.create_superuser("admin"))
    today, rater = timezone.localdate(), f"rater={invite.rater.name}"
    then = f"since={today - timedelta(20)}&until={today - timedelta(15)}"
    queries = [
        *(
            "",
            rater,
            "model=model-2",
            "prompt=77",
            "prompt=prompt 1234",
            "value=b",
            "value=tie",
            then,
        ),
        *(f"show={each}" for each in ("disagreement", "missed-control", "waiting", "counted")),
        *("show=sent-back", "before=1000", "model=model-4&value=won", f"{rater}&value=tie"),
        *(f"{rater}&show=missed-control", f"model=model-0&value=lost&show=waiting&{then}"),
    ]
    month = f"/manage/teams/t/?since={today - timedelta(DAYS)}"
    paths = [*(f"/answers/s/?{each}" for each in queries), people.home_path(invite.person)]
    for path in [*paths, month, f"{month}&person={invite.person_id}"]:
        times = []
        for _ in range(5):
            started, page = time.perf_counter(), client.get(path)
            times.append(1000 * (time.perf_counter() - started))
        assert page.status_code == 200, path
        print(f"{median(times):5.0f} ms  {page.text.count('<article'):2} answers  {path}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--judgments", type=int, default=1_000_000)
    with fresh_install() if "DATABASE_URL" in os.environ else embedded_install():
        main(parser.parse_args().judgments)
