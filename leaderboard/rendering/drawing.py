"""What every Matplotlib figure shares: the style, fonts for any script, and the note beneath."""

import io
import logging
import textwrap
import threading
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from typing import Any

FORMATS = {"svg": "image/svg+xml", "pdf": "application/pdf", "png": "image/png"}
INK, ACCENT, GREY = "#16213e", "#3555c8", "#555555"
USUAL_FONT = "DejaVu Sans"

# A fallback font often has no bold, which is no cause for a warning.
logging.getLogger("matplotlib.font_manager").setLevel(logging.ERROR)

# Matplotlib's settings and font cache are global.
_drawing = threading.Lock()


@contextmanager
def figure(width: float, height: float, texts: Iterable[str], size: float = 9) -> Iterator[Any]:
    """Start a figure, in inches, with fonts that have the characters of `texts`."""
    # Imported here because it takes half a second, which only a figure should pay.
    import matplotlib
    from matplotlib.figure import Figure

    style = {
        "font.size": size,
        "pdf.fonttype": 42,
        "svg.hashsalt": "board",
        "text.parse_math": False,
    }
    with _drawing, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph ")  # `unprintable` tells of those.
        style["font.family"] = _fonts(set("".join(texts)))[0]
        with matplotlib.rc_context(style):  # type: ignore[arg-type]
            yield Figure(figsize=(width, height))


def saved(drawn: Any, form: str, *, as_sized: bool = False) -> bytes:
    """Call it inside `figure`. The same figure always gives the same bytes.

    Unless `as_sized`, the picture is cut or grown to fit what is drawn.
    """
    undated = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}.get(form)
    drawn.savefig(
        stream := io.BytesIO(),
        format=form,
        bbox_inches=None if as_sized else "tight",
        metadata=undated,
        dpi=200,
    )
    return stream.getvalue()


def note(
    axes: Any, sentences: Iterable[str], *, below: float, width: int, size: float = 6.5
) -> None:
    """Write under the axes, from the figure's left edge, `below` points down."""
    text = textwrap.fill(" ".join(sentences), width)
    place = {"xycoords": (axes.figure, axes), "textcoords": "offset points", "va": "top"}
    axes.annotate(text, (0, 0), (0, -below), fontsize=size, color=GREY, **place)


def unprintable(texts: Iterable[str]) -> str:
    """The characters that no installed font has."""
    with _drawing:
        return "".join(sorted(_fonts(set("".join(texts)))[1]))


def _fonts(characters: set[str]) -> tuple[list[str], set[str]]:
    """Choose font families for the characters, and return them with those that none has."""
    from matplotlib import font_manager

    lacking = {each for each in characters if each.isprintable() and not each.isascii()}
    families = [USUAL_FONT]
    lacking -= _having(font_manager.findfont(USUAL_FONT), lacking)
    for path in _installed() if lacking else ():
        if found := _having(path, lacking):
            font_manager.fontManager.addfont(path)
            families.append(font_manager.get_font(path).family_name)
            if not (lacking := lacking - found):
                break
    return families, lacking


@cache
def _installed() -> list[str]:
    """Matplotlib's own list is as old as its cache. Plain sans-serif fonts come first."""
    from matplotlib import font_manager

    def oddness(path: str) -> tuple[int, str]:
        name = path.lower()
        return sum(word in name for word in ("bold", "italic", "mono", "serif")) - (
            "sans" in name
        ), path

    return sorted(font_manager.findSystemFonts(), key=oddness)


def _having(path: str, characters: set[str]) -> set[str]:
    from matplotlib.ft2font import FT2Font

    with suppress(RuntimeError, OSError):  # Some fonts hold only bitmaps.
        if characters and (font := FT2Font(path)).scalable:
            return {each for each in characters if font.get_char_index(ord(each))}
    return set()
