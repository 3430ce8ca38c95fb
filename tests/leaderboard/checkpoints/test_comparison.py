"""Two models on every board: the command, the route and the page."""

from unittest.mock import patch

import pytest
from bs4 import BeautifulSoup
from django.contrib.auth.models import User
from markdown_it import MarkdownIt

from annotation.studies import lifecycle
from benchmarks import tokens
from benchmarks.models import ApiToken, Output, Score
from evaluation.models import Evaluation, ScoreSet
from leaderboard.boards import array_queries, catalogue
from leaderboard.boards.observation_arrays import ObservationArrays
from tests.leaderboard.labels import observer, score, source

ROUTE, PAGE = "/api/v1/benchmarks/shapes/compare", "/benchmarks/shapes/compare/"
SPOILED = {"new": "run/3000", "old": "run/2000"}


@pytest.fixture
def rows(cli):
    def by_board(new="run/3000", old="run/2000"):
        found = cli("compare", "shapes", new, old, "--format", "json").json
        return {row["board"]: row for row in found["rows"]}

    return by_board


def test_a_spoiled_checkpoint_exits_with_3_and_names_the_category_and_the_prompts(
    nightly, cli, rows
):
    done = cli("compare", "shapes", "run/3000", "run/2000", "--fail-on-regression")
    assert done.code == 3 and "run/3000 is worse than run/2000 on 2 of 2 boards" in done.out
    assert "signs" in done.out and "animals" not in done.out
    hps, blur = rows().values()
    assert hps["high"] < 0 < blur["low"] and hps["verdict"] == blur["verdict"] == "worse"
    assert [(each["category"], each["verdict"]) for each in blur["categories"]] == [
        ("signs", "worse")
    ]
    assert hps["prompts"][0]["id"] == blur["prompts"][0]["id"] == "p7"
    assert hps["prompts"][0]["new_images"] != hps["prompts"][0]["old_images"] != []

    done = cli("compare", "shapes", "run/2000", "run/1000", "--fail-on-regression")
    assert done.code == 0 and "better than run/1000 on 1 of 2 boards" in done.out


def test_a_margin_is_a_number_or_a_share_for_all_boards_or_for_one(nightly, cli):
    def run(*margins):
        flags = [f"--margin={each}" for each in margins]
        return cli("compare", "shapes", *SPOILED.values(), "--fail-on-regression", *flags)

    assert [run(each).code for each in ("0.1", "1", "10%", "hps=1")] == [3, 0, 0, 3]
    assert run("hps=1", "blur=10%").code == 0 and run("blur=0", "1").code == 3
    assert "worse, within the margin" in run("1").out
    cli("boards", "rename", "shapes", "hps", "liking")
    assert run("hps=1", "blur=1").code == 0
    for wrong, advice in (
        ("nope=1", "Known: liking, blur"),
        ("-1", "0 or more"),
        ("nan%", "0 or more"),
    ):
        assert (done := run(wrong)).code == 1 and advice in done.err


def test_a_board_that_cannot_tell_says_why_and_with_no_other_the_check_fails(nightly, cli, rows):
    Score.objects.filter(source__name="hps", output__model__name="run/3000").delete()
    few, people = source(nightly, "few", "metric"), source(nightly, "ratings")
    broken = source(nightly, "broken", "metric")
    for j in range(6):
        for model, value, rater in (("run/3000", 1, "ann"), ("run/2000", 5, "bo")):
            score(few, model, f"p{j % 3}", value)
            score(people, model, f"p{j}", value, rater)
            score(broken, model, f"p{j}", "failed")
    meter = observer(nightly, "blur", "", "metric")
    ScoreSet.objects.create(source=source(nightly, "blur"), observer=meter, shown=True)
    nightly.runs.create(name="blur", metric="psnr", observer=meter, state="running")
    nightly.runs.create(name="clip-score", metric="clip-score")
    found = rows()
    assert {name: row["reason"] for name, row in found.items()} == {
        "ratings": "No rater scored both models, so a difference may be the raters'.",
        "hps": "The new model has no score here.",
        "blur": "A run is still scoring these models.",
        "few": "Too little to tell: they both have a score on fewer than 5 prompts.",
        "broken": "The judge failed on every output of the new model.",
        "clip-score": "A run is still scoring these models.",
    }
    assert {(row["verdict"], row["difference"]) for row in found.values()} == {("unclear", None)}
    done = cli("compare", "shapes", *SPOILED.values(), "--fail-on-regression")
    assert done.code == 3 and "cannot be compared yet" in done.out

    # A run that has only other models left to score holds nothing up.
    for output in Output.objects.filter(model__name__in=SPOILED.values()):
        Evaluation.objects.create(source=source(nightly, "blur"), observer=meter, output=output)
    assert (
        "1 of 1 board; 5 other boards cannot tell"
        in cli("compare", "shapes", *SPOILED.values()).out
    )


def test_a_checkpoint_that_refuses_or_omits_its_bad_prompts_is_not_better_for_it(nightly, rows):
    bad = Output.objects.filter(model__name="run/3000", prompt__categories__name="signs")
    Score.objects.filter(output__in=bad).update(state="failed", value=None)
    bad.update(state="refused", image=None)
    hps = rows(old="run/1000")["hps"]
    assert hps["regression"] and hps["prompts"][0]["refused"]
    assert hps["warnings"] == [
        "The new model refused or failed 12 prompts. Refusals count as the worst score."
    ]
    bad.delete()
    hps = rows(old="run/1000")["hps"]
    assert hps["verdict"] == "unclear" and hps["low"] < 0 < hps["difference"]
    assert "The new model has no output for 12 prompts" in hps["warnings"][0]


def test_distances_of_sets_are_compared_only_between_sets_of_one_size(nightly, rows):
    meter = observer(nightly, "blur", "", "metric")
    ScoreSet.objects.create(source=source(nightly, "blur"), observer=meter, shown=True)
    nightly.runs.create(name="blur", metric="frechet-dino", observer=meter, state="done")
    assert rows()["blur"]["verdict"] == "worse"
    Output.objects.filter(model__name="run/3000", prompt__key__in=["p0", "p2", "p4"]).delete()
    assert "The sets have 21 and 24 images" in rows()["blur"]["reason"]


def test_peoples_scores_and_votes_are_compared_too(judged, rows, board):
    found, means = rows("gamma", "alpha"), board("ratings")
    assert {row["verdict"] for row in found.values()} == {"worse"}
    expected = means["gamma"]["score"] - means["alpha"]["score"]
    assert found["ratings"]["difference"] == pytest.approx(expected)
    rates = board("votes", "--method", "win-rate")
    assert found["votes"]["new_score"] == pytest.approx(rates["gamma"]["score"])
    assert (found["votes"]["measure"], found["votes"]["speaks_for"]) == ("win rate", "these-raters")


def test_the_route_gives_a_member_private_models_and_anyone_else_nothing_of_them(
    nightly, client, admin_user, cli
):
    cli("model", "set", "shapes", "run/3000", "--private")
    cli("model", "rename", "shapes", "run/3000", "secret")
    token = {"Authorization": f"Bearer {tokens.issue(ApiToken(user=admin_user, name='ci'))}"}
    found = client.get(ROUTE, SPOILED | {"margin": ["hps=1", "1%"]}, headers=token).json()
    assert (found["new"], found["regression"]) == ("secret", True)
    assert [row["regression"] for row in found["rows"]] == [False, True]
    assert "`signs`" in found["markdown"] and "/images/" not in found["markdown"]
    assert found["url"].startswith(f"http://testserver{PAGE}?new=secret&old=run%2F2000&margin=")
    for wrong, status in (
        ({"new": "base"}, 400),
        ({"new": "base", "old": "base"}, 400),
        ({"new": "base", "old": "a\0"}, 400),
        (SPOILED | {"margin": "much"}, 400),
        ({"new": "base", "old": "nope"}, 404),
        (SPOILED | {"version": "9"}, 404),
    ):
        assert client.get(ROUTE, wrong, headers=token).status_code == status, wrong

    assert client.get(ROUTE, SPOILED).status_code == 401
    client.force_login(User.objects.create_user("outsider"))
    for address in (ROUTE, PAGE):
        refused = client.get(address, SPOILED)
        assert refused.status_code == 404 and "secret" not in refused.text


def test_only_members_see_whose_images_they_are_while_people_judge(nightly, client, admin_client):
    client.force_login(User.objects.create_user("outsider"))
    assert "![new](http://testserver/images/" in client.get(ROUTE, SPOILED).json()["markdown"]
    lifecycle.create(nightly, protocol="rating")
    for address in (ROUTE, PAGE):
        assert "/images/" not in client.get(address, SPOILED).text
        assert "/images/" in admin_client.get(address, SPOILED).text
    assert "/images/" not in admin_client.get(ROUTE, SPOILED).json()["markdown"]


def test_the_page_starts_with_the_last_checkpoint_against_the_one_before(nightly, admin_client):
    page = admin_client.get(PAGE)
    assert "run/3000 is worse than run/2000" in page.text and "7 red squares" in page.text
    assert "run/2000 is better than run/1000" in admin_client.get(PAGE, {"new": "run/2000"}).text
    assert admin_client.get(PAGE, {"board": "blur"}).context["chosen"]["board"] == "blur"
    wrong = admin_client.get(PAGE, {"margin": "much"})
    assert wrong.status_code == 400 and "is not a number of 0 or more" in wrong.text
    nightly.ranked_models.exclude(name="base").delete()
    assert "It takes two models" in admin_client.get(PAGE).text


def test_users_text_stays_text(nightly, cli, admin_client):
    nasty = "<img src=x> `a` | [b](//c) @all \\|\n# d"
    nightly.categories.filter(name="signs").update(name=nasty)
    nightly.prompts.update(text=nasty)
    nightly.ranked_models.filter(name="run/3000").update(name=nasty, public=False)
    markdown = cli("compare", "shapes", nasty, "run/2000", "--format", "markdown").out
    page = BeautifulSoup(MarkdownIt("commonmark").enable("table").render(markdown), "html.parser")
    assert not page.select("img, h1") and len(page.select("a")) == 1
    assert page.select("table")[1].select_one("td").text == nasty.replace("\n", " ")
    assert all(each.parent.name == "code" for each in page.find_all(string=lambda t: "@all" in t))
    assert "<img src=x>" not in admin_client.get(PAGE).text


@pytest.mark.parametrize(("failed", "fails"), [(24, True), (19, True), (8, True), (2, False)])
def test_a_clear_rise_in_failures_fails_the_check(nightly, cli, failed, fails):
    own = Score.objects.filter(source__name="hps", output__model__name="run/2000").order_by("pk")
    Score.objects.filter(pk__in=own[:failed]).update(value=None, state="failed")
    done = cli("compare", "shapes", "run/2000", "run/1000", "--fail-on-regression")
    assert done.code == 3 * fails and ("is worse than" if fails else "is better than") in done.out
    assert (f"failed on {failed} outputs of the new model, and 0 of the old" in done.out) == fails


@pytest.mark.parametrize(
    ("value", "margin", "code"), [(480, "0", 3), (480, "5%", 3), (12.5, "5%", 0), (11, "0", 0)]
)
def test_a_figure_of_a_whole_model_fails_beyond_its_margin(nightly, cli, value, margin, code):
    fid = source(nightly, "fid", "metric", dimensions={"overall": {"better": "lower"}})
    for name, each in (("run/1000", 12), ("run/2000", value)):
        fid.model_scores.create(model=nightly.ranked_models.get(name=name), value=each, added_by=1)
    flags = "--fail-on-regression", f"--margin=fid={margin}"
    assert cli("compare", "shapes", "run/2000", "run/1000", *flags).code == code


def test_the_scores_of_all_boards_are_read_once_and_each_board_gets_its_own(nightly):
    people = source(nightly, "ratings")
    for value, dimension in enumerate(("overall", "colour"), 1):
        for model in ("run/1000", "run/2000", "run/3000"):
            score(people, model, "p0", value, dimension=dimension)
    score(people, "run/2000", "p1", 5, active=False)
    entries = catalogue.entries(nightly)
    pair = list(nightly.ranked_models.filter(name__in=SPOILED.values()).values_list(flat=True))
    with patch.object(array_queries, "fetch", wraps=array_queries.fetch) as fetch:
        read = ObservationArrays.together(entries, pair)
    assert len(entries) == 4
    assert [each.args[0].model for each in fetch.call_args_list].count(Score) == 1
    for each in read:
        own = each.entry.source.scores.filter(dimension=each.entry.dimension, active=True)
        expected = own.filter(output__model__in=pair).order_by("pk").values_list("pk", "value")
        assert each.rows[["id", "value"]].tolist() == list(expected) != []
