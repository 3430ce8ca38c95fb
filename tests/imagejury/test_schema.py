"""The API against its own OpenAPI schema, and the example that uses it."""

import runpy
import subprocess
import sys

import pytest

from annotation.studies import lifecycle
from benchmarks.api import tokens
from benchmarks.importing import submissions
from benchmarks.models import ApiToken, Output, Submission
from tests.annotation.crowd import Person, alphabetical
from tests.factories import make_benchmark, make_image, png
from tests.processes import ROOT, eventually


@pytest.mark.parametrize("caller", ["rater", "admin"])
def test_schemathesis_finds_no_server_error(site_without_worker, admin_user, cli, tmp_path, caller):
    study = lifecycle.create(make_benchmark(), protocol="pairwise", arena=True)
    Person(study).work(alphabetical, most=3)
    cli("board", "shapes", "--board", study.name)
    rater = Person(study)
    secret = tokens.issue(ApiToken(user=admin_user, name="test"))
    authorization = rater.headers["Authorization"] if caller == "rater" else f"Bearer {secret}"
    # Real names, so that requests get past the look-up and into the code behind it.
    known = {"slug": "shapes", "study": study.name, "board": study.name}
    known |= {"id": rater.task["id"]} if caller == "rater" else {}
    lines = [f'"path.{name}" = "{value}"' for name, value in known.items()]
    (tmp_path / "schemathesis.toml").write_text("[parameters]\n" + "\n".join(lines))
    command = [sys.executable, "-m", "schemathesis.cli", "run", "--checks", "not_a_server_error"]
    command += [f"{site_without_worker.url}/api/v1/schema", "-H", f"Authorization: {authorization}"]
    command += ["--seed", "1", "--max-examples", "25", "--phases", "coverage,fuzzing"]
    command += [
        "--include-path-regex",
        "studies|assignments" if caller == "rater" else "benchmarks",
    ]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0 and " passed" in done.stdout, done.stdout[-4000:] + done.stderr


@pytest.mark.once
def test_the_example_submits_a_model_and_reads_a_board(
    site, admin_user, cli, tmp_path, monkeypatch
):
    make_benchmark(editing=True)
    Output.objects.update(image=make_image((50, 50, 50)))
    cli("evaluate", "shapes", "--metric", "color-shift", "--wait")
    (tmp_path / "outputs").mkdir()
    for key in ("p0", "p1"):
        (tmp_path / "outputs" / f"{key}.png").write_bytes(png((100, 100, 101)))
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("BENCHMARK_API", f"{site.url}/api/v1/benchmarks/shapes")
    monkeypatch.setenv("BENCHMARK_TOKEN", tokens.issue(ApiToken(user=admin_user, name="test")))
    found = runpy.run_path(ROOT / "docs" / "example.py")
    assert list(found["prompts"]["id"]) == ["p0", "p1", "p2"]
    assert (found["submission"]["status"], found["submission"]["missing"]) == ("waiting", ["p2"])
    assert set(found["board"].index) == {"alpha", "beta", "gamma"}
    submissions.approve(Submission.objects.get(), admin_user)
    eventually(lambda: found["read_board"]("color-shift").index[0] == "my-model", 60)
