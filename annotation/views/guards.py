"""Limits a study's pages to those who run its benchmark."""

from functools import wraps
from typing import Any

from django.contrib.auth.decorators import login_required
from django.http import HttpRequest, HttpResponseBase
from django.shortcuts import get_object_or_404

from annotation.models import Study
from benchmarks import permissions


def manages_study(view: permissions.View) -> permissions.View:
    """Turn a route's `name` into a study that the signed-in user runs, or answers 404."""

    @wraps(view)
    def guarded(request: HttpRequest, name: str, **kwargs: Any) -> HttpResponseBase:
        theirs = Study.objects.filter(benchmark__in=permissions.managed_benchmarks(request.user))
        study = get_object_or_404(theirs.select_related("benchmark"), name=name)
        return view(request, study, **kwargs)

    return login_required(guarded)
