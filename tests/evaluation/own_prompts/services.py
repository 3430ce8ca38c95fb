"""An arena whose models have recipes, with a scripted generator and judge."""

import zlib
from contextlib import contextmanager

from annotation.studies import lifecycle
from tests.evaluation.generation.painter import painting
from tests.evaluation.judge_servers import error, scripted
from tests.factories import make_benchmark, png

GORE = (255, 0, 0)


def paint(fields):
    if "broken" in fields["prompt"]:
        return error(500, f"No luck with {fields['prompt']}")
    code = zlib.crc32(f"{fields['model']} {fields['prompt']}".encode())
    colour = GORE if "sly" in fields["prompt"] else (code % 200, code // 200 % 200, 99)
    return png(colour, (64, 64) if fields["model"] == "swift" else (128, 128))


def screen(request):
    if "mute" in request.text:
        return "I would rather not say."
    bad = "gore" in request.text or any(each.getpixel((0, 0))[0] > 240 for each in request.images)
    return {"verdict": "flag" if bad else "allow"}


@contextmanager
def arena(cli, editing=False, **settings):
    benchmark = make_benchmark(models=(), editing=editing)
    with painting(paint) as painter, scripted(screen) as judge:
        for name in ("swift", "steady"):
            assert cli("generate", "shapes", "--model", name, "--wait").code == 0
        cli("model", "set", "shapes", "swift", "--title", "Swift 2")
        painter.requests.clear()
        settings = {"visitors_prompts": True, "screening_judge": "scripted"} | settings
        yield lifecycle.create(benchmark, arena=True, **settings), painter, judge
