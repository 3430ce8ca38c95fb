"""A report's text with its citations, written as LaTeX, as Markdown or plainly."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import reduce

from leaderboard.rendering import downloads
from leaderboard.stats.uncertainty import ALPHA

_OPEN, _CLOSE = "\ue000", "\ue001"
_CITATION = re.compile(f"{_OPEN}([^{_CLOSE}\\s{{}}%\\\\#~]+){_CLOSE}")
_KEY = re.compile(r"@\s*(?!comment|string|preamble)\w+\s*\{\s*([^\s,{}%\\#~]+)\s*,", re.I)
_TITLE = re.compile(r"\btitle\s*=(.*?)(?:,\s*\w+\s*=|\Z)", re.I | re.S)
_JOINTS = re.compile(r"(?<=[/_:=-])(?=\w)|(?<=[a-z]\.)(?=[a-z])")
LONGEST_PIECE = 18
_TYPESET = [
    (f"at p {downloads.latex('<')} {ALPHA}", f"at $p<{ALPHA}$"),
    *((f"{downloads.latex(mark)} ", f"{downloads.latex(mark)}~") for mark in "†‡"),
]


@dataclass(frozen=True)
class Paragraph:
    heading: str
    text: str
    #: Other people's words, which stand apart.
    quoted: tuple[str, ...] = ()


class Bibliography:
    """Collects the entries that a report cites, so that it lists no other."""

    def __init__(self) -> None:
        self.entries: dict[str, str] = {}

    def cite(self, bibtex: str, *, again: bool = False) -> str:
        """The mark to put in a text. Without `again`, it omits the entries cited before."""
        found, keys = list(_KEY.finditer(bibtex)), []
        ends = [0, *(each.start() for each in found[1:]), len(bibtex)]
        # A benchmark and its metric may come from one paper, under two keys.
        by_title = {_title(text): key for key, text in self.entries.items() if _title(text)}
        for each, start, end in zip(found, ends, ends[1:], strict=False):
            entry = bibtex[start:end].strip()
            key = each[1] if each[1] in self.entries else by_title.get(_title(entry), each[1])
            keys += [key] * (again or key not in self.entries)
            self.entries.setdefault(key, entry)
        return f"{_OPEN}{','.join(keys)}{_CLOSE}" * bool(keys)

    def as_bibtex(self) -> str:
        return "\n".join(f"{each}\n" for each in self.entries.values())


def _title(entry: str) -> str:
    found = _TITLE.search(entry)
    return re.sub(r"\W", "", found[1]).casefold() if found else ""


def enumerated(items: Iterable[str]) -> str:
    *most, last = list(items) or [""]
    return f"{', '.join(most)} and {last}" if most else last


def sentence(text: str) -> str:
    text = " ".join(text.split())
    return text + "." * bool(text and not re.search(r"[.!?][”\"')]*$", text))


def pieces(word: str) -> list[str]:
    """Where a long name may be broken: after its joints, or else every so many letters."""
    parts = _JOINTS.split(word) if len(word) > 10 else [word]
    return [p[at : at + LONGEST_PIECE] for p in parts for at in range(0, len(p), LONGEST_PIECE)]


def latex(text: str) -> str:
    def written(words: str) -> str:
        words = re.sub(r'(^|[\s(\[])"', r"\1“", words).replace('"', "”")
        broken = (r"\allowbreak{}".join(map(downloads.latex, pieces(w))) for w in words.split(" "))
        return reduce(lambda text, pair: text.replace(*pair), _TYPESET, " ".join(broken))

    parts = _CITATION.split(downloads.one_line(text))
    return "".join(rf"~\cite{{{p}}}" if n % 2 else written(p) for n, p in enumerate(parts))


def markdown(text: str) -> str:
    parts = _CITATION.split(" ".join(text.split()))
    escaped = [re.sub(r"([\\`*_\[\]<>|#$&~])", r"\\\1", each) for each in parts]
    return "".join(
        f" [@{parts[n].replace(',', '; @')}]" if n % 2 else p for n, p in enumerate(escaped)
    )


def plain(text: str) -> str:
    return _CITATION.sub(r" [\1]", text)


def as_latex(paragraphs: Iterable[Paragraph]) -> str:
    def written(each: Paragraph) -> str:
        text = rf"\paragraph{{{latex(sentence(each.heading))}}} {latex(each.text)}" + "\n"
        said = "\n\n".join(map(latex, each.quoted))
        return text + f"\\begin{{quote}}\\small\\raggedright\n{said}\n\\end{{quote}}\n" * bool(said)

    # Names of models and weights leave TeX few good places to break a line.
    return "{\\sloppy\n" + "\n".join(map(written, paragraphs)) + "\\par}\n"


def as_markdown(paragraphs: Iterable[Paragraph]) -> str:
    return "\n".join(
        f"**{markdown(sentence(each.heading))}** {markdown(each.text)}\n"
        + "".join(f"\n> {markdown(line)}\n" for line in each.quoted)
        for each in paragraphs
    )
