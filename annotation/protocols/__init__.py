"""The protocols by name: ours, and those of the entry point group `imagejury.protocols`."""

from functools import cache
from importlib.metadata import entry_points

from annotation.protocols.base import Protocol
from annotation.protocols.elements import Elements
from annotation.protocols.pairwise import Pairwise
from annotation.protocols.ranking import Ranking
from annotation.protocols.rating import Rating
from annotation.protocols.regions import Regions
from annotation.protocols.relevance import Relevance
from annotation.protocols.retrieval import Retrieval
from annotation.protocols.rubric import Rubric
from imagejury.core.errors import UserError

BUILT_IN = (Pairwise, Rating, Elements, Relevance, Retrieval, Rubric, Ranking, Regions)


@cache
def known() -> dict[str, type[Protocol]]:
    added = [entry.load() for entry in entry_points(group="imagejury.protocols")]
    return {protocol.name: protocol for protocol in (*BUILT_IN, *added)}


def named(name: str) -> type[Protocol]:
    if name not in known():
        raise UserError(f'There is no protocol "{name}". Known: {", ".join(known())}.')
    return known()[name]
