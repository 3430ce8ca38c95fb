"""EvalMuse-40K (Han et al., 2024): its prompts and people's labels, without its images."""

from collections.abc import Iterator

from benchmarks.formats import evalmuse
from benchmarks.formats.base import Reading, Record
from evaluation.metrics import papers
from evaluation.metrics.base import OVERALL
from evaluation.metrics.fga_blip2 import FgaBlip2
from evaluation.standards.base import Dataset, Published, Scorer, Standard

FGA_BLIP2 = Scorer(
    FgaBlip2.name,
    "FGA-BLIP2",
    FgaBlip2.dimensions,
    published=Published(
        "README of DYEvaLab/EvalMuse",
        (OVERALL,),
        {
            "Dreamina v2.0Pro": (3.74,),
            "DALLE 3": (3.63,),
            "FLUX 1.1": (3.47,),
            "Midjourney v6.1": (3.33,),
            "SD 3": (3.27,),
            "Playground v2.5": (3.20,),
            "SDXL-Turbo": (3.15,),
            "HunyuanDiT": (3.08,),
            "Kandinsky3": (3.08,),
            "SDXL": (2.99,),
            "PixArt-Σ": (2.98,),
            "Kolors": (2.93,),
            "SDXL-Lightning": (2.93,),
            "SSD1B": (2.93,),
            "PixArt-α": (2.88,),
            "IF": (2.77,),
            "LCM-SDXL": (2.77,),
            "PixArt-δ": (2.73,),
            "LCM-SSD1B": (2.66,),
            "SD v2.1": (2.42,),
            "SD v1.5": (2.25,),
            "SD v1.2": (2.25,),
        },
    ),
    unlike="The published rows were scored on prompts that have not been released.",
)


class EvalMuse(Standard):
    name, title = "evalmuse", "EvalMuse-40K"
    summary = "Prompts split into elements, with people's labels, scored by FGA-BLIP2"
    home, paper = "https://github.com/DYEvaLab/EvalMuse", "https://arxiv.org/abs/2412.18150"
    licence = "Apache-2.0"
    credit = "Prompts and labels by Han and others (2024), and by their annotators."
    citation = papers.EVALMUSE
    files = (
        Dataset(
            "DY-Evalab/EvalMuse",
            ("train_list.json", "test.json"),
            "fd2087b4bde6486ee1358a4ee546e3ee6c1860a6",
        ),
    )
    scorers = (FGA_BLIP2,)

    def read(self, reading: Reading) -> Iterator[Record]:
        return evalmuse.EvalMuse().read(reading)
