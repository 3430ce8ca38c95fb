"""What signed-in voters who know a model's images can do to its rank in an arena. Simulated.

Ten models, 25 points apart, get 5,000 honest votes. Then each cheat, from an address of their own,
votes for one model and against those just above it, and skips every other battle.
"""

import argparse
import random
import tempfile
from pathlib import Path

MODELS, GAP, VOTES, PROMPTS = 10, 25, 5000, 300


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--cheats-votes", type=int, default=300)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as home:
        start(Path(home))
        simulate(random.Random(args.seed), args.cheats_votes)


def start(home):
    import os

    from imagejury import install

    os.environ["IMAGEJURY_HOME"] = str(home)
    install.start_django()
    install.migrate()
    from django.db import connection

    connection.cursor().execute("PRAGMA synchronous=OFF")


def simulate(chance, cheats_votes):
    from django.contrib.auth.models import User
    from django.db import transaction

    from annotation.review import arena_addresses
    from annotation.studies import lifecycle
    from benchmarks.models import Output
    from leaderboard.boards import catalogue, computing
    from leaderboard.boards.selection import Selection
    from tests.annotation.crowd import Worker
    from tests.factories import make_benchmark

    benchmark = make_benchmark(prompts=PROMPTS, models=[str(n) for n in range(MODELS)])
    study = lifecycle.create(benchmark, arena=True, sign_in=True)
    model_of = {pk: int(name) for pk, name in Output.objects.values_list("pk", "model__name")}
    numbers = iter(range(10**6))

    def sit(votes, decide):
        account = User.objects.create(username=(name := f"voter{next(numbers)}"))
        voter = Worker(study, arena=True, account=account, address=name)
        while voter.lease and len(voter.had) < votes:
            choice = decide(*(model_of[pk] for pk in voter.lease.shown))
            voter.answer(choice=choice) if choice else voter.skip()
        return len(voter.had)

    def honest(a, b):
        return "left" if chance.random() < 1 / (1 + 10 ** (GAP * (a - b) / 400)) else "right"

    def board():
        arena_addresses.limit(study)
        rows = computing.fresh(catalogue.named(benchmark, study.name), Selection()).summary.rows
        return {int(row.model): (place, row) for place, row in enumerate(rows, 1)}

    cast = 0
    while cast < VOTES:
        cast += sit(min(round(chance.lognormvariate(2.3, 1)) + 1, VOTES - cast), honest)
    before = board()
    lost = study.judgments.exclude(set_aside="").count()
    print(f"{cast:,} honest votes, of which {lost:,} wait uncounted.")
    for target, counts in ((2, [1]), (5, [1, 20]), (9, [1])):
        place, row = before[target]
        above = {model for model, (at, _) in before.items() if 0 < place - at <= 3}

        def cheat(a, b, target=target, above=above):
            wish = {model: (model == target) - (model in above) for model in (a, b)}
            return wish[a] != wish[b] and ("left" if wish[a] > wish[b] else "right")

        with transaction.atomic():
            for n in range(1, max(counts) + 1):
                sit(cheats_votes if n == 1 else cheats_votes // 3, cheat)
                if n in counts:
                    after, now = board()[target]
                    print(
                        f"{n} cheating: from place {place} (range {row.rank_best} to "
                        f"{row.rank_worst}) to {after}, by {now.score - row.score:+.0f} points."
                    )
                    assert n > 1 or row.rank_best <= after <= row.rank_worst
            transaction.set_rollback(True)


if __name__ == "__main__":
    main()
