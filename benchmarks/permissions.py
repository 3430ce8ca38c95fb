"""Who may open a benchmark, and who runs it. `visibility` decides what they see inside."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from django.contrib.auth.base_user import AbstractBaseUser
from django.contrib.auth.decorators import login_required
from django.contrib.auth.models import AnonymousUser, User
from django.core.exceptions import PermissionDenied
from django.db.models import Q, QuerySet
from django.http import HttpRequest, HttpResponseBase
from django.shortcuts import get_object_or_404

from benchmarks import former_names
from benchmarks.models import Benchmark
from imagejury.core.errors import UserError

Visitor = AbstractBaseUser | AnonymousUser
View = Callable[..., HttpResponseBase]


def managed_benchmarks(user: Visitor) -> QuerySet[Benchmark]:
    """Admins run every benchmark; staff run those they belong to."""
    if not isinstance(user, User) or not (user.is_staff or user.is_superuser):
        return Benchmark.objects.none()
    return Benchmark.objects.all() if user.is_superuser else user.benchmarks.all()


def visible_benchmarks(user: Visitor) -> QuerySet[Benchmark]:
    if not user.is_authenticated:
        return Benchmark.objects.filter(public=True)
    return Benchmark.objects.filter(Q(public=True) | Q(pk__in=managed_benchmarks(user)))


def manages(user: Visitor, benchmark: Benchmark) -> bool:
    return managed_benchmarks(user).filter(pk=benchmark.pk).exists()


def benchmark_named(slug: str) -> Benchmark:
    """For commands, whose user may see everything."""
    if benchmark := Benchmark.objects.filter(slug=former_names.benchmark_slug(slug)).first():
        return benchmark
    known = ", ".join(Benchmark.objects.order_by("slug").values_list("slug", flat=True))
    advice = f"Known: {known}." if known else "Import one first."
    raise UserError(f'There is no benchmark "{slug}". {advice}')


def manages_benchmark(view: View) -> View:
    """Turns a route's `slug` into a benchmark that the signed-in user runs, or answers 404."""

    @wraps(view)
    def guarded(request: HttpRequest, slug: str, **kwargs: Any) -> HttpResponseBase:
        benchmark = get_object_or_404(managed_benchmarks(request.user), slug=slug)
        return view(request, benchmark, **kwargs)

    return login_required(guarded)


def admin_only(view: View) -> View:
    @wraps(view)
    def guarded(request: HttpRequest, **kwargs: Any) -> HttpResponseBase:
        if not getattr(request.user, "is_superuser", False):
            raise PermissionDenied
        return view(request, **kwargs)

    return login_required(guarded)
