"""The prompts of one version, on the page, in the files and through the API."""

import csv
import io
import zipfile

import pytest

from tests.benchmarks.sample_files import PLAIN

BASE = "/benchmarks/b/"


@pytest.fixture(autouse=True)
def versions(bring, cli):
    bring(PLAIN)
    cli("version", "publish", "b")
    bring({"prompts.csv": "id,prompt\nsecond,a dog\n"})
    cli("version", "retire", "b", "NA")
    cli("version", "publish", "b")
    bring({"prompts.csv": "id,prompt\nnext,a fox\n"})


@pytest.mark.parametrize(
    ("version", "expected"),
    [
        ("1", {"007": False, "NA": False}),
        ("2", {"007": False, "second": False}),
        ("", {"007": False, "second": False, "next": True}),
        ("draft", {"007": False, "second": False, "next": True}),
    ],
)
def test_a_version_gives_its_own_prompts_and_drafts_are_marked(client, version, expected):
    def get(path):
        return client.get(path, {"version": version})

    table = get(BASE + "prompts.csv").text
    rows = csv.DictReader(io.StringIO(table))
    assert {row["id"]: row.get("draft") == "true" for row in rows} == expected
    archive = zipfile.ZipFile(io.BytesIO(get(BASE + "prompts.zip").getvalue()))
    assert archive.read("b-prompts/prompts.csv").decode() == table
    rows = get("/api/v1" + BASE + "prompts").json()["rows"]
    assert {row["id"]: row["draft"] for row in rows} == expected
    page = get(BASE + "prompts/")
    assert [each.key for each in page.context["listed"]] == list(expected)
    assert page.text.count(">draft</span>") == sum(expected.values())


def test_an_unknown_version_is_refused(client):
    pages = [BASE + each for each in ("prompts/", "prompts.csv", "prompts.zip")]
    for path in (*pages, f"/api/v1{BASE}prompts", f"/api/v1{BASE}prompts.zip"):
        response = client.get(path, {"version": "3"})
        assert response.status_code == 404 and "Known: 1, 2, draft." in response.text
    assert client.get(BASE + "gallery/?version=3").status_code == 404
