from annotation.models.raters import Assignment, Judgment, Rater, counted_judgments
from annotation.models.studies import POSITIONS, Control, Study, Task, new_secret

__all__ = [
    "POSITIONS",
    "Assignment",
    "Control",
    "Judgment",
    "Rater",
    "Study",
    "Task",
    "counted_judgments",
    "new_secret",
]
