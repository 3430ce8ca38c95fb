import pytest

from benchmarks.models import Output, PromptInput
from tests.evaluation.curation.painter import painting
from tests.evaluation.judge_servers import Response, error
from tests.factories import make_benchmark, png


@pytest.fixture
def generate(cli):
    make_benchmark(prompts=6, models=(), editing=True)
    PromptInput.objects.exclude(prompt__key="p5").delete()
    return lambda *flags: cli("generate", "shapes", "--model", "new", "--wait", *flags)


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
    assert Output.objects.values("image").distinct().count() == 6


def test_a_refusal_is_kept_as_one_and_only_failures_are_asked_again(generate):
    replies = {
        "0": Response({"error": {"message": "No.", "code": "moderation_blocked"}}, 400),
        "1": b"no image",
        "2": Response({"data": [{"url": "https://images.example/2.png"}]}),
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
    assert states() == []
    assert "IMAGEJURY_GENERATOR" in generate().err


def test_a_server_that_takes_no_response_format_is_asked_without(generate):
    refusal = error(400, "Unknown parameter: 'response_format'.")
    with painting(lambda fields: refusal if "response_format" in fields else png("red")):
        generate()
    assert states() == ["ok"] * 6
