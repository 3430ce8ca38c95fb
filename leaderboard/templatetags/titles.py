"""Calls a model what its card does: `{{ name|titled:page.titles }}`."""

from collections.abc import Mapping

from django import template

from benchmarks import model_cards

register = template.Library()


@register.filter
def titled(name: str, titles: Mapping[str, str]) -> str:
    return titles.get(name, name)


@register.filter
def with_titles(text: str, titles: Mapping[str, str] | None) -> str:
    return model_cards.with_titles(text, titles or {})
