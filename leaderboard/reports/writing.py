"""Writes a report's files."""

import base64
import json
import re
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from django.template.loader import render_to_string
from django.utils import timezone

from benchmarks.visibility import Visible
from leaderboard.rendering import drawing
from leaderboard.reports import (
    choices,
    image_grid,
    latex_table,
    markup,
    methods,
    metric_methods,
    rating_screen,
    wins,
)
from leaderboard.reports.results import Results
from leaderboard.reports.subject import Subject

EXAMPLE = r"""% All of this folder as a paper. Elsewhere, add \graphicspath{{FOLDER/}}.
\documentclass[COLUMNS]{article}
\usepackage[textwidth=WIDTHin,textheight=9in,columnsep=0.25in]{geometry}
\usepackage{booktabs,graphicx,url}
\begin{document}
\section{Evaluation}
REFERENCES
\input{results}
\input{figures}
\input{methods}
"""
_BIBLIOGRAPHY = "\\clearpage\n\\bibliographystyle{plain}\n\\bibliography{references}\n"
_APPENDIX = "\\clearpage\n\\appendix\n\\section{Instructions}\n\\input{appendix}\n"


@dataclass(frozen=True)
class Figure:
    name: str
    files: dict[str, bytes]  # By ending.
    caption: str
    #: In inches, if it stands in a column. Else it spans the page.
    width: float | None = None
    share: float = 1  # Of the page's width, if it spans that.

    def as_latex(self) -> str:
        kind = "figure" if self.width else "figure*"
        width = f"{self.width:.3f}in" if self.width else rf"{self.share:g}\linewidth"
        lines = [
            rf"\begin{{{kind}}}[tp]",
            r"\centering",
            rf"\includegraphics[width={width}]{{{self.name}}}",
            rf"\caption{{{markup.latex(self.caption)}}}",
            rf"\label{{fig:{self.name}}}",
            rf"\end{{{kind}}}",
        ]
        return "\n".join(lines) + "\n"


def write(
    visible: Visible,
    folder: Path,
    _single_file: str,
    progress: Callable[[str, int, int], None],
    **options: Any,
) -> list[str]:
    """Takes the fields of `ReportChoices`. Returns what an author should know."""
    progress("Ranking", 0, 0)
    subject = Subject(visible.benchmark, chosen := choices.ReportChoices(**options))
    table, bars, cited = Results(subject), wins.bars(subject), markup.Bibliography()
    paragraphs, appendix = methods.paragraphs(subject, cited), methods.appendix(subject)
    progress("Drawing", 0, 0)
    notes = [*table.warnings(), *table.missing(), *_to_add(subject)]
    figures, screens = list(_figures(subject, bars, notes)), list(_screens(subject, notes))
    example = EXAMPLE.replace("WIDTH", f"{chosen.width:g}")
    example += _BIBLIOGRAPHY * bool(cited.as_bibtex().strip())
    example += _APPENDIX * bool(appendix or screens)
    tables = latex_table.as_latex(table)
    example = example.replace("REFERENCES", _references(tables, figures))
    texts = {
        "results.tex": tables,
        "results.csv": table.as_csv(),
        "results.md": table.as_markdown(),
        "wins.csv": wins.as_csv(subject, bars),
        "figures.tex": "% Needs \\usepackage{graphicx}.\n" + "".join(e.as_latex() for e in figures),
        "methods.md": markup.as_markdown(paragraphs),
        "methods.tex": markup.as_latex(paragraphs),
        "appendix.md": markup.as_markdown(appendix),
        "appendix.tex": "".join(each.as_latex() for each in screens) + markup.as_latex(appendix),
        "references.bib": cited.as_bibtex(),
        "example.tex": example.replace("COLUMNS", "twocolumn" * (chosen.width >= 6))
        + "\\end{document}\n",
        choices.FILE: json.dumps({"benchmark": visible.benchmark.slug} | asdict(chosen), indent=1),
    }
    files = {name: text.encode() for name, text in texts.items()}
    for figure in (*figures, *screens):
        files |= {f"{figure.name}.{form}": data for form, data in figure.files.items()}
    page = _page(table, [*figures, *screens], {"Methods": paragraphs, "Appendix": appendix}, files)
    for name, data in (files | {"report.html": page.encode()}).items():
        (folder / name).write_bytes(data)
    return notes


def _references(tables: str, figures: list[Figure]) -> str:
    labels = {"Table": re.findall(r"\\label\{(tab:[^}]+)", tables)}
    labels["Figure"] = [f"fig:{each.name}" for each in figures]
    named = (
        f"{kind}{'s' * bool(own[1:])}~" + markup.enumerated(rf"\ref{{{each}}}" for each in own)
        for kind, own in labels.items()
        if own
    )
    return f"The results are in {', and in '.join(named)}."


def _to_add(subject: Subject) -> Iterator[str]:
    yield from subject.left_out
    yield from subject.selected.split_by_a_rename()
    yield from _look_alikes(subject)
    imported = filter(metric_methods.is_unknown, subject.boards)
    unknown = (each for each in imported if not metric_methods.definition(each))
    if names := markup.enumerated(dict.fromkeys(map(metric_methods.title_of, unknown))):
        advice = "Describe each one's board in a sentence that begins with its name."
        yield f"The methods cannot define {names}. {advice}"
    for benchmark in (each.benchmark for each in subject.views):
        if not markup.Bibliography().cite(benchmark.citation):
            yield f"{benchmark.slug} is not cited. Give its BibTeX entry in its settings."
    others = list(subject.selected.views.values())[1:]
    for visible in (each for each in others if each.hidden_models or each.hidden_splits):
        yield f"What is private or hidden in {visible.benchmark.slug} is left out."
    for study in (each for each in subject.studies if each.hourly_pay and not each.currency):
        yield f"The pay of {study.name} has no currency. Give it in the study's settings."
    for study in (each for each in subject.studies if each.state != "closed"):
        yield f"{study.name} is still {study.state}, so its figures may change."


def _look_alikes(subject: Subject) -> Iterator[str]:
    """Rows that may be one model, which benchmarks spell in their own ways."""
    spelt: dict[str, str] = {}
    for name in subject.models if subject.views[1:] else ():
        keys = (re.sub(r"[\W_]", "", each.casefold()) for each in (name, subject.titles[name]))
        for other in sorted({spelt.setdefault(key, name) for key in keys} - {name}):
            yield f"If {other} and {name} are one model, give them one name, for one row."


def _figures(subject: Subject, bars: list[wins.Bar], notes: list[str]) -> Iterator[Figure]:
    if not bars:
        notes.append(f"There are no bars: {subject.ours} was compared with no other model.")
    width = min(subject.choices.column_width, wins.WIDEST)
    figures = wins.in_figures(bars)
    for at, caption in enumerate(wins.captions(subject, figures)):
        drawn = wins.as_figure(subject, figures[at], ["pdf", "svg"])
        yield Figure(subject.choices.named("wins", at + 1), drawn, caption, width)
    prompts, how = image_grid.choose(subject, bars)
    grid = image_grid.Grid(subject, prompts)
    notes += image_grid.unpictured(subject)
    if not (parts := grid.in_figures()):
        why = "" if subject.selected.prompts else f": {subject.ours} has no images"
        notes.append(f"There is no grid{why}.")
    for number, part in enumerate(parts, 1):
        said = grid.caption(how) + [f"This is part 1 of {len(parts)}."] * bool(parts[1:])
        said = said if number == 1 else [f"Outputs, continued (part {number} of {len(parts)})."]
        drawn = grid.as_figure(part, ["pdf", "png"])
        yield Figure(subject.choices.named("grid", number), drawn, " ".join(filter(None, said)))
    if lacking := drawing.unprintable([*subject.titles.values(), *(each.text for each in prompts)]):
        advice = "Install one, such as Noto, and try again."
        notes.append(f"No installed font has {lacking[:20]}. {advice}")


def _screens(subject: Subject, notes: list[str]) -> Iterator[Figure]:
    studies, number = subject.studies, 0
    for study in studies:
        hidden = subject.selected.views[study.benchmark_id].hidden_models
        if screen := rating_screen.of_study(study, hidden):
            of = f" for {subject.name_of_study(study)}" * bool(studies[1:])
            said = f"{'The' if screen.is_real else 'A drawing of the'} screen that raters saw{of}."
            said += " The images are simulated." * study.benchmark.simulated
            name = subject.choices.named("screen", number := number + 1)
            yield Figure(name, {"png": screen.png}, said, share=0.7)
            if not screen.is_real:
                notes.append(
                    "The rating screen is only drawn. With Chromium installed, it is the real one."
                )


def _page(
    table: Results,
    figures: list[Figure],
    sections: dict[str, list[markup.Paragraph]],
    files: dict[str, bytes],
) -> str:
    def inline(name: str) -> str:
        kind = drawing.FORMATS.get(name.rpartition(".")[2], "text/plain;charset=utf-8")
        return f"data:{kind};base64,{base64.b64encode(files[name]).decode()}"

    context = {
        "names": markup.enumerated(each.benchmark.name for each in table.subject.views),
        "made": timezone.now(),
        "table": table,
        "figures": [
            (inline(f"{each.name}.{'svg' if each.width else 'png'}"), each) for each in figures
        ],
        "sections": {
            title: [(each, markup.plain(each.text)) for each in own]
            for title, own in sections.items()
            if own
        },
        "downloads": [
            (name, inline(name)) for name in files if not name.endswith((".png", ".svg"))
        ],
    }
    return render_to_string("leaderboard/report_file.html", context)
