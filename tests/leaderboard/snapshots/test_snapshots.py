"""Freezing a board, and `verify`."""

import hashlib
import json
import subprocess
import zipfile

import pytest

from leaderboard.snapshots import bundles
from tests.leaderboard.labels import judged_benchmark, score, settle, source, vote
from tests.processes import IMAGEJURY, embedded_environment


@pytest.fixture
def freeze(cli, tmp_path):
    def run(*flags):
        path = tmp_path / "bundle.zip"
        return cli("snapshot", "shapes", "--json", "--output", path, *flags).json["snapshot"], path

    return run


def rewrite(path, name, change, *, reseal=False):
    """With `reseal`, as someone would who also puts the checksums and the id right."""
    with zipfile.ZipFile(path) as archive:
        files = {each: archive.read(each) for each in archive.namelist()}
    changed = change(files[name])
    assert changed != files[name]
    files[name] = changed
    if reseal:
        del files[bundles.MANIFEST]
        sums = {each: hashlib.sha256(data).hexdigest() for each, data in files.items()}
        files[bundles.MANIFEST] = json.dumps({"id": bundles._key(sums), "sha256": sums})
    with zipfile.ZipFile(path, "w") as archive:
        for each, data in files.items():
            archive.writestr(each, data)


def flip_a_vote(data):
    header, _, rows = data.partition(b"\n")
    return header + b"\n" + rows.replace(b",model_a,", b",model_b,", 1)


@pytest.mark.once
def test_another_install_verifies_a_bundle_until_one_vote_is_changed(judged, freeze, tmp_path):
    key, path = freeze()
    command, env = [*IMAGEJURY, "verify", path, "--id", key], embedded_environment(tmp_path / "new")
    sound = subprocess.run(command, env=env, capture_output=True, text=True)
    assert (sound.returncode, sound.stderr) == (0, "")
    assert "144 votes, 12 prompts, 4 raters" in sound.stdout
    rewrite(path, "votes.csv", flip_a_vote)
    changed = subprocess.run(command, env=env, capture_output=True, text=True)
    assert changed.returncode == 1
    assert changed.stderr == "bundle.zip: votes.csv was changed after it was frozen.\n"


def test_every_kind_of_board_comes_out_the_same_from_its_bundle(judged, freeze, cli):
    ratings = source(judged, "ratings")
    ratings.scores.filter(output__model__name="beta", output__prompt__split="test").delete()
    score(ratings, "alpha", "p0", "failed", rater="r9")
    score(ratings, "gamma", "p1", 3, rater=None)
    vote(source(judged), "alpha", "beta", prompt=None, rater=None)
    for flags in [
        ("votes",),
        ("votes", "--category", "signs"),
        ("votes", "--method", "win-rate"),
        ("ratings",),
        ("ratings", "--method", "win-rate"),
        ("ratings", "--metric", "distance"),
        ("distance",),
    ]:
        found = cli("verify", freeze("--board", *flags)[1])
        assert found.code == 0, (flags, found.err)


@pytest.mark.once
def test_names_that_a_reader_might_tidy_survive_the_bundle(db, freeze, cli):
    benchmark = judged_benchmark(("=1+1", "tie", ' a, "b"\n', "NA", "007", "7"), prompts=3)
    for number, key in enumerate(("1", "01", "'1")):
        benchmark.prompts.filter(key=f"p{number}").update(key=key)
    for name in ("votes", "ratings"):
        found = cli("verify", freeze("--board", name)[1])
        assert found.code == 0, found.err


@pytest.mark.once
def test_a_changed_vote_is_found_even_under_new_checksums(judged, freeze, cli):
    key, path = freeze()
    rewrite(path, "votes.csv", flip_a_vote, reseal=True)
    assert "its observations do not give its board" in cli("verify", path).err
    assert f"is not snapshot {key}" in cli("verify", path, "--id", key).err


@pytest.mark.once
def test_a_changed_score_on_the_board_is_found_too(judged, freeze, cli):
    def flatter(data):
        board = json.loads(data)
        board["rows"][1]["low"] += 0.01
        return json.dumps(board).encode()

    _, path = freeze("--board", "ratings")
    rewrite(path, "board.json", flatter, reseal=True)
    assert "beta: low is" in cli("verify", path).err


@pytest.mark.once
def test_a_board_in_another_order_is_found_too(judged, freeze, cli):
    def reverse(data):
        board = json.loads(data)
        return json.dumps({**board, "rows": board["rows"][::-1]}).encode()

    _, path = freeze()
    rewrite(path, "board.json", reverse, reseal=True)
    assert "gamma stands where alpha should" in cli("verify", path).err


@pytest.mark.parametrize("damage", ["cut", "text", "no manifest", "null settings", "absent"])
@pytest.mark.once
def test_what_is_no_bundle_is_refused_in_one_line(judged, freeze, cli, damage):
    _, path = freeze()
    if damage == "no manifest":
        zipfile.ZipFile(path, "w").close()
    elif damage == "null settings":
        rewrite(path, "settings.json", lambda _: b"null", reseal=True)
    elif damage == "absent":
        path.unlink()
    else:
        path.write_bytes(path.read_bytes()[:900] if damage == "cut" else b"model_a,model_b\n")
    found = cli("verify", path)
    assert (found.code, found.out, found.err.count("\n")) == (1, "", 1)
    assert "bundle.zip" in found.err


@pytest.mark.once
def test_a_bundle_that_was_unpacked_verifies_as_a_folder_or_zipped_again(judged, freeze, cli):
    key, path = freeze()
    folder = path.with_name("unpacked")
    with zipfile.ZipFile(path) as archive:
        archive.extractall(folder)
    with zipfile.ZipFile(path, "w") as archive:
        for file in folder.iterdir():
            archive.write(file, f"unpacked/{file.name}")
            archive.writestr(f"__MACOSX/unpacked/._{file.name}", b"\0")
    assert [cli("verify", each, "--id", key).code for each in (folder, path)] == [0, 0]
    (folder / "votes.csv").write_bytes(flip_a_vote((folder / "votes.csv").read_bytes()))
    assert "votes.csv was changed" in cli("verify", folder).err


def test_a_snapshot_stays_as_it_was_while_its_board_moves_on(judged, freeze, client):
    key, path = freeze()
    assert freeze()[0] == key
    frozen = path.read_bytes()
    before = client.get(f"/snapshots/{key}.json").json()
    vote(source(judged), "gamma", "alpha", times=200)
    settle(judged)
    assert freeze()[0] != key
    assert client.get(f"/snapshots/{key}.json").json() == before
    assert client.get(f"/snapshots/{key}.zip").content == frozen
    entry = client.get(f"/snapshots/{key}.bib").text
    assert entry.startswith(f"@misc{{shapes-{key[:8]},")
    assert f"url = {{http://testserver/snapshots/{key}}}" in entry
