"""What each protocol asks, and the observations that its answers become."""

import pytest

from annotation.studies import lifecycle
from annotation.studies.presets import PRESETS
from benchmarks.models import Output
from tests.annotation.crowd import PROTOCOLS, Person, any_answer, counted, output_of, rich_benchmark

pytestmark = pytest.mark.django_db


def rater_of(protocol, **settings):
    return Person(lifecycle.create(rich_benchmark(prompts=1), protocol=protocol, **settings))


def scores(person):
    rows = counted(person.study, "scores").order_by("pk")
    return [(each.dimension, each.element and each.element.text, each.value) for each in rows]


def by_model(person):
    return dict(counted(person.study, "scores").values_list("output__model__name", "value"))


@pytest.mark.parametrize("preset", PRESETS)
def test_a_preset_runs_to_a_board(preset, cli):
    rich_benchmark()
    name = cli("study", "create", "shapes", "--preset", preset, "--json").json["study"]
    assert Person(lifecycle.named(name)).work(any_answer)
    assert len(cli("board", "shapes", "--board", name, "--format", "json").json["rows"]) == 3


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_an_empty_answer_is_refused(protocol):
    person = rater_of(protocol)
    assert person.post(f"assignments/{person.task['id']}/answer", answer={}).status_code == 400


def test_an_admins_dimensions_and_anchors_give_a_board_each(cli):
    rich_benchmark(prompts=1)
    scales = ["--dimension", "realism | Is it real? | No | Maybe | Yes", "--dimension", "appeal"]
    cli("study", "create", "shapes", "--protocol", "rating", "--name", "mos", *scales)
    person = Person(lifecycle.named("mos"))
    realism, appeal = person.task["form"]["questions"]
    assert [each["label"] for each in realism["choices"]] == ["No", "Maybe", "Yes"]
    assert (realism["text"], len(appeal["choices"])) == ("Is it real?", 5)
    too_high = {"realism": 4, "appeal": 4}
    assert (
        person.post(f"assignments/{person.task['id']}/answer", answer=too_high).status_code == 400
    )
    person.work(lambda _: {"realism": 2, "appeal": 5})
    for board, mean in [("mos", 2), ("mos.appeal", 5)]:
        rows = cli("board", "shapes", "--board", board, "--format", "json").json["rows"]
        assert [row["score"] for row in rows] == pytest.approx([mean] * 3)


def test_pairwise_asks_further_dimensions_under_their_names():
    person = rater_of("pairwise", options={"dimensions": [{"name": "fit"}, {"name": "looks"}]})
    person.answer(choice="both_bad", looks="right")
    assert dict(counted(person.study).values_list("dimension", "outcome")) == {
        "fit": "both_bad",
        "looks": "b",
    }


def test_elements_are_highlighted_and_each_is_scored():
    person = rater_of("elements")
    spans = [each["highlight"] for each in person.task["form"]["questions"][1:]]
    assert [person.task["prompt"][start:end] for start, end in spans] == ["red", "squares"]
    person.answer(alignment=4, element_0=0, element_1=1, flags=["wrong_split"])
    expected = [("alignment", None, 4), ("element", "red", 0), ("element", "squares", 1)]
    assert scores(person) == expected
    assert person.study.judgments.get().answer["flags"] == ["wrong_split"]


def test_relevance_shows_the_reference_among_the_outputs_and_does_not_score_it():
    person = rater_of("relevance")
    said = {"alpha": 2, "beta": -1, "gamma": 0}
    assert set(person.models) == {None, *said}
    person.answer(**{f"image_{i}": said.get(model, 1) for i, model in enumerate(person.models)})
    assert by_model(person) == said


def test_retrieval_shows_an_image_once_and_credits_every_model_that_found_it():
    benchmark = rich_benchmark(prompts=1)
    Output.objects.filter(model__name="beta").update(image=output_of("alpha").image)
    person = Person(lifecycle.create(benchmark, protocol="retrieval"))
    assert len(person.models) == 2
    person.answer(selected=[1 - person.models.index("gamma")])
    assert by_model(person) == {"alpha": 1, "beta": 1, "gamma": 0}


def test_the_rubric_asks_for_knowledge_only_in_a_knowledge_category():
    person = rater_of("rubric")
    assert len(person.task["inputs"]) == 1
    assert person.task["form"]["questions"][3]["note"] == "Squares have four sides."
    person.answer(consistency=1, instruction=2, quality=3, knowledge=4)
    person.study.benchmark.categories.update(name="color_change")
    person.next()
    person.answer(consistency=5, instruction=5, quality=5)
    assert [value for _, _, value in scores(person)] == [1, 2, 3, 4, 5, 5, 5]


def test_a_ranking_with_a_tie_gives_a_preference_for_each_pair():
    person = rater_of("ranking")
    person.answer(ranks=[1 if model == "beta" else 2 for model in person.models])
    winners = {
        frozenset([each.model_a.name, each.model_b.name]): {
            "a": each.model_a.name,
            "b": each.model_b.name,
        }.get(each.outcome, "tie")
        for each in counted(person.study)
    }
    assert winners == {
        frozenset(["alpha", "beta"]): "beta",
        frozenset(["gamma", "beta"]): "beta",
        frozenset(["alpha", "gamma"]): "tie",
    }


def test_regions_keep_their_boxes_and_score_each_tag():
    person = rater_of("regions", options={"tags": ["hand", "text"]})
    box = {"x": 0.5, "y": 0.25, "width": 0.5, "height": 0.1, "tag": "hand"}
    for wrong in ({"width": 0.6}, {"tag": "face"}, {"x": "0"}, {"height": 0}):
        answer = {"boxes": [box | wrong]}
        assert (
            person.post(f"assignments/{person.task['id']}/answer", answer=answer).status_code == 400
        )
    person.answer(boxes=[box])
    assert scores(person) == [("fault-free", None, 0), ("hand", None, 1), ("text", None, 0)]
    assert person.study.judgments.get().answer == {"boxes": [box]}
