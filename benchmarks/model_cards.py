"""Reads and stores model cards: from a form, a table, or a submission."""

import re
from collections.abc import Collection, Iterable, Mapping
from typing import Any

from django import forms
from django.db import transaction
from django.db.models import Q

from benchmarks.files.findings import quoted
from benchmarks.files.tables import Table
from benchmarks.former_names import FormerNames
from benchmarks.models import Benchmark, ModelCard
from benchmarks.observations import mark_all_changed
from benchmarks.visibility import Visible
from imagejury.core.errors import UserError

FIELDS = ("title", "organisation", "link", "licence", "weights", "released", "price", "reference")
ALIASES = {
    "model": ["name"],
    "organisation": ["organization", "org"],
    "link": ["url"],
    "licence": ["license"],
    "weights": ["open_weights", "open"],
    "released": ["release_date", "date"],
    "price": ["price_per_image", "cost"],
}
_YES, _NO = {"yes", "y", "true", "1", "x"}, {"no", "n", "false", "0"}


class CardForm(forms.ModelForm):
    class Meta:
        model = ModelCard
        fields = FIELDS


def checked(given: Mapping[str, Any]) -> dict[str, Any]:
    """Convert fields as people write them. Raises a UserError that names the first wrong one."""
    data = {name: str(given[name]).strip() for name in FIELDS if given.get(name) is not None}
    if weights := data.get("weights", "").lower():
        data["weights"] = "open" if weights in _YES else "closed" if weights in _NO else weights
    if (flag := data.get("reference", "").lower()) and flag not in _YES | _NO:
        raise UserError(f"reference is {quoted(flag)}. Use yes or no.")
    if price := data.get("price"):
        data["price"] = price.strip("$ ").replace(",", ".")
    if released := data.get("released"):
        data["released"] = released[:10] + "-01" * (len(released) == 7)
    form = CardForm(data | {"reference": flag in _YES})
    for name, errors in form.errors.items():
        advice = "Use open or closed." if name == "weights" else errors[0]
        raise UserError(f"{name} is {quoted(given[name])}. {advice}")
    return {name: form.cleaned_data[name] for name in data}


def read(table: Table) -> dict[str, dict[str, Any]]:
    """By model, the fields that a table fills. Its faults go to the table's report."""
    found = {}
    for row in table:
        try:
            filled = {name: text for name in FIELDS if (text := row.text(name))}
            found[row.need("model")] = checked(filled)
        except UserError as error:
            row.problem(str(error))
    return found


@transaction.atomic
def store(benchmark: Benchmark, cards: Mapping[str, Mapping[str, Any]]) -> list[str]:
    """Change the given fields of the benchmark's models' cards. Returns the names of no model.

    What is given under the name of a model that was merged into another only fills blanks.
    """
    known = {each.name: each for each in benchmark.ranked_models.all()}
    former = FormerNames(benchmark)
    for name, fields in cards.items():
        if fields and (model := known.get(former.model(name))):
            card = ModelCard.objects.filter(model=model).first() or ModelCard(model=model)
            kept = filled(card) if name in former.merged else {}
            vars(card).update({**fields, **kept})
            card.save()
    if any("reference" in fields for fields in cards.values()):
        mark_all_changed(benchmark)
    return [name for name in cards if former.model(name) not in known]


def copy(benchmark: Benchmark, origin: Visible) -> int:
    """Fill in what its models' cards lack, from their namesakes' in another. Returns how many.

    A private model's card goes only to a model that is private too.
    """
    ours = benchmark.ranked_models
    fits = Q(public=True, name__in=ours.values("name"))
    fits |= Q(name__in=ours.filter(public=False).values("name"))
    cards = of_models(origin.benchmark, origin.models.filter(fits).values_list("name", flat=True))
    own = {name: filled(card) for name, card in of_models(benchmark, cards).items()}
    store(benchmark, {name: filled(card) | own.get(name, {}) for name, card in cards.items()})
    return len(cards)


def filled(card: ModelCard) -> dict[str, Any]:
    values = {name: getattr(card, name) for name in FIELDS}
    return {
        name: value
        for name, value in values.items()
        if value not in ("", None) and value is not False
    }


def of_models(benchmark: Benchmark, names: Iterable[str]) -> dict[str, ModelCard]:
    cards = ModelCard.objects.filter(model__benchmark=benchmark).select_related("model")
    wanted = set(names)
    return {each.model.name: each for each in cards if each.model.name in wanted}


def titles(benchmark: Benchmark, names: Collection[str]) -> dict[str, str]:
    """What readers call each model: its card's title, or else its name."""
    cards = of_models(benchmark, names)
    return {name: str(cards.get(name, name)) for name in names}


def with_titles(text: str, titles: Mapping[str, str]) -> str:
    """A warning names models as files do. Names that could be its own words stay."""
    other = [n for n, t in titles.items() if n != t and not re.fullmatch("[a-z]{,4}", n)]
    names = "|".join(map(re.escape, sorted(other, key=len, reverse=True))) or "(?!)"
    return re.sub(rf"(?<![\w/-])(?:{names})(?![\w/-])", lambda found: titles[found[0]], text)
