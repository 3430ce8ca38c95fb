"""After any imports, renames and merges, an undo leaves a benchmark that never had that import."""

import os
import random

from django.db import connection

from benchmarks import permissions
from benchmarks.corrections.consequences import Unconfirmed
from benchmarks.formats.base.options import Options
from benchmarks.former_names import board_named, model_named, prompt_named
from imagejury.core.errors import UserError
from imagejury.workflows.corrections import merging, renaming, undoing
from imagejury.workflows.importing.run import import_files
from tests.factories import png
from tests.imagejury.workflows.corrections.states import assert_whole, boards, exported

# The logic is the same on both databases, so Postgres plays fewer.
SEQUENCES = int(os.environ.get("SEQUENCES", 20 if connection.vendor == "sqlite" else 6))
PROMPTS, MODELS, RATERS = ("p0", "p1", "p2"), ("ash", "Ash", "birch", "cedar"), ("ann", "bo")
IMAGES = [png((60 * k, 0, 0), (4, 4)) for k in range(3)]


def table(header, rows):
    return "\n".join([header, *(",".join(map(str, row)) for row in rows)]) + "\n"


def some(rng, values):
    return rng.sample(list(values), rng.randint(1, len(values)))


def random_files(rng):
    """A few of the things that a folder can hold, from so few names that imports often overlap."""
    prompts, models, kinds = some(rng, PROMPTS), some(rng, MODELS)[:2], some(rng, range(5))
    places, files = [(p, m) for p in prompts for m in models], {}
    if 0 in kinds:
        words = (["a cat", "a cat", "a dog"], ["", "x", "x|y"], ["", "train", "test"])
        rows = [(key, *map(rng.choice, words)) for key in prompts]
        files["prompts.csv"] = table("id,prompt,category,split", rows)
    if 1 in kinds:
        files |= {f"outputs/{m}/{p}.png": rng.choice(IMAGES) for p, m in some(rng, places)}
    if 2 in kinds:
        rows = [(p, m, r, rng.randint(1, 2)) for p, m in places for r in some(rng, RATERS)]
        files["ratings.csv"] = table("prompt,model,rater,value", rows)
    if 3 in kinds:
        rows = [(p, m, "sharp", rng.randint(1, 2)) for p, m in places]
        files["scores.csv"] = table("prompt,model,metric,value", rows)
    if 4 in kinds:
        a, b = rng.sample(MODELS, 2)
        rows = [
            (a, b, rng.choice(["model_a", "tie"]), p, r)
            for p in prompts
            for r in some(rng, [*RATERS, ""])
        ]
        files["votes.csv"] = table("model_a,model_b,winner,prompt,rater", rows)
    return files


def random_correction(rng, number):
    named, (one, other), key = (
        permissions.benchmark_named,
        rng.sample(MODELS, 2),
        rng.choice(PROMPTS),
    )
    return rng.choice(
        [
            lambda s: merging.merge_models(
                *(model_named(named(s), m) for m in (one, other)), confirmed=True
            ),
            lambda s: renaming.rename_model(model_named(named(s), one), f"model-{number}"),
            lambda s: renaming.rename_prompt(prompt_named(named(s), key), f"prompt-{number}"),
            lambda s: renaming.rename_board(*board_named(named(s), "votes"), f"board-{number}"),
        ]
    )


def outcome(step, slug):
    """None if the step is refused, and else what it left unread."""
    try:
        return getattr(step(slug), "unread", [])
    except UserError:
        return None


def compared(seed, folder):
    """Play one sequence with and without one of its imports. False if later steps needed that."""
    rng, real, other = random.Random(seed), f"with-{seed}", f"without-{seed}"

    def importing(files):
        path = folder(files)
        return lambda slug: import_files(path, slug, Options(replace=True))

    first = importing({"prompts.csv": table("id,prompt", [(key, "a cat") for key in PROMPTS[:2]])})
    first(real), first(other)
    mistake, record = rng.randrange(3), None
    for number in range(rng.randint(3, 6)):
        if number == mistake:
            while outcome(importing(random_files(rng)), real) is None:
                pass
            record = undoing.record_of(permissions.benchmark_named(real), None)
            continue
        step = (
            importing(random_files(rng)) if rng.random() < 0.7 else random_correction(rng, number)
        )
        if outcome(step, real) != outcome(step, other):
            return False
    try:
        undoing.undo(record)
    except Unconfirmed:
        undoing.undo(record, confirmed=True)
        return False
    assert exported(real) == exported(other), seed
    assert boards(real) == boards(other), seed
    return True


def test_an_undo_gives_the_boards_and_export_of_a_benchmark_that_never_had_the_import(db, folder):
    count = sum(compared(seed, folder) for seed in range(SEQUENCES))
    assert count >= SEQUENCES // 3
    assert_whole()
