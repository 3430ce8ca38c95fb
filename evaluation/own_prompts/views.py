"""The pages on which a visitor brings a prompt and votes on it, and the keeper's summary."""

from uuid import UUID

from django import forms
from django.contrib import messages
from django.core.paginator import Paginator
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.csrf import csrf_exempt, csrf_protect
from django.views.decorators.http import require_http_methods, require_safe

from annotation.arena import reveal, voters
from annotation.models import OwnPrompt, Rater, Study
from annotation.rating.cookies import BROWSER_COOKIE
from annotation.seating import raters
from annotation.views.arenas import navigation
from annotation.views.guards import manages_study
from benchmarks.images import renditions, scaled_copies
from benchmarks.models import Benchmark
from benchmarks.views.guards import telling
from evaluation.curation import review
from evaluation.own_prompts import asking, offering
from imagejury.core.errors import UserError
from imagejury.core.throttle import client_address

PICTURE_MEGABYTES = 15
SIDE = 1024
VOTES = {"a": "A is better", "tie": "Tie", "both_bad": "Both bad", "b": "B is better"}


class AskForm(forms.Form):
    text = forms.CharField(
        label="Your prompt",
        max_length=asking.LONGEST,
        widget=forms.Textarea({"rows": 3, "dir": "auto"}),
    )
    picture = forms.FileField(
        label="The picture to edit", widget=forms.FileInput({"accept": "image/*"})
    )
    offered = forms.BooleanField(
        required=False,
        label="Let it join this benchmark",
        help_text="Those who run it review it first. It is then public, and your name is not.",
    )
    consent = forms.BooleanField(label="I have read this and agree to take part.")

    def fit(self, study: Study, rater: Rater | None, generates: bool) -> "AskForm":
        if not generates:
            self.fields["offered"].required = True
            self.fields["offered"].label = "I agree that it may join this benchmark."
        if study.benchmark.job != Benchmark.Kind.EDITING:
            del self.fields["picture"]
        if rater or not study.consent:
            del self.fields["consent"]
        return self


@csrf_exempt
@never_cache
@require_http_methods(["GET", "HEAD", "POST"])
def ask(request: HttpRequest, name: str) -> HttpResponse:
    """The CSRF check reads the whole body, so it waits until the sender and the size are known."""
    study = voters.open_to_all(name)
    if request.method == "POST":
        if not voters.account_of(request):
            return HttpResponse("Sign in first.", "text/plain", status=403)
        if int(request.META.get("CONTENT_LENGTH") or 0) > PICTURE_MEGABYTES * 2**20:
            messages.error(request, f"The picture is over {PICTURE_MEGABYTES} MB.")
            return redirect("evaluation:ask", study.name)
    return _ask(request, study)


@csrf_protect
def _ask(request: HttpRequest, study: Study) -> HttpResponse:
    account = voters.account_of(request)
    rater = voters.of_request(request, study) if account else None
    own = rater.own_prompts.exclude(outcome=OwnPrompt.Outcome.DELETED) if rater else None
    if not (study.visitors_prompts or own):
        raise Http404
    generates = not asking.why_no_images(study)
    form = AskForm(request.POST or None, request.FILES or None).fit(study, rater, generates)
    if form.is_valid():
        given = form.cleaned_data
        picture = given["picture"].read() if "picture" in given else b""
        try:
            rater = rater or _join(request, study)
            new = asking.ask(rater, given["text"], picture, offered=given["offered"])
            return redirect("evaluation:own-prompt", study.name, new.key)
        except UserError as error:
            form.add_error(None, str(error))
    context = navigation(request, study) | {
        "form": form,
        "generates": generates,
        "open": study.visitors_prompts and study.state == Study.State.OPEN,
        "left": asking.left_for(study, rater),
        "spent": generates and asking.is_spent(study),
        "page": own and Paginator(own.order_by("-pk"), 20).get_page(request.GET.get("page")),
    }
    return render(request, "annotation/ask.html", context)


def _join(request: HttpRequest, study: Study) -> Rater:
    who = {"address": client_address(request), "browser": request.COOKIES.get(BROWSER_COOKIE, "")}
    account = voters.account_of(request)
    return raters.join(study, arena=True, consent=True, account=account, **who)[0]  # type: ignore[arg-type]


def _own(request: HttpRequest, name: str, key: UUID) -> OwnPrompt:
    """Its author can still delete it after the benchmark has turned private."""
    if not (account := voters.account_of(request)):
        raise Http404
    own = OwnPrompt.objects.filter(study__name=name).exclude(outcome=OwnPrompt.Outcome.DELETED)
    return get_object_or_404(own, key=key, rater__account=account)


@never_cache
@require_http_methods(["GET", "HEAD", "POST"])
def own_prompt(request: HttpRequest, name: str, key: UUID) -> HttpResponse:
    own = _own(request, name, key)
    if "delete" in request.POST:
        asking.delete(own)
        messages.success(request, "The prompt is deleted.")
        if not own.study.benchmark.public:
            return redirect("/")
        return redirect(
            "evaluation:ask" if own.study.visitors_prompts else "annotation:arena", name
        )
    if request.method == "POST":
        with telling(request):
            if "offer" in request.POST:
                offering.offer(own)
            else:
                asking.vote(own, request.POST.get("vote", ""))
        return redirect("evaluation:own-prompt", name, key)
    named = reveal.of_models({own.model_a_id, own.model_b_id}) if own.vote else {}
    context = navigation(request, own.study) | {
        "own": own,
        "shows": asking.may_show(own),
        "sides": {"a": named.get(own.model_a_id or 0), "b": named.get(own.model_b_id or 0)},
        "votes": VOTES,
        "voted": VOTES.get(own.vote),
        "sample": offering.sample_of(own),
    }
    return render(request, "annotation/own_prompt.html", context)


@require_safe
def image(request: HttpRequest, name: str, key: UUID, side: str) -> HttpResponse:
    """At one size for both, so that a resolution names no model."""
    own = _own(request, name, key)
    pair = {"a": own.image_a, "b": own.image_b} if asking.may_show(own) else {}
    if side == "input" and own.picture:
        return renditions.response(own.picture, "screen")
    if not (wanted := pair.get(side)):
        raise Http404
    sides = [scaled_copies.side_of(each) for each in pair.values() if each]
    data = scaled_copies.read(wanted, scaled_copies.side_on_screen(sides, SIDE), "jpeg")
    return renditions.serve(data, "jpeg")


@require_safe
@manages_study
def overview(request: HttpRequest, study: Study) -> HttpResponse:
    """It shows no prompt, since those are their authors'."""
    asking.clear_deleted()
    every, today = study.own_prompts.all(), asking.of_today(study)
    failed = every.filter(state=OwnPrompt.State.FAILED).order_by("-pk")
    context = {
        "study": study,
        "why_no_images": asking.why_no_images(study),
        "charged": today.filter(charged=True).count(),
        "flagged": every.filter(outcome__contains=OwnPrompt.Outcome.FLAGGED).count(),
        "asked": every.count(),
        "voted": every.exclude(vote="").count(),
        "waiting": review.queue(study.benchmark).filter(collection__from_visitors=True).count(),
        "failures": failed.values_list("created", "error")[:5],
        "board": study.source.board_name(OwnPrompt.DIMENSION),
    }
    return render(request, "annotation/visitors_prompts.html", context)
