"""The methods of a human study, from the answers that the table rests on."""

import re
from collections import Counter
from collections.abc import Sequence
from statistics import median

from django.db.models import Count, Q, QuerySet

from annotation.models import Judgment, Note, Rater, Study
from annotation.protocols.forms.design import Question
from annotation.protocols.forms.protocol import FORM, Form
from annotation.studies import dashboard, scope, translations
from benchmarks.models import Observer, Output, Score
from imagejury.core.plurals import counted
from leaderboard.reports.markup import Bibliography, enumerated, sentence
from leaderboard.reports.subject import Column, Subject

KRIPPENDORFF = """@book{krippendorff2018content,
  title = {Content Analysis: An Introduction to Its Methodology},
  author = {Krippendorff, Klaus}, edition = {4th}, publisher = {SAGE}, year = {2018},
}"""

#: What a sentence is about, by words that it has. Studies may be alike in these.
TOPICS = {
    **{
        "Raters were asked": "questions",
        "were not told": "blinding",
        "We recruited": "recruitment",
    },
    **{"informed consent": "consent", "were screened": "screening"},
    **{"were paid": "pay", "calibration": "calibration", "judgments were made in": "languages"},
}


def sentences(
    subject: Subject, study: Study, columns: list[Column], cited: Bibliography
) -> list[str]:
    visible, shown = columns[0].visible, {each.entry.dimension for each in columns}
    scored = visible.scores(study.source).filter(state=Score.State.OK, dimension__in=shown)
    votes = visible.preferences(study.source).filter(dimension__in=shown)
    labelled = Q(pk__in=scored.values("origin")) | Q(pk__in=votes.values("origin"))
    pools = {pool for each in columns for pool in each.summary.pools}
    roles = [Rater.Role.ARENA] * ("arena" in pools)
    roles += [Rater.Role.INVITED, Rater.Role.ADJUDICATOR] * bool(pools - {"arena"})
    answers = study.judgments.filter(labelled, rater__role__in=roles)
    prompts = visible.prompts.exclude(split__in=visible.hidden_splits)
    others = Output.objects.filter(model__benchmark=study.benchmark_id)
    others = others.exclude(model__in=visible.models, prompt__in=prompts)
    figures = dashboard.compute(study, others.values_list("pk", flat=True), roles)
    models = dict.fromkeys(subject.titles[m] for each in columns for m in each.summary.models)
    ours = subject.titles.get(scope.as_choices(study)["against"])
    rivals = enumerated(each for each in models if each != ours)
    compared = f"{ours} with {rivals}" if ours in models else rivals
    judged = max(each.summary.counts.prompts for each in columns)
    is_spread = not study.scope.category and study.benchmark.categories.count() > 1
    evenly = " and evenly over categories" * is_spread
    drawn = f", drawn at random{evenly}" * bool(study.scope.how_many)
    held_out = study.prompts.filter(prompt__split__in=visible.hidden_splits)
    within = f" ({part})" if (part := study.scope.category or study.split) else ""
    shuffled = ", and saw a task's images in random order" * study.configured_protocol.compares
    rowless = {m for each in columns for m in each.summary.models} - set(subject.models)
    omitted = enumerated(sorted(subject.titles[name] for name in rowless))
    omitted = f"{len(rowless)} of these models" if len(rowless) > 2 else omitted
    said = [
        f"We compared {compared} on {counted(judged, 'prompt')} of "
        f"{study.benchmark.name}{within}{drawn}.",
        "Further prompts of the study are in a held-out split." * held_out.exists(),
        f"The table omits {omitted}." * bool(rowless),
    ]
    # The demo starts with such votes, which no rater gave.
    made_up = votes.filter(origin=None, observer__pool=Observer.Pool.SIMULATED)
    simulated = counted(count := made_up.count() * ("simulated" in pools), "simulated vote")
    if count and not answers.exists():
        return [*said, f"The results rest on {simulated}, and on no person's."]
    said += [
        *_of_questions(study, shown),
        *_of_wording(study, answers),
        f"They were not told which model had made an image before they answered{shuffled}.",
        *_of_raters(study, roles, answers),
        f"The results also include {simulated}." * bool(count),
        *_of_review(study, answers),
        *_of_agreement(figures, columns, cited),
    ]
    if answers.values("rater").distinct().count() > 1:
        return said
    return [re.sub("^(Raters|They) were", "The rater was", each) for each in said]


def _of_questions(study: Study, shown: set[str]) -> list[str]:
    protocol = study.configured_protocol
    if study.protocol == FORM and isinstance(protocol, Form):
        questions = protocol.design.questions
        return [sentence(f"Raters were asked {'; '.join(_asked(e, questions) for e in questions)}")]
    asked = [
        f"“{each.question}”" + _of_anchors(each.anchors)
        for each in protocol.dimensions
        if each.name in shown
    ]
    return [sentence(f"Raters were asked {enumerated(asked)}")]


def _of_anchors(anchors: Sequence[str]) -> str:
    return f" ({', '.join(anchors)})" if anchors else ""


def _asked(question: Question, every: Sequence[Question]) -> str:
    how = {"choices": "any of ", "boxes": "boxes tagged ", "text": "in free text"}.get(
        question.kind, ""
    )
    answers = how + ", ".join(each.text for each in question.options)
    notes = [answers.removesuffix(" tagged "), "of each image" * question.each_side]
    notes += ["optional" * (not question.required), "it might not apply" * question.not_applicable]
    for name, values in question.show_if:
        earlier = next(each for each in every if each.name == name)
        after = " or ".join(each.text for each in earlier.options if each.value in values)
        notes.append(f"only if “{earlier.text}” was {after}")
    text, noted = (
        question.text.replace("“{element}”", "each element"),
        "; ".join(filter(None, notes)),
    )
    return f"“{text}”" + f" ({noted})" * bool(noted)


def _of_wording(study: Study, answers: QuerySet[Judgment]) -> list[str]:
    said, rows = [], list(answers.values_list("edition", "language"))
    editions = Counter(edition for edition, _ in rows)
    if len(editions) > 1:
        each = ", ".join(f"{n:,} under edition {number}" for number, n in sorted(editions.items()))
        said.append(
            f"The guidelines or wording were revised, so of the judgments there are {each}."
        )
    languages = Counter(translations.NAMES[code or study.language] for _, code in rows)
    if set(languages) - {"English"}:
        each = ", ".join(f"{name} ({n:,})" for name, n in languages.most_common())
        said.append(f"The judgments were made in {each}.")
    return said


def _of_raters(study: Study, roles: list[Rater.Role], answers: QuerySet[Judgment]) -> list[str]:
    """Of those who gave the answers that the table rests on, and those who were excluded."""
    crowd = study.raters.filter(role__in=set(roles) & set(Rater.CROWD), answered__gt=0)
    raters = list(crowd.filter(Q(pk__in=answers.values("rater")) | ~Q(excluded="")))
    kept = [each for each in raters if not each.excluded]
    verdicts = answers.filter(rater__role=Rater.Role.ADJUDICATOR).count()
    rests_on = f"The results rest on {counted(answers.count(), 'judgment')}"
    if not kept:
        return [f"{rests_on} by an adjudicator."]
    paid_crowd = study.worker_parameter or any(each.worker for each in raters)
    ways = Counter(
        "in an open arena"
        if each.role == Rater.Role.ARENA
        else "from a crowd platform"
        if each.worker or (each.erased and paid_crowd and not each.invite_id)
        else "by invitation"
        for each in raters
    )
    came = (
        next(iter(ways)) if len(ways) == 1 else ", ".join(f"{n:,} {way}" for way, n in ways.items())
    )
    seconds = median(answers.values_list("seconds", flat=True))
    said = [f"We recruited {counted(len(raters), 'rater')}{': ' if len(ways) > 1 else ' '}{came}."]
    agreed = sum(bool(study.consent) if e.consented is None else e.consented for e in raters)
    if agreed:
        who = (
            f"{agreed:,} of them" if agreed < len(raters) else "All" if raters[1:] else "The rater"
        )
        said.append(f"{who} gave informed consent before starting.")
    if study.gate != Study.Gate.NONE and study.control_count:
        said.append(
            f"They were screened on {counted(study.control_count, 'task')} with known answers, at "
            f"a threshold of {study.gate_threshold:g} ({study.get_gate_display()})."
        )
    by_hand = sum(each.excluded.startswith(("By ", "With its")) for each in raters)
    excluded = len(raters) - len(kept)
    ways_out = {"by screening": excluded - by_hand, "by hand": by_hand}
    out = enumerated(f"{count:,} {how}" for how, count in ways_out.items() if count)
    if raters[1:]:
        said.append(f"We excluded {out}." if excluded else "No rater was excluded.")
    if Rater.Role.INVITED in roles:
        given = answers.exclude(rater__role=Rater.Role.ADJUDICATOR).values_list("task")
        each = [count for _, count in given.annotate(Count("rater", distinct=True))] or [1]
        least = f"{min(each)} to " * (min(each) < max(each))
        rests_on += f", with {least}{counted(max(each), 'rater')} per task" * bool(raters[1:])
    said.append(f"{rests_on}.")
    if verdicts:
        said.append(f"An adjudicator gave {verdicts:,} of those, in place of raters who disagreed.")
    if seconds >= 0.05 and answers.count() > 1:
        said.append(f"The median time per task was {seconds:.1f} seconds.")
    if study.hourly_pay and Rater.Role.INVITED in roles:
        pay = f"{study.hourly_pay} {study.currency}".strip()
        said.append(f"Raters were paid {pay} per hour.")
    return said


def _of_review(study: Study, answers: QuerySet[Judgment]) -> list[str]:
    """Who changed what, and whether they could have favoured a model."""
    notes = Note.objects.filter(rater__study=study, assignment__in=answers.values("assignment"))
    rows, said = list(notes.values_list("role", "by", "action", "assignment").distinct()), []
    for role, noun, sight in (
        (Note.Role.REVIEWER, "reviewer", "who saw no model's name"),
        (Note.Role.LEAD, "organiser", "who could see models' names"),
    ):
        if not (own := [row[1:] for row in rows if row[0] == role]):
            continue
        sent, corrected = (
            len({answer for _, done, answer in own if done == action})
            for action in (Note.Action.SEND_BACK, Note.Action.CORRECT)
        )
        done = [f"reviewed {counted(len({answer for *_, answer in own}), 'judgment')}"]
        done += [f"sent {sent:,} back"] * bool(sent) + [f"corrected {corrected:,}"] * bool(
            corrected
        )
        said.append(
            f"{counted(len({by for by, _, _ in own}), noun)}, {sight}, {' and '.join(done)}."
        )
    if changed := Counter(answers.exclude(original=None).values_list("changed_by", flat=True)):
        again = changed[Note.Role.RATER]
        said.append(
            f"In all, review changed {counted(changed.total(), 'judgment')}"
            + f", {again:,} of them by the rater's own new answer" * bool(again)
            + ". Agreement was measured afterwards."
        )
    if rounds := study.rounds.count():
        said.append(
            f"The raters had {counted(rounds, 'calibration round')}, kept out of the results."
        )
    return said


def _of_agreement(
    figures: dashboard.Figures, columns: list[Column], cited: Bibliography
) -> list[str]:
    titles = {
        each.entry.dimension.partition(".")[0]: each.title.partition(":")[0] for each in columns
    }
    shown = [
        each for each in figures.agreement if each.dimension in titles and each.alpha is not None
    ]
    known = [
        f"{each.alpha:.2f}".replace("-", "−")
        + f" for {titles[each.dimension].lower()}" * (len(titles) > 1)
        + f" ({each.level}, over {counted(each.items, 'task')} with several raters)"
        for each in shown
    ]
    if not known:
        return []
    latest = f", among the latest {dashboard.LATEST:,} answers" * figures.partial
    return [f"Krippendorff's α{cited.cite(KRIPPENDORFF)} was {enumerated(known)}{latest}."]
