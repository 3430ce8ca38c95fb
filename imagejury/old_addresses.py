"""Serves an address that names a benchmark, study, board, model or prompt by a former name.

It answers in place and does not redirect, since many scripts would not follow.
"""

from typing import Any

from django.http import HttpRequest
from django.utils.deprecation import MiddlewareMixin

from benchmarks import former_names
from benchmarks.former_names import FormerNames
from benchmarks.models import Benchmark

#: The parameters of a query that hold such names.
PARAMETERS = ("a", "b", "prompt", "board", "metric")


class OldAddresses(MiddlewareMixin):
    def process_view(
        self, request: HttpRequest, view: Any, args: Any, names: dict[str, Any]
    ) -> None:
        """Change the view's arguments, and the query, to the names of today."""
        path = [names[key] for key in ("slug", "study", "name", "board") if key in names]
        query = {key: request.GET[key] for key in PARAMETERS if key in request.GET}
        if not (path and former_names.any_among([*path, *query.values()])):
            return
        if "slug" not in names:
            names |= {
                key: former_names.study_name(names[key]) for key in names.keys() & {"study", "name"}
            }
            return
        names["slug"] = former_names.benchmark_slug(names["slug"])
        if benchmark := Benchmark.objects.filter(slug=names["slug"]).first():
            former = FormerNames(benchmark)
            names |= {
                key: _today(former, key, names[key]) for key in names.keys() & {"name", "board"}
            }
            request.GET = request.GET.copy()  # type: ignore[assignment]
            for key, name in query.items():
                request.GET[key] = _today(former, key, name)  # type: ignore[misc]


def _today(former: FormerNames, key: str, name: str) -> str:
    if key in ("board", "metric"):
        return former.board(name)
    return (former.prompts if key == "prompt" else former.models).get(name, name)
