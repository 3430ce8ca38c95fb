"""Send image models to an imagejury site, and read its boards and comparisons.

bench = Client(url, token).benchmark("nightly")
model = bench.add_model("run-7/step-4000", {p.id: pipe(p.text) for p in bench.prompts()})
model.wait()
print(bench.compare(model, "run-7/step-3000").markdown())
"""

from imagejury_client.benchmark import Benchmark, Prompt
from imagejury_client.client import Client
from imagejury_client.comparison import Comparison
from imagejury_client.connection import ImagejuryError, ImagejuryWarning
from imagejury_client.curves import Curves
from imagejury_client.grids import Grid
from imagejury_client.images import Missing
from imagejury_client.model import Model
from imagejury_client.results import Board, Table
from imagejury_client.study import Study

__all__ = [
    "Benchmark",
    "Board",
    "Client",
    "Comparison",
    "Curves",
    "Grid",
    "ImagejuryError",
    "ImagejuryWarning",
    "Missing",
    "Model",
    "Prompt",
    "Study",
    "Table",
]
