"""A report's methods and its appendix, from what happened."""

import json
from collections import defaultdict
from collections.abc import Iterator

from selectolax.lexbor import LexborHTMLParser

from annotation.models import OwnPrompt
from annotation.protocols.base import Words
from annotation.studies import guidelines
from benchmarks.models import Benchmark, Model, Source
from benchmarks.visibility import Visible
from evaluation.standards import registry as standards
from imagejury.core.plurals import counted
from leaderboard.rendering import wording
from leaderboard.reports import metric_methods, study_methods
from leaderboard.reports.markup import Bibliography, Paragraph, enumerated, sentence
from leaderboard.reports.subject import Column, Subject
from leaderboard.snapshots import freezing
from leaderboard.stats.observations import count_known
from leaderboard.stats.recipe import RATERS_LIKE_THESE

BRADLEY_TERRY = """@article{bradley1952rank,
  title = {Rank Analysis of Incomplete Block Designs: {I}. {T}he Method of Paired Comparisons},
  author = {Bradley, Ralph Allan and Terry, Milton E.},
  journal = {Biometrika}, volume = {39}, pages = {324--345}, year = {1952},
}"""
HOLM = """@article{holm1979simple,
  title = {A Simple Sequentially Rejective Multiple Test Procedure},
  author = {Holm, Sture},
  journal = {Scandinavian Journal of Statistics}, volume = {6}, pages = {65--70}, year = {1979},
}"""


def paragraphs(subject: Subject, cited: Bibliography) -> list[Paragraph]:
    by_source: dict[Source, list[Column]] = defaultdict(list)
    for column in subject.boards:
        by_source[column.entry.source].append(column)
    parts = [("Benchmarks" if subject.views[1:] else "Benchmark", _of_benchmarks(subject, cited))]
    parts.append(("Generation", _of_generation(subject)))
    for study in (studies := subject.studies):
        columns = by_source.pop(study.source)
        own = [each for each in columns if each.entry.dimension != OwnPrompt.DIMENSION]
        said = study_methods.sentences(subject, study, own, cited) if own else []
        said += [
            f"Visitors also cast {_labels(each)} on prompts of their own."
            for each in columns
            if each not in own
        ]
        parts.append(
            ("Human study" + f" ({subject.name_of_study(study)})" * bool(studies[1:]), said)
        )
    people = [each for columns in by_source.values() for each in columns if each.by_people]
    metrics = [columns[0] for columns in by_source.values() if not columns[0].by_people]
    labels = (_of_labels(subject, [c for c in people if c.visible == v]) for v in subject.views)
    parts.append(("Existing human labels", [each for own in labels for each in own]))
    said = [s for each in metrics for s in metric_methods.sentences(subject, each, cited)]
    said += metric_methods.of_general(metrics) + metric_methods.of_imported(metrics)
    parts.append(("Metrics", said))
    parts.append(("Statistics", list(_of_statistics(subject, cited))))
    return list(_without_repeats(parts))


def _without_repeats(parts: list[tuple[str, list[str]]]) -> Iterator[Paragraph]:
    """A later study names the ways in which it was like an earlier one, and no other."""
    had: dict[str, str] = {}
    for heading, said in parts:
        new, alike = [], defaultdict(list)
        for text in dict.fromkeys(filter(None, said)):
            topics = (topic for words, topic in study_methods.TOPICS.items() if words in text)
            if (first := had.setdefault(text, heading)) == heading:
                new.append(text)
            elif topic := next(topics, ""):
                alike[first.partition(" (")[2][:-1]].append(topic)
            else:
                new.append(f"Here too, {text[0].lower()}{text[1:]}")
        new += [
            f"In its {enumerated(topics)}, this study was like that of {first}."
            for first, topics in alike.items()
        ]
        if new:
            yield Paragraph(heading, " ".join(new))


def _of_benchmarks(subject: Subject, cited: Bibliography) -> list[str]:
    def described(visible: Visible) -> str:
        benchmark, version, prompts = visible.benchmark, visible.version_name, visible.prompts
        facts = [f"version {version}"] * bool(version)
        facts += [counted(prompts.count(), "prompt")] * prompts.exists()
        by_people = any(each.by_people and each.visible is visible for each in subject.boards)
        if by_people and (hidden := prompts.filter(split__in=visible.hidden_splits).count()):
            facts.append(f"of which {hidden:,} are held out from the human results")
        cite = cited.cite(benchmark.citation, again=True)
        return benchmark.name + cite + f" ({', '.join(facts)})" * bool(facts)

    each = list(map(described, subject.views))
    frozen = "".join(cited.cite(entry) for entry in _snapshots(subject))
    return [
        f"We evaluate on {enumerated(each)}.",
        f"Scores and labels are archived{frozen}." * bool(frozen),
    ]


def _snapshots(subject: Subject) -> Iterator[str]:
    """Only one that has the table's own figures. An older one would contradict it."""
    for column in subject.boards:
        now = column.summary
        for snapshot in freezing.shown(column.visible, board=now.board):
            then = freezing.board_of(snapshot)
            rows = (
                [(row.model, row.n, round(row.score, 6)) for row in e.rows] for e in (now, then)
            )
            if next(rows) == next(rows):
                yield freezing.bibtex(snapshot)
                break


def _of_generation(subject: Subject) -> list[str]:
    """Models that were run alike share a sentence."""
    places: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for visible in subject.views:
        for model in visible.models.filter(name__in=subject.models).exclude(config={}):
            places[model.name][_settings(model)].append(visible.benchmark.name)
    alike = defaultdict(list)
    for name in (each for each in subject.models if each in places):
        for settings, benchmarks in places[name].items():
            where = f"On {enumerated(benchmarks)}, we" if len(places[name]) > 1 else "We"
            alike[where, settings].append(subject.titles[name])
    return [f"{we} ran {enumerated(titles)}{how}." for (we, how), titles in alike.items() if how]


def _settings(model: Model) -> str:
    rest = dict(model.config)
    service, served, weights, revision, size, samples, seed = (
        rest.pop(name, None)
        for name in ("service", "model", "weights", "revision", "size", "samples", "seed")
    )
    said = f" through {service}" * bool(service) + f" as {served}" * bool(served)
    said += f" from the weights {weights}" * bool(weights) + f" (revision {revision})" * bool(
        revision
    )
    said += f" at {str(size).replace('x', '×')}" * bool(size)
    listed = [f"{counted(samples, 'image')} per prompt"] if isinstance(samples, int) else []
    listed += [f"seed {seed}"] * (seed is not None)
    for name, value in sorted(rest.items()):
        text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
        words = name.replace("_", " ").removeprefix("num ")
        counts = words.endswith("steps") and isinstance(value, int)
        listed.append(f"{text} {words}" if counts else f"{words} {text}")
    return said + ("," * bool(said) + f" with {enumerated(listed)}") * bool(listed)


def _labels(column: Column) -> str:
    counts = column.summary.counts
    if column.summary.observed == "preferences":
        return counted(counts.observations, "vote")
    if column.entry.retrieval_measure:
        return f"{counted(counts.observations, 'value')}, computed from judgments of relevance,"
    # Without raters' names, a score may already be a mean of several people's.
    return counted(counts.observations, "rating" if counts.raters else "human score")


def _of_labels(subject: Subject, columns: list[Column]) -> list[str]:
    alike = defaultdict(list)
    for column in columns:
        counts = column.summary.counts
        by = f" by {counted(counts.raters, 'rater')}" * bool(counts.raters)
        on = f" on {counted(counts.prompts, 'prompt')}" * bool(counts.prompts)
        every = set(column.summary.models)
        shown = len(every.intersection(subject.models))
        of = f", for {len(every)} models, of which we show {shown}" * (shown < len(every))
        alike[_labels(column), by + on + of].append(column)
    said = []
    for (labels, more), own in alike.items():
        we = f"For {'each of ' * bool(own[1:])}{subject.names_of(own)} we"
        said.append(f"{we if subject.boards[1:] else 'We'} have {labels}{more}.")
    return said + _credit(subject, columns[0].visible.benchmark) if columns else []


def _credit(subject: Subject, benchmark: Benchmark) -> list[str]:
    """A standard's own credit only repeats its citation."""
    cited = {(each.credit, each.citation) for each in standards.known().values()}
    if not benchmark.credit or (benchmark.credit, benchmark.citation) in cited:
        return []
    of = f" for {benchmark.name}" * bool(subject.views[1:])
    return [sentence(f"Source{of}: {benchmark.credit}")]


def _of_gaps(subject: Subject, columns: list[Column]) -> list[str]:
    alike = defaultdict(list)
    for column in columns:
        alike[_gaps(subject, column)].append(column)
    said = [f"In {subject.names_of(own)}, {gaps}" for gaps, own in alike.items()]
    remedy = "we give least-squares estimates of the means over all prompts."
    if not said[1:]:
        return [f"{each}, so {remedy}" for each in said]
    return [*(f"{each}." for each in said), f"In each of those columns {remedy}"]


def _gaps(subject: Subject, column: Column) -> str:
    """Who lacks scores, and on how many prompts."""
    board = column.summary
    shown = [row for row in board.rows if row.model in subject.models]
    gaps = {row.model: n for row in shown if (n := board.counts.prompts - row.prompts) > 0}
    models, counts = list(gaps), set(gaps.values())
    if not gaps:
        omitted = " that we do not show" * bool(set(board.models) - set(subject.models))
        return f"some models{omitted} lack a score on some prompts"
    titles = [subject.titles[each] for each in models]
    who = "the models " * bool(titles[1:]) + enumerated(titles)
    some = f"all {len(gaps):,}" if len(gaps) == len(shown) else f"{len(gaps):,} of the"
    who = f"{some} models with a result" if titles[3:] else who
    if len(counts) > 1 and not titles[3:]:
        each = enumerated(f"{n:,}" for n in gaps.values())
        return f"{who} lack a score on {each} prompts respectively"
    prompts = "up to " * (len(counts) > 1) + counted(max(counts), "prompt")
    lack = f"lack a score on {prompts} each" if models[1:] else f"lacks a score on {prompts}"
    return f"{who} {lack}"


def _of_statistics(subject: Subject, cited: Bibliography) -> Iterator[str]:
    tested = [each for each in subject.boards if each.summary.method != "as-given"]
    boards = [each.summary for each in tested]
    methods = {each.method for each in boards if not each.average}
    if "mean" in methods:
        plain = (c for c in tested if c.summary.method == "mean" and not c.summary.average)
        of = f" of {subject.names_of(list(plain))}" * any(each.average for each in boards)
        yield f"Scores{of} are averaged within each prompt, and then over prompts."
    fair = [each for each in tested if each.summary.is_fair and each.summary.method == "mean"]
    yield from _of_gaps(subject, fair)
    if "bradley-terry" in methods:
        yield (
            f"Votes are fitted with the Bradley–Terry model{cited.cite(BRADLEY_TERRY)}, scaled to "
            "a mean of 1000 with 400 points for odds of 10 to 1, and a tie counts as half a win."
        )
    if any(each.side_bias for each in boards):
        yield "The fit allows for a bias towards one side of the screen."
    if "win-rate" in methods:
        yield "A win rate is the share of its comparisons that a model won, with a tie as half."
    for column in tested:
        if (votes := column.shared_votes) is not None:
            of = f" for {subject.name_of(column)}" * bool(subject.boards[1:])
            yield (
                f"Since some models lack outputs, the scores{of} use "
                f"only the {counted(len(votes), 'vote')} on the "
                f"{counted(count_known(votes.prompt), 'prompt')} that most models share."
            )
    for column in (each for each in subject.columns if each.parts):
        weights = (f"{name} ({share:.0%})" for name, share in column.summary.weights.items())
        yield (
            f"{subject.name_of(column)} is the weighted mean of {enumerated(weights)}, each in "
            "standard deviations of the models' scores."
        )
    boards = [
        e for e in boards if e.counts.observations > 1 and any(r.low is not None for r in e.rows)
    ]
    compares = any(len(set(each.models).intersection(subject.models)) > 1 for each in boards)
    if not (compares or (boards and subject.choices.intervals)):
        return
    general = [c for c in tested if wording.audience(c.summary) == "speaks for raters like these"]
    fixed = [c for c in tested if wording.audience(c.summary).endswith("alone")]
    if any(each.counts.prompts > 1 for each in boards):
        where = f", for {subject.names_of(general)}," * (general != tested)
        raters = f" and{where} over raters" * bool(general)
        yield f"We use jackknife standard errors over prompts{raters}."
        label = "label" if any(each.by_people for each in tested) else "score"
        yield (
            f"Where all {label}s agree, we use the error that one differing {label} would give, "
            "and never less."
        )
    if whole := [each for each in subject.columns if each.parts]:
        yield (
            f"For {subject.names_of(whole)} we instead take the weighted sum of the parts' errors. "
            "That is an upper bound, so the intervals and tests there are conservative."
        )
    if not compares:
        return
    if fixed:
        raters = "raters" if any(each.summary.counts.raters > 1 for each in fixed) else "rater"
        yield f"We treat the {raters} as fixed in tests of {subject.names_of(fixed)}."
    lone = (part.summary for each in tested for part in each.categories)
    if any(each.counts.prompts == 1 and each.speaks_for == RATERS_LIKE_THESE for each in lone):
        yield "A category with a single prompt is tested over its raters instead."
    tests = "paired t-tests" if methods == {"mean"} else "t-tests of the differences in score"
    omitted = any(set(each.models) - set(subject.models) for each in boards)
    yield (
        f"Models are compared by two-sided {tests}, with Holm's correction"
        f"{cited.cite(HOLM)} over all pairs in a column{', shown or not' * omitted}."
    )
    if any(part.is_lopsided for each in tested for part in (each, *each.categories)):
        yield (
            "Where the scores predict nine wins in ten, the t-test loses power, so we also accept "
            "a sign test over prompts, corrected for the number of models. On each prompt, it asks "
            "which of the two won the larger share of its votes, against any rival."
        )


def appendix(subject: Subject) -> list[Paragraph]:
    found = []
    for study in (studies := subject.studies):
        of = f" ({subject.name_of_study(study)})" * bool(studies[1:])
        page = LexborHTMLParser(guidelines.as_html(study, Words({}, True)))
        told = [" ".join(each.text().split()) for each in page.css(_BLOCKS)]
        found.append(
            Paragraph(f"Raters' guidelines{of}", "", tuple(dict.fromkeys(filter(None, told))))
        )
        consent = tuple(filter(str.strip, study.consent.splitlines()))
        found.append(Paragraph(f"Consent text{of}", "", consent))
    found += (
        p
        for each in subject.boards
        if not each.by_people
        for p in metric_methods.instructions(each)
    )
    return [each for each in dict.fromkeys(found) if each.quoted]


_BLOCKS = "p, li:not(:has(p)), h3, h4, dt, dd:not(:has(p)), tr"
