"""The four published benchmarks, with all that their downloads hold."""

import pytest

from benchmarks.formats.base.records import PromptRecord, ScoreRecord
from benchmarks.models import Output
from tests.benchmarks import published
from tests.benchmarks.readings import read
from tests.benchmarks.sample_files import BLUE, GREY, RED, means, zipped


def test_pqpps_subfolders_are_named_and_not_read(folder):
    more = {
        "generative_models_scores/all.csv": "image_id,best_caption,score\n901,A kite,1\n",
        "retrieval/clip/test.csv": "prompt,precision\nA kite,1\n",
        "retrieval_models_scores/rr.pickle": b"\x80\x04",
    }
    found = read(folder(published.PQPP | more))
    assert len(found.of(ScoreRecord)) == 12
    assert all(name in found.unread for name in more)


def test_echos_inputs_are_ids_until_its_script_has_saved_them(folder):
    rows = [{"id": key, "prompt": "add snow", "input_images": ["GmXq1"]} for key in ("a", "b", "c")]
    files = {
        "image_to_image/test-00000-of-00001.parquet": published.parquet(rows),
        "data/images_to_image/a/input_images/input_1.png": RED,
        "data/images_to_image/b/input_images/input_1.png": GREY,
        "data/images_to_image/b/crops/input_1_crop_1.png": BLUE,
    }
    found = read(folder(files))
    inputs = [[picture.read() for picture in p.inputs] for p in found.of(PromptRecord)]
    assert inputs == [[RED], [BLUE], []]
    assert "not downloaded: 1 (row 3)" in found.unread


def test_echos_assignments_for_text_to_image_are_kept(folder):
    file = folder({"t2i.json": {"a": {"Text Rendering Accuracy": 1}}}) / "t2i.json"
    (prompt,) = read(file, stored={"a": "a sign"}).of(PromptRecord)
    assert prompt.extra == {"metrics": {"Text Rendering Accuracy": 1}}


@pytest.mark.parametrize("name", ["output", "our-team"])
def test_an_ntire_submission_is_a_metric_and_leaves_the_labels_alone(bring, name):
    bring({"train_list.json": published.EVALMUSE_LISTS})
    said = {"total_score": 4.5, "element_score": {"mat (object)": 1}}
    done = bring({f"{name}.json": [record | said for record in published.EVALMUSE_LISTS]})
    assert "taken for predictions" in done.err
    assert means("b", "ratings.alignment") == {"sdxl": 4, "kolors": 2}
    assert means("b", name) == {"sdxl": 4.5, "kolors": 4.5}


def test_evalmuses_images_are_joined_from_their_parts(bring):
    whole = zipped({"images/sdxl/00110.png": RED, "images/kolors/00110.png": BLUE})
    parts = {"images.zip.part-aa": whole[:100], "images.zip.part-ab": whole[100:]}
    assert "Not read" not in bring({"train_list.json": published.EVALMUSE_LISTS, **parts}).err
    assert Output.objects.filter(image__isnull=False).count() == 2
    del parts["images.zip.part-ab"]
    assert "cut off" in bring({"train_list.json": published.EVALMUSE_LISTS, **parts}).err


def test_kris_benchs_own_scores_are_read_from_0_to_100(folder):
    marks = {"consistency": 4, "instruction": 2, "quality": 5, "knowledge": 1}
    entry = {f"{name}_score": mark for name, mark in marks.items()} | {"explain": ""}
    found = read(folder(published.KRIS | {"results/bagel/physics/metrics.json": {"1": entry}}))
    assert [found.means(name)["bagel"] for name in (*marks, "overall")] == [75, 25, 100, 0, 50]
    assert found.unread == 'results/bagel/physics/metrics.json: the column "explain"'
