"""The outputs that a page shows beside a board's figures."""

from collections import defaultdict
from collections.abc import Iterable

from benchmarks.models import Output
from benchmarks.visibility import Visible, narrowed


def outputs_by_cell(
    visible: Visible, prompts: Iterable[int], models: Iterable[int], most: int
) -> dict[tuple[int, int], list[Output]]:
    """The first samples for each prompt and model."""
    outputs = narrowed(visible.outputs, prompt__in=prompts, model__in=models)
    found: dict[tuple[int, int], list[Output]] = defaultdict(list)
    for output in outputs.select_related("image").order_by("sample"):
        own = found[output.prompt_id, output.model_id]
        own += [output] if len(own) < most else []
    return found
