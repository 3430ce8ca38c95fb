from benchmarks.models.catalogue import (
    Benchmark,
    Category,
    Element,
    Image,
    Model,
    Output,
    Prompt,
    PromptInput,
)
from benchmarks.models.job import Job
from benchmarks.models.observations import Change, Judge, Preference, Score, Source

__all__ = [
    "Benchmark",
    "Category",
    "Change",
    "Element",
    "Image",
    "Job",
    "Judge",
    "Model",
    "Output",
    "Preference",
    "Prompt",
    "PromptInput",
    "Score",
    "Source",
]
