"""What the pages that take uploads and decisions share."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import wraps
from typing import Any

from django.contrib import messages
from django.contrib.auth.models import User
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.views.decorators.csrf import csrf_exempt, csrf_protect

from benchmarks import uploads
from benchmarks.permissions import View
from imagejury.core.errors import UserError


def takes_uploads(view: View) -> View:
    """The CSRF check reads the whole body, so it waits until the sender and the size are known."""
    protected = csrf_protect(view)

    @csrf_exempt
    @wraps(view)
    def guarded(request: HttpRequest, **kwargs: Any) -> HttpResponseBase:
        if request.method == "POST" and not request.user.is_authenticated:
            raise PermissionDenied
        if refusal := uploads.too_large(request):
            return HttpResponse(refusal, "text/plain; charset=utf-8", status=413)
        return protected(request, **kwargs)

    return guarded


def person(request: HttpRequest) -> User:
    if not isinstance(request.user, User):
        raise PermissionDenied
    return request.user


@contextmanager
def telling(request: HttpRequest) -> Iterator[None]:
    """A refusal becomes a message on the next page."""
    try:
        yield
    except UserError as error:
        messages.error(request, str(error))
