"""The pages on which an admin turns posts into a benchmark."""

from collections import Counter, defaultdict
from typing import Any

from django.contrib import messages
from django.core.paginator import Paginator
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse

from benchmarks import permissions, uploads
from benchmarks.files import paths
from benchmarks.models import Benchmark, Image
from benchmarks.views.guards import takes_uploads, telling
from evaluation.curation import collecting, pipeline, prompt_texts, review
from evaluation.curation.forms import AgainForm, ArchiveForm, NewForm, ReviewForm
from evaluation.curation.models import Sample, Stage
from imagejury.core import jobs
from imagejury.core.edits import EditForm
from imagejury.core.errors import UserError


@takes_uploads
@permissions.admin_only
def new(request: HttpRequest) -> HttpResponse:
    form = NewForm(request.POST or None, request.FILES or None)
    if form.is_valid():
        slug = form.cleaned_data["slug"]
        if _collect(Benchmark(slug=slug, name=slug, public=False), form):
            return redirect("curation:posts", slug)
    return render(request, "curation/new.html", {"form": form})


@takes_uploads
@permissions.manages_benchmark
def posts(request: HttpRequest, benchmark: Benchmark) -> HttpResponse:
    action = request.POST.get("action")
    form = ArchiveForm(*((request.POST, request.FILES) if action == "add" else ()))
    if form.is_valid() and _collect(benchmark, form):
        return redirect("curation:posts", benchmark.slug)
    if action and action != "add":
        with telling(request):
            _act(request, benchmark, action)
        return redirect("curation:posts", benchmark.slug)
    collections = benchmark.collections.filter(from_visitors=False).order_by("-pk")
    context = {
        "benchmark": benchmark,
        "form": form,
        "collections": [
            (each, review.funnel(each), each.samples.filter(failed=True).count(), AgainForm(each))
            for each in collections
        ],
        "any": benchmark.collections.exists(),
        "waiting": review.queue(benchmark).count(),
        "for_analysis": review.kept(benchmark).filter(grade=Sample.Grade.ANALYSIS).count(),
        "accepted": benchmark.prompts.filter(sample__decision=Sample.Decision.ACCEPTED).count(),
    }
    return render(request, "curation/posts.html", context)


@permissions.manages_benchmark
def samples(request: HttpRequest, benchmark: Benchmark) -> HttpResponse:
    """List all samples or, with `stage`, those that it dropped."""
    found = Sample.objects.filter(collection__benchmark=benchmark).order_by("pk")
    stage = next((each for each in Stage if request.GET.get("stage") == str(each.value)), None)
    if stage is not None:
        found = found.filter(stage=stage).exclude(dropped="")
    page = Paginator(found, 50).get_page(request.GET.get("page"))
    context = {"benchmark": benchmark, "page": page, "stage": stage and stage.label}
    return render(request, "curation/samples.html", context)


@permissions.manages_benchmark
def reviewing(request: HttpRequest, benchmark: Benchmark) -> HttpResponse:
    ours = Sample.objects.filter(collection__benchmark=benchmark)
    if request.method == "POST":
        sample = get_object_or_404(ours, pk=_number(request.POST.get("sample")))
        with telling(request):
            if request.POST.get("action") == "accept":
                review.accept(sample, **_changes(ReviewForm(sample, request.POST)))
            else:
                review.reject(sample)
        return redirect(f"{reverse('curation:review', args=[benchmark.slug])}?last={sample.pk}")
    queue = review.queue(benchmark)
    shown = ours.filter(pk=_number(request.GET.get("sample"))).first() or queue.first()
    by_role = shown.images if shown else {}
    context = {
        "benchmark": benchmark,
        "sample": shown,
        "form": shown and ReviewForm(shown),
        "left": queue.count(),
        "last": _number(request.GET.get("last")),
        "images": [
            (role, image)
            for role in ("input", "output", "screenshot", "unsorted")
            for image in Image.objects.filter(sha256__in=by_role.get(role, ()))
        ],
        "categories": benchmark.categories.order_by("name")[:200],
    }
    return render(request, "curation/review.html", context)


@permissions.manages_benchmark
def analysis(request: HttpRequest, benchmark: Benchmark) -> HttpResponse:
    kept = review.kept(benchmark).exclude(decision=Sample.Decision.REJECTED)
    tones: dict[str, Counter[str]] = defaultdict(Counter)
    examples: dict[str, list[str]] = defaultdict(list)
    for replies in kept.values_list("feedback", flat=True):
        for reply in replies:
            if reply["theme"] != "none":
                tones[reply["theme"]][reply["tone"]] += 1
                examples[reply["theme"]].append(reply["text"])
    others = permissions.visible_benchmarks(request.user).exclude(pk=benchmark.pk).order_by("name")
    other = others.filter(slug=request.GET.get("beside", "")).first() or others.first()
    sets = {"These posts": list(kept.values_list("text", flat=True))}
    if other:
        sets[other.name] = list(other.prompts.exclude(text="").values_list("text", flat=True))
    sets = {name: each for name, each in sets.items() if each}
    context = {
        "benchmark": benchmark,
        "themes": [
            (theme, dict(count), count.total(), list(dict.fromkeys(examples[theme]))[:2])
            for theme, count in sorted(tones.items(), key=lambda item: -item[1].total())
        ],
        "others": others,
        "other": other,
        "profiles": list(zip(sets, prompt_texts.statistics(*sets.values()), strict=True))
        if sets
        else [],
    }
    return render(request, "curation/analysis.html", context)


def _collect(benchmark: Benchmark, form: ArchiveForm) -> bool:
    """Queue the form's archive, and store the benchmark if it is new. Or tell the form why not."""
    archive = form.cleaned_data["archive"]
    title, upload = paths.safe_name(archive.name), uploads.keep(archive)
    try:
        collecting.check(upload)
    except UserError as error:
        uploads.remove(upload)
        form.add_error("archive", str(error).splitlines()[:12])
        return False
    with transaction.atomic():
        if benchmark.pk is None:
            benchmark.save()
        jobs.enqueue(collecting.new(benchmark, title, form.value, upload))
    return True


def _changes(form: EditForm) -> dict[str, Any]:
    if not form.is_valid():
        raise UserError(" ".join(str(why) for errors in form.errors.values() for why in errors))
    return form.changes()


def _act(request: HttpRequest, benchmark: Benchmark, action: str) -> None:
    if action == "accept-all":
        for sample in review.queue(benchmark):
            review.accept(sample)
    elif action == "withdraw":
        count = review.withdraw(benchmark, request.POST.get("source", ""))
        messages.success(request, f"Withdrawn. Samples that it reached: {count:,}.")
    else:
        pk = _number(request.POST.get("collection"))
        collection = get_object_or_404(benchmark.collections, pk=pk, from_visitors=False)
        if action == "cancel":
            jobs.cancel(collection)
        else:
            changes = _changes(AgainForm(collection, request.POST))
            pipeline.resume(collection, retry_failures=action == "retry", **changes)


def _number(text: str | None) -> int:
    return int(text) if text and text.isascii() and text.isdigit() and len(text) < 16 else 0
