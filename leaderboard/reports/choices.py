"""What can be asked of a report."""

from dataclasses import dataclass

from django.utils.text import slugify

from imagejury.core.inputs import ask

_PICKS = {"random": "At random", "extremes": "Our largest wins and losses"}
#: In a report's folder, for `report --again`.
FILE = "choices.json"


@dataclass(frozen=True)
class ReportChoices:
    benchmarks: list[str] = ask([], "Further ones for the table.", metavar="SLUG,…")
    board: list[str] = ask(
        [],
        "A column. SLUG/overall is the overall board, and SLUG/all is every board.",
        label="Columns",
        metavar="SLUG/BOARD",
        repeated=True,
    )
    by_category: bool = ask(False, label="Add a column for each category")
    category: list[str] = ask([], label="Or these categories", metavar="NAME", repeated=True)
    model: list[str] = ask(
        [], "By default all, best first.", label="Rows", metavar="MODEL", repeated=True
    )
    ours: str = ask("", "By default the study's, or the best.", label="Our model", metavar="MODEL")
    study: str = ask("", "Its boards and models, in place of all that people judged.")
    no_published: bool = ask(False, label="Leave out published rows")
    intervals: bool = ask(False, label="Show 95% intervals")
    private: bool = ask(False, label="Include private models and hidden labels")
    width: float = ask(
        6.5,
        "Of the paper's text, in inches. At 6 or more it has two columns.",
        label="Page width",
        min_value=4,
        max_value=12,
    )
    pick: str = ask("random", label="Prompts of the grid", choices=_PICKS)
    count: int = ask(5, label="How many prompts", min_value=1, max_value=20)
    seed: int = ask(0, min_value=0)
    prompts: list[str] = ask([], "Ids, with commas.", label="Or these prompts", metavar="ID,…")
    prefix: str = ask("", "For labels and figures' files, if a paper has several reports.")

    def named(self, name: str, number: int) -> str:
        """What the `number`-th table or figure of a kind is called."""
        return slugify(f"{self.prefix} {name}") + f"-{number}" * (number > 1)

    @property
    def column_width(self) -> float:
        return (self.width - 0.25) / 2 if self.width >= 6 else self.width
