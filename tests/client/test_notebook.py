"""A researcher's notebook, and uploads that go on beside training."""

import re
import signal
import subprocess
import sys
import threading
from subprocess import PIPE

import nbformat
import numpy as np
import pytest
from bs4 import BeautifulSoup
from nbclient import NotebookClient

from imagejury_client import Client, ImagejuryError, ImagejuryWarning, Missing, uploads
from tests.factories import png
from tests.processes import ROOT, environment

pytestmark = pytest.mark.once

CELLS = [
    """
import os, numpy as np
from imagejury_client import Client

texts = [f"{n} <red> squares" for n in range(14)]
bench = Client(os.environ["URL"], os.environ["TOKEN"]).create_benchmark("night", texts)
for step in (1, 2):
    images = {p.id: np.full((9, 9, 3), 9 * n + step) for n, p in enumerate(bench.prompts())}
    model = bench.add_model(f"s{step}", images, series="run", step=step, background=True)
    model.log_scores("hps", {key: 5 - step * n / 9 for n, key in enumerate(images)})
""",
    "model.outputs()",
    "bench.outputs('s2', 's1')",
    "bench.compare(model, bench.previous('run', 2)).lost()",
    "bench.series()",
]


def test_a_notebook_shows_grids_and_curves(site, token):
    book = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, CELLS)))
    env = environment(URL=site.url, TOKEN=token(), PYTHONPATH=str(ROOT / "client"))
    NotebookClient(book, timeout=120).execute(env=env)
    one, both, lost, curves = (
        BeautifulSoup(cell.outputs[-1].data["text/html"], "html.parser") for cell in book.cells[1:]
    )
    assert len({each["src"] for each in one.select('img[src^="data:image/"]')}) == 14
    assert re.fullmatch(r"0 <red> squares \w{16}", one.figcaption.text)
    assert len(both.select("img")) == 24 and "The first 24 of 28" in both.text
    assert [each.text for each in both.div.select("figcaption")] == ["s2", "s1"]
    assert lost.b.text == "13 <red> squares"
    assert [each.text for each in lost.div.select("figcaption")] == ["s2: 2.11", "s1: 3.56"]
    assert len(curves.select("circle")) == 2 and "hps" in curves.text.lower()


def test_a_name_is_not_taken_twice_by_mistake(site, token):
    client = Client(site.url, token())
    client.create_benchmark("b", [{"id": "a", "prompt": "an owl", "category": "birds"}])
    with pytest.raises(ImagejuryError, match="already a benchmark"):
        client.create_benchmark("b", ["a cup"])
    bench = client.create_benchmark("b", [{"id": "c", "prompt": "a cup"}], exist_ok=True)
    assert [(p.id, p.categories) for p in bench.prompts()] == [("a", ("birds",)), ("c", ())]


def test_too_few_prompts_to_compare_are_not_said_to_have_lost_nothing(site, token):
    bench = Client(site.url, token()).create_benchmark("b", list("abcde"))
    for name, score in (("old", 5), ("new", 1)):
        model = bench.add_model(name, {p: np.eye(8) / score for p in bench.prompts()})
        model.log_scores("few", dict.fromkeys(bench.prompts()[:2], score))
        model.log_scores("all", dict.fromkeys(bench.prompts(), -score))
    said = bench.compare("new", "old").lost()._repr_html_()
    assert "No prompt lost on all. few: Too little to tell" in said
    assert "No prompts could be compared" in bench.compare("new", "old").lost("few")._repr_html_()


def test_training_may_change_its_arrays_and_hears_of_a_failure(site, token, monkeypatch):
    bench = Client(site.url, token()).create_benchmark("b", [{"id": "a", "prompt": "an owl"}])
    go, send, pixels = threading.Event(), uploads.send, np.zeros((8, 8, 3), "uint8")
    monkeypatch.setattr(uploads, "send", lambda *given: go.wait() and send(*given))
    model = bench.add_model("first", {"a": pixels}, background=True)
    pixels += 9
    with pytest.raises(TimeoutError, match="still being uploaded"):
        model.wait(timeout=0)
    go.set()
    second = bench.add_model("second", {"a": pixels})
    assert len({row["image"] for row in bench.outputs(model, second)}) == 2
    with pytest.warns(ImagejuryWarning, match="upload of third failed"):
        third = bench.add_model("third", {"zebra": pixels}, background=True)
        with pytest.raises(ImagejuryError, match="zebra"):
            third.wait()


def test_a_script_does_not_end_before_its_upload(site, token):
    client = Client(site.url, secret := token())
    bench = client.create_benchmark("b", [{"id": "a", "prompt": "an owl"}])
    script = (
        "import sys, PIL.Image, imagejury_client as c\n"
        "bench = c.Client(*sys.argv[1:]).benchmark('b')\n"
        "bench.add_model('last', {'a': PIL.Image.new('RGB', (8, 8))}, background=True)"
    )
    env = environment(PYTHONPATH=str(ROOT / "client"))
    subprocess.run([sys.executable, "-c", script, site.url, secret], env=env, check=True)
    assert len(bench.model("last").outputs()) == 1


@pytest.mark.parametrize(
    ("then", "status"),
    [
        ("", 1),
        ("try: model.wait()\nexcept c.ImagejuryError: pass", 0),
        ("os.kill(os.getpid(), 9)", -9),
    ],
)
def test_a_failed_upload_fails_a_script_that_never_asked(site, token, tmp_path, then, status):
    Client(site.url, secret := token()).create_benchmark("b", ["an owl"])
    script = (
        "import os, sys, imagejury_client as c\n"
        "log = open('log', 'w'); log.write('whole')\n"
        "sys.excepthook = lambda *_: log  # So that it is among the last things to be freed.\n"
        "bench = c.Client(*sys.argv[1:]).benchmark('b')\n"
        "model = bench.add_model('last', {'zebra': b'x'}, background=True)\n"
        f"model.log_scores('hps', 1, background=True)\n{then}"
    )
    (scratch := tmp_path / "scratch").mkdir()
    env = environment(PYTHONPATH=str(ROOT / "client"), TMPDIR=str(scratch))
    command = [sys.executable, "-c", script, site.url, secret]
    done = subprocess.run(command, env=env, cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, list(scratch.iterdir())) == (status, [])
    assert ("not uploaded: last." in done.stderr) == (status == 1)
    assert (tmp_path / "log").read_text() == "whole" * (status >= 0)


def test_a_script_whose_wait_is_interrupted_fails(site, token):
    Client(site.url, secret := token()).create_benchmark("b", ["an owl"])
    script = (
        "import sys, time, imagejury_client as c\n"
        "c.uploads.send = lambda *_: time.sleep(60)\n"
        "c.Client(*sys.argv[1:]).benchmark('b').add_model('last', {'a': b'x'}, background=True)"
    )
    env, command = environment(PYTHONPATH=str(ROOT / "client")), [sys.executable, "-c", script]
    with subprocess.Popen([*command, site.url, secret], env=env, stderr=PIPE, text=True) as running:
        assert running.stderr.readline() == "imagejury: waiting to upload last.\n"
        running.send_signal(signal.SIGINT)
        assert "not uploaded: last." in running.stderr.read() and running.wait() == 1


def test_prompts_to_edit_come_with_their_images_which_grids_show(site, token, tmp_path):
    client = Client(site.url, token())
    (path := tmp_path / "owl.png").write_bytes(png("red"))
    rows = [{"prompt": f"{n} hats", "input": path if n else [np.eye(8), path]} for n in range(5)]
    bench = client.create_benchmark("b", client.create_benchmark("first", rows).prompts())
    assert [len(each.inputs()) for each in bench.prompts()] == [2, 1, 1, 1, 1]
    first, *others = bench.prompts()
    for name, made in (("old", np.eye(8)), ("new", Missing.REFUSED)):
        model = bench.add_model(name, {first: made} | dict.fromkeys(others, np.eye(8)))
        model.log_scores("hps", dict.fromkeys(others + [first] * (name == "old"), 3))
    for grid, wanted in (
        (model.outputs()[:1], ["refusednew"]),
        (bench.compare("new", "old").lost(), ["refused or failednew", "old: 3.00"]),
    ):
        shown = BeautifulSoup(grid._repr_html_(), "html.parser").select("figure")
        assert [each.text for each in shown] == ["input", "input", *wanted]
    (table := tmp_path / "prompts.csv").write_text("id,prompt,input\na,a hat,owl.png\n")
    with pytest.raises(ImagejuryError, match="Name its folder"):
        client.create_benchmark("c", table)


def test_a_series_whose_only_private_step_failed_stays_private(site, token):
    bench = Client(site.url, token()).create_benchmark("b", [{"id": "a", "prompt": "an owl"}])
    with pytest.raises(ImagejuryError, match="zebra"):
        bench.add_model("s1", {"zebra": np.eye(8)}, series="run", step=1, private=True)
    bench.add_model("s2", {"a": np.eye(8)}, series="run", step=2).delete(yes=True)
    bench.add_model("s3", {"a": np.eye(8)}, series="run", step=3)
    assert [row["public"] for row in bench.models()] == [False]


def test_scores_follow_in_the_background_and_a_private_series_stays_so(site, token, monkeypatch):
    bench = Client(site.url, token()).create_benchmark("b", [{"id": "a", "prompt": "an owl"}])
    go, send = threading.Event(), uploads.send
    monkeypatch.setattr(uploads, "send", lambda *given: go.wait() and send(*given))
    for step, private in enumerate((True, None, False, None)):
        how = {"series": "run", "step": step, "private": private, "background": True}
        model = bench.add_model(f"s{step}", {p: np.eye(8) for p in bench.prompts()}, **how)
        model.log_scores("hps", {"a": step}, background=True)
    model.log_scores("hps", {"zebra": 1}, background=True)
    with pytest.warns(ImagejuryWarning, match="s3's hps failed"):
        go.set()
        assert [row["public"] for row in bench.models()] == [False, False, True, True]
    with pytest.raises(ImagejuryError, match="zebra"):
        model.wait()
    assert [row["score"] for row in bench.series()] == [0, 1, 2, 3] and model.name == "s3"


def test_a_grid_keeps_a_place_for_no_output_and_lists_take_what_is_at_hand(site, token):
    client = Client(site.url, token())
    rows = [
        {"id": "owl", "prompt": "an owl", "category": ["birds", "night"]},
        {"id": "cup", "prompt": "a cup"},
    ]
    prompts = client.create_benchmark("first", rows).prompts()
    bench = client.create_benchmark("b", prompts)
    assert bench.prompts() == prompts
    with pytest.raises(TypeError, match="index 1 is nan"):
        client.create_benchmark("c", ["an owl", float("nan")])
    with pytest.warns(ImagejuryWarning, match="no output for the prompt cup") as said:
        bench.add_model("part", {"owl": np.eye(8)})
    assert said[0].filename == __file__
    bench.add_model("whole", dict.fromkeys(prompts, np.eye(8)))
    grid = BeautifulSoup(bench.outputs(["part", "whole"])._repr_html_(), "html.parser")
    assert [each.text for each in grid.select("figure")] == [
        "part",
        "whole",
        "no outputpart",
        "whole",
    ]
    assert len(bench.outputs(prompts="owl")) == 2
