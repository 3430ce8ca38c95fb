"""KRIS-Bench (Wu et al., 2025): edits that take factual, conceptual or procedural knowledge."""

from collections.abc import Iterable, Iterator

from benchmarks.formats import kris
from benchmarks.formats.base import Reading, Record
from evaluation.metrics import papers
from evaluation.metrics.base import OVERALL
from evaluation.metrics.kris import PLACES
from evaluation.standards.base import Dataset, Files, Outputs, Published, Scorer, Standard
from evaluation.standards.kris_judges import KNOWING, SOURCE, KrisJudge, PortJudge
from evaluation.standards.official_judge import served_bytes

KINDS = ("factual", "conceptual", "procedural")
ORIGINAL = Scorer(
    kris.JUDGED_METRIC,
    "KRIS-Bench",
    KrisJudge.dimensions,
    columns=KINDS,
    pools=("consistency", "instruction", "quality", "knowledge"),
    scored_only_in={"knowledge": KNOWING},
    judge=KrisJudge,
    published=Published(
        "README of ByteDance-Seed/Bagel",
        (OVERALL,),
        {
            "Step1X-Edit": (43.29,),
            "Gemini 2.0": (62.41,),
            "GPT-4o": (80.09,),
            "BAGEL": (56.21,),
            "BAGEL+CoT": (60.18,),
        },
    ),
    note="As in the authors' scripts, a reply that is not valid JSON may count by its first digit "
    "from 1 to 5, and anomaly_correction is asked without its explanation.",
)
PORTED = Scorer(
    kris.LOGGED_METRIC,
    "KRIS-Bench in lmms-eval",
    PortJudge.dimensions,
    columns=KINDS,
    scored_only_in={"knowledge": KNOWING},
    judge=PortJudge,
    note="This is lmms-eval's protocol, whose texts are shorter than the authors'. A reply that is "
    "not valid JSON may count by its first digit from 1 to 5.",
)


class Kris(Standard):
    name, title, job = "kris", "KRIS-Bench", "editing"
    summary = "Edits that take factual, conceptual or procedural knowledge, judged by GPT-4o"
    home, paper, licence = SOURCE.address, "https://arxiv.org/abs/2505.16707", "Apache-2.0"
    credit = "Instructions and images collected by Wu and others (2025)."
    citation = papers.KRIS
    files = (
        Dataset("Liang0223/KRIS_Bench", [f"*{category}/*" for category in PLACES]),
        *KrisJudge.files,
        *PortJudge.files,
    )
    other_forms, digest = ("*.parquet",), "7997211a5c6c75ed"
    prompts, samples, scorers = 1267, 1, (ORIGINAL, PORTED)
    result = "folder of metrics.json files, or lmms-eval's log"

    def read(self, reading: Reading) -> Iterator[Record]:
        for record in kris.prompts(reading):
            above = [each for name in record.categories for each in PLACES.get(name, ())]
            record.categories += [e for e in above if e.replace(" ", "_") not in record.categories]
            yield record

    def layout(self, model: str, prompts: Iterable[Outputs]) -> Files:
        for sample in (outputs[min(outputs)] for outputs in prompts):
            # The scripts want this ending, and send the bytes as they are.
            yield (
                f"results/{model}/{sample.key.replace('__', '/', 1)}.jpg",
                served_bytes(sample.image),
            )
        yield "Put results/ beside the official scripts, run them, and import it again."
