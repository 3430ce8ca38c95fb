from annotation.models.raters import COUNTING, Assignment, Judgment, Rater, counting
from annotation.models.studies import POSITIONS, Control, Study, Task, new_secret
from annotation.models.throttle import Tally

__all__ = [
    "COUNTING",
    "POSITIONS",
    "Assignment",
    "Control",
    "Judgment",
    "Rater",
    "Study",
    "Tally",
    "Task",
    "counting",
    "new_secret",
]
