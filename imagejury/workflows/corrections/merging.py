"""Merges one model into another, for a name that was spelt in two ways."""

from collections import Counter, defaultdict

from django.db.models import Q

from annotation.studies import corrections as studies
from benchmarks import still_hidden
from benchmarks.corrections import restatements
from benchmarks.corrections.consequences import Consequences
from benchmarks.corrections.merge import Merge
from benchmarks.corrections.removal import Removal
from benchmarks.models import (
    FormerName,
    Model,
    ModelCard,
    Output,
    Preference,
    Restatement,
    Score,
    Source,
    Submission,
)
from evaluation import corrections as runs
from imagejury.core import bulk_delete, bulk_rows
from imagejury.core.errors import UserError
from imagejury.core.plurals import counted
from imagejury.workflows.corrections import hiding, merged_labels, steps
from leaderboard import corrections as boards


def merge_models(
    model: Model, into: Model, *, confirmed: bool = False, dry_run: bool = False
) -> Consequences:
    """Give `into` the model's outputs and labels. The model's name then leads to `into`."""
    if model == into:
        raise UserError(f"Both names lead to {into.name}, so there is nothing to merge.")
    with steps.planning(into.benchmark):
        planned = _plan(model, into)
        giving_way, twice = merged_labels.said_twice(planned)
        found = _describe(planned, twice)
        if dry_run:
            return found
        found.insist(confirmed)
        with steps.correcting(into.benchmark):
            # A generator may have stored an image meanwhile.
            if (merge := _plan(model, into)).replacements != planned.replacements:
                giving_way, _ = merged_labels.said_twice(merge)
            _carry_out(merge, giving_way)
    return found


def _carry_out(merge: Merge, giving_way: merged_labels.GivingWay) -> None:
    model, into = merge.model, merge.into
    studies.merge(merge)
    runs.merge(merge)
    boards.rename_model(into.benchmark, model.name, into.name)
    for table, by_successor in giving_way.items():
        for successor, ids in by_successor.items():
            for some in bulk_delete.batches(ids, bulk_delete.MOST_IDS):
                table.objects.filter(pk__in=some).update(active=False, superseded_by=successor)
    _keep_privacy(model, into)
    _move_votes(merge)
    model.scores.update(model=into)
    _move_outputs(merge)
    _keep_names(merge)
    if into.added_by and (model.added_by or 0) < into.added_by:
        Model.objects.filter(pk=into.pk).update(added_by=model.added_by)
    bulk_delete.delete(Model.objects.filter(pk=model.pk))
    steps.tidy(Removal(into.benchmark))
    studies.count_merged(merge)


def _move_votes(merge: Merge) -> None:
    """Votes have no index by model, so they are looked through only once."""
    old, new = merge.model.pk, merge.into.pk
    own = merge.votes.filter(Q(model_a=old) | Q(model_b=old) | Q(model_a=new, model_b=new))
    rows = list(own.values_list("pk", "model_a", "model_b"))
    between = (pk for pk, a, b in rows if {a, b} <= {old, new})
    for some in bulk_delete.batches(between, bulk_delete.MOST_IDS):
        bulk_delete.delete(Preference.objects.filter(pk__in=some))
    for at, side in enumerate(("model_a_id", "model_b_id"), 1):
        bulk_rows.look_up(Preference, "id", side, {row[0]: new for row in rows if row[at] == old})


def _plan(model: Model, into: Model) -> Merge:
    merge, used = Merge(model, into), defaultdict(set)
    theirs = {(each.prompt_id, each.sample): each for each in into.outputs.all()}
    ours = list(model.outputs.order_by("prompt", "sample"))
    for each in (*theirs.values(), *ours):
        used[each.prompt_id].add(each.sample)
    for output in ours:
        if (other := theirs.get((output.prompt_id, output.sample))) is None:
            continue
        if _can_be_one(output, other):
            merge.twins.append((output, other) if output.pk > other.pk else (other, output))
        else:
            used[output.prompt_id].add(sample := max(used[output.prompt_id]) + 1)
            merge.moved.append((output, sample))
    return merge


def _can_be_one(one: Output, other: Output) -> bool:
    """They have the same image or failure, or one is only a place that labels named."""
    contents = {(each.image_id, each.state) for each in (one, other)}
    return len(contents - {(None, Output.State.OK.value)}) <= 1


def _describe(merge: Merge, twice: Counter[int]) -> Consequences:
    model, into, found = merge.model, merge.into, Consequences()
    between = Counter(merge.against_itself.filter(active=True).values_list("source", flat=True))
    found.lose(between.total(), "vote between the two", "votes between the two")
    outputs = counted(model.outputs.count(), "output")
    found.notes.append(f"{into.name} gets all other labels of {model.name}, and its {outputs}.")
    found.lose(ModelCard.objects.filter(model=model).count(), f"card, that of {model.name}")
    if model.config and model.config != into.config:
        found.notes.append(f"The settings with which {model.name} was made are not kept.")
    runs.warn_of_generating(model.benchmark.generations.filter(model=model.name), found)
    if model.series:
        found.notes.append(f"The series {model.series} loses its step {model.step}.")
    if merge.moved:
        found.notes.append(
            f"Where both have an image for a prompt, {into.name} gets a further sample: "
            f"{len(merge.moved):,}."
        )
    if count := twice.total():
        found.notes.append(
            f"Of two imported labels by one rater on one thing, only the later counts: {count:,}."
        )
    people = into.benchmark.sources.exclude(kind=Source.Kind.METRIC).values_list("pk", flat=True)
    if lost := sum(between[pk] + twice[pk] for pk in people):
        found.loses_judgments = True
        found.warnings.append(
            f"{counted(lost, 'label')} by people would no longer count. Go on only if "
            f"{model.name} and {into.name} are one model."
        )
    for name in sorted(_submitters(model) - _submitters(into)):
        found.warnings.append(
            f"{name} submitted {model.name}, and can then see the scores of {into.name} and add "
            "to it."
        )
    if model.public != into.public:
        fate = "public" if into.public else "private"
        found.warnings.append(f"The outputs and labels of {model.name} become {fate}.")
        hidden = [] if into.public else [model.name]
        found.warnings += hiding.consequences_of(into.benchmark, models=hidden).warnings
    return found


def _keep_privacy(model: Model, into: Model) -> None:
    both = Model.objects.filter(pk__in=[model.pk, into.pk])
    if into.public:
        still_hidden.forget_models(both)
    elif not (model.public or model.submitter_may_publish) or _submitters(model) - _submitters(
        into
    ):
        both.update(submitter_may_publish=False)


def _submitters(model: Model) -> set[str]:
    accepted = model.benchmark.submissions.filter(Submission.ACCEPTED, model=model.name)
    return set(accepted.values_list("job__user__username", flat=True))


def _move_outputs(merge: Merge) -> None:
    kept = merge.replacements
    bulk_rows.look_up(Score, "output_id", "output_id", kept)
    for column in ("output_a_id", "output_b_id"):
        bulk_rows.look_up(Preference, column, column, kept)
    said = defaultdict(list)
    both = Restatement.objects.filter(output__model__in=[merge.model, merge.into])
    for each in both.order_by("record", "pk"):
        said[kept.get(each.output_id or 0, each.output_id)].append(each)
    changes = [(stays, _join_histories(gone, stays, said[stays.pk])) for gone, stays in merge.twins]
    joined = [each for pk in kept.values() for each in said[pk]]
    Restatement.objects.bulk_create(
        joined, update_conflicts=True, unique_fields=["id"], update_fields=["output", "before"]
    )
    restatements.set_outputs(changes)
    withdrawn = (stays.pk for gone, stays in merge.twins if gone.withdrawn)
    for some in bulk_delete.batches(withdrawn, bulk_delete.MOST_IDS):
        Output.objects.filter(pk__in=some).update(withdrawn=True)
    for some in bulk_delete.batches(kept, bulk_delete.MOST_IDS):
        bulk_delete.delete(Output.objects.filter(pk__in=some))
    bulk_rows.look_up(Output, "id", "sample", {output.pk: now for output, now in merge.moved})
    merge.model.outputs.update(model=merge.into)


def _join_histories(gone: Output, kept: Output, said: list[Restatement]) -> restatements.Values:
    """Turn what imports said of either output into `kept`'s, in order, so that each can be undone.

    Returns what changes in `kept`.
    """
    first = {each.pk: restatements.of_output(each) for each in (gone, kept)}
    for each in reversed(said):
        first[each.output_id or 0] |= each.before
    values, added = first[kept.pk], restatements.stated(first[gone.pk])
    if gone.added_by and added:
        said.insert(0, Restatement(record_id=gone.added_by, values=added))
    else:
        values |= added
    for each in sorted(said, key=lambda each: each.record_id):
        each.output = kept
        each.before = {name: values[name] for name in restatements.differing(each.values, values)}
        values |= each.values
    now = restatements.stated(restatements.of_output(gone)) | restatements.stated(
        restatements.of_output(kept)
    )
    return restatements.differing(values | now, restatements.of_output(kept))


def _keep_names(merge: Merge) -> None:
    model, into, benchmark = merge.model, merge.into, merge.into.benchmark
    moved = {(output.prompt_id, output.sample): sample for output, sample in merge.moved}
    benchmark.former_names.filter(~Q(model=None), name=model.name).delete()
    for former in (*model.former_names.all(), FormerName(benchmark=benchmark, name=model.name)):
        earlier = {(prompt, then): now for prompt, then, now in former.samples}
        samples = moved | {place: moved.get((place[0], now), now) for place, now in earlier.items()}
        former.model, former.samples = into, [[*place, now] for place, now in samples.items()]
        former.merged = True
        former.save()
    submissions = benchmark.submissions.filter(model=model.name)
    submissions.update(model=into.name, private=not into.public)
