"""The site's own name and logo."""

from pathlib import Path
from typing import Any

from django.conf import settings
from django.http import FileResponse, Http404, HttpRequest
from django.templatetags.static import static
from django.urls import reverse
from django.views.decorators.cache import cache_control
from django.views.decorators.http import require_safe

from benchmarks.visibility import STATIC_SITE


def site(request: HttpRequest) -> dict[str, Any]:
    return {
        "site_name": settings.SITE_NAME,
        "site_logo": reverse("logo") if settings.LOGO else static("icon.svg"),
        "sends_mail": settings.SENDS_MAIL,
        "static_site": STATIC_SITE in request.META,
    }


@require_safe
@cache_control(max_age=3600)
def logo(request: HttpRequest) -> FileResponse:
    if not (path := Path(settings.LOGO)).is_file():
        raise Http404
    return FileResponse(path.open("rb"))
