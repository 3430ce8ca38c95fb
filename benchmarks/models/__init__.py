from benchmarks.models.cards import ModelCard
from benchmarks.models.catalogue import (
    SLUG,
    Benchmark,
    Category,
    Element,
    Image,
    Model,
    Output,
    Prompt,
    PromptInput,
)
from benchmarks.models.hidden import CodeName, PrivateName, WithdrawnImage
from benchmarks.models.history import FormerName, ImportRecord, Restatement, Trash
from benchmarks.models.observations import (
    ModelScore,
    Observer,
    Preference,
    Score,
    Source,
    StaleMark,
)
from benchmarks.models.standards import StandardCopy
from benchmarks.models.transfers import ApiToken, Export, Import, KeptReply, Submission, UploadPart
from benchmarks.models.versions import Version, VersionCategory

__all__ = [
    "SLUG",
    "ApiToken",
    "Benchmark",
    "Category",
    "CodeName",
    "Element",
    "Export",
    "FormerName",
    "Image",
    "Import",
    "ImportRecord",
    "KeptReply",
    "Model",
    "ModelCard",
    "ModelScore",
    "Observer",
    "Output",
    "Preference",
    "PrivateName",
    "Prompt",
    "PromptInput",
    "Restatement",
    "Score",
    "Source",
    "StaleMark",
    "StandardCopy",
    "Submission",
    "Trash",
    "UploadPart",
    "Version",
    "VersionCategory",
    "WithdrawnImage",
]
