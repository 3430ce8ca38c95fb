"""Visitors' own prompts: what they cost, who sees them, and how they join the benchmark."""

import io
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import PIL.Image
import pytest
from django.contrib.auth.models import User
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection
from django.test import Client

from annotation.models import OwnPrompt
from annotation.seating import raters
from benchmarks.models import Benchmark, Image
from evaluation.curation import review
from evaluation.own_prompts import asking
from tests import working
from tests.evaluation.own_prompts.services import arena
from tests.factories import png

ASK = "/arena/shapes-arena/prompts/"


def visitor(name="ada"):
    (client := Client()).force_login(User.objects.create_user(name))
    return client


def ask(client, text, **more):
    """Returns the prompt's address, once a worker is done with it."""
    response = client.post(ASK, {"text": text, **more})
    assert response.status_code == 302, response.context["form"].errors
    working.finish(OwnPrompt.objects.latest("pk"))
    return response["Location"]


def test_a_prompt_is_its_authors_alone_and_its_vote_has_a_board_of_its_own(cli, admin_client):
    with arena(cli) as (study, painter, _):
        page = ask(ada := visitor(), "a wise owl")
    assert len(painter.requests) == 2 and "Swift" not in ada.get(page).text
    sizes = {PIL.Image.open(io.BytesIO(ada.get(page + side).content)).size for side in "ab"}
    assert len(sizes) == 1
    for other in (Client(), visitor("ben"), admin_client):
        assert {other.get(page + side).status_code for side in ("", "a")} == {404}
    for path in ("/manage/studies/shapes-arena/prompts/", "/manage/audit/"):
        assert "owl" not in admin_client.get(path).text
    for vote in ("a", "b"):
        assert "Swift 2" in ada.post(page, {"vote": vote}, follow=True).text
    vote = study.source.preferences.get()
    assert (vote.dimension, vote.outcome) == ("own-prompts", "a")
    found = cli("board", "shapes", "--board", "shapes-arena.own-prompts", "--format", "json").json
    assert found["counts"]["observations"] == 1 and not review.queue(study.benchmark)
    before = Image.objects.count()
    ada.post(page, {"offer": ""})
    assert review.queue(study.benchmark).get().text == "a wise owl"
    assert "Own prompts" not in Client().get("/").text
    ada.post(page, {"delete": ""})
    assert not review.queue(study.benchmark) and Image.objects.count() == before - 2
    assert ada.get(page).status_code == 404 and ada.get(ASK).context["left"] == 4


@pytest.mark.parametrize(
    ("text", "requests", "said"),
    [
        ("gore", 0, "did not allow this prompt"),
        ("a mute swan", 0, "could not be made"),
        ("a sly fox", 2, "did not allow one of the images"),
        ("a broken vase", 2, "could not be made"),
    ],
)
def test_nothing_shows_unless_the_judge_allows_it_and_only_requests_cost(cli, text, requests, said):
    with arena(cli) as (study, painter, _):
        images, page = Image.objects.count(), ask(ada := visitor(), text, offered="on")
        assert ada.get(ASK).context["left"] == 5 - ("images" in said)
        assert asking.of_today(study).filter(charged=True).count() == bool(requests)
    assert len(painter.requests) == requests and said in ada.get(page).text
    assert ada.get(page + "a").status_code == 404 and Image.objects.count() == images
    ada.post(page, {"vote": "a"})
    ada.post(page, {"offer": ""})
    assert not study.source.preferences.exists() and not review.queue(study.benchmark)
    assert text not in OwnPrompt.objects.get().error


def test_a_worker_that_takes_over_does_not_pay_again(cli):
    with arena(cli) as (_, painter, _):
        visitor().post(ASK, {"text": "an owl"})
        OwnPrompt.objects.update(ordered=True)
        working.finish(own := OwnPrompt.objects.get())
    assert (own.state, own.charged, painter.requests) == ("failed", True, [])


def test_twenty_visitors_at_once_cannot_pass_the_budget(transactional_db, cli):
    with arena(cli, daily_prompts=7, daily_prompts_a_person=1) as (_, painter, _):
        clients, together = [visitor(f"visitor{n}") for n in range(20)], Barrier(20)

        def twice(client):
            together.wait()
            codes = [client.post(ASK, {"text": "an owl"}).status_code for _ in range(2)]
            connection.close()
            return codes.count(302)

        with ThreadPoolExecutor(20) as pool:
            taken = list(pool.map(twice, clients))
        for own in OwnPrompt.objects.all():
            working.finish(own)
    assert sorted(taken) == [0] * 13 + [1] * 7 and len(painter.requests) == 14


def test_without_a_judge_an_edit_is_suggested_with_its_picture(cli):
    with arena(cli, editing=True, screening_judge="") as (study, painter, _):
        ada = visitor()

        def sent(data):
            return {"text": "add a hat", "picture": SimpleUploadedFile("me.png", data)}

        assert "offered" in ada.post(ASK, sent(png("blue"))).context["form"].errors
        assert "The picture" in ada.post(ASK, sent(b"none") | {"offered": "on"}).text
        ask(ada, offered="on", **sent(png("blue")))
    review.accept(review.queue(study.benchmark).get())
    assert study.benchmark.prompts.get(text="add a hat").inputs.count() == 1
    assert painter.requests == []


def test_erasing_a_voter_or_deleting_the_arena_frees_their_images(cli, admin_client):
    with arena(cli) as (study, _, _):
        before = Image.objects.count()
        ask(visitor(), "an owl", offered="on")
        ask(visitor("ben"), "a bat")
    raters.erase(study.raters.get(account__username="ada"))
    admin_client.get("/manage/studies/shapes-arena/prompts/")
    assert Image.objects.count() == before + 2 and not review.queue(study.benchmark)
    assert cli("study", "delete", study.name, "--yes").code == 0
    assert Image.objects.count() == before


def test_an_author_deletes_their_prompt_after_the_benchmark_turned_private(cli):
    with arena(cli) as (study, _, _):
        page = ask(ada := visitor(), "a wise owl")
        assert "no judge" in cli("study", "set", study.name, "--screening-judge", "nobody").err
    Benchmark.objects.update(public=False)
    assert ada.get(page + "a").status_code == 404
    assert ada.post(page, {"delete": ""}, follow=True).status_code == 200
    assert OwnPrompt.objects.get().text == ""
