"""Two sentences for each metric, and its judge's instructions for the appendix."""

import re
from collections import defaultdict
from collections.abc import Iterator

from benchmarks.models import PromptInput
from imagejury.core.json_values import JSON
from imagejury.core.plurals import counted
from leaderboard.reports.markup import Bibliography, Paragraph, enumerated, sentence
from leaderboard.reports.subject import PROMPT_IDS, Column, Subject

_UNOFFICIAL = "It is not a figure of"  # True of every general metric, and of no interest.


def sentences(subject: Subject, column: Column, cited: Bibliography) -> list[str]:
    board, metric, details = column.summary, column.metric, _details(column)
    title = title_of(column)
    if official := column.entry.official:
        how = _with(details) or ", computed by its official scorer"
        tasks = len(board.average["weights"]) if board.average else 0
        mean = f"the mean over its {tasks} tasks" if tasks > 1 else "the mean over its images"
        first = f"The {title} score{cited.cite(official.standard.citation)} is {mean}{how}."
    elif metric:
        what = metric.in_a_paper or f"is an automatic metric ({metric.summary})"
        what = what.replace("{against}", _against(column, details))
        first = f"{title}{cited.cite(metric.citation)} {what}{_with(details)}."
    elif details:
        first = f"{title} is an automatic metric{_with(details)}."
    else:
        # `of_imported` has the rest of these together.
        said = definition(column) or sentence(f"{title}: {column.description}")
        return [said] * bool(column.description)
    differences = [each for each in board.differences if not each.startswith(_UNOFFICIAL)]
    if board.comparable:
        follow = "follow the published protocol, and so are comparable with published ones"
        return [first, f"Our {title} figures {follow}."]
    if differences:
        why = "; ".join(each[:1].lower() + each[1:].rstrip(".") for each in differences)
        name = f"Our result for {subject.name_of(column)}" if column.entry.official else title
        why = subject.with_titles(re.sub(PROMPT_IDS, "", why))
        return [first, f"{name} is not comparable with published figures: {why}."]
    return [first]  # `of_general` has the rest.


def definition(column: Column) -> str:
    """Its board's description as a sentence about the metric, if it can be made one."""
    title, description = title_of(column), column.description
    if description.casefold().startswith(title.casefold()):
        return sentence(description)
    article, _, rest = description.partition(" ")
    # A description that is a whole sentence is not what the metric "is".
    if article.lower() in ("a", "an", "the") and not re.search(r"\b(is|are)\b", rest):
        return sentence(f"{title} is {article.lower()} {rest}")
    return ""


def of_general(columns: list[Column]) -> list[str]:
    """Whether the metrics that are no benchmark's own can be compared with published figures."""
    alike = defaultdict(list)
    for column in columns:
        board, details = column.summary, _details(column)
        said = board.comparable or any(not x.startswith(_UNOFFICIAL) for x in board.differences)
        if not said and (column.metric or details):
            weights = "prompts and weights" if _with(details) else "prompts"
            depends = "prompts and judge" if details.get("judges") else weights
            alike[depends].append(title_of(column))
    return [
        f"Values of {enumerated(dict.fromkeys(titles))} depend on our {depends}, so they are not "
        "comparable with published ones."
        for depends, titles in alike.items()
    ]


def is_unknown(column: Column) -> bool:
    """Whether it is a metric of which only the scores are known."""
    return not (column.by_people or column.entry.official or column.metric or _details(column))


def of_imported(columns: list[Column]) -> list[str]:
    """Their scores came in a file, so who computed them is not known."""
    alike = defaultdict(list)
    for column in filter(is_unknown, columns):
        votes = column.summary.observed == "preferences"
        what = "per pair of images" if votes else "per image"
        alike["per model" if column.summary.method == "as-given" else what].append(title_of(column))
    if len(alike) == 1 and all(is_unknown(each) and each.description for each in columns):
        these = "these metrics" if columns[1:] else "this metric"
        return [f"We use existing values of {these}, computed {next(iter(alike))}."]
    each = (
        f"{enumerated(dict.fromkeys(titles))}, computed {what}" for what, titles in alike.items()
    )
    return [f"We use existing values of {', and of '.join(each)}."] * bool(alike)


def title_of(column: Column) -> str:
    """Of its metric, whichever of that one's boards the column is."""
    entry, metric = column.entry, column.metric
    if entry.dimension == entry.source.main_dimension:
        return column.title
    if entry.official:
        return entry.official.scorer.title
    return (
        metric.title
        if metric and metric.title and metric.name == entry.source.name
        else entry.source.name
    )


def instructions(column: Column) -> Iterator[Paragraph]:
    details, metric = _details(column), column.metric
    texts = [each.name for each in metric.takes if each.long] if metric else []
    for name in (each for each in texts if details.get("judges") and details.get(each)):
        if name.startswith("assign") and not details.get("assign"):
            continue
        words = name.replace("_", " ").removesuffix("instructions").strip()
        heading = f"Instructions of {title_of(column)}" + f" ({words})" * bool(words)
        yield Paragraph(heading, "", tuple(filter(str.strip, details[name].splitlines())))


def _details(column: Column) -> JSON:
    return next((each.details for each in column.observers if each.details), {})


def _with(details: JSON) -> str:
    if judges := list(dict.fromkeys(each["model"] for each in details.get("judges", ()))):
        return f", with {enumerated(judges)} as {counted(len(judges), 'judge').partition(' ')[2]}"
    weights = details.get("weights")
    return f", with the weights {weights}" if weights and isinstance(weights, str) else ""


def _against(column: Column, details: JSON) -> str:
    prompts, wanted = column.visible.prompts, details.get("against", "either")
    referred = prompts.filter(reference__isnull=False)
    inputs = PromptInput.objects.filter(prompt__in=prompts.exclude(pk__in=referred))
    if wanted == "either" and referred.exists() and inputs.exists():
        return "the reference, or else the input"
    is_reference = wanted == "reference" or (wanted == "either" and referred.exists())
    plural = "s" * (column.summary.method == "as-given")
    return f"the {'reference' if is_reference else 'input'} image{plural}"
