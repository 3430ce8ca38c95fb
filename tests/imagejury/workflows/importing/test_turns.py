"""On SQLite, a large import lets raters in between its batches and is still all or nothing."""

import signal
import sqlite3
import subprocess
import sys

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from annotation.studies import lifecycle
from benchmarks.models import Benchmark, ImportRecord, Preference
from imagejury.workflows import write_lock
from imagejury.workflows.corrections import merging, undoing
from imagejury.workflows.importing import observation_writer
from imagejury.workflows.importing.run import import_files
from tests.benchmarks.sample_files import PLAIN
from tests.imagejury.workflows.corrections.states import exported
from tests.processes import environment

pytestmark = pytest.mark.skipif(connection.vendor != "sqlite", reason="Is about SQLite's lock.")

VOTES = "model_a,model_b,winner,prompt,rater\n" + "".join(
    f"alpha,{model},model_b,007,{rater}\n"
    for model in ("beta", "new")
    for rater in ("ann", "bo", "cy")
)
KILLED = """
import os, signal, sys
from imagejury import install
install.start_django()
from imagejury.workflows import write_lock
from imagejury.workflows.corrections import merging, undoing
from django.test.utils import CaptureQueriesContext
from imagejury.workflows.importing import observation_writer
from imagejury.cli import main
write_lock.MANY_LABELS = 1
observation_writer.ObservationWriter.supersede = lambda _: os.kill(os.getpid(), signal.SIGKILL)
main(sys.argv[1:])
"""


@pytest.fixture
def rating(transactional_db, bring):
    bring(PLAIN)
    lifecycle.create(Benchmark.objects.get(), protocol="pairwise")


def can_write():
    other = sqlite3.connect(connection.settings_dict["NAME"], timeout=0)
    try:
        return bool(other.execute("BEGIN IMMEDIATE"))
    except sqlite3.OperationalError:
        return False
    finally:
        other.close()


@pytest.mark.parametrize("dry_run", [False, True])
def test_the_lock_is_free_between_batches_and_no_label_counts_before_the_last(
    rating, folder, bring, monkeypatch, dry_run
):
    path, seen = folder({"votes.csv": VOTES}), []
    bring(PLAIN, slug="at-once")
    expected = import_files(path, "at-once", dry_run=dry_run)
    monkeypatch.setattr(write_lock, "MANY_LABELS", 1)
    monkeypatch.setattr(observation_writer, "_BATCH", 2)

    def progress(phase, done, total):
        if phase == "Saving" and total - 6 < done < total:
            seen.append(
                (
                    can_write(),
                    Preference.objects.filter(active=True, source__benchmark__slug="b").count(),
                )
            )

    summary = import_files(path, "b", dry_run=dry_run, progress=progress)
    assert seen == [(True, 2)] * 2
    assert (summary.totals, summary.added) == (expected.totals, expected.added)
    assert exported("b") == exported("at-once")


@pytest.mark.parametrize("slug", ["b", "new"])
def test_one_that_is_killed_between_batches_is_undone_by_the_next_command(
    rating, folder, cli, slug
):
    before, path = exported("b"), folder({"votes.csv": VOTES})
    argv = [sys.executable, "-c", KILLED, "import", path, "--benchmark", slug]
    assert subprocess.run(argv, env=environment()).returncode == -signal.SIGKILL
    assert ImportRecord.objects.exclude(unfinished="").exists()
    assert [row["slug"] for row in cli("benchmark", "list", "--format=json").json["rows"]] == ["b"]
    assert exported("b") == before and ImportRecord.objects.count() == 1


def test_an_undo_frees_the_lock_between_batches_and_is_finished_if_it_dies(
    rating, folder, cli, monkeypatch
):
    before, seen = exported("b"), []
    monkeypatch.setattr(write_lock, "MANY_LABELS", 1)
    monkeypatch.setattr(undoing, "_BATCH", 2)
    import_files(folder({"votes.csv": VOTES}), "b")
    record = ImportRecord.objects.last()

    def pause(_seconds):
        seen.append((can_write(), Preference.objects.filter(added_by=record.pk).count()))
        if seen[-1][1] == 2:
            raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr("time.sleep", pause)
        assert cli("undo", "b", "--yes").code == 130
    assert seen == [(True, 6), (True, 6), (True, 4), (True, 2)]
    cli("benchmark", "list")
    record.refresh_from_db()
    assert exported("b") == before and record.undone and not record.unfinished
    assert "had been interrupted" in cli("undo", "b", "--yes").out and exported("b") == before
    assert "would be undone" in cli("undo", "b", "--dry-run").out


def test_a_merge_asks_as_often_of_many_prompts_as_of_few(db, bring, cli):
    counts = []
    for slug, prompts in (("few", 3), ("many", 30)):
        rows = (f"p{n},owl {n},{m},{m}-fan,3\n" for n in range(prompts) for m in ("a", "b", "c"))
        bring({"log.csv": "id,prompt,model,rater,score\n" + "".join(rows)}, slug=slug)
        a, b, _ = Benchmark.objects.get(slug=slug).ranked_models.order_by("name")
        with CaptureQueriesContext(connection) as queries:
            merging.merge_models(a, b, confirmed=True)
        counts.append(len(queries))
    assert counts[0] == counts[1]
