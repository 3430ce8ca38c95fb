from annotation.models.own_prompts import OwnPrompt
from annotation.models.raters import (
    AS_FIRST_GIVEN,
    Assignment,
    Invite,
    Judgment,
    Rater,
    counted_judgments,
)
from annotation.models.reviews import DayScore, Facet, Note, Round, RoundAnswer, TaskScore, WorkDay
from annotation.models.studies import (
    HAS_ROOM,
    IS_COMPLETE,
    BonusSheet,
    Control,
    Scope,
    Study,
    StudyPrompt,
    Task,
    new_secret,
)
from annotation.models.teams import Person, Team
from annotation.models.wording import GuidelinePicture, PastEdition, Translation

__all__ = [
    "AS_FIRST_GIVEN",
    "HAS_ROOM",
    "IS_COMPLETE",
    "Assignment",
    "BonusSheet",
    "Control",
    "DayScore",
    "Facet",
    "GuidelinePicture",
    "Invite",
    "Judgment",
    "Note",
    "OwnPrompt",
    "PastEdition",
    "Person",
    "Rater",
    "Round",
    "RoundAnswer",
    "Scope",
    "Study",
    "StudyPrompt",
    "Task",
    "TaskScore",
    "Team",
    "Translation",
    "WorkDay",
    "counted_judgments",
    "new_secret",
]
