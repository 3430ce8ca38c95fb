"""Pages that span every app."""

from django.contrib.auth.decorators import login_required
from django.db import DatabaseError, connection
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from benchmarks import access
from benchmarks.models import Benchmark


def healthz(request: HttpRequest) -> HttpResponse:
    try:
        with connection.cursor() as cursor:
            cursor.execute("SELECT 1")
    except DatabaseError:
        return HttpResponse("The database does not answer.\n", "text/plain", status=503)
    return HttpResponse("ok\n", "text/plain")


@login_required
def overview(request: HttpRequest) -> HttpResponse:
    return render(request, "base.html")


@access.manages_benchmark
def benchmark_overview(request: HttpRequest, benchmark: Benchmark) -> HttpResponse:
    return render(request, "base.html")
