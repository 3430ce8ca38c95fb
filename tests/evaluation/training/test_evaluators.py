"""FGA-BLIP2: its loss, its training as a job, and its life as a metric."""

import math
from itertools import chain

import numpy as np
import pytest
from django.core.files.storage import default_storage
from django.urls import reverse

from benchmarks.models import Benchmark, Score
from evaluation.pictures import Picture
from evaluation.training import (
    array_store,
    backbones,
    evaluators,
    examples,
    fga_network,
    splits,
    training_progress,
)
from evaluation.training.models import Evaluator
from tests import working
from tests.evaluation.scenes import write_scenes
from tests.factories import make_image

BOARD = "ratings.alignment"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return write_scenes(tmp_path_factory.mktemp("scenes"), 15, 2)


@pytest.fixture
def scenes(cli, folder):
    cli("import", folder, "--benchmark", "scenes")
    return Benchmark.objects.get()


def test_splits_keep_a_text_together_and_fill_in_only_what_is_missing():
    prompts = {pk: (f"Text {pk % 50}" + " " * (pk // 50), "") for pk in range(100)}
    found = splits.assign(prompts)
    assert all(found[pk] == found[pk + 50] for pk in range(50))
    assert [list(found.values()).count(each) for each in splits.SPLITS] == [60, 20, 20]
    found = splits.assign(prompts | {100: ("Other", "Test")})
    assert [list(found.values()).count(each) for each in splits.SPLITS] == [80, 20, 1]


def test_the_loss_is_the_papers_on_a_case_worked_by_hand():
    import torch

    class Fixed(fga_network.Backbone):
        """Its states are the logits of the match; the mask says 0.5 everywhere."""

        module = {"match": lambda states: states, "mask": lambda states: states * 0}

        def tokens(self, text, special=True):
            return text.split()

        def read(self, pairs):
            chances = ([0.25, 0.75], [0.5, 0.8, 0.6, 0.1])
            return [torch.tensor([[[1 - p, p] for p in each]]).log() for each in chances]

    pair = fga_network.Pair("a red wet cube", None, ["red wet", "cube", "absent"])
    labelled = fga_network.Labelled(pair, 0, overall=4, elements=[1, 0, 1], weight=2)
    wanted = 2 * (abs(3 - 4) + 0.1 * (0.2 + 0.4 + 0.1) / 3 + 0.1 * 0.5)
    assert fga_network.loss(Fixed(), [labelled]).item() == pytest.approx(wanted)


def test_a_prompt_weighs_the_exponent_of_its_variance_unless_that_is_turned_off(scenes):
    train = examples.gather(scenes, BOARD).parts["train"]
    for a, b in zip(train[::2], train[1::2], strict=True):
        assert a.weight == b.weight == pytest.approx(math.exp((a.overall - b.overall) ** 2 / 2))
    assert len({each.weight for each in train}) > 1
    plain = examples.gather(scenes, BOARD, variance_weight=False).parts["train"]
    assert {each.weight for each in plain} == {1}


@pytest.mark.parametrize("backbone", ["small", "blip2"])
def test_it_trains_reloads_as_a_metric_and_never_scores_what_it_learned(
    scenes, cli, backbone, tiny_siglip, tiny_blip2
):
    weights = tiny_blip2 if backbone == "blip2" else tiny_siglip
    flags = ["--backbone", backbone, "--weights", weights, "--epochs", 12, "--rate", 0.003]
    flags += ["--no-variance-weight"]  # With it, a batch's loss is mostly its weights.
    card = cli("evaluator", "train", "scenes", "--board", BOARD, "--name", "mine", *flags).json
    assert card["splits"]["train"] == {"prompts": 9, "images": 18, "elements": 72}
    losses = [loss for _, loss, _ in Evaluator.objects.get().curve]
    assert np.mean(losses[-8:]) < np.mean(losses[:8])

    flags = ["--metric", "fga", "--set", "evaluator=mine", "--name", "mine", "--wait"]
    assert cli("evaluate", "scenes", *flags).out.startswith("6 scored, 0 failed, 24 not applicable")
    scored = Score.objects.filter(source__name="mine", state="ok")
    tested = {each.prompt for each in examples.gather(scenes, BOARD).parts["test"]}
    assert set(scored.values_list("output__prompt", flat=True)) == tested
    assert scenes.observers.get(name="mine").details["card"]["benchmark"] == "scenes"
    # The reloaded model, judged by other code, gives the figures of the one that was trained.
    (row,) = cli("agreement", "scenes", "--format", "json").json["rows"]
    for measure in ("pearson", "elements"):
        assert row[measure] == pytest.approx(card["test"]["evaluator"][measure]["value"], abs=1e-3)


@pytest.mark.once
def test_before_training_blip2_gives_the_logits_of_the_published_matching_head(db, tiny_blip2):
    import torch

    backbone, picture = backbones.build("blip2", tiny_blip2), Picture.stored(make_image("red"))
    pairs = [
        fga_network.Pair(text, picture)
        for text in ("two red circles", "a square on a dark background")
    ]
    ours = backbone.module["match"](backbone.read(pairs)[0]).mean(1)[0]
    pixels = backbone.processor.image_processor(picture.decode(), return_tensors="pt").pixel_values
    ids = torch.tensor([backbone.tokens(pairs[0].text)])
    theirs = backbone.model(pixels, ids, torch.ones_like(ids), use_image_text_matching_head=True)
    assert ours.tolist() == pytest.approx(theirs.logits_per_image[0].tolist(), abs=5e-3)


def test_training_that_is_dropped_at_every_checkpoint_ends_with_the_same_weights(
    scenes, tiny_siglip, monkeypatch
):
    def files():
        return set(default_storage.listdir("models")[1])

    whole, broken = (
        evaluators.start(
            scenes, evaluators.TrainingChoices(name, BOARD, weights=tiny_siglip, epochs=2)
        )
        for name in "ab"
    )
    working.finish(whole)
    before, turns = files(), 0
    monkeypatch.setattr(training_progress, "CHECKPOINT_SECONDS", 0)
    while broken.unfinished:
        working.advance(broken, seconds=0)
        broken.refresh_from_db()
        turns += 1
    assert (turns, broken.state, broken.curve) == (4, "done", whole.curve)
    ours, theirs = array_store.load(broken.file), array_store.load(whole.file)
    assert all(np.array_equal(ours[name], theirs[name]) for name in theirs)
    assert len(files() - before) == 1  # No checkpoint is left behind.


def test_a_checkpoint_of_other_labels_is_thrown_away(scenes, tiny_siglip, monkeypatch):
    monkeypatch.setattr(training_progress, "CHECKPOINT_SECONDS", 0)
    job = evaluators.start(
        scenes, evaluators.TrainingChoices("a", BOARD, weights=tiny_siglip, epochs=2)
    )
    for _ in range(2):
        working.advance(job, seconds=0)
    Score.objects.filter(element=None, value=3).update(value=2)
    working.advance(job, seconds=0)
    assert Evaluator.objects.get().done == 1


def test_a_member_starts_cancels_resumes_and_runs_one_from_its_pages(
    scenes, admin_client, tiny_siglip
):
    form = {
        "name": "mine",
        "board": BOARD,
        "backbone": "small",
        "weights": tiny_siglip,
        "epochs": 1,
    }
    page = admin_client.post(reverse("evaluation:training", args=["scenes"]), form).url
    admin_client.post(page, {"cancel": ""})
    assert Evaluator.objects.get().state == "cancelled"
    admin_client.post(page, {"resume": ""})
    working.finish(Evaluator.objects.get())
    text = admin_client.get(page).text
    assert "<polyline" in text and "majority class" in text and "clip-score" in text
    admin_client.post(page, {"score": ""})
    assert scenes.runs.get().options == {"evaluator": "mine"}
    assert (
        "is taken" in admin_client.post(reverse("evaluation:training", args=["scenes"]), form).text
    )


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--board", "nope"], "Known: ratings.alignment."),
        (["--name", "a b"], "cannot name an evaluator"),
        (["--epochs", "0"], "--epochs: Ensure"),
        (["--rate", "nan"], "--rate: Enter a number"),
    ],
)
def test_wrong_settings_are_refused_before_anything_is_queued(scenes, cli, flags, message):
    given = {"--board": BOARD, "--name": "a"} | dict([flags])
    outcome = cli("evaluator", "train", "scenes", *chain(*given.items()))
    assert outcome.code == 1 and message in outcome.err and not Evaluator.objects.exists()
