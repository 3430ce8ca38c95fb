"""Open a study of human judging, watch it, and run its crowd."""

import argparse
import json
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from django.db import transaction

from annotation import protocols
from annotation.models import Study
from annotation.protocols.forms import files as form_files
from annotation.review import controls, screening
from annotation.studies import (
    bonuses,
    copying,
    editions,
    invites,
    lifecycle,
    scope,
    spreadsheets,
    translations,
    workload,
)
from annotation.studies.presets import PRESETS
from annotation.studies.settings import StudySettings
from annotation.team import people
from benchmarks import permissions
from benchmarks.files.findings import Report
from benchmarks.former_names import refuse_former
from benchmarks.models import Benchmark
from imagejury.core import site_address
from imagejury.core.errors import UserError
from imagejury.core.figures import figure
from imagejury.core.options import ListOption
from imagejury.core.plurals import counted
from imagejury.terminal import confirming, flags, study_files
from imagejury.terminal.progress_bars import print_warnings
from imagejury.terminal.set_flag import setting
from imagejury.workflows.corrections import deleting, renaming

STATES = {"pause": Study.State.PAUSED, "resume": Study.State.OPEN, "close": Study.State.CLOSED}
_DESIGN = ("protocol", "name", "raters_per_task", "split", "sampling", "top", "people")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(required=True, dest="action", metavar="ACTION")

    def action(name: str, act: Callable[..., None], about: str) -> argparse.ArgumentParser:
        sub = actions.add_parser(name, help=about, description=about)
        sub.set_defaults(act=act, usage=sub.error)
        sub.add_argument("slug" if name == "create" else "study")
        return sub

    _add_design(action("create", _create, "open a study of a benchmark"))
    _add_settings(action("set", _set, "change a study's settings"))
    action("status", _status, "its progress").add_argument("--json", action="store_true")
    for name in STATES:
        action(name, _set_state, f"{name} it")
    action("rename", _rename, "give it and its boards another name").add_argument("new")
    confirming.add_yes(action("delete", _delete, "delete it with its answers and boards"))
    action("controls", _controls, "read known answers").add_argument("file", type=Path)
    action("invite", _invite, "print a link for each of these people").add_argument(
        "names", nargs="+", metavar="NAME"
    )
    action("form", _form, "print its form's file")
    action("texts", _sheet, "print the sheet that a translator fills in, as CSV")
    action("translations", _translations, "read that sheet").add_argument("file", type=Path)
    action("judgments", _sheet, "print every answer as CSV")
    action("payments", _sheet, "print the payment sheet as CSV")
    about = "print what is due beyond the reward, for Prolific's bulk bonus, and note it as sent"
    how = action("bonuses", _bonuses, about).add_mutually_exclusive_group()
    how.add_argument("--again", metavar="N", help="print an earlier sheet")
    how.add_argument("--dry-run", action="store_true", help="note nothing as sent")
    for name, about in {
        "exclude": "stop counting a rater's answers, and reopen their tasks",
        "reinstate": "undo an exclusion",
        "erase": "forget who a rater is",
    }.items():
        action(name, _rater, about).add_argument("rater", help="a name, pseudonym or worker id")


def run(args: argparse.Namespace) -> None:
    args.act(args)


def _add_design(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--protocol", help=", ".join(protocols.known()))
    parser.add_argument("--preset", choices=PRESETS, help="a published study's settings")
    parser.add_argument("--like", metavar="STUDY", help="copy its form, guidelines and controls")
    parser.add_argument("--team", help="give the study to this team")
    parser.add_argument("--people", type=int, metavar="N", help="share the work equally among N")
    parser.add_argument("--controls", type=Path, metavar="FILE", help="known answers, for the gate")
    parser.add_argument("--dry-run", action="store_true", help="only say how much work it is")
    parser.add_argument("--name", metavar="STUDY", help="also its board's (default: SLUG-PROTOCOL)")
    parser.add_argument(
        "--set",
        action="append",
        default=[],
        type=setting,
        metavar="NAME=VALUE",
        help=f"one of the protocol's options; @FILE reads a text. {_describe_options()}",
    )
    parser.add_argument(
        "--dimension", action="append", default=[], help="short for --set dimensions=DIMENSION"
    )
    parser.add_argument("--size", type=int, help="short for --set size=SIZE")
    parser.add_argument("--tags", help="short for --set tags=TAGS")
    parser.add_argument("--sampling", choices=Study.Sampling.values)
    parser.add_argument("--top", type=int, metavar="K", help="adaptive: settle only the first K")
    parser.add_argument("--json", action="store_true")
    _add_settings(parser)


def _describe_options() -> str:
    described = (
        f"[{name}] {option.name}: {option.about}"
        for name, protocol in protocols.known().items()
        for option in protocol.declared_options().values()
    )
    return " ".join(described).replace("%", "%%")


def _add_settings(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    study_files.add_flags(parser)
    add(
        "--models",
        metavar="A,B,C",
        help="judge these alone; `all` takes in later ones too, but no checkpoint",
    )
    add("--against", metavar="MODEL", help="put this model in every task")
    add("--prompts", metavar="N|FILE", help="draw N evenly over categories, or list them; or `all`")
    add("--category", help="judge this category alone")
    add("--split", help="judge this split alone")
    add("--samples", type=int, metavar="K", help="the first K of each model; 0 for all")
    add("--seed", type=int, help="for the draw and the order of prompts (0)")
    add("--raters", dest="raters_per_task", type=int, metavar="N", help="a task (3)")
    flags.add(parser, StudySettings)


def _given(args: argparse.Namespace, benchmark: Benchmark) -> dict[str, Any]:
    values = {name: getattr(args, name, None) for name in (*_DESIGN, *scope.CHOICES)}
    values |= flags.given(args, StudySettings)
    if args.models is not None:
        values["models"] = scope.read_models(benchmark, args.models)
    if args.prompts not in (None, scope.ALL):
        report, is_number = Report(), args.prompts.lstrip("-").isdecimal()
        listed = None if is_number else scope.read_prompts(Path(args.prompts), report)
        values["prompts"] = int(args.prompts) if is_number else listed
        print_warnings(report.warnings)
    return {name: value for name, value in values.items() if value is not None}


def _options(args: argparse.Namespace) -> dict[str, str]:
    """Gather the protocol's options as texts. Setting a list again adds to it."""
    preset = PRESETS[args.preset].settings["protocol"] if args.preset else "form"
    protocol = protocols.named(args.protocol or preset)
    short = [("size", args.size), ("tags", args.tags)]
    short += [("dimensions", " ".join(each.splitlines())) for each in args.dimension]
    given: dict[str, str] = {}
    for name, value in [*((n, str(v)) for n, v in short if v is not None), *args.set]:
        adds = name in given and isinstance(protocol.declared_options().get(name), ListOption)
        given[name] = f"{given[name]}\n{value}" if adds else value
    return given


def _create(args: argparse.Namespace) -> None:
    if not (args.protocol or args.preset or args.form or args.like or vars(args).get("arena")):
        args.usage("give --protocol or --preset, or --form, --like or --arena")
    like = lifecycle.named(args.like) if args.like else None
    team = people.team_named(args.team) if args.team else None
    benchmark = permissions.benchmark_named(args.slug)
    files = study_files.read(args)
    settings = _given(args, benchmark) | files.settings
    settings.update(options=_options(args), preset=args.preset or "")
    study, found = lifecycle.draft(benchmark, like=like, **settings)
    work = workload.estimate(study, next(iter(found.undrawn)), args.people)
    facts = {"study": study.name, "tasks": work.tasks, "minutes_a_person": work.minutes_a_person}
    if not args.dry_run:
        with transaction.atomic():
            lifecycle.store(study, found, files.pictures, like)
            if team:
                people.give_to_team(study, team)
            files.translate(study)
            if args.controls:
                _load_controls(study, args.controls)
        url = site_address.absolute(lifecycle.invite_path(study))
        facts |= {"invite": study.invite, "url": url}
        if study.arena:
            facts["arena_url"] = site_address.absolute(lifecycle.arena_path(study))
    _warn(study, *copying.warnings(like, study))
    if args.json:
        print(json.dumps(facts))
    elif args.dry_run:
        print(f"{study.name} would have {counted(work.tasks, 'task')}. {work.in_words()}")
    elif study.is_arena_alone and not args.people:
        print(f"{study.name} is open. Anyone can vote at\n{facts['arena_url']}")
    else:
        print(f"{scope.in_words(study)}\n{work.in_words()}")
        print(f"{study.name} is open, with {work.tasks:,} tasks. Send raters to\n{url}")


def _warn(study: Study, *more: str) -> None:
    for warning in (*lifecycle.warnings(study), *more):
        print(f"Warning: {warning}", file=sys.stderr)


def _set(args: argparse.Namespace) -> None:
    study = lifecycle.named(args.study)
    files, edition = study_files.read(args, study.language), study.edition
    lifecycle.change(
        study, **_given(args, study.benchmark) | files.settings, pictures=files.pictures
    )
    files.translate(study, since=edition)
    if study.edition != edition:
        print(f"Raters are now shown edition {study.edition}.")
    _warn(study)


def _form(args: argparse.Namespace) -> None:
    study = lifecycle.named(args.study)
    if not (form := editions.form_of(study)):
        raise UserError(f"The {study.protocol} protocol has no form.")
    print(form_files.as_yaml(form), end="")


def _translations(args: argparse.Namespace) -> None:
    study = lifecycle.named(args.study)
    print(f"Translations: {translations.load(study, args.file, report=(report := Report())):,}.")
    print_warnings(report.warnings)
    _warn(study)


def _invite(args: argparse.Namespace) -> None:
    study = lifecycle.named(args.study)
    for each in invites.add(study, invites.split_names(",".join(args.names))):
        print(f"{each.name}\t{site_address.absolute(lifecycle.invite_path(study, each.secret))}")


def _status(args: argparse.Namespace) -> None:
    from annotation.studies import dashboard  # Loads SciPy.

    study = lifecycle.named(args.study)
    status = dashboard.as_json(study)
    if args.json:
        print(json.dumps(status))
        return
    print(f"{study.name} is {study.state}. {study.closed_because}".strip())
    print(scope.in_words(study))
    if not (alone := study.is_arena_alone):
        print("{complete:,} of {tasks:,} tasks complete; {judgments:,} judgments".format(**status))
    print(f"{counted(status['raters'], 'rater')}, {status['excluded']:,} of them excluded")
    for kind, noun in {"arena_votes": "arena vote", "late": "late answer"}.items():
        if status[kind]:
            print(counted(status[kind], noun))
    if status["not_counted"]:
        print(f"Answers that do not count: {status['not_counted']:,}. `study judgments` says why.")
    for name, answers in status["people"].items():
        print(f"{name}: {counted(answers, 'answer')}")
    for warning in status["warnings"]:
        print(f"Warning: {warning}")
    for each in status["agreement"]:
        if each["alpha"] is not None and each["kappa"] is not None:
            print("{dimension}: α {alpha:.3f}, Fleiss' κ {kappa:.3f}".format(**each))
        for board, alpha in each["judges"].items():
            print(f"{each['dimension']}: α {figure(alpha, 3)} between the raters and {board}")
    print(site_address.absolute((lifecycle.arena_path if alone else lifecycle.invite_path)(study)))


def _set_state(args: argparse.Namespace) -> None:
    lifecycle.set_state(lifecycle.named(args.study), STATES[args.action])


def _controls(args: argparse.Namespace) -> None:
    study = lifecycle.named(args.study)
    print(f"Tasks given a known answer: {_load_controls(study, args.file):,}.")
    _warn(study)


def _load_controls(study: Study, path: Path) -> int:
    count = controls.load(study, path, report=(report := Report()))
    print_warnings(report.warnings)
    return count


def _sheet(args: argparse.Namespace) -> None:
    spreadsheets.write(lifecycle.named(args.study), args.action, sys.stdout)


def _bonuses(args: argparse.Namespace) -> None:
    study = lifecycle.named(args.study)
    if args.again:
        sheet, said = (
            bonuses.numbered(study, args.again),
            "It was made before, and leaves out anyone erased since.",
        )
    elif args.dry_run:
        sheet, said = bonuses.due(study), "It is not noted as sent."
    else:
        sheet = bonuses.next_sheet(study)
        said = f"It now counts as sent. --again {sheet.number} prints it again."
    bonuses.write(sheet, sys.stdout)
    said = f"{sheet.total} for {counted(len(sheet.lines), 'worker')}. {said}"
    print(said if sheet.lines else "No bonus is due.", file=sys.stderr)


def _rater(args: argparse.Namespace) -> None:
    study = lifecycle.named(args.study)
    screening.by_hand(study, args.rater, args.action)
    print(f"{args.rater} is {args.action.removesuffix('e')}ed.")


def _rename(args: argparse.Namespace) -> None:
    study = lifecycle.named(args.study)
    renaming.rename_board(study.source, None, args.new)
    print(f"{study.name} is now {args.new}. The old name and its invite link keep working.")


def _delete(args: argparse.Namespace) -> None:
    study = lifecycle.named(args.study)
    refuse_former(args.study, study.name)
    confirming.delete(partial(deleting.delete_board, study.source, None), study.name, args.yes)
