"""Sets two models against each other on every board, for the command, the page and the route."""

from collections.abc import Callable, Sequence
from urllib.parse import urlencode

from django.urls import reverse

from benchmarks.files.findings import quoted
from benchmarks.former_names import FormerNames
from benchmarks.images.addresses import image_url
from benchmarks.models import Model, Output
from benchmarks.visibility import Visible
from imagejury.core import site_address
from imagejury.core.errors import UserError
from imagejury.core.json_values import JSON
from leaderboard.boards import catalogue, labels
from leaderboard.boards.observation_arrays import ObservationArrays
from leaderboard.boards.outputs import outputs_by_cell
from leaderboard.checkpoints import comparison_text, margins
from leaderboard.checkpoints.pair_board import RUN_GOING, Pair, PairBoard
from leaderboard.stats.comparing import regressions
from leaderboard.stats.comparing.differences import Difference, Verdict
from leaderboard.stats.comparing.paired import NEW, OLD
from leaderboard.stats.comparing.regressions import Finding, Reading
from leaderboard.stats.uncertainty import ALPHA

SAMPLES_SHOWN = 4


class UnknownModel(UserError):
    """There is no such model, or it is not the viewer's to see."""


def compare(
    visible: Visible,
    new: str,
    old: str,
    given_margins: Sequence[str] = (),
    absolute: Callable[[str], str] = site_address.absolute,
) -> JSON:
    """Compare two models by their names, from the observations as they are now.

    `margins.py` reads the margins. `absolute` makes a path of the site a full address.
    """
    benchmark = visible.benchmark
    pair = Pair(visible, model_named(visible, new), model_named(visible, old))
    if pair.new == pair.old:
        raise UserError("Choose two different models.")
    labelled = labels.in_order(benchmark, [e for e in catalogue.entries(benchmark) if e.ranks])
    # A run that has not begun has no board yet. Like all runs, it shows only to members.
    coming = pair.running - {each.entry.source.name for each in labelled}
    names = [each.entry.name for each in labelled] + sorted(coming if visible.member else ())
    allowed = margins.by_board(benchmark, given_margins, names)
    read = ObservationArrays.together([each.entry for each in labelled], pair.ids)
    boards = {each.entry.name: PairBoard(pair, each) for each in read}
    usable = {name: each for name, each in boards.items() if not each.obstacle}
    findings = regressions.check(
        {name: each.evidence(allowed[name]) for name, each in usable.items() if not each.given}
    )
    rows = []
    for label in labelled:
        board, finding = boards[name := label.entry.name], findings.get(name)
        row = _blank(name, label.title) | _about(board)
        if board.given and not board.obstacle:
            row |= _of_figures(board, allowed[name])
        elif finding:
            row |= _found(board, finding, absolute)
        else:
            row |= {"reason": board.obstacle or board.shortage}
        if failures := board.more_failures(ALPHA / 2 / len(boards)):
            # What is left is no fair sample of the new model's outputs.
            row = _blank(name, label.title) | _about(board)
            row |= dict.fromkeys(("verdict", "by_itself"), Verdict.WORSE.value)
            row |= {"regression": True, "reason": failures}
        rows.append(row)
    rows += [_blank(name, name) | {"reason": RUN_GOING} for name in names[len(labelled) :]]
    found = {
        "benchmark": benchmark.slug,
        **({"version": visible.version_name} if visible.version_name else {}),
        "new": pair.new.name,
        "old": pair.old.name,
        "regression": any(row["regression"] for row in rows) or not comparison_text.compared(rows),
        "rows": rows,
        "url": absolute(link(visible, pair.new.name, pair.old.name, given_margins)),
    }
    # An image's address opens it for anyone who has it, and Markdown is made to be passed on.
    public = benchmark.public and pair.new.public and pair.old.public
    pictured = public and not Visible(benchmark).blind
    return found | {"markdown": comparison_text.as_markdown(found, images=pictured)}


def model_named(visible: Visible, name: str) -> Model:
    if model := visible.models.filter(name=FormerNames(visible.benchmark).model(name)).first():
        return model
    names = visible.models.order_by("series", "-step", "name").values_list("name", flat=True)
    known = ", ".join(names[:40]) or "none"
    raise UnknownModel(f"{visible.benchmark.slug} has no model {quoted(name)}. Known: {known}.")


def link(visible: Visible, new: str, old: str = "", given_margins: Sequence[str] = ()) -> str:
    chosen = {"new": new, "old": old, "margin": list(given_margins), "version": visible.version}
    query = urlencode({name: value for name, value in chosen.items() if value}, doseq=True)
    return f"{reverse('leaderboard:comparison', args=[visible.benchmark.slug])}?{query}"


def _blank(board: str, title: str) -> JSON:
    return {
        "board": board,
        **dict.fromkeys(("difference", "low", "high")),
        **dict.fromkeys(("verdict", "by_itself"), Verdict.UNCLEAR.value),
        "regression": False,
        "reason": "",
        "title": title,
        "measure": "mean",
        "better": "higher",
        **dict.fromkeys(("new_score", "old_score", "margin", "speaks_for")),
        "n": 0,
        "simulated": False,
        "warnings": [],
        "categories": [],
        "prompts": [],
    }


def _about(board: PairBoard) -> JSON:
    better = board.boards.recipe.better
    measure = "win rate" if board.votes else "distance from zero" if better == "zero" else "mean"
    better = "lower" if better == "zero" else better
    return {"measure": measure, "better": better, "simulated": board.simulated}


def _figures(change: Reading) -> JSON:
    return {
        "difference": change.difference,
        "low": change.low,
        "high": change.high,
        "verdict": change.verdict.value,
        "new_score": change.new,
        "old_score": change.old,
        "n": change.prompts,
    }


def _found(board: PairBoard, finding: Finding, absolute: Callable[[str], str]) -> JSON:
    return _figures(finding.change) | {
        "by_itself": finding.difference.by_itself.value,
        "regression": finding.regression,
        "margin": finding.margin,
        "speaks_for": finding.speaks_for if board.entry.by_people else None,
        "warnings": [*_by_itself(finding.difference), *board.warnings(finding)],
        "categories": [
            {"category": name, **_figures(each)} for name, each in finding.categories.items()
        ],
        "prompts": _losses(board, finding, absolute),
    }


def _by_itself(found: Difference) -> list[str]:
    said = f"{found.in_words('the new model', 'the old model').capitalize()}."
    return [said] * (found.by_itself != found.verdict)


def _of_figures(board: PairBoard, margin: regressions.Margin) -> JSON:
    better = board.boards.recipe.better
    finding = regressions.of_figures(board.given[NEW], board.given[OLD], better, margin)
    return _figures(finding.change) | {
        "by_itself": finding.difference.by_itself.value,
        "low": None,
        "high": None,
        "regression": finding.regression,
        "margin": finding.margin,
        "warnings": [
            "It has one figure a model and no interval, so only a margin allows for chance."
        ],
    }


def _losses(board: PairBoard, finding: Finding, absolute: Callable[[str], str]) -> list[JSON]:
    visible, ids = board.pair.visible, board.arrays.prompts.column(0)
    lost = [ids[number] for number, _, _ in finding.losses]
    prompts = visible.prompts.prefetch_related("inputs__image").in_bulk(lost)
    outputs = outputs_by_cell(visible, prompts, board.pair.ids, SAMPLES_SHOWN)

    def images(own: list[Output]) -> list[str]:
        return [absolute(image_url(each.image, "screen")) for each in own if each.image]

    return [
        {
            "id": prompt.key,
            "prompt": prompt.text,
            "inputs": [absolute(image_url(each.image, "screen")) for each in prompt.inputs.all()],
            "new_score": new,
            "old_score": old,
            "refused": bool(board.outputs.refused[number, NEW]),
            "new_images": images(outputs[prompt.pk, board.pair.new.pk]),
            "old_images": images(outputs[prompt.pk, board.pair.old.pk]),
        }
        for number, new, old in finding.losses
        if (prompt := prompts.get(ids[number]))
    ]
