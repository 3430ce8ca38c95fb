"""What holds for any input to the parsers that we wrote. Seeded, so that a failure repeats."""

import io
import json

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from benchmarks.files import cells, json_files
from benchmarks.files.findings import Report
from benchmarks.files.tables import Table, write_csv
from tests.benchmarks import mutants

pytestmark = pytest.mark.once
SEEDED = settings(
    derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)

TEXT = st.text(st.characters(codec="utf-8", exclude_characters="\0"), max_size=12)
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | TEXT,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TEXT, inner, max_size=3),
    max_leaves=6,
)


@SEEDED
@given(st.text("=+-@'\t\r a1", max_size=6))
def test_a_cell_is_never_a_formula_and_reads_back(text):
    cell = cells.escape(text)
    assert cells.unescape(cell) == text
    assert not cell.startswith(("=", "@"))


@SEEDED
@given(st.floats(-1e99, 1e99), st.sampled_from(".,"))
def test_a_number_reads_back_with_either_decimal_mark(value, mark):
    assert cells.number(repr(value).replace(".", mark), lambda: mark) == value


@SEEDED
@given(st.lists(TEXT, min_size=1, max_size=5), st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]))
def test_a_table_that_we_wrote_reads_back(tmp_path, texts, encoding):
    write_csv(out := io.StringIO(), ["id", "prompt"], enumerate(texts))
    (path := tmp_path / "t.csv").write_bytes(out.getvalue().encode(encoding))
    read = [row.text("prompt") for row in Table(path, ["id", "prompt"])]
    assert [each.split() for each in read] == [cells.text(each).split() for each in texts]


@SEEDED
@given(
    st.lists(st.dictionaries(TEXT, VALUES, max_size=3), min_size=1, max_size=4),
    st.sampled_from([None, 1, "lines"]),
    st.integers(8, 64),
)
def test_streamed_json_equals_json_whatever_the_chunk(tmp_path, monkeypatch, items, form, chunk):
    text = "\n".join(map(json.dumps, items)) if form == "lines" else json.dumps(items, indent=form)
    monkeypatch.setattr(json_files, "_CHUNK", 1 << 20 if form == "lines" else chunk)
    (path := tmp_path / "t.json").write_text(text)
    assert [item for _, item in json_files.json_records(path, "t.json", Report())] == items


@settings(SEEDED, max_examples=600)
@given(st.data())
def test_a_damaged_file_is_read_or_refused_and_never_crashes(data):
    files, name, sound = mutants.TARGETS[data.draw(st.integers(0, len(mutants.TARGETS) - 1))]
    start = data.draw(st.integers(0, len(sound)))
    end = start + data.draw(st.integers(0, 12))
    patch = data.draw(st.binary(max_size=4) | VALUES.map(lambda v: json.dumps(v).encode()))
    mutants.read(files, name, sound[:start] + patch + sound[end:])
