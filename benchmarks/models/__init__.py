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
from benchmarks.models.observations import Change, Judge, Preference, Score, Source
from benchmarks.models.transfers import ApiToken, Export, Import, Submission
from benchmarks.models.versions import Version

__all__ = [
    "ApiToken",
    "Benchmark",
    "Category",
    "Change",
    "Element",
    "Export",
    "Image",
    "Import",
    "Judge",
    "Model",
    "Output",
    "Preference",
    "Prompt",
    "PromptInput",
    "Score",
    "Source",
    "Submission",
    "Version",
]
