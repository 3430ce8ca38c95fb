"""A table that is read by columns gives what it gives row by row, faults included."""

import csv
import tempfile
from pathlib import Path
from unittest.mock import patch

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.formats import registry
from benchmarks.formats.base.reading import Reading
from benchmarks.formats.base.records import Labels, OutputRecord, ScoreRecord, VoteRecord
from imagejury.core.errors import InputError

pytestmark = pytest.mark.once

#: Each column's usual cells, and then its odd ones.
CELLS = {
    "prompt": (["p1", "p2", " p3"], ["", "Average", "a cat"]),
    "model": (["x", "y"], ["", '["x", "y"]']),
    "model_a": (["x", "y"], ["z", "", "Total", "model_a"]),
    "model_b": (["z", "left"], ["x"]),
    "winner": (["model_a", "B", "tie"], ["", "x", "left", "perhaps", '["tie"]']),
    "value": (["1", "4 - Good", "2.50", "yes"], ["", "NA", "1,500", "[1, 2]", "high"]),
    "rater": (["ann", "'=ben", ""], ["mean"]),
    "anony": (["true", "False"], ["maybe"]),
    "sample": (["0", "1", ""], ["-1"]),
}
TABLES = {
    "votes": ["model_a", "model_b", "winner", "prompt", "rater", "anony"],
    "ratings": ["prompt", "model", "value", "rater", "sample"],
}


@st.composite
def tables(draw):
    name = draw(st.sampled_from(list(TABLES)))
    usual = st.tuples(*(st.sampled_from(CELLS[each][0]) for each in TABLES[name])).map(list)
    rows = draw(st.lists(usual, min_size=12, max_size=30))
    for _ in range(draw(st.integers(0, 3))):
        row, at = draw(st.sampled_from(rows)), draw(st.integers(0, len(TABLES[name]) - 1))
        row[at] = draw(st.sampled_from(CELLS[TABLES[name][at]][1]))
    for line in draw(st.lists(st.sampled_from([[], TABLES[name], ["x", "z"]]), max_size=1)):
        rows.insert(draw(st.integers(0, len(rows))), line)
    return name, rows


def read(path, in_columns):
    reading, records = Reading(path, path), []
    reading.in_columns = in_columns
    try:
        records = list(registry.records(reading, registry.detect(reading)))
    except InputError as error:
        reading.report.absorb(error)
    single = [x for r in records for x in (r.records() if isinstance(r, Labels) else [r])]
    found = {"problems": reading.report.listed(), "unread": reading.report.unread}
    if not reading.report.problems:
        found |= {"warnings": set(reading.report.warnings), "prompts": reading.index.texts}
        found["labels"] = [each for each in single if isinstance(each, ScoreRecord | VoteRecord)]
        outputs = (each for each in single if isinstance(each, OutputRecord))
        found["outputs"] = {(each.prompt, each.model, each.sample) for each in outputs}
    return found, sum(len(each) for each in records if isinstance(each, Labels))


def write(folder, name, rows, plain, parquet=False):
    path = folder / f"{name if plain else 'log'}.{'parquet' if parquet else 'csv'}"
    if plain:
        (folder / "prompts.csv").write_text("id,prompt\np1,a cat\np2,a dog\np3,an owl\n")
    if parquet:
        whole = [dict(zip(TABLES[name], row, strict=True)) for row in rows if len(row) > 2]
        pq.write_table(pa.Table.from_pylist(whole), path)
    else:
        with path.open("w", newline="") as file:
            csv.writer(file).writerows([TABLES[name], *rows])


@settings(max_examples=150, deadline=None)
@given(tables(), st.booleans(), st.booleans())
def test_both_ways_agree(table, plain, parquet):
    with (
        tempfile.TemporaryDirectory() as folder,
        patch("benchmarks.files.blocks.ROWS", 7),
        patch("benchmarks.formats.base.label_blocks.SHORTEST_RUN", 2),
    ):
        write(path := Path(folder), *table, plain, parquet)
        assert read(path, True)[0] == read(path, False)[0]


@pytest.mark.parametrize("name", TABLES)
@pytest.mark.parametrize("plain", [True, False])
def test_all_but_the_last_row_of_an_ordinary_table_go_by_columns(tmp_path, name, plain):
    write(tmp_path, name, [[CELLS[each][0][0] for each in TABLES[name]]] * 5000, plain)
    assert read(tmp_path, True)[1] == 4999


def test_a_fault_far_down_names_its_row(cli, tmp_path):
    rows = [["x", "z", "tie", "p1", "ann", "true"] for _ in range(9000)]
    rows[8500][2] = "perhaps"
    write(tmp_path, "votes", rows, plain=False)
    assert 'row 8502: winner is "perhaps"' in cli("import", tmp_path, "--benchmark", "b").err
