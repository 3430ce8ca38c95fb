"""Compiles a report's example paper, and reads what TeX made of it."""

import re
import shutil
import subprocess
from typing import NamedTuple

import pytest
from bs4 import BeautifulSoup


class Paper(NamedTuple):
    text: str
    #: TeX's and BibTeX's: overfull boxes, floats that are too large, and what is undefined.
    complaints: list[str]
    smallest_type: float


def compiled(folder):
    if not (shutil.which("pdflatex") and shutil.which("pdftotext")):
        pytest.skip("Needs TeX: `apt install texlive-latex-recommended poppler-utils`.")

    def run(*command):
        done = subprocess.run(command, cwd=folder, capture_output=True, errors="replace")
        assert done.returncode == 0, done.stdout[-2000:]
        return done.stdout

    latex = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "example"]
    _, bibtex, _, log = run(*latex), run("bibtex", "example"), run(*latex), run(*latex)
    complaints = re.findall(r"(?m)^.*(?:Overfull|undefined|too large|Warning--).*", bibtex + log)
    xml = run("pdftohtml", "-xml", "-i", "-stdout", "-zoom", "3", "example.pdf")
    sizes = re.findall(r'<fontspec [^>]*size="(\d+)"', xml)
    text = BeautifulSoup(re.sub(r"<\?xml.*", "", xml), "html.parser").get_text(" ")
    return Paper(" ".join(text.split()), complaints, min(map(int, sizes)) / 3)
