"""A simulated crowd against a study's gate: `python -m tests.perf.gate`.

Of the raters 15% answer at random and 15% always left. An honest one is right on each task with
a chance of their own, between 80% and 98%. They go through the code that real raters do.
"""

import random
from collections import Counter

from tests.perf.stand import fresh_install, large_benchmark

RATERS, CONTROLS = 300, 40
BAD_WITHIN, HONEST_FOR = 40, 100  # Tasks.


def simulate(slug, rng, **settings):
    from annotation.protocols.labels import Label
    from annotation.rating import answers, leases, raters
    from annotation.review import controls
    from annotation.studies import lifecycle

    study = lifecycle.create(
        large_benchmark(slug, 40), protocol="pairwise", raters_per_task=1000, **settings
    )
    better = {task.pk: rng.choice(task.outputs) for task in study.tasks.order_by("pk")}
    for task in rng.sample(list(study.tasks.order_by("pk")), CONTROLS):
        low, high = task.outputs
        said = Label("overall", low, "a" if better[task.pk] == low else "b", high)
        controls.set_known(task, "", [said])
    study.refresh_from_db()
    stopped, crowd, asked = Counter(), Counter(), Counter()
    known = set(study.tasks.filter(is_control=True).values_list("pk", flat=True))
    for number in range(RATERS):
        kind = "honest" if number % 20 >= 6 else "random" if number % 2 else "always left"
        (rater, token), skill = raters.join(study), rng.uniform(0.8, 0.98)
        for _ in range(HONEST_FOR if kind == "honest" else BAD_WITHIN):
            (lease,) = leases.lease_next(rater).assignments
            left = (lease.shown[0] == better[lease.task_id]) == (rng.random() < skill)
            left = {"honest": left, "random": rng.random() < 0.5, "always left": True}[kind]
            answer = {"choice": "left" if left else "right"}
            rater = answers.store_answer(token, lease.pk, answer).rater
            asked[kind, lease.task_id in known] += 1
            if rater.excluded:
                break
        crowd[kind] += 1
        stopped[kind] += bool(rater.excluded)
    counts = ", ".join(f"{kind} {stopped[kind]} of {count}" for kind, count in crowd.items())
    share = asked["honest", True] / (asked["honest", True] + asked["honest", False])
    print(f"{settings}: stopped {counts}. Controls are {share:.0%} of honest work.", flush=True)


def main():
    from django.db import connection

    from annotation.rating import next_task

    connection.cursor().execute("SET synchronous_commit = off")
    random.seed(0)
    next_task.rng = random.Random(0)
    simulate("accuracy", random.Random(1), gate="accuracy", gate_threshold=0.7)
    simulate("kappa", random.Random(2), gate="kappa", gate_threshold=0.4)


if __name__ == "__main__":
    with fresh_install():
        main()
