import io
import json
import unicodedata

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.files import cells, columns, json_files, limits
from benchmarks.files.findings import Report
from benchmarks.files.tables import Table, write_csv
from benchmarks.formats.base.vote_tables import WINNERS, read_votes
from imagejury.core.errors import InputError

CLEAN = 'id,prompt,value\n007,"A café, red",1.5\n1e5,dog,-2.25\nNA,Über cat,3\n'
ROWS = [("007", "A café, red", 1.5), ("1e5", "dog", -2.25), ("NA", "Über cat", 3.0)]
SEMICOLONS = "id;prompt;value\n007;A café, red;1,5\n1e5;dog;-2,25\nNA;Über cat;3\n"


@pytest.fixture
def saved(tmp_path):
    def save(content, name="t.csv"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save


def read(path):
    table = Table(path, ["id", "prompt"], ["value"])
    return [(row.need("id"), row.need("prompt"), row.number("value")) for row in table]


def problems(path):
    with pytest.raises(InputError) as caught:
        read(path)
    return [str(problem) for problem in caught.value.problems]


SAVED = {
    "clean": CLEAN,
    "semicolons and decimal commas": SEMICOLONS,
    "tabs": SEMICOLONS.replace(";", "\t"),
    "sep line": "sep=;\n" + SEMICOLONS,
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "utf-16 with no mark": CLEAN.encode("utf-16-be"),
    "windows": CLEAN.replace("\n", "\r\n").encode("cp1252"),
    "old mac": CLEAN.replace("\n", "\r"),
    "decomposed accents": unicodedata.normalize("NFD", CLEAN),
    "header case": CLEAN.replace("id,prompt,value", " ID , Prompt ,VALUE"),
    "title rows": '"My" prompts, v2\n\n' + CLEAN,
    "empty rows": CLEAN.replace("\n1e5", "\n\n,,\n  \n1e5") + ",,\n\n",
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "spaces after separators": CLEAN.replace('007,"', '007, "').replace(",dog", ", dog "),
    "totals": CLEAN + "Total,,2.25\n",
    "units": CLEAN.replace("value\n", "value\n,,[pt]\n"),
    "two files joined": CLEAN.replace("\nNA", "\nid,prompt,value\nNA"),
    "fenced": f"```csv\n{CLEAN}```\n",
}


@pytest.mark.parametrize("how", SAVED)
def test_a_table_reads_the_same_however_it_was_saved(saved, how):
    assert read(saved(SAVED[how])) == ROWS


@pytest.mark.parametrize(
    ("codec", "prompt"),
    [
        ("cp1251", "Рыжая кошка на крыше"),
        ("cp932", "赤い車のイラスト"),
        ("gb18030", "一只红色的猫在屋顶上"),
        ("cp949", "지붕 위의 빨간 고양이"),
        ("cp1250", "biały pies i żółta piłka"),
        ("cp1252", "a “red” façade – 5 €"),
    ],
)
def test_a_windows_code_page_is_recognised_and_warned_of(saved, codec, prompt):
    report = Report()
    table = Table(saved(f"id,prompt\n1,{prompt}\n".encode(codec)), ["prompt"], report=report)
    assert [row.text("prompt") for row in table] == [prompt]
    assert codec in report.warnings[0].cause


def test_utf8_with_one_bad_byte_is_not_read_in_silence(saved):
    report = Report()
    Table(saved(CLEAN.encode() + b"x,\xe9,1\n"), ["prompt"], report=report)
    assert "which is a guess" in report.warnings[0].cause


def test_text_past_the_sample_is_utf8_or_is_refused_by_line(saved, monkeypatch):
    monkeypatch.setattr(limits, "ENCODING_SAMPLE_BYTES", 100)
    start = b"id,prompt\n" + b"1,dog\n" * 5000
    assert read(saved(start + "2,café\n".encode()))[-1][1] == "café"
    assert "line 5002 is not valid UTF-8" in problems(saved(start + b"2,caf\xe9\n"))[0]


def test_a_sample_that_ends_inside_a_character_is_still_utf8(saved, monkeypatch):
    for size in range(20, 26):
        monkeypatch.setattr(limits, "ENCODING_SAMPLE_BYTES", size)
        assert read(saved("id,prompt\n1,赤い車のイラスト\n"))[0][1] == "赤い車のイラスト"


def test_a_workbook_reads_from_the_sheet_that_has_the_columns(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Notes"])
    sheet = book.create_sheet("Data")
    for row in [["A title"], [], [None, "Id", "Prompt", "Value"], *[[None, *r] for r in ROWS]]:
        sheet.append(row)
    sheet["B4"], sheet["B4"].number_format = 7, "000"
    book.save(tmp_path / "t.xlsx")
    assert read(tmp_path / "t.xlsx") == ROWS


def test_json_json_lines_and_parquet_are_tables_too(saved, tmp_path):
    records = [dict(zip(["id", "prompt", "value"], row, strict=True)) for row in ROWS]
    pq.write_table(pa.Table.from_pylist(records), tmp_path / "t.parquet")
    assert read(tmp_path / "t.parquet") == ROWS
    assert read(saved(json.dumps(records, indent=1).encode("utf-16"), "t.json")) == ROWS
    assert read(saved(json.dumps({"rows": records}), "t.json")) == ROWS
    assert read(saved("\n".join(map(json.dumps, records)), "no-extension")) == ROWS


def test_a_json_list_reads_the_same_wherever_a_chunk_ends(saved, monkeypatch):
    records = [{"id": "é" * i, "n": [1.5e-7, True, None, -i]} for i in range(40)]
    path = saved(json.dumps(records), "t.json")
    for chunk in range(3, 60):
        monkeypatch.setattr(json_files, "_CHUNK", chunk)
        assert [r for _, r in json_files.json_records(path, "t", Report())] == records


def test_every_faulty_row_is_named_as_a_spreadsheet_numbers_it(saved):
    text = 'Title\n\nid,prompt,value\n1,"two\nlines",x\n\n2,a, red car,1\n3,,inf\n4,"Hi" sign,1\n'
    assert [p.split(":")[0] for p in problems(saved(text))] == [
        f"t.csv, row {row}" for row in (4, 6, 7, 7, 8)
    ]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "is empty"),
        ("id,text\n1,a\n", 'has no column "prompt". Its columns are "id", "text"'),
        ("id,prompt,Prompt\n1,a,b\n", "two columns named"),
        ('id,prompt\n1,"open\n2,b\n', "row 2: a quotation mark"),
        ("id;prompt;value\n1;a;1,234\n", "could mark decimals or thousands"),
        (b"\x80\x04\x95pickled", "is a pickle"),
        (b"PK\x03\x04broken", "not a readable xlsx"),
        (b"PAR1broken", "damaged or cut-off Parquet"),
        ('[{"id": 1, "prompt": "a"}, {"id"', "ends too early"),
        ("[" * 100_000, "deep"),
        ('[{"id":' + "[" * limits.JSON_DEPTH + "]" * limits.JSON_DEPTH + "}]", "deep"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_a_file_that_cannot_be_read_says_why(saved, content, cause):
    assert cause in problems(saved(content))[0]


@pytest.mark.parametrize(
    ("neighbour", "written", "value"),
    [
        ("0,5", "1,234", 1.234),
        ("0.5", "1,234", 1234),
        ("0,5", "1.234", 1234),
        ("1", "1.234", 1.234),
    ],
)
def test_its_neighbours_settle_a_number_that_could_be_read_two_ways(
    saved, neighbour, written, value
):
    assert read(saved(f"id;prompt;value\n1;a;{written}\n2;b;{neighbour}\n"))[0][2] == value


@settings(deadline=None, derandomize=True, max_examples=200)
@given(st.text("=+-@'\" ,;\t\n1ae.", min_size=1).map(cells.text).filter(bool))
def test_a_written_cell_is_no_formula_and_reads_back_unchanged(tmp_path_factory, text):
    stream = io.StringIO()
    write_csv(stream, ["id", "prompt"], [["1", text]])
    path = tmp_path_factory.getbasetemp() / "written.csv"
    path.write_text(stream.getvalue())
    assert read(path) == [("1", text, None)]
    cell = cells.escape(text)
    assert cell[0] not in "=+-@" or float(cell) <= 0


@pytest.fixture(params=[0, 10**9], ids=["arrow", "row by row"])
def either_path(request, monkeypatch):
    monkeypatch.setattr(columns, "ARROW_FROM_BYTES", request.param)


@pytest.mark.parametrize(
    "text",
    [
        "model_a,model_b,winner,prompt\nx,y,model_a,007\ny ,z,tie (bothbad),7\n",
        "Votes\n\nLeft;Right;Winner;question_id\nx;y;left;007\n;;;\ny;z;Both Bad;7\n",
        'model_a, model_b, winner, prompt\n"x", "y", x, 007\ny, z, both_bad, 7\n',
    ],
)
def test_votes_come_as_arrays(saved, either_path, text):
    votes = read_votes(saved(text))
    assert [
        (votes.models[a], votes.models[b], WINNERS[winner], votes.prompt.values[prompt])
        for a, b, winner, prompt in zip(
            votes.a, votes.b, votes.winner, votes.prompt.codes, strict=True
        )
    ] == [("x", "y", "model_a", "007"), ("y", "z", "both_bad", "7")]
    assert votes.rater is None


def test_every_bad_vote_is_named(saved, either_path):
    with pytest.raises(InputError) as caught:
        read_votes(saved("model_a,model_b,winner\nx,y,lft\nx,y,tie\n,y,tie\n", "votes.csv"))
    assert str(caught.value).splitlines() == [
        'votes.csv, row 2: winner is "lft". Use model_a, model_b, tie or both_bad.',
        "votes.csv, row 4: model_a is empty.",
    ]
