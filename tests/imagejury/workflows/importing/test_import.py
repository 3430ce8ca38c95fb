import os
import shlex
import signal
import subprocess

import pytest
from django.conf import settings
from django.db import connection
from pytest import approx

from benchmarks.images import originals
from benchmarks.models import Benchmark, Image, Observer, Output, Preference, Prompt, Score
from evaluation import new_outputs
from leaderboard.boards import refresh
from tests.benchmarks.sample_files import (
    BLUE,
    GREEN,
    PLAIN,
    PLAIN_TOTALS,
    RED,
    holdings,
    means,
    row_counts,
)
from tests.processes import IMAGEJURY, environment

AVT = {
    "craiyon": (3.7923, 2.6147, 2.2039),
    "dall-e": (4.2120, 3.3772, 3.4052),
    "glide": (2.5537, 2.1292, 1.8496),
    "midjourney": (3.5249, 3.6812, 2.3233),
    "stable_diffusion": (3.5263, 3.0875, 2.7870),
}
# Two of these are rounded from an exact half, such as 3.83875.
TIFA = {
    "mini_dalle": 3.8388,
    "stable_diffusion_v1_1": 3.7313,
    "stable_diffusion_v1_5": 3.9897,
    "stable_diffusion_v2_1": 4.1456,
    "vq_diffusion": 3.6081,
}


def board(cli, slug, name):
    rows = cli("board", slug, "--board", name, "--format", "json").json["rows"]
    return {row["model"]: row["score"] for row in rows}


@pytest.mark.once
def test_avt_gives_its_published_means(cli, shared):
    totals = cli("import", shared / "avt", "--benchmark", "avt", "--json").totals
    assert totals == {"prompts": 27, "models": 5, "outputs": 134, "observations": 9288}
    for place, dimension in enumerate(("alignment", "appeal", "realism")):
        expected = {model: values[place] for model, values in AVT.items()}
        assert board(cli, "avt", f"ratings.{dimension}") == approx(expected, abs=5e-5)


def test_tifa_imports_as_labels_without_images(cli, shared):
    totals = cli("import", shared / "tifa160", "--benchmark", "tifa", "--json").totals
    assert totals == {"prompts": 160, "models": 5, "outputs": 800, "observations": 3995 + 3200}
    assert board(cli, "tifa", "ratings.alignment") == approx(TIFA, abs=5.1e-5)
    assert len(means("tifa", "spice")) == 5


@pytest.mark.once
def test_echo_edit_imports_as_an_editing_benchmark(cli, shared):
    totals = cli("import", shared / "echo-edit", "--benchmark", "echo", "--json").totals
    assert totals == {"prompts": 3, "models": 8, "outputs": 22, "observations": 0}
    assert Benchmark.objects.get().job == "editing"
    assert [prompt.inputs.count() for prompt in Prompt.objects.all()] == [1, 1, 1]


def test_a_plain_folder_gives_prompts_outputs_and_three_kinds_of_board(bring):
    assert bring(PLAIN).totals == PLAIN_TOTALS
    assert holdings("b")["prompts"]["007"]["categories"] == ["colour", "shapes"]
    assert originals.read(Output.objects.get(prompt__key="NA", model__name="alpha").image) == GREEN
    assert means("b", "ratings.quality") == {"alpha": 2.75, "beta": 2}
    assert means("b", "sharp") == {"alpha": 0.25, "beta": 0.5}
    vote = Preference.objects.get(outcome="a")
    assert (vote.source.board_name(vote.dimension), vote.output_a.model.name) == ("votes", "alpha")


def test_importing_again_adds_nothing(bring):
    anonymous = PLAIN | {"votes.csv": "model_a,model_b,winner\n" + "alpha,beta,model_a\n" * 2}
    first, held = bring(anonymous).totals, holdings("b")
    assert bring(anonymous).totals == first == PLAIN_TOTALS
    assert holdings("b") == held


def test_append_adds_votes_that_look_like_stored_ones(bring):
    votes = {"votes.csv": "model_a,model_b,winner\nalpha,beta,model_a\n"}
    bring(votes)
    assert bring(votes, "--append").json["observations"] == 2


def test_a_corrected_rating_supersedes_the_stored_one(bring):
    bring(PLAIN)
    again = bring(PLAIN | {"ratings.csv": PLAIN["ratings.csv"].replace("quality,2", "quality,3")})
    assert again.totals == PLAIN_TOTALS
    assert "replace 1 of its labels" in again.err
    assert means("b", "ratings.quality")["beta"] == 3


def test_a_dry_run_counts_and_stores_nothing(bring):
    assert bring(PLAIN, "--dry-run").totals == PLAIN_TOTALS
    assert not any(row_counts().values())


FAULTS = {
    "outputs/beta/NA.png: is truncated": {"outputs/beta/NA.png": RED[:-30]},
    "outputs/beta/007.png: is not an image": {"outputs/beta/007.png": b"<html>404</html>"},
    'votes.csv, row 4: the model "gamma" has no folder': {
        "votes.csv": PLAIN["votes.csv"] + "alpha,gamma,tie,007,bo\n"
    },
    'votes.csv, row 3: winner is "lft"': {"votes.csv": PLAIN["votes.csv"].replace("tie", "lft")},
    'ratings.csv, row 6: no prompt has the id "7"': {
        "ratings.csv": PLAIN["ratings.csv"] + "7,alpha,ann,quality,1\n"
    },
    'scores.csv, row 3: value is "high"': {
        "scores.csv": PLAIN["scores.csv"].replace("0.5", "high")
    },
    'prompts.csv, row 4: the id "NA" is on row 3': {
        "prompts.csv": PLAIN["prompts.csv"] + "NA,x,,\n"
    },
}


@pytest.mark.parametrize("message", FAULTS)
def test_a_fault_is_refused_by_file_and_row_and_changes_nothing(bring, message):
    bring({"prompts.csv": "id,prompt\nold,stored\n", "outputs/old/old.png": RED})
    before = row_counts()
    refused = bring(PLAIN | FAULTS[message])
    assert (refused.code, refused.out) == (1, "")
    assert refused.err.startswith(message) and refused.err.count("\n") == 1
    assert row_counts() == before


def test_one_pass_names_every_fault(bring):
    faults = [message for message in FAULTS if "gamma" not in message]
    refused = bring(PLAIN | {name: c for m in faults for name, c in FAULTS[m].items()})
    assert [message for message in faults if message not in refused.err] == []


def test_what_systems_leave_behind_is_ignored_and_extensions_do_not_matter(bring):
    junk = ["outputs/.DS_Store", "outputs/beta/Thumbs.db", "__MACOSX/x", "outputs/beta/._NA.png"]
    files = PLAIN | dict.fromkeys(junk, b"\0\1")
    files["outputs/alpha/007.JPG"] = files.pop("outputs/alpha/007.png")
    done = bring(files)
    assert (done.totals, done.err) == (PLAIN_TOTALS, "")
    assert set(Image.objects.values_list("format", flat=True)) == {"png"}


def test_a_folder_of_images_adds_a_model_and_says_so(monkeypatch, bring):
    bring(PLAIN)
    heard = []
    monkeypatch.setattr(new_outputs, "take_in", lambda benchmark: heard.append("outputs"))
    monkeypatch.setattr(refresh, "settle", lambda benchmark: heard.append("boards"))
    more = {"007_0.png": RED, "007_1.png": BLUE, "NA.png": GREEN}
    assert bring(more, "--model", "gamma").json["outputs"] == 7
    assert heard == ["outputs", "boards"]


def test_one_image_is_imported_without_its_neighbours(bring):
    bring(PLAIN)
    files = {"007.png": RED, "NA.png": BLUE}
    assert "name the model" in bring(files, only="007.png").err
    assert bring(files, "--model", "gamma", only="007.png").json["outputs"] == 5


def test_both_faults_of_one_row_are_named(bring):
    refused = bring(PLAIN | {"votes.csv": "model_a,model_b,winner\nalpha,gamma,lft\n"})
    assert 'row 2: winner is "lft"' in refused.err and 'row 2: the model "gamma"' in refused.err


def test_an_image_that_was_judged_here_is_not_replaced(bring):
    bring(PLAIN)
    Score.objects.filter(output__model__name="beta").update(origin=1)
    refused = bring({"NA.png": RED}, "--model", "beta")
    assert refused.code == 1 and "has been judged here" in refused.err


def test_a_rater_named_by_email_gets_a_pseudonym(bring):
    bring(PLAIN | {"ratings.csv": PLAIN["ratings.csv"].replace("bo,", "bo@example.org,")})
    assert not Observer.objects.filter(name__contains="@").exists()
    assert Observer.objects.filter(name__startswith="rater-").count() == 1


@pytest.mark.parametrize("path", ["../secret.png", "{outside}", "link.png"])
def test_no_path_reaches_outside_the_folder(cli, folder, path):
    data = folder({"../secret.png": RED})
    data.mkdir(exist_ok=True)
    outside = data.parent / "secret.png"
    (data / "link.png").symlink_to(outside)
    (data / "prompts.csv").write_text(f"id,prompt,input\n1,x,{path.format(outside=outside)}\n")
    refused = cli("import", data, "--benchmark", "b")
    assert refused.code == 1 and "prompts.csv, row 2" in refused.err
    assert not Image.objects.exists()


# The command as it is, but it stops itself once half of the labels are in the transaction.
HALFWAY = """
import os, signal, sys
from imagejury import cli, install
install.start_django()
from imagejury.core import bulk_rows
insert = bulk_rows.insert_columns
bulk_rows.insert_columns = lambda *given: (insert(*given), os.kill(os.getpid(), signal.SIGSTOP))
cli.main(sys.argv[1:])
"""


def test_an_import_killed_halfway_shows_nothing_and_completes_when_run_again(
    transactional_db, folder
):
    ratings = "".join(f"007,alpha,r{n},quality,3\n" for n in range(20_000))
    data = folder(PLAIN | {"ratings.csv": PLAIN["ratings.csv"] + ratings})
    arguments = ["import", data, "--benchmark", "b"]
    with subprocess.Popen([IMAGEJURY[0], "-c", HALFWAY, *arguments], env=environment()) as process:
        _, status = os.waitpid(process.pid, os.WUNTRACED)
        try:
            assert os.WIFSTOPPED(status)
            assert not any(row_counts().values())
        finally:
            process.send_signal(signal.SIGKILL)
    assert not any(row_counts().values())
    subprocess.run([*IMAGEJURY, *arguments], env=environment(), check=True, capture_output=True)
    assert (Output.objects.count(), Score.objects.count()) == (4, 20_006)
    assert not [path for path in (settings.HOME / "scratch").iterdir() if path.is_dir()]
    Score.objects.all().delete()  # Or SQLite's clean-up scans them once for each rater.


@pytest.mark.parametrize(
    ("row", "said"),
    [
        ("1,FLUX 1,ann,look,3", '"flux-1" and "FLUX 1" look alike, and count as two models'),
        ("1,flux-1,ａnn,look,3", '"ann" and "ａnn" look alike, and count as two raters'),
        ("1,flux-1,ann,look.,3", '"look" and "look." look alike, and count as two dimensions'),
    ],
)
def test_one_name_typed_in_two_ways_is_warned_of(bring, row, said):
    ratings = "prompt,model,rater,dimension,value\n1,flux-1,ann,look,4\n1,flux-1.1,bo,look,2\n"
    assert "alike" not in bring({"prompts.csv": "id,prompt\n1,x\n", "ratings.csv": ratings}).err
    assert said in bring({"ratings.csv": ratings + row}).err


@pytest.mark.parametrize("index_cost", [4, 1000], ids=["sound estimates", "wrong estimates"])
def test_a_large_import_after_a_small_one_reads_no_table_once_a_row(bring, index_cost):
    if connection.vendor != "postgresql":
        pytest.skip("Only Postgres caches the plans that check foreign keys.")
    bring(PLAIN)
    with connection.cursor() as cursor:
        cursor.execute("ANALYZE benchmarks_output, benchmarks_prompt")
        cursor.execute(f"SET LOCAL random_page_cost = {index_cost}")
        bring(PLAIN, slug="small")
        scanned = "SELECT sum(seq_tup_read) FROM pg_stat_xact_user_tables"
        cursor.execute(scanned)
        (before,) = cursor.fetchone()
        rows = "".join(f"prompt {n},alpha,3\n" for n in range(2000))
        assert bring({"t.csv": f"prompt,model,score\n{rows}"}, slug="large").code == 0
        cursor.execute(scanned)
        assert cursor.fetchone()[0] - before < 2000 * 200


def test_a_refusal_ends_with_the_whole_command_that_works(bring, cli):
    table = "id,prompt,model,quality\n1,a cat,ash,4\n2,a dog,ash,3\n"
    refused = bring({"my scores.csv": table})
    command = shlex.split(refused.err.splitlines()[-1].removeprefix("imagejury "))
    assert refused.code == 1 and cli(*command).totals["observations"] == 2


def test_prompts_whose_ids_were_taken_for_texts_are_refused_until_that_is_undone(db, cli, tmp_path):
    rows = (f"coco_{n},{model},ann,{n}\n" for n in (1, 2, 3) for model in ("alpha", "beta"))
    (labels := tmp_path / "ratings.csv").write_text("prompt,model,rater,value\n" + "".join(rows))
    (prompts := tmp_path / "prompts.csv").write_text("id,prompt\ncoco_1,a\ncoco_2,b\ncoco_3,c\n")
    record = cli("import", labels, "--benchmark", "b", "--json").json["import"]
    refused = cli("import", prompts, "--benchmark", "b")
    assert 'prompts.csv, row 2: the id "coco_1" is here already' in refused.err
    assert refused.code == 1 and f"Undo import {record}" in refused.err
    cli("undo", "b")
    cli("import", prompts, "--benchmark", "b")
    totals = cli("import", labels, "--benchmark", "b", "--json").json
    assert (totals["prompts"], totals["observations"]) == (3, 6)
