"""A lab's usual benchmark of edits, with simulated labels, or one several times its size."""

import csv
import io
import shutil
import threading
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from types import SimpleNamespace

import numpy as np
import PIL.Image
from django.contrib.auth.models import User

from annotation.models import Study
from annotation.studies import lifecycle
from benchmarks.models import Benchmark
from imagejury import cli as command
from imagejury.accounts import account_requests
from imagejury.core.models import Lane
from imagejury.core.queue import due
from tests import working
from tests.annotation.crowd import Worker
from tests.evaluation.faults.test_detection import box
from tests.evaluation.generation.painter import painting
from tests.evaluation.judge_servers import scripted
from tests.evaluation.standards import made_up
from tests.factories import png
from tests.imagejury.webhooks.conftest import Receiver
from tests.imagejury.world import one_of_each

#: The first prompts, which most pages show, have images of this side. The others' are tiny.
REAL_SIZE, REAL_PROMPTS = 1024, 4


def cli(*words):
    with (
        redirect_stdout(out := io.TextIOWrapper(io.BytesIO(), write_through=True)),
        redirect_stderr(out),
    ):
        try:
            code = command.main(list(map(str, words)))
        except SystemExit as exit:
            code = exit.code
    return SimpleNamespace(code=code, said=out.buffer.getvalue().decode())


def _table(path, header, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([header.split(), *rows])


def write_files(folder, prompts, models, rng):
    top, keys = folder / "shapes", [f"p{n}" for n in range(prompts)]
    for at, name in enumerate(["inputs", *(f"outputs/{each}" for each in models)]):
        (top / name).mkdir(parents=True)
        for n, key in enumerate(keys):
            picture = PIL.Image.fromarray(rng.integers(0, 256, (16, 16, 3), np.uint8))
            side = REAL_SIZE if n < REAL_PROMPTS else 32 + at
            picture.resize((side, side)).save(top / name / f"{key}.png", compress_level=1)
    shutil.copytree(top / "outputs/alpha", folder / "alpha")
    texts = ((k, f"put {n} owls on a {n % 7} red cup", f"kind {n % 6}") for n, k in enumerate(keys))
    rows = ([*each, f"inputs/{each[0]}.png"] for each in texts)
    _table(top / "prompts.csv", "id prompt category input", rows)

    def rater():
        return f"r{rng.integers(prompts // 10)}"

    pairs = ((key, *rng.choice(models, 2, replace=False)) for key in keys for _ in range(30))
    votes = ((*each, rng.choice(["model_a", "model_b", "tie"]), rater()) for each in pairs)
    _table(top / "votes.csv", "prompt model_a model_b winner rater", votes)
    places = [(key, model) for key in keys for model in models]
    ratings = [(*at, f"{rater()}-{n}", rng.integers(1, 6)) for at in places for n in range(3)]
    _table(top / "ratings.csv", "prompt model rater value", ratings)
    _table(folder / "labels.csv", "item rater label", ((r[0] + r[1], *r[2:]) for r in ratings))
    _table(folder / "cards.csv", "model title", ((each, each.title()) for each in models))
    _table(folder / "controls.csv", "prompt model_a model_b winner", [("p7", "alpha", "beta", "a")])
    _table(folder / "translations.csv", "id es", ((key, "un búho") for key in keys))
    boxes = ((*at, rng.integers(1, 6), 0.1, 0.1, 0.2, 0.2) for at in places)
    _table(folder / "faults.csv", "prompt model score x y width height", boxes)
    _table(folder / "queries/prompts.csv", "id prompt", ((key, f"red {key}") for key in keys))
    (folder / "geneval").mkdir()
    for name, text in made_up.GENEVAL.items():
        (folder / "geneval" / name).write_text(text)


@contextmanager
def servers():
    """A generator and a judge that answer at once. Yields the address of a webhook's receiver."""
    split = {"elements": [{"text": "owls", "skill": "object"}]}
    with Receiver() as receiver, painting(lambda _: png("red")), scripted(lambda _: split):
        threading.Thread(target=receiver.serve_forever, daemon=True).start()
        yield receiver.url


def answer(name):
    """A simulated rater does three tasks a prompt, in a study of regions or of retrieval."""
    worker = Worker(study := Study.objects.get(name=name))
    for n in range(3 * study.benchmark.prompts.count()):
        if study.protocol == "regions":
            worker.answer(boxes=[box(0.1, 0.1)] * (n % 2))
        else:
            worker.answer(selected=[0])


def build(folder, prompts, model_count, seed):
    """Returns what routes can name, and the people."""
    models = ["alpha", "beta", "gamma", *(f"model-{n}" for n in range(3, model_count))]
    write_files(folder, prompts, models, rng := np.random.default_rng(seed))
    assert cli("import", folder / "shapes", "--benchmark", "shapes").code == 0
    assert cli("evaluate", "shapes", "--metric", "color-shift", "--wait").code == 0
    staff = ("member", "outsider")
    people = {
        name: User.objects.create_user(name, is_staff=name in staff)
        for name in (*staff, "researcher", "submitter")
    }
    people["admin"] = User.objects.create_superuser("admin")
    (benchmark := Benchmark.objects.get()).members.add(people["member"])
    settings = {"arena": True, "visitors_prompts": True, "pictures": {"a.png": png("red")}}
    study = lifecycle.create(benchmark, protocol="pairwise", name="arena", **settings)
    for _ in range(prompts // 20):
        worker = Worker(study)
        for _ in range(60):
            worker.answer(choice=str(rng.choice(["left", "right"])))
    world = one_of_each(benchmark, study, people, cli) | {"rater": worker.rater.name}
    account_requests.ask("asking", "a long password", "")
    cli("board", "shapes")
    while working.take_turn(due(Lane.BOARDS)):
        pass
    return world, people
