"""The arena's place on the site, and one person acting as several."""

from contextlib import nullcontext

import pytest
from django.contrib.auth.models import User
from django.test import Client

from annotation.models import Scope, Study
from annotation.review.arena_addresses import allowance
from annotation.studies import dashboard, lifecycle
from annotation.tasks import planning, prompt_plans
from benchmarks.models import Output
from benchmarks.observations import mark_changed
from imagejury.core.errors import UserError
from tests.annotation.crowd import Person, Worker, alphabetical
from tests.factories import add_model, make_benchmark


def board(cli, study):
    return cli("board", "shapes", "--board", study.name, "--format", "json").json


def vote(study, address, votes, favourite=min):
    voter = Worker(study, arena=True, address=address)
    for _ in range(votes):
        shown = voter.lease.shown
        voter.answer(choice="left" if shown[0] == favourite(shown) else "right")


def test_one_address_cannot_turn_a_board_and_one_invited_vote_does_not_replace_it(
    open_study, cli, client, admin_client
):
    study = open_study(prompts=45, arena=True, showcase=0, address_votes=5)
    for address in range(6):
        vote(study, f"10.0.0.{address}", 8)
    for _ in range(2):
        vote(study, "10.0.0.99", 40, favourite=max)
    Person(study).answer(choice="tie")
    found = board(cli, study)
    assert [row["model"] for row in found["rows"]] == ["alpha", "beta", "gamma"]
    assert found["counts"]["observations"] == 56
    assert "only 1 so far" in found["warnings"][-2] and "72 votes" in found["warnings"][-1]
    assert "80 arena votes came from 1 address" in dashboard.suspicions(study)[0]
    for path in ("/benchmarks/shapes/", f"/benchmarks/shapes/boards/{study.name}/"):
        assert f"/arena/{study.name}/" in client.get(path).text
    assert "+ 56 arena" in admin_client.get("/manage/benchmarks/shapes/").text
    voter = study.raters.order_by("-answered").first()
    admin_client.post(
        f"/manage/studies/{study.name}/raters/", {"rater": voter.pk, "action": "exclude-address"}
    )
    assert board(cli, study)["counts"]["observations"] == 48


def test_an_address_counts_as_much_as_a_usual_one_or_a_twentieth_of_the_arena():
    assert allowance([120], 20) == 120
    assert allowance([120, 1], 20) == 20
    assert allowance([10] * 190 + [5000], 20) == 99


def test_a_browser_that_joins_twice_is_flagged_and_gets_no_task_twice(open_study, client):
    study = open_study()
    client.get(lifecycle.invite_path(study))
    answered = []
    for worker, most in (("one", 4), ("two", 9)):
        person = Person(study, worker=worker, browser=client.cookies["browser"].value)
        answered.append(person.work(alphabetical, most))
    assert answered == [4, 4]  # The first still holds a task.
    assert "2 raters joined from a browser" in dashboard.suspicions(study)[0]
    assert Person(study).work(alphabetical) == 9


def test_a_visitor_is_never_dealt_an_image_whose_model_they_were_told(open_study):
    voter = Worker(open_study(models=list("abcde"), arena=True), ahead=3, arena=True)
    while voter.lease:
        voter.answer(choice="tie")
    shown = [pk for each in voter.had for pk in each.shown]
    assert len(shown) == len(set(shown)) == 3 * 4


def test_nor_after_the_rival_in_that_battle_was_deleted(open_study, cli):
    study = open_study(prompts=1, models=list("abc"), arena=True, showcase=0)
    voter = Person(study, invite="")
    rival = voter.models[0]
    voter.answer(choice="tie")
    assert cli("model", "delete", "shapes", rival, "--yes").code == 0
    assert not voter.next()["assignment"]
    assert Person(study, invite="").task


def test_one_invited_vote_does_not_replace_a_young_arenas_board(open_study, cli):
    vote(study := open_study(arena=True), "10.0.0.1", 2)
    Person(study).answer(choice="tie")
    assert board(cli, study)["pools"] == ["arena"]


def test_a_newcomer_is_preliminary_and_gets_more_battles(open_study, cli, client, tmp_path):
    study = open_study(
        prompts=40, models=list("abcdefgh"), arena=True, address_votes=1000, showcase=0
    )
    vote(study, "10.0.0.1", 150)
    add_model(study.benchmark, "new")
    planning.update(study)
    newest = study.benchmark.ranked_models.get(name="new").outputs.values_list("pk", flat=True)
    board(cli, study)
    assert lifecycle.named(study.name).newcomers == [
        study.benchmark.ranked_models.get(name="new").pk
    ]
    voter = Worker(study, arena=True, address="10.0.0.2")
    while sum(max(each.shown) in newest for each in voter.had) < 14:
        shown = voter.lease.shown
        voter.answer(choice="left" if shown[0] == max(shown) else "right")
    assert len(voter.had) < 35  # By chance, it would be in 2 battles of 9.
    *ranked, last = board(cli, study)["rows"]
    assert (last["model"], last["preliminary"], last["rank_best"]) == ("new", True, None)
    assert ranked[0]["rank_best"] == 1 and last["score"] > ranked[-1]["score"]
    assert max(row["rank_worst"] for row in ranked) == 8
    assert "preliminary" in client.get(f"/benchmarks/shapes/boards/{study.name}/").text
    cli("snapshot", "shapes", "--board", study.name, "--output", tmp_path / "s.zip")
    assert cli("verify", tmp_path / "s.zip").code == 0


def test_only_the_prompts_that_are_dealt_are_blind(open_study, client):
    def named():
        pages = {
            key: client.get(f"/benchmarks/shapes/gallery/?prompt={key}")
            for key in ("p0", "p1", "p2")
        }
        keys = [key for key, page in pages.items() if "model" in page.context["tiles"][0]]
        grid = client.get("/benchmarks/shapes/gallery/grid/").context["rows"]
        assert keys == [row["prompt"].key for row in grid]
        return keys

    arena = open_study(arena=True)
    assert named() == []
    lifecycle.change(arena, prompts=["p0"])
    assert named() == ["p1", "p2"]
    other = lifecycle.create(arena.benchmark, protocol="rating", prompts=["p1"])
    assert named() == ["p2"]
    lifecycle.change(arena, prompts=["p0", "p2"])
    lifecycle.set_state(other, "closed")
    assert named() == ["p1"]


def gallery_names(client, study):
    grid = client.get("/benchmarks/shapes/gallery/grid/").context["rows"]
    return {row["prompt"].pk for row in grid}


def test_an_arena_has_no_invite_or_pay_and_keeps_a_showcase(admin_client, client, cli):
    benchmark = make_benchmark(prompts=10)
    for _ in range(2):
        page = admin_client.post("/manage/benchmarks/shapes/new-arena", follow=True).text
    study = benchmark.studies.get()
    settings = admin_client.get(f"/manage/studies/{study.name}/settings/").text
    assert study.invite not in page and "payment" not in page and " of 24" not in page
    assert "hourly_pay" not in settings and "id_showcase" in settings
    kept = set(study.scope.showcase_ids)
    assert len(kept) == 2 and gallery_names(client, study) == kept
    voter = Worker(study, arena=True)
    while voter.lease:
        voter.answer(choice="left")
    assert len(voter.had) == 8 and kept.isdisjoint(each.task.prompt_id for each in voter.had)
    board(cli, study)
    assert client.get("/benchmarks/shapes/models/alpha/").text.count("/thumb") == 2
    assert client.get("/").text.count("/thumb") == 6
    late = add_model(benchmark, "late")
    late.outputs.filter(prompt__in=kept).delete()
    planning.update(study := lifecycle.named(study.name))
    assert kept < gallery_names(client, study)
    assert "/thumb" in client.get("/benchmarks/shapes/models/late/").text


def test_a_screen_from_before_its_prompt_joined_the_showcase_takes_no_vote(open_study, cli, client):
    study = open_study(prompts=2, arena=True, showcase=0)
    voters = [Worker(study, arena=True) for _ in range(30)]
    assert cli("study", "set", study.name, "--showcase", 1).code == 0
    (named,) = gallery_names(client, study)
    late = [each for each in voters if each.lease.task.prompt_id == named]
    for voter in voters:
        with pytest.raises(UserError, match="left the voting") if voter in late else nullcontext():
            voter.answer(choice="left")
    assert late and study.source.preferences.count() == len(voters) - len(late)


def test_a_stored_arena_gets_a_showcase_unless_raters_were_invited_to_it(open_study, cli):
    study = open_study(prompts=10, arena=True, showcase=0)
    mixed = lifecycle.create(study.benchmark, arena=True, showcase=0)
    Person(mixed)
    Study.objects.update(showcase=None)
    Scope.objects.update(showcase_ids=None)
    for each in (study, mixed):
        board(cli, each)
    assert [lifecycle.named(each.name).prompt_count for each in (study, mixed)] == [8, 10]


def test_a_private_model_fights_under_a_code_name_and_counts_once_published(
    open_study, cli, client
):
    study = open_study(prompts=30, models=["alpha", "beta", "next-1", "next-2"], arena=True)
    for name, code in (("next-1", "Owl"), ("next-2", "Fox")):
        assert cli("model", "set", "shapes", name, "--code-name", code).code == 1
        assert cli("model", "set", "shapes", name, "--private", "--code-name", code).code == 0
    for taken in ("owl", "Alpha", "next-1"):
        assert "already" in cli("model", "set", "shapes", "next-2", "--code-name", taken).err
    cli("model", "set", "shapes", "alpha", "--title", "Alpha Pro")
    voter, told = Person(study, invite=""), []
    while voter.task and len(told) < 50:
        told += voter.answer(choice="tie")["titles"]
    assert set(told) == {"Alpha Pro", "beta", "Owl (a code name)", "Fox (a code name)"}
    dealt = study.tasks.first().prompt.key
    assert "/thumb" not in client.get(f"/benchmarks/shapes/gallery/?prompt={dealt}").text
    client.cookies[f"rater-{study.pk}-arena"] = voter.token
    own = client.get(f"/arena/{study.name}/votes/").text
    assert "Owl (a code name)" in own and "next-" not in own
    found = board(cli, study)
    assert {row["model"] for row in found["rows"]} == {"alpha", "beta"}
    assert found["warnings"][-1] == "2 private variants tried under a code name, none published."
    cli("model", "set", "shapes", "next-1", "--public")
    cli("model", "delete", "shapes", "next-2", "--yes")
    found = board(cli, study)
    assert {row["model"]: row["n"] for row in found["rows"]}["next-1"] > 0
    assert "2 private variants tried under a code name, 1 published. Pub" in found["warnings"][-1]
    cli("model", "set", "shapes", "next-1", "--private")
    assert len(prompt_plans.arena_models(study)) == 2  # Its old code name does not come back.


def test_a_code_name_is_not_put_on_votes_that_told_the_real_one(open_study, cli, client):
    study = open_study(prompts=6, models=["alpha", "beta"], arena=True, showcase=0)
    voter = Person(study, invite="")
    assert "beta" in voter.answer(choice="tie")["titles"]
    cli("model", "set", "shapes", "beta", "--private", "--code-name", "Hawk")
    client.cookies[f"rater-{study.pk}-arena"] = voter.token
    own = client.get(f"/arena/{study.name}/votes/").text
    assert "a private model" in own and "Hawk" not in own


def test_head_to_head_begins_with_the_showcase_and_calls_no_withheld_image_missing(
    open_study, cli, client
):
    study = open_study(prompts=6, arena=True, showcase=1)
    for output in Output.objects.all():
        source, _ = study.benchmark.sources.get_or_create(
            name="r", kind="imported", dimensions={"overall": {"observed": "scores"}}
        )
        source.scores.create(output=output, dimension="overall", value=output.pk % 5)
    mark_changed([source.pk])
    assert cli("board", "shapes", "--board", "r").code == 0
    page = client.get("/benchmarks/shapes/boards/r/compare/")
    assert page.context["rounds"][0]["prompt"].pk == study.scope.showcase_ids[0]
    assert "No output" not in page.text


def test_an_account_is_one_voter_with_its_earlier_votes_and_may_be_required(open_study, client):
    study = open_study(prompts=4, arena=True, showcase=0)
    voter, page = Person(study, invite=""), f"/arena/{study.name}/votes/"
    voter.answer(**alphabetical(voter))
    client.cookies[f"rater-{study.pk}-arena"] = voter.token
    client.force_login(user := User.objects.create_user("ada"))
    assert [each.value for each in client.get(page).context["order"]] == [1, 0]
    (phone := Client()).force_login(user)
    joined = phone.post(f"/api/v1/studies/{study.name}/join", {}, "application/json").json()
    assert joined["rater"] == voter.name
    phone.post("/sign-out/")
    assert "order" not in phone.get(page).context  # The next person at that phone.
    anonymous = Person(study, invite="")
    lifecycle.change(study, sign_in=True)
    assert anonymous.next()["end"]["reason"] == "sign-in"
    assert anonymous.post(f"studies/{study.name}/join").status_code == 400


def test_an_address_cannot_spend_its_votes_on_one_model(open_study, cli):
    study = open_study(prompts=40, models=list("abcdefgh"), arena=True, address_votes=4)
    for address in range(12):
        vote(study, f"10.0.0.{address}", 12)
    own = set(study.benchmark.ranked_models.get(name="h").outputs.values_list("pk", flat=True))
    fan = Worker(study, arena=True, address="10.0.0.99")
    while len(fan.had) < 10:
        fan.answer(choice="left") if own & set(fan.lease.shown) else fan.skip()
    board(cli, study)
    counted = fan.rater.judgments.filter(set_aside="").count()
    assert 4 <= counted <= 6  # Its share of the whole arena is 12.


def test_a_private_benchmark_gets_no_arena_and_one_that_it_has_can_be_changed(open_study, cli):
    study = open_study(arena=True)
    assert cli("benchmark", "set", "shapes", "--private").code == 0
    done = cli("study", "set", study.name, "--arena", "--instructions", "Look closely.")
    assert done.code == 0 and "The arena is shut" in done.err
    assert Study.objects.get().instructions == "Look closely."
    assert "must be public" in cli("study", "create", "shapes", "--arena").err
    assert cli("study", "create", "shapes", "--protocol", "pairwise", "--name", "s").code == 0
    assert "must be public" in cli("study", "set", "s", "--arena").err
