"""Opening, changing and closing studies."""

from collections.abc import Mapping
from itertools import count
from math import inf
from typing import Any

from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import Count, F, Q, Sum
from django.urls import get_script_prefix

from annotation import events, protocols
from annotation.models import HAS_ROOM, IS_COMPLETE, Judgment, Rater, Scope, Study
from annotation.protocols.base import UNRANKED
from annotation.protocols.forms import reading
from annotation.protocols.forms.protocol import FORM, Form
from annotation.review import (
    adjudication,
    arena_addresses,
    consensus_boards,
    counting,
    gate_outlook,
    screening,
)
from annotation.seating import seats
from annotation.studies import copying, editions, guidelines, scope, shortfall, translations
from annotation.studies.presets import PRESETS
from annotation.tasks import blindness, image_preparation, planning, shares
from benchmarks import code_names, former_names, observations
from benchmarks.files.findings import quoted
from benchmarks.models import Benchmark, Element, Output, PromptInput, Source
from imagejury.core import judge_names
from imagejury.core.errors import UserError
from imagejury.core.plurals import counted

# Imported labels go to boards of these names, so no study may take one.
RESERVED = ("votes", "ratings")


def draft(
    benchmark: Benchmark,
    *,
    preset: str = "",
    people: int | None = None,
    form: Any = None,
    like: Study | None = None,
    **settings: Any,
) -> tuple[Study, planning.Survey]:
    """Build and check a study without storing it, and count its tasks.

    `settings` are fields of `Study`, which override the preset's, and `scope.CHOICES`. The values
    under `options` may be texts as an admin typed them. `people` get an equal share of the work.
    A `form`, as its file has it, takes the place of a protocol. So does another study to be `like`,
    which `store` must be given too.
    """
    if like and (form is not None or preset or settings.get("protocol") or settings.get("options")):
        raise UserError("A study like another has its questions, so give no form or protocol.")
    if form is not None:
        if preset or settings.get("protocol", FORM) != FORM:
            raise UserError("Give a form, or a protocol or a preset, and not both.")
        written = {FORM: reading.design(form).as_json()}
        settings |= {"protocol": FORM, "options": settings.get("options", {}) | written}
    base = PRESETS[preset].settings if preset else {}
    if like:
        base = copying.settings_of(like, benchmark)
        settings = {name: base.pop(name) for name in scope.CHOICES if name in base} | settings
    if settings.get("protocol", base.get("protocol")) != base.get("protocol") and preset:
        raise UserError(f"The preset {preset} uses the protocol {base['protocol']}.")
    choices = {name: settings.pop(name) for name in scope.CHOICES if name in settings}
    study = Study(benchmark=benchmark, **base | settings)
    stem = "arena" if study.arena and not study.protocol else study.protocol
    study.protocol = study.protocol or "pairwise" * study.arena
    if people and study.showcase is None and study.arena:
        study.showcase = 0
    if not study.protocol:
        raise UserError(f"Name a protocol ({', '.join(protocols.known())}) or a preset.")
    chosen = protocols.named(study.protocol).parse_options(settings.get("options", {}))
    study.options = base.get("options", {}) | chosen
    study.name = study.name or _free_name(
        benchmark, like.name[:110] if like else f"{benchmark.slug}-{stem}"
    )
    if is_taken(benchmark, study.name):
        raise UserError(f'The name "{study.name}" is taken. Choose another.')
    check(study)
    _check_judge(settings)
    inputs = PromptInput.objects.filter(prompt__benchmark=benchmark)
    if study.configured_protocol.needs_inputs and not inputs.exists():
        raise UserError(
            f"The {study.protocol} protocol judges edits, and {benchmark.slug} has no input images."
        )
    study.scope = Scope()
    found = _choose_scope(study, choices)
    if people is not None and not settings.get("max_tasks") and (like or not study.max_tasks):
        study.max_tasks, study.shared_among = shares.share(study, people), people
    return study, found


def create(
    benchmark: Benchmark, *, pictures: guidelines.Files | None = None, **settings: Any
) -> Study:
    """Open a study with its board. It takes what `draft` takes, and its guidelines' pictures."""
    return store(*draft(benchmark, **settings), pictures, settings.get("like"))


@transaction.atomic
def store(
    study: Study,
    found: planning.Survey,
    pictures: guidelines.Files | None = None,
    like: Study | None = None,
) -> Study:
    study.source = Source.objects.create(
        benchmark=study.benchmark,
        name=study.name,
        kind=Source.Kind.STUDY,
        **editions.layout(study.configured_protocol),
    )
    study.save()
    study.scope.save()
    guidelines.keep(study, guidelines.new_images(study, pictures or {}))
    planning.store(study, found)
    if like:
        copying.copy_rows(like, study)
    image_preparation.start(study)
    observations.mark_changed([study.source_id])
    return study


def _choose_scope(study: Study, choices: Mapping[str, Any]) -> planning.Survey:
    scope.choose(study, choices)
    found = planning.survey(study)
    if not found.tasks:
        raise UserError(_why_no_tasks(study))
    study.task_count, study.prompt_count = found.tasks, len(found.undrawn)
    study.scope.showcase_ids = found.showcase if study.arena else None
    return found


def check(study: Study) -> None:
    """Refuse settings that are out of range or contradict each other."""
    protocol = protocols.named(study.protocol)(study.options)
    study.review_share = study.review_share or 0  # It may be left empty.
    if protocol.script and not protocol.script.is_file():
        raise UserError(
            f"The {protocol.name} protocol's package lacks its script, {protocol.script}."
        )
    try:
        study.clean_fields(exclude=["source", "consensus_source"])
    except ValidationError as error:
        faults = [f"{name.replace('_', ' ')}: {why[0]}" for name, why in error.message_dict.items()]
        raise UserError("\n".join(faults)) from None
    if study.sampling == Study.Sampling.ADAPTIVE and not protocol.can_adapt():
        able = protocols.names_where(lambda each: each.can_adapt())
        raise UserError(f"Adaptive sampling chooses among models, so it needs {able}.")
    first = next(iter(protocol.boards), None)
    steers = first and first.better != UNRANKED and not first.each_side
    if study.sampling == Study.Sampling.ADAPTIVE and not steers:
        raise UserError(
            "Adaptive sampling follows the first question, so that must rank the models. "
            "In a pair it must be a preference."
        )
    if study.top and study.sampling != Study.Sampling.ADAPTIVE:
        raise UserError("A goal of the top K needs adaptive sampling.")
    if study.consensus == Study.Consensus.PQPP and not protocol.allows_pqpp_rule:
        able = protocols.names_where(lambda each: each.allows_pqpp_rule)
        raise UserError(f"PQPP's rule is for the labels of the {able} protocol.")
    # One whose benchmark became private is shut meanwhile, and can still be changed.
    as_arena = Study.objects.filter(pk=study.pk or 0, arena=True)
    if study.arena and not study.benchmark.public and not as_arena.exists():
        raise UserError("An arena is open to anyone, so its benchmark must be public.")
    if study.visitors_prompts and not (study.arena and protocol.has_sides):
        raise UserError("Visitors' prompts need an arena in which they choose between two images.")


def _check_judge(given: Mapping[str, Any]) -> None:
    """Only when it is chosen, so that a judge that has gone blocks no other change."""
    if judge := given.get("screening_judge"):
        judge_names.check(judge)


def change(study: Study, **settings: Any) -> None:
    """Change some of a study's fields and of `scope.CHOICES`. Answers that it has stay.

    Where named people share the work equally, their share follows. It also takes what
    `editions.revise` takes.
    """
    wording = {name: settings.pop(name) for name in editions.REVISED if name in settings}
    choices = {name: settings.pop(name) for name in scope.CHOICES if name in settings}
    settings |= {"shared_among": None} if "max_tasks" in settings else {}
    vars(study).update(settings)
    check(study)
    _check_judge(settings)
    if rescoped := bool(choices or settings.keys() & {"split", "arena", "showcase"}):
        _choose_scope(study, choices)
    with transaction.atomic():
        editions.revise(study, **wording)
        study.save(update_fields=list(settings))
        if rescoped:
            study.scope.save()
    if rescoped and study.state != Study.State.CLOSED:
        planning.update(study)
        image_preparation.start(study)
    if "raters_per_task" in settings:
        seats.resize(study)
    if settings.keys() & {"raters_per_task", "dispute_gap", "extra_raters"}:
        adjudication.recheck_all(study)
    if settings.keys() & {"gate", "gate_threshold"}:
        screening.judge_again(study)
    if "review_share" in settings:
        seats.mark_untallied(study.tasks.filter(judged__gt=0))
    shares.follow(study)
    observations.mark_changed([study.source_id])
    consensus_boards.mark_stale(study)
    if not consensus_boards.has_consensus(study):
        consensus_boards.clear(study)


def warnings(study: Study) -> list[str]:
    """List what keeps a study from doing all that its settings say."""
    found = gate_outlook.warnings(study)
    if study.pk:
        found += guidelines.warnings(study) + translations.warnings(study)
    elements = Element.objects.filter(prompt__benchmark=study.benchmark_id)
    if study.configured_protocol.asks_elements and not elements.exists():
        found.append("No prompt has elements yet, so raters are asked about none.")
    if isinstance(form := study.configured_protocol, Form) and form.name == FORM:
        known = {each.name.casefold() for each in study.benchmark.categories.all()}
        found += (
            f"The question {each.name} names the category {quoted(name)}, which no prompt has."
            for each in form.design.questions
            for name in each.categories
            if name.casefold() not in known
        )
    if not study.task_count:
        return [*found, f"{_why_no_tasks(study)} Change the study's scope in its settings."]
    had = study.prompt_count + len(study.scope.showcase_ids or ())
    if had < (asked := study.scope.how_many or len(study.scope.prompt_ids or ())):
        found.append(
            f"The study has {had:,} of the {counted(asked, 'prompt')} asked for: "
            "there were no more with the images that a task needs."
        )
    blind = study.benchmark.studies.filter(source__blind=True).exclude(pk=study.pk or 0)
    if study.share_answers and (names := ", ".join(sorted(each.name for each in blind))):
        found.append(f"Researchers can read the answers only once these have ended too: {names}.")
    if study.arena and not study.benchmark.public:
        found.append("The arena is shut while its benchmark is private.")
    elif study.arena and study.scope.against in code_names.kept_out(study.benchmark):
        found.append("The arena has nothing to show while the model in every task is private.")
    if study.pk and study.state != Study.State.CLOSED and study.invites.exists():
        found += shortfall.warnings(study, _tasks(study)["left"])
    return found


def named(name: str) -> Study:
    if (
        study := Study.objects.filter(name=former_names.study_name(name))
        .select_related("benchmark")
        .first()
    ):
        return study
    known = ", ".join(Study.objects.order_by("name").values_list("name", flat=True))
    raise UserError(f'There is no study "{name}".' + (f" Known: {known}." if known else ""))


def set_state(study: Study, state: str, because: str = "", *, settled: bool = False) -> None:
    """Open, pause or close a study. A closed one keeps late answers off its board."""
    was_closed, closes = study.state == Study.State.CLOSED, state == Study.State.CLOSED
    study.state, study.closed_because = state, because
    with transaction.atomic():
        study.save(update_fields=["state", "closed_because"])
        if closes and not was_closed:
            why = because or "It was closed."
            events.study_finished.send_robust(None, study=study, why=why, settled=settled)
    if closes and not was_closed:
        screening.judge_everyone(study)
        arena_addresses.limit(study)
    elif was_closed and not closes:
        planning.update(study)
        screening.resume_judging(study)
        counting.admit_late(study)
        if study.spared:
            study.spared = []
            study.save(update_fields=["spared"])
            counting.recount(study, study.judgments.all())
        adjudication.recheck_all(study)
        consensus_boards.mark_stale(study)
    blindness.review(study)
    observations.mark_changed([study.source_id])


def signal_if_complete(study: Study) -> None:
    """A study stays open once every task has its answers, since more models may come."""
    if study.prompts.filter(undrawn__gt=0).exists() or study.tasks.filter(HAS_ROOM).exists():
        return
    live = study.tasks.filter(withdrawn=False)
    wanting = live.exclude(IS_COMPLETE)
    if live.exists() and not wanting.exists():
        why = "Every task has its answers."
        events.study_finished.send_robust(None, study=study, why=why, settled=False)


def invite_path(study: Study, secret: str = "") -> str:
    """Written out, since `reverse` would load every view, a quarter of a command's time."""
    return f"{get_script_prefix()}rate/{study.name}/{secret or study.invite}/"


def arena_path(study: Study) -> str:
    return f"{get_script_prefix()}arena/{study.name}/"


def status(study: Study) -> dict[str, Any]:
    """How far a study is. `judgments` and `arena_votes` are the answers that its boards rest on."""
    counts = Q(counting.has_active_labels(study), rater__excluded="")
    in_arena = Q(rater__role=Rater.Role.ARENA)
    answers = study.judgments.filter(superseded=False, rater__observer__isnull=False).aggregate(
        judgments=Count("pk", filter=counts & ~in_arena),
        arena_votes=Count("pk", filter=counts & in_arena),
        not_counted=Count("pk"),
        late=Count("pk", filter=Q(set_aside=Judgment.SetAside.LATE)),
    )
    answers["not_counted"] -= answers["judgments"] + answers["arena_votes"]
    crowd = study.raters.filter(role__in=Rater.CROWD, answered__gt=0)
    people = {"raters": crowd.count(), "excluded": crowd.exclude(excluded="").count()}
    tasks = _tasks(study)
    tasks["wanted"] += answers["judgments"]
    return {**tasks, **answers, **people, "state": study.state}


def _tasks(study: Study) -> dict[str, int]:
    """The tasks, and the answers that they still want. `left` is as many as the budget allows."""
    live = Q(withdrawn=False)
    tasks = study.tasks.aggregate(
        tasks=Count("pk", filter=live),
        complete=Count("pk", filter=live & IS_COMPLETE),
        wanted=Sum(F("quota") - F("judged"), filter=live & ~IS_COMPLETE, default=0),
        paid_for=Sum("judged", default=0),
    )
    undrawn = study.prompts.aggregate(tasks=Sum("undrawn", default=0))["tasks"]
    tasks["tasks"] += undrawn
    tasks["wanted"] += undrawn * study.raters_per_task
    affordable = (study.budget or inf) - tasks.pop("paid_for")
    return tasks | {"left": max(min(tasks["wanted"], affordable), 0)}


def is_taken(benchmark: Benchmark, name: str, by_other_than: Study | None = None) -> bool:
    """Whether a study of this name would clash with a board, or with any study's address."""
    sources = Source.objects.filter(Q(benchmark=benchmark) | Q(kind=Source.Kind.STUDY))
    others = sources.exclude(pk=by_other_than.source_id) if by_other_than else sources
    return (
        name in RESERVED
        or name.endswith(consensus_boards.SUFFIX)
        or others.filter(Q(name=name) | Q(former_names__name=name)).exists()
    )


def _free_name(benchmark: Benchmark, stem: str) -> str:
    names = (stem + (f"-{n}" if n > 1 else "") for n in count(1))
    return next(name for name in names if not is_taken(benchmark, name))


def _why_no_tasks(study: Study) -> str:
    benchmark = study.benchmark
    if not Output.objects.filter(prompt__benchmark=benchmark, image__isnull=False).exists():
        return f"{benchmark.slug} has no images, so it cannot have a study. Import its outputs."
    if study.split and not benchmark.prompts.filter(split=study.split).exists():
        return f'{benchmark.slug} has no split "{study.split}".'
    if scope.lacks_our_model(study):
        return "The model that was in every task has been deleted."
    whole = study.scope.model_ids is None and study.scope.prompt_ids is None
    where = benchmark.slug if whole and not study.scope.category else "this scope"
    said = f"No prompt of {where} has images from enough models for {study.protocol}."
    if study.scope.model_ids is None and benchmark.ranked_models.exclude(series="").exists():
        said += " Checkpoints are judged only if you choose them by name."
    return said
