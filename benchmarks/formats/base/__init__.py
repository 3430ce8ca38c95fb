"""What every format is built from: the interface, the records, and shared readers and writers."""

from benchmarks.formats.base.interface import Format
from benchmarks.formats.base.reading import Reading
from benchmarks.formats.base.records import (
    About,
    OutputRecord,
    Picture,
    PromptRecord,
    Record,
    ScoreRecord,
    Series,
    SourceRecord,
    VoteRecord,
)
from benchmarks.formats.base.writing import Case, Export

__all__ = [
    "About",
    "Case",
    "Export",
    "Format",
    "OutputRecord",
    "Picture",
    "PromptRecord",
    "Reading",
    "Record",
    "ScoreRecord",
    "Series",
    "SourceRecord",
    "VoteRecord",
]
