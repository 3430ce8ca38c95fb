from annotation.models.raters import Assignment, Judgment, Rater, counting
from annotation.models.studies import POSITIONS, Control, Study, Task, new_secret

__all__ = [
    "POSITIONS",
    "Assignment",
    "Control",
    "Judgment",
    "Rater",
    "Study",
    "Task",
    "counting",
    "new_secret",
]
