"""The client against a served site with its workers."""

import io
import warnings
import zipfile

import numpy as np
import PIL.Image
import pytest

from annotation.models import Study
from benchmarks.models import Output, UploadPart
from imagejury.ops.models import AuditEntry
from imagejury_client import Client, ImagejuryError, ImagejuryWarning, Missing
from tests.annotation.crowd import Person, alphabetical
from tests.benchmarks.sample_files import write
from tests.evaluation.generation.painter import painting
from tests.evaluation.runs.test_faults import worker
from tests.evaluation.standards import made_up
from tests.factories import make_benchmark, png

pytestmark = pytest.mark.filterwarnings("error::imagejury_client.ImagejuryWarning")


def grey(level):
    return PIL.Image.new("RGB", (64, 64), (level,) * 3)


@pytest.mark.once
def test_a_script_starts_a_standard_and_reads_its_official_figure(site, token, tmp_path):
    client = Client(site.url, token())
    assert "geneval" in [row["name"] for row in client.standards()]
    with pytest.warns(ImagejuryWarning, match="differs from the official one"):
        bench = client.add_standard("geneval", copy=write(tmp_path / "copy", made_up.GENEVAL))
    judged = made_up.lines(made_up.GENEVAL_PROMPTS[0] | {"filename": "0.png", "correct": True})
    with warnings.catch_warnings(action="ignore"):
        bench.import_files(write(tmp_path / "run", {"results.jsonl": judged}), model="mine")
    first, second, *_ = bench.board("geneval")
    assert (first["model"], first["score"], second["published"]) == ("mine", 1, True)


@pytest.mark.once
def test_a_script_generates_a_model_and_says_how_it_made_its_own(live_server, token):
    own = token(runs=[make_benchmark(prompts=1, models=())])
    bench = Client(live_server.url, own).benchmark("shapes")
    with painting(lambda _: png("red")), worker():
        job = bench.generate("served", samples=2, parameters={"steps": 4}, price=0.5)["served"]
        bench.add_model("own", {"p0": grey(99)}, config={"cfg": 3.5, "lora": ["a"]})
    assert (job["counts"]["ok"], job["cost"]) == (2, 1)
    own, served = (row["config"] for row in bench.models())
    assert own == {"cfg": 3.5, "lora": ["a"]} and served["steps"] == 4
    with pytest.raises(ImagejuryError, match="10,000 characters"):
        bench.add_model("long", {"p0": grey(9)}, config={"notes": "x" * 10_000})


def test_a_lab_does_its_whole_round_from_a_script_with_one_token(site, token, tmp_path):
    folder = tmp_path / "edits"
    for name, color in {"old": (160, 100, 100), "older": (220, 100, 100)}.items():
        (folder / "outputs" / name).mkdir(parents=True)
        for key in ("007", "b", "c"):
            (folder / "outputs" / name / f"{key}.png").write_bytes(png(color))
    (folder / "in.png").write_bytes(png((100, 100, 100)))
    (folder / "prompts.csv").write_text("id,prompt,input\n007,a,in.png\nb,b,in.png\nc,c,in.png\n")
    client = Client(site.url, token())
    bench = client.create_benchmark("edits", folder)
    assert [(row["slug"], row["public"]) for row in client.benchmarks()] == [("edits", False)]
    assert not Client(site.url).benchmarks()
    assert bench.evaluate("color-shift")["counts"]["ok"] == 6

    first, second, _ = bench.prompts()
    assert first.inputs()[0].getpixel((0, 0)) == (100, 100, 100)
    outputs = {
        first.id: [grey(101), np.full((3, 64, 64), 0.4)],
        second: grey(99),
        "c": Missing.REFUSED,
    }
    model = bench.add_model("run/1 <b>", outputs, series="run", step=1, private=True).wait()
    states = [(row["prompt"], row["sample"], row["state"]) for row in model.outputs()]
    assert sorted(states) == [
        ("007", 0, "ok"),
        ("007", 1, "ok"),
        ("b", 0, "ok"),
        ("c", 0, "refused"),
    ]
    assert (model.info()["step"], bench.previous("run", 2).name) == (1, model.name)
    assert not UploadPart.objects.exists()

    board = bench.board("color-shift")
    assert list(board.to_pandas()["model"]) == [model.name, "old", "older"]
    assert "run/1 &lt;b&gt;" in board._repr_html_() and "refused" in repr(board)
    assert len(bench.board("color-shift", private=False)) == 2
    model.log_scores("hps", {"007": np.array([0.25, 0.5]), "b": 0.1})
    with pytest.warns(ImagejuryWarning):
        model.log_scores("hps", {"b": float("nan")})
    assert [row["value"] for row in bench.scores("hps", model)] == [0.25, 0.5, None]
    model.log_scores("fid", 12.5, better="lower")
    assert bench.board("fid")[0]["score"] == bench.scores("fid")[0]["value"] == 12.5
    assert bench.undo()["gone"] == ["1 score by a metric"]
    assert [row["state"] for row in bench.imports()] == [*["imported"] * 4, "undone"]

    study = bench.create_study("pairwise", models=["old", "older"], raters_per_task=1, name="ab")
    assert study.invite("Ana")["Ana"].startswith(f"{site.url}/rate/ab/")
    Person(Study.objects.get()).work(alphabetical)
    study.set(state="closed", name="first")
    assert (study.status()["complete"], len(study.judgments())) == (3, 3)
    assert {row[row["winner"]] for row in bench.votes("ab")} == {"old"}
    bench.set(public=True, name="Edits")
    assert "Edits" in bench.snapshot("first")["bibtex"]
    with pytest.warns(ImagejuryWarning):
        report = bench.report(tmp_path / "report.zip", study="first")
    assert "edits/wins.csv" in zipfile.ZipFile(report).namelist()
    export = bench.export(tmp_path / "all.zip", include_hidden=True)
    assert client.create_benchmark("copy", export).models() == bench.models()

    model.set(name="renamed", organisation="Lab")
    assert bench.model("run/1 <b>").info()["card"]["organisation"] == "Lab"
    with pytest.raises(ImagejuryError, match="This removes 1 model, 4 outputs"):
        model.delete()
    model.delete(yes=True)
    assert [row["model"] for row in bench.models()] == ["old", "older"]
    logged = AuditEntry.objects.values_list("user", "action", "details")
    assert ("mira", "api:model", "name=renamed, organisation=Lab") in logged
    assert not logged.filter(action="api:part")


@pytest.mark.once
def test_mistakes_raise_the_sites_own_words_and_an_outsider_awaits_approval(
    site, token, client, tmp_path
):
    shapes = make_benchmark()
    secret, images = token(runs=[shapes]), {f"p{j}": grey(j) for j in range(3)}
    bench = Client(site.url, secret).benchmark("shapes")
    for mistake, said in [
        (lambda: Client(site.url, "ij_old").benchmark("shapes"), "unknown, or has been revoked"),
        (lambda: Client(site.url, secret).benchmark("shape"), 'no benchmark "shape"'),
        (lambda: bench.add_model("m", {"p9": grey(0)}), 'no prompt has the id "p9"'),
        (lambda: bench.add_model("m", {"p0": b"text"}), "image"),
        (lambda: bench.add_model("m", images, series="run"), "both its series and its step"),
        (
            lambda: bench.model("alpha").log_scores("hps", {"p9": 1}),
            'no output for the prompt "p9"',
        ),
        (lambda: bench.create_study("pairwise", rater=2), "rater: There is no such field"),
        (lambda: bench.board("none"), 'no board "none"'),
    ]:
        with pytest.raises(ImagejuryError, match=said):
            mistake()
    assert Output.objects.count() == 9

    with zipfile.ZipFile(archive := tmp_path / "images.zip", "w") as packed:
        for j in range(3):
            packed.writestr(f"p{j}.png", png("blue"))
    assert bench.add_model("zipped", archive).info()["outputs"] == 3

    theirs = Client(site.url, token("outsider", "submit", staff=False)).benchmark("shapes")
    with pytest.warns(ImagejuryWarning) as said:
        model = theirs.add_model("theirs", iter([("p0", png("red")), ("p1", grey(100))]))
    assert "theirs has no output for the prompt p2" in str(said[0].message)
    assert "awaits approval" in str(said[1].message)
    with pytest.raises(TimeoutError, match="awaits approval"):
        model.wait(timeout=0)
    with pytest.raises(ImagejuryError, match="Only those who run shapes"):
        model.log_scores("hps", {"p0": 9})
    waiting = shapes.submissions.get(model="theirs")
    approved = client.post(
        f"/api/v1/benchmarks/shapes/submissions/{waiting.pk}",
        {"action": "approve"},
        "application/json",
        headers={"Authorization": f"Bearer {secret}"},
    )
    assert approved.status_code == 200 and model.wait(60).info()["outputs"] == 2
    shown = client.get(bench.model("theirs").outputs()[0]["image"]).getvalue()
    assert PIL.Image.open(io.BytesIO(shown)).getpixel((0, 0))[:3] == (255, 0, 0)
