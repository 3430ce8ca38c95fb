import json

import pytest

from benchmarks.models import Benchmark, Import, Model, Output, PromptInput
from evaluation.generation import downloads
from evaluation.models import Generation
from tests import working
from tests.evaluation.generation.painter import painting
from tests.evaluation.judge_servers import ELSEWHERE, Response, error
from tests.factories import add_model, make_benchmark, png


@pytest.fixture
def generate(cli):
    make_benchmark(prompts=6, models=(), editing=True)
    PromptInput.objects.exclude(prompt__key="p5").delete()
    return lambda *flags: cli("generate", "shapes", "--model", "new", "--wait", *flags)


@pytest.fixture(autouse=True)
def short_waits(monkeypatch):
    monkeypatch.setattr(downloads, "FIRST_WAIT", 0.0001)


def states():
    return [each.state for each in Output.objects.order_by("prompt")]


def test_a_budget_stops_it_and_it_goes_on_without_asking_twice(generate):
    with painting(lambda fields: png((int(fields["prompt"][0]), 0, 0))) as server:
        stopped = generate("--budget", 5, "--size", "512x512")
        assert stopped.code == 1 and "budget" in stopped.err and len(server.requests) == 5
        assert generate().out == "6 images, 0 refused, 0 failed.\n"
    assert sorted(each["prompt"][0] for each in server.requests) == list("012345")
    assert (server.requests[0]["size"], server.requests[0]["model"]) == ("512x512", "new")
    assert server.requests[5]["image"].startswith(b"\x89PNG")
    assert server.requests[5]["size"] == "512x512" and "seed" not in server.requests[0]
    assert Output.objects.values("image").distinct().count() == 6


def test_a_refusal_is_kept_as_one_and_only_failures_are_asked_again(generate):
    replies = {
        "0": Response({"error": {"message": "No.", "code": "moderation_blocked"}}, 400),
        "1": b"no image",
        "2": Response({"data": [{"url": "file:///2.png"}]}),
        "3": error(400, "Too long for s3cret-key"),
    }
    with painting(lambda fields: replies.get(fields["prompt"][0], png("red"))) as server:
        assert generate().out == "2 images, 1 refused, 3 failed.\n"
        assert "s3cret" not in str(list(Output.objects.values("extra")))
        replies.clear()
        generate()
    assert states() == ["refused"] + ["ok"] * 5 and len(server.requests) == 9


def test_a_wrong_key_stops_it_and_records_nothing(generate):
    with painting(lambda _: error(401, "Wrong key s3cret-key")):
        outcome = generate()
    assert outcome.code == 1 and "Wrong key" in outcome.err and "s3cret" not in outcome.err
    assert states() == [] and not Model.objects.exists()
    assert "IMAGEJURY_GENERATOR" in generate().err


def test_a_generator_is_sent_its_own_key_and_no_other_secret(generate, monkeypatch):
    for name, value in ELSEWHERE.items():
        monkeypatch.setenv(name, value)
    with painting(lambda _: png("red")) as server:
        generate()
    assert server.last_headers["Authorization"] == "Bearer s3cret-key"
    assert "elsewhere" not in str(server.last_headers)


def test_a_server_that_takes_no_response_format_is_asked_without(generate):
    refusal = error(400, "Unknown parameter: 'response_format'.")
    with painting(lambda fields: refusal if "response_format" in fields else png("red")):
        generate()
    assert states() == ["ok"] * 6


def test_a_job_that_makes_no_image_fails_with_the_reason_and_leaves_no_model(
    generate, admin_client
):
    with painting(lambda _: error(400, "Too long")):
        outcome = generate()
    assert outcome.code == 1 and "For 6 of 6" in outcome.err and not Model.objects.exists()
    page = admin_client.get("/manage/benchmarks/shapes/generate/").text
    assert "badge failed" in page and "Too long" in page


def test_it_adds_to_an_imported_model_only_if_told_to_and_never_to_a_submitted_one(
    generate, admin_user
):
    benchmark = Benchmark.objects.get()
    add_model(benchmark, "new").outputs.filter(prompt__key="p0").delete()
    with painting(lambda _: png("red")) as server:
        assert "--same-model" in generate().err and not server.requests
        assert generate("--same-model").code == 0 and len(server.requests) == 1
        job = Import.objects.create(user=admin_user, slug="shapes")
        benchmark.submissions.create(job=job, model="new", decision="approved")
        assert "submitted model" in generate("--same-model").err


def test_a_spent_account_stops_it_and_is_no_failure_of_the_model(generate):
    spent = {"message": "Billing hard limit has been reached", "code": "billing_hard_limit_reached"}
    with painting(
        lambda f: png("red") if f["prompt"][0] == "0" else Response({"error": spent}, 400)
    ):
        outcome = generate()
    assert outcome.code == 1 and "Billing" in outcome.err and states() == ["ok"]


def more_prompts(count, slug="shapes"):
    prompts = Benchmark.objects.get(slug=slug).prompts
    for n in range(count):
        prompts.create(key=f"more{n}", text=f"another, {n}")


def test_a_recipe_fills_later_gaps_goes_to_another_benchmark_and_is_shown(generate, cli, client):
    recipe = "--seed", 7, "--samples", 2, "--set", "steps=4", "--set", "style=a b", "--price", 0.04
    with painting(lambda fields: png((int(fields["seed"]), 0, 0))) as server:
        assert "12 images, for about $0.48" in generate(*recipe, "--estimate").out
        assert not server.requests and "Spent about $0.48" in generate(*recipe).err
        assert "seed 7. Generate under another name" in generate("--seed", 8).err
        assert "Use --seed" in generate("--set", "seed=1").err
        assert cli("model", "rename", "shapes", "new", "newer").code == 0
        more_prompts(1)
        assert cli("generate", "shapes", "--all", "--wait").out.startswith("newer: 14 images")
        assert "Nothing is missing" in cli("generate", "shapes", "--all").out
        other = Benchmark.objects.create(slug="other", name="Other")
        more_prompts(1, "other")
        assert cli("generate", "other", "--model", "newer", "--like", "shapes", "--wait").code == 0
    asked = {(r["model"], r["seed"], r["steps"], r["style"]) for r in server.requests[12:]}
    assert asked == {("new", 7, 4, "a b"), ("new", 8, 4, "a b")} and len(server.requests) == 16
    extra = Output.objects.get(model__benchmark=other, sample=1).extra
    assert (extra["seed"], extra["cost"]) == (8, 0.04) and 0 < extra["seconds"] < 60
    page = client.get("/benchmarks/shapes/models/newer/").text
    assert all(each in page for each in ("seed: 7", "steps: 4", "samples: 2", "$0.04 an image"))
    assert "model: new" not in page


def test_settings_reach_a_report_and_survive_an_export(generate, cli, tmp_path):
    with painting(lambda _: png((90, 120, 30))):
        assert generate("--set", "steps=4", "--score", "psnr").code == 0
    assert cli("report", "shapes", "--output", tmp_path / "r").code == 0
    assert "We ran new through an OpenAI-" in (tmp_path / "r/methods.md").read_text()
    cli("export", "shapes", "--output", tmp_path / "e")
    assert cli("import", tmp_path / "e", "--benchmark", "copy").code == 0
    config = {"service": "an OpenAI-compatible server", "samples": 1, "steps": 4}
    assert [each.config for each in Model.objects.all()] == [config, config]


def test_a_prompt_that_always_gives_a_500_fails_alone_and_every_try_counts(generate):
    with painting(lambda f: error(500) if f["prompt"][0] == "2" else png("red")) as server:
        for _ in range(2):
            assert generate().out == "5 images, 0 refused, 1 failed.\n"
        assert len(server.requests) == 5 + 4 + 4
        assert "budget is spent" in generate("--budget", 2).err and len(server.requests) == 15


def test_rate_limits_are_waited_out_and_cost_no_money(generate):
    limits = [error(429)] * 3
    with painting(lambda _: limits.pop() if limits else png("red")) as server:
        said = generate("--price", 0.25, "--max-cost", 1.3).err
    assert "for at most $1.25" in said and states() == ["ok"] * 5 and len(server.requests) == 8


@pytest.mark.parametrize("reply", [error(503), Response({"data": [{"url": "ftp://x/1.png"}]})])
def test_a_service_that_gives_nothing_is_not_sent_every_prompt(generate, reply, monkeypatch):
    monkeypatch.setenv("IMAGEJURY_GENERATOR_PAINTER_RETRIES", "0")
    with painting(lambda _: png("red")):
        generate()
    more_prompts(80)
    with painting(lambda _: reply) as server:
        assert "8 prompts in a row" in generate().err and len(server.requests) < 13
        said = generate("--budget", 3).err
    assert "budget is spent" in said and "3 got none: The" in said
    assert states().count("failed") == 3


def test_the_page_keeps_a_new_model_private_and_weights_to_admins(generate, client, cli):
    from django.contrib.auth.models import User

    client.force_login(staff := User.objects.create_user("sam", is_staff=True))
    Benchmark.objects.get().members.add(staff)
    page, api = "/manage/benchmarks/shapes/generate/", "/api/v1/benchmarks/shapes/generations"
    with painting(lambda _: png("red")):
        form = client.get(page).context["form"]
        assert form["private"].value() and "diffusers" not in form.fields
        asked = json.dumps({"model": "m", "diffusers": "weights"})
        assert "Only an admin" in client.post(api, asked, "application/json").text
        assert "make 6 images" in client.post(page, {"model": "m", "estimate": 1}).text
        client.post(page, {"model": "m", "private": "on", "parameters": "a=1\r\nb=x\r\n"})
        working.finish(Generation.objects.get())
        more_prompts(2)
        assert "2 images: m" in client.get(page).text
        client.post(page, {"all": "yes"})
        working.finish(job := Generation.objects.latest("pk"))
        assert (job.made, job.parameters) == (2, {"a": 1, "b": "x"})
        assert (
            cli("generate", "shapes", "--model", "twin", "--like", "shapes/m", "--wait").code == 0
        )
        assert not Model.objects.filter(public=True).exists()
        generate()
        assert "public already" in generate("--private").err
        assert client.post(page, {"model": "new", "private": "on"}).status_code == 302


def test_settings_are_claimed_only_for_the_images_that_they_made(generate, cli, client):
    def page():
        return client.get("/benchmarks/shapes/models/new/").text

    with painting(lambda f: png((len(server.requests), 0, 0))) as server:
        generate("--price", 0.04, "--budget", 3)
        generate()
        assert "$0.04 an image" in page() and "known of only" not in page()
        generate("--size", "64x64", "--samples", 2, "--same-model", "--budget", 2, "--price", 0.5)
        assert "$0.50 an image" in page() and "only 2 of its 8 images" in page()
        cli("generate", "shapes", "--model", "other", "--seed", 1, "--wait")
    assert cli("model", "merge", "shapes", "other", "new", "--yes").code == 0
    assert "only 2 of its 14 images" in page()


def test_a_services_error_is_only_in_an_export_of_what_is_hidden(generate, cli, tmp_path):
    with painting(lambda f: error(500, "/srv/mine") if f["prompt"][0] == "2" else png("red")):
        generate()
    for name, *flags in (["public"], ["whole", "--include-hidden"]):
        cli("export", "shapes", "--output", tmp_path / name, *flags)
        assert ("/srv/mine" in (tmp_path / name / "outputs.csv").read_text()) == bool(flags)


@pytest.mark.parametrize(
    ("limit", "requests"),
    [(["--budget", 1], 1), (["--budget", 7], 7), (["--max-cost", 0.1], 2), (["--budget", 99], 15)],
)
def test_limits_for_all_models_are_used_up_and_not_passed(generate, cli, limit, requests):
    with painting(lambda _: png("red")) as server:
        for name in "abc":
            cli("generate", "shapes", "--model", name, "--price", 0.04, "--budget", 1, "--wait")
        said = cli("generate", "shapes", "--all", "--wait", *limit).err
    assert len(server.requests) - 3 == requests and "after 0" not in said
    assert ("leave nothing for" in said) == (requests < 15)


def test_errors_spend_no_money_and_a_spent_budget_names_them(generate, admin_client):
    with painting(lambda _: error(500, "Boom")) as server:
        said = generate("--price", 0.04, "--max-cost", 0.12).err
        assert "Boom" in said and "spent" not in said and len(server.requests) == 6 * 4
        assert "Boom" in generate("--budget", 3).err
        page = "/manage/benchmarks/shapes/generate/"
        admin_client.post(page, {"forget": Generation.objects.latest("pk").pk})
    assert not Generation.objects.exists()


def test_deleting_a_model_warns_of_its_job(generate, cli):
    with painting(lambda _: png("red")):
        generate("--budget", 1)
        cli("generate", "shapes", "--model", "new")
    assert "being generated" in cli("model", "delete", "shapes", "new").err
