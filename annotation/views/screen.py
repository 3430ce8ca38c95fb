"""Writes the rating screen's page, in a rater's language."""

from collections.abc import Mapping
from functools import cache
from typing import Any

from django.http import HttpRequest
from django.template.loader import render_to_string
from django.urls import reverse
from django.utils import translation
from django.utils.translation.trans_real import DjangoTranslation
from django.views.i18n import JSONCatalog

from annotation.models import Study
from annotation.rating import languages
from annotation.studies import guidelines
from benchmarks.images import scaled_copies
from imagejury.core.json_values import JSON

# The page preloads these modules, which saves a round trip for each level of imports.
MODULES = ("desk", "dom", "gestures", "guide", "keys", "presses", "scene", "session", "stage")
OF_FORMS = ("forms/questions", "forms/boxes", "forms/controls")


def page(
    request: HttpRequest | None,
    study: Study,
    language: str,
    config: JSON,
    context: JSON,
    pictures: Mapping[str, str] | None = None,
) -> str:
    protocol = study.configured_protocol
    config |= {
        "sides": scaled_copies.STEPS,
        "script": protocol.script and reverse("annotation:script", args=[study.protocol]),
        "edition": study.edition,
        "language": language,
        "texts": _script_texts(language),
    }
    with translation.override(language):
        words = languages.of_study(study)
        shared: dict[str, Any] = {
            "study": study,
            "config": config,
            "modules": MODULES + OF_FORMS,
            "guidelines": guidelines.as_html(study, words, pictures),
            "consent": words.say_of_prompt(study.consent),
            "content_warning": words.say_of_prompt(study.content_warning),
            "languages": [translation.get_language_info(each) for each in languages.offered(study)],
        }
        return render_to_string("annotation/rate.html", context | shared, request)


@cache
def _script_texts(language: str) -> dict[str, Any]:
    view = JSONCatalog()
    view.translation = DjangoTranslation(language, domain="djangojs")
    return dict(view.get_catalog())
