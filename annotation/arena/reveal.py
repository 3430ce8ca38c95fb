"""What a voter is told of the models, once they have voted."""

from collections.abc import Collection, Sequence
from datetime import datetime
from typing import NamedTuple

from django.utils.translation import gettext

from annotation.protocols.base import REFERENCE
from benchmarks.models import Model, Output


class Named(NamedTuple):
    name: str
    title: str
    #: It has a page of its own.
    public: bool = False
    #: False for one that is private or gone, and has no code name.
    known: bool = True
    #: When it got its code name.
    since: datetime | None = None

    def for_vote_of(self, when: datetime) -> "Named":
        """Whoever met it earlier was told another name, and must not link the two."""
        return unknown() if self.since and when < self.since else self


def unknown() -> Named:
    return Named(said := gettext("a private model"), said, known=False)


def of_models(ids: Collection[int | None]) -> dict[int, Named]:
    rows = Model.objects.filter(pk__in=list(filter(None, ids)), benchmark__public=True)
    found = {}
    for pk, public, name, title, code, since in rows.values_list(
        "pk", "public", "name", "card__title", "code__name", "code__since"
    ):
        if public:
            found[pk] = Named(name, title or name, True)
        elif code:
            found[pk] = Named(code, gettext("%(name)s (a code name)") % {"name": code}, since=since)
    return found


def of_outputs(outputs: Sequence[int]) -> dict[int, Named]:
    models = dict(Output.objects.filter(pk__in=outputs).values_list("pk", "model"))
    named = of_models(set(models.values()))
    found = {pk: named.get(models.get(pk, 0)) or unknown() for pk in outputs}
    return found | {REFERENCE: Named(said := gettext("reference"), said)}
