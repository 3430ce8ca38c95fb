"""The pages of Manage for one benchmark, grouped by the job that they are for."""

from typing import NamedTuple

from django import template
from django.http import HttpRequest
from django.urls import reverse

from benchmarks.models import Benchmark

register = template.Library()

#: By group and title: the page's route, and then those of the pages that lie under it.
GROUPS = {
    "Overview": {"Overview": "manage-benchmark"},
    "Data": {
        "Contents": "workflows:contents",
        "Model cards": "benchmarks:cards",
        "Generate": "evaluation:generate",
        "Posts": "curation:posts curation:samples curation:analysis",
        "Submissions": "workflows:submissions",
        "Next version": "workflows:draft",
        "History": "workflows:history",
    },
    "People": {"Studies": "manage-studies"},
    "Metrics": {"Runs": "manage-metrics", "Training": "evaluation:training"},
    "Results": {
        "Boards": "leaderboard:labels benchmarks:scales",
        "Report": "workflows:report",
        "Export": "workflows:export",
    },
    "Settings": {"Settings": "workflows:settings"},
}


class Tab(NamedTuple):
    title: str
    url: str
    here: bool


@register.simple_tag
def manage_tabs(request: HttpRequest, benchmark: Benchmark) -> dict[str, list[Tab]]:
    here = request.resolver_match.view_name if request.resolver_match else ""
    groups, shown = [], []
    for group, pages in GROUPS.items():
        tabs = [
            Tab(title, reverse(routes.split()[0], args=[benchmark.slug]), here in routes.split())
            for title, routes in pages.items()
        ]
        groups.append(Tab(group, tabs[0].url, any(each.here for each in tabs)))
        shown += tabs if groups[-1].here and tabs[1:] else []
    return {"groups": groups, "pages": shown}
