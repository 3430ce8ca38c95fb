"""A table whose rows set two outputs against each other."""

from collections.abc import Generator, Iterable, Iterator
from functools import partial
from itertools import repeat

from benchmarks.files import cells, limits
from benchmarks.files.blocks import Distinct
from benchmarks.files.findings import Report, quoted, refusal
from benchmarks.files.rows import Row
from benchmarks.files.tables import Table
from benchmarks.formats.base import label_blocks, row_records, vote_tables
from benchmarks.formats.base.records import Record
from benchmarks.formats.mapping import contents
from benchmarks.formats.mapping.patterns import Found
from benchmarks.formats.mapping.row_subjects import Subjects

_COUNTS = {"votes_a": "model_a", "votes_b": "model_b", "ties": "tie"}
_SHARES = {1.0: "model_a", 0.0: "model_b", 0.5: "tie"}
_MOST_COUNTED = 100_000


def read(subjects: Subjects, table: Table) -> Iterator[Record]:
    if "votes_a" in subjects.has:
        _check_total(subjects)
    known = set(subjects.reading.known.models)
    if not subjects.fit_columns(label_blocks.OF_VOTES) or subjects.patterns:
        return _rows(subjects, known, subjects.layout.rows(table))

    def winner(row: Row) -> str:
        return next((each for _, each, _ in _answers(subjects, row, "", "")), "")

    def introduce_models(row: Row) -> Generator[Record, None, bool]:
        _note_new(subjects, known, row, row.text("model_a"), row.text("model_b"))
        yield from ()
        return True

    columns = label_blocks.votes(subjects.reading, Row.need, winner)
    columns.subjects["prompt"] = Distinct(*subjects.prompt_fields), subjects.introduce_prompt
    for side in ("model_a", "model_b") if known else ():
        columns.subjects[f"new {side}"] = Distinct(side), introduce_models
    return columns.read(subjects.layout.in_blocks(table), partial(_rows, subjects, known))


def _note_new(subjects: Subjects, known: set[str], row: Row, *models: str) -> None:
    for model in set(models) - known if known else ():
        known.add(model)
        cause = f"the model {quoted(model)} is new to this benchmark."
        subjects.reading.report.warn(row.table.name, cause, row.line)


def _rows(subjects: Subjects, known: set[str], rows: Iterable[Row]) -> Iterator[Record]:
    reading, has_images = subjects.reading, bool(subjects.has & {"image_a", "image_b"})
    said_a: Found = {}
    said_b: Found = {}
    for row in rows:
        if subjects.patterns:
            said_a, said_b = (subjects.said_by(row, row.raw(f"image_{side}")) for side in "ab")
        key, prompt = subjects.prompt(row, said_a)
        a, b = subjects.model(row, "model_a", said_a), subjects.model(row, "model_b", said_b)
        samples = [row.whole("sample_a"), row.whole("sample_b")]
        answers = list(_answers(subjects, row, a, b))
        if row.faulty:
            continue
        if prompt:
            yield prompt
        _note_new(subjects, known, row, a, b)
        sides = [("a", a, said_a), ("b", b, said_b)] if has_images else []
        for place, (side, model, said) in enumerate(sides):
            image = row.raw(f"image_{side}")
            # Two samples of one model differ only by their images' names, so those are kept.
            if key and (subjects.is_there(image) or (a == b and image)):
                output = subjects.output(row, key, model, image, said, f"sample_{side}")
                samples[place] = output.sample
                yield output
            elif image:
                why = "are not there" if key else "have no prompt"
                reading.report.leave(row.table.name, f"the images that it names, which {why}")
        for answer, winner, count in answers:
            if vote := row_records.vote_of(
                reading, answer, key, a, b, winner, samples[0], samples[1], count
            ):
                yield from repeat(vote, count)


def _check_total(subjects: Subjects) -> None:
    """Add up a table's counts before any is turned into so many votes."""
    total, layout = 0, subjects.layout
    for row in layout.rows(layout.open(Report())):
        total += sum(min(row.whole(column), _MOST_COUNTED) for column in _COUNTS)
        if total > limits.COUNTED_VOTES:
            cause = f"counts over {limits.COUNTED_VOTES:,} votes by row {row.line:,}, the limit."
            raise refusal(subjects.reading.name(layout.path), cause)


def _answers(subjects: Subjects, row: Row, a: str, b: str) -> Iterator[tuple[Row, str, int]]:
    """Yield each answer as a row with its rater, with its winner and how many gave it."""
    columns = row.columns
    if "winner" in columns:
        value = row.raw("winner")
        if value in vote_tables.WINNERS and not subjects.reading.meanings:
            yield row, value, 1
            return
        listed = None if value in (a, b) else contents.several(value)
        if listed is None and not (
            row.text("winner") or len(subjects.layout.parts) > 1 or value is None
        ):
            row.problem(vote_tables.unknown_winner(""))
        for answer in [row] if listed is None else row_records.answers_in(row, "winner", listed):
            if winner := _winner(subjects, answer, a, b):
                yield answer, winner, 1
            row.faulty |= answer.faulty
    elif "votes_a" in columns:
        for column, winner in _COUNTS.items():
            if (count := row.whole(column)) > _MOST_COUNTED:
                row.problem(f"{column} is over {_MOST_COUNTED:,}, the limit for one row.")
            elif count:
                yield row, winner, count
    elif "share_a" in columns or "share_b" in columns:
        yield from ((row, winner, 1) for winner in _shared(row))
    elif "winner_model_a" in columns:
        yield row, vote_tables.flagged_winner(row), 1
    elif "winner" in subjects.has:
        row.problem(vote_tables.unknown_winner(""))


def _winner(subjects: Subjects, row: Row, a: str, b: str) -> str | None:
    reading, written = subjects.reading, row.text("winner")
    if not written:
        reading.report.leave_row(row.table.name, "pairs with no answer", row.line)
        return None
    if not reading.meanings.of(written):
        # An answer may name its side by the image, or by the header of the side's column.
        for column in ("image_a", "image_b", "model_a", "model_b"):
            header = cells.header_key(subjects.layout.columns.get(column, "").rpartition(".")[2])
            image = row.raw(column) if column.startswith("image") else None
            if written == image or (header and header == cells.header_key(written)):
                return f"model_{column[-1]}"
        if subjects.layout.from_zero and cells.header_key(written) in {"image0", "image1"}:
            return "model_b" if written.endswith("1") else "model_a"
    if winner := vote_tables.winner_of(written, a, b, reading.meanings):
        return winner
    reading.notes.unknown_answers[written] = None
    row.problem(vote_tables.unknown_winner(written))
    return None


def _shared(row: Row) -> Iterator[str]:
    """Read the winner from each side's share of the vote: 1, 0 or 0.5."""
    first, second = row.number("share_a"), row.number("share_b")
    share = first if first is not None else None if second is None else 1 - second
    if share is None:
        row.table.report.leave_row(row.table.name, "pairs with no answer", row.line)
    elif first == second == 0:
        yield "both_bad"
    elif first == second == 1:
        yield "tie"
    elif share in _SHARES and second in {None, 1 - share}:
        yield _SHARES[share]
    else:
        shown = " and ".join(f"{each:g}" for each in (first, second) if each is not None)
        row.problem(f"its sides have {shown}. Use 1 and 0, 0 and 1, or 0.5 each.")
