"""Health and Prometheus metrics."""

import logging
import os
import time
from collections.abc import Iterator

from django.conf import settings
from django.db import DatabaseError, connection
from django.db.models import Count
from django.http import HttpRequest, HttpResponse
from django.utils.crypto import constant_time_compare
from prometheus_client import (
    CONTENT_TYPE_LATEST,
    REGISTRY,
    Histogram,
    ProcessCollector,
    generate_latest,
)
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.multiprocess import MultiProcessCollector
from prometheus_client.registry import Collector, CollectorRegistry

from benchmarks import jobs
from benchmarks.models import Change
from imagejury import sharing
from imagejury.middleware import Handler
from imagejury.ops import heartbeats

logger = logging.getLogger("imagejury.requests")

REQUESTS = Histogram(
    "imagejury_request_seconds",
    "Requests served on this port.",
    ["route", "status"],
    buckets=(0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 5),
)


def answer_probes(get_response: Handler) -> Handler:
    """A health check or a scraper comes past the proxy: by plain HTTP, under any host name."""

    def middleware(request: HttpRequest) -> HttpResponse:
        if request.path == "/healthz":
            return _health()
        if request.path == "/metrics":
            return _metrics(request)
        return get_response(request)

    return middleware


def time_requests(get_response: Handler) -> Handler:
    """By the route's name, since a path may hold an invite or a worker's id."""

    def middleware(request: HttpRequest) -> HttpResponse:
        started = time.perf_counter()
        response = get_response(request)
        route = request.resolver_match.view_name if request.resolver_match else "other"
        count(route, response.status_code, time.perf_counter() - started)
        return response

    return middleware


def count(route: str, status: int, seconds: float) -> None:
    REQUESTS.labels(route, status).observe(seconds)
    logger.info("request", extra={"route": route, "status": status, "seconds": seconds})


def _health() -> HttpResponse:
    """People can rate while the database answers, whatever else is down."""
    try:
        with connection.cursor() as cursor:
            cursor.execute("SELECT 1")
    except DatabaseError:
        return HttpResponse("The database does not answer.\n", "text/plain", status=503)
    return HttpResponse("ok\n", "text/plain")


def _metrics(request: HttpRequest) -> HttpResponse:
    sent, token = request.headers.get("Authorization", ""), settings.METRICS_TOKEN
    if not (token and constant_time_compare(sent, f"Bearer {token}")):
        return HttpResponse("Send IMAGEJURY_METRICS_TOKEN.\n", "text/plain", status=403)
    return HttpResponse(
        generate_latest(_counts()) + generate_latest(Backlog()), CONTENT_TYPE_LATEST
    )


def _counts() -> CollectorRegistry:
    """The same whichever of a port's processes is asked."""
    if sharing.FIRST not in os.environ:
        return REGISTRY
    together = CollectorRegistry()
    MultiProcessCollector(together)
    ProcessCollector(pid=lambda: os.environ[sharing.FIRST], registry=together)
    return together


class Backlog(Collector):
    """The same from every site process, since it comes from the database."""

    def collect(self) -> Iterator[GaugeMetricFamily]:
        try:
            gauges = list(self._read())
        except DatabaseError:
            gauges = []
        yield GaugeMetricFamily("imagejury_database_up", "Whether it answers.", bool(gauges))
        yield from gauges

    def _read(self) -> Iterator[GaugeMetricFamily]:
        workers = GaugeMetricFamily("imagejury_workers", "Workers alive.", labels=["queue"])
        for queue, alive in heartbeats.alive().items():
            workers.add_metric([queue], alive)
        yield workers
        states = GaugeMetricFamily("imagejury_jobs", "Jobs.", labels=["kind", "state"])
        for kind in jobs.kinds():
            for state, n in kind._default_manager.values_list("state").annotate(Count("pk")):
                states.add_metric([kind.__name__.lower(), state], n)
        yield states
        waiting = Change.objects.count()
        yield GaugeMetricFamily("imagejury_changes_waiting", "Not yet on a board.", waiting)
