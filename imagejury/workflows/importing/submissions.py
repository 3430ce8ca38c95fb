"""A researcher's model on its way into a benchmark: sent, checked, and approved or not."""

from collections.abc import Iterator

from django.contrib.auth.models import User
from django.core.files import File
from django.db import transaction
from django.db.models import Avg, Q, QuerySet

from benchmarks import model_cards, model_configs, observations, permissions
from benchmarks.corrections.consequences import Consequences
from benchmarks.files import cells, limits
from benchmarks.files.findings import quoted
from benchmarks.former_names import FormerNames
from benchmarks.models import Benchmark, Source, Submission
from benchmarks.series import checked as checked_place
from benchmarks.visibility import Visible
from imagejury.core.errors import UserError
from imagejury.core.plurals import counted
from imagejury.workflows.corrections import hiding
from imagejury.workflows.importing import background, submitted_files
from imagejury.workflows.importing.upload_parts import Listing

# Of one person, in one benchmark. Each holds an upload on the disk until it is decided.
MOST_UNDECIDED = 5


def visible(user: permissions.Visitor) -> QuerySet[Submission]:
    """A person's own, and all of those in the benchmarks that they run."""
    if not isinstance(user, User):
        return Submission.objects.none()
    own = Q(job__user=user, benchmark__in=permissions.visible_benchmarks(user))
    found = Submission.objects.filter(own | Q(benchmark__in=permissions.managed_benchmarks(user)))
    return found.select_related("job__user", "benchmark").order_by("-pk")


def submit(
    benchmark: Benchmark,
    user: User,
    file: File | Listing,
    model: str,
    *,
    private: bool | None,
    notes: str = "",
    series: str = "",
    step: int | None = None,
    config: object = None,
    **card: str,
) -> Submission:
    """It replaces the person's undecided submission of the same model.

    One from someone who runs the benchmark is stored as soon as its files are found sound, unless
    people's labels would stop counting. With `private` None, a private series stays private.
    """
    former, given = FormerNames(benchmark), cells.text(model)
    model = former.model(given)
    if not (0 < len(model) <= limits.NAME_CHARACTERS and model.isprintable()):
        raise UserError(f"Name the model, in one line of up to {limits.NAME_CHARACTERS} letters.")
    if not submitted_files.name_is_free(benchmark, model, user.pk):
        raise UserError(f"The name {quoted(given)} is taken in this benchmark. Choose another.")
    if any(name == given for name, _, _ in former.samples):
        raise UserError(
            f"{quoted(given)} was merged into {quoted(model)}, whose own images these would "
            "replace. Give them a new name."
        )
    if why := submitted_files.why_not_at(benchmark, model, user, cells.text(series), step):
        raise UserError(why)
    model_cards.checked(card := {name: text for name, text in card.items() if text})
    config = model_configs.checked({} if config is None else config)
    undecided = benchmark.submissions.filter(job__user=user, decision="")
    series, member = (
        checked_place(benchmark, model, series, step),
        permissions.manages(user, benchmark),
    )
    if not member and undecided.exclude(model=model).count() >= MOST_UNDECIDED:
        raise UserError(f"{MOST_UNDECIDED} of your submissions are undecided. Withdraw one first.")
    if private and (why := submitted_files.why_not_private(benchmark, model)):
        raise UserError(why)
    models = benchmark.ranked_models
    if private is None and series and not models.filter(name=model).exists():
        steps = set(models.filter(series=series).values_list("public", flat=True))
        # Its only step may have failed, or been deleted.
        last = benchmark.submissions.filter(series=series, job__user=user).order_by("pk").last()
        private = steps == {False} if steps else bool(last and last.private)
    private = private or models.filter(name=model, public=False).exists()
    job = background.prepare(user, benchmark.slug, file, submitted_files.options(benchmark, given))
    job.confirmed, told = member, {"notes": notes, "series": series, "step": step, "card": card}
    with transaction.atomic():
        for earlier in undecided.filter(model=model):
            withdraw(earlier, user, "A later upload replaced it.")
        background.start(job)
        return Submission.objects.create(
            benchmark=benchmark, job=job, model=model, private=private, config=config, **told
        )


@transaction.atomic
def approve(submission: Submission, user: User, *, confirmed: bool = False) -> None:
    """Raises Unconfirmed if people's labels would stop counting, unless `confirmed`."""
    Consequences(warnings=losses(submission)).insist(confirmed)
    background.confirm(submission.job)
    dropped = (submission.job.preview or {}).get("dropped", 0)
    Submission.objects.filter(pk=submission.pk).update(may_drop=dropped)
    _decide(submission, Submission.Decision.APPROVED, user, "")


def losses(submission: Submission) -> list[str]:
    if not (dropped := (submission.job.preview or {}).get("dropped")):
        return []
    return [
        f"It replaces images of {submission.model} that people have judged, so "
        f"{counted(dropped, 'label')} would stop counting. Undoing its import brings them back."
    ]


@transaction.atomic
def reject(submission: Submission, user: User, reason: str) -> None:
    background.discard(submission.job)
    _decide(submission, Submission.Decision.REJECTED, user, reason)


@transaction.atomic
def withdraw(submission: Submission, user: User, reason: str = "") -> None:
    background.discard(submission.job)
    _decide(submission, Submission.Decision.WITHDRAWN, user, reason)


@transaction.atomic
def publish(submission: Submission) -> None:
    if submission.status != "accepted":
        raise UserError("Only an accepted submission can be made public.")
    if not may_publish(submission):
        raise UserError("Those who run the benchmark keep it private, and only they can show it.")
    hiding.store_public(benchmark := submission.benchmark, [submission.model], True)
    observations.mark_all_changed(benchmark)


def may_publish(submission: Submission) -> bool:
    benchmark, free = submission.benchmark, Q(public=True) | Q(submitter_may_publish=True)
    own = benchmark.ranked_models.filter(free, name=submission.model)
    return own.exists() or permissions.manages(submission.job.user, benchmark)


def results(submission: Submission) -> Iterator[tuple[str, float, int]]:
    """Each metric's board, the model's score and its prompts: no public board has a private one."""
    sources = submission.benchmark.sources.filter(kind=Source.Kind.METRIC).order_by("name")
    for source in sources:
        own = (
            Visible(submission.benchmark, private=True)
            .scores(source)
            .filter(output__model__name=submission.model, value__isnull=False)
        )
        means: dict[str, list[float]] = {}
        rows = own.values_list("dimension", "output__prompt").annotate(Avg("value"))
        for dimension, _, mean in rows.order_by("dimension"):
            means.setdefault(dimension, []).append(mean)
        for dimension, values in means.items():
            yield source.board_name(dimension), sum(values) / len(values), len(values)


def _decide(submission: Submission, decision: str, user: User, reason: str) -> None:
    submission.decision, submission.decided_by = decision, user
    submission.reason = cells.text(reason)
    submission.save(update_fields=["decision", "decided_by", "reason"])
