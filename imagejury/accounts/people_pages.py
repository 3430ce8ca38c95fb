"""The pages on which an admin adds people, changes what they may do, and answers requests."""

from django.conf import settings
from django.contrib import messages
from django.contrib.auth.models import User
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from benchmarks.permissions import admin_only
from benchmarks.views.guards import telling
from imagejury.accounts import account_requests, mail, password_links, roles
from imagejury.accounts.forms import PersonForm, RoleForm
from imagejury.core.errors import UserError


@admin_only
def people(request: HttpRequest) -> HttpResponse:
    form = PersonForm(request.POST or None)
    if form.is_valid():
        added = form.add()
        if not form.has_password:
            return _hand_out_link(request, added)
        messages.success(request, f"{added.username} can now sign in.")
        return redirect("people")
    voters = User.objects.filter(groups__name=roles.Role.VOTER)
    if wanted := request.GET.get("voter", "").strip():
        if voter := voters.filter(username=wanted).first():
            return redirect("person", voter.pk)
        messages.error(request, f"No voter is named {wanted}.")
    everyone = User.objects.exclude(pk__in=voters).order_by("username")
    everyone = everyone.prefetch_related("benchmarks", "groups")
    context = {
        "form": form,
        "people": [(each, roles.of(each)) for each in everyone],
        "requests": account_requests.waiting(),
        "voters": voters.count(),
    }
    return render(request, "accounts/people.html", context)


@never_cache
@admin_only
def person(request: HttpRequest, pk: int) -> HttpResponse:
    shown = get_object_or_404(User, pk=pk)
    if "link" in request.POST:
        return _hand_out_link(request, shown)
    form = RoleForm(request.POST or None, initial={"role": roles.of(shown), "email": shown.email})
    if not settings.SENDS_MAIL:
        del form.fields["email"]
    if form.is_valid():
        with telling(request):
            if "email" in form.changes():
                User.objects.filter(pk=pk).update(email=form.changes()["email"])
                messages.success(request, "The address is saved.")
            if role := form.changes().get("role"):
                roles.set_role(shown, role)
                messages.success(request, f"The role of {shown.username} is now {role}.")
                if shown == request.user and role != roles.Role.ADMIN:
                    return redirect("manage")
        return redirect("person", pk)
    context = {
        "person": shown,
        "form": form,
        "link": request.session.pop(f"link-{pk}", None),
        "days": password_links.DAYS,
    }
    return render(request, "accounts/person.html", context)


@admin_only
@require_POST
def toggle_person(request: HttpRequest, pk: int) -> HttpResponse:
    shown = get_object_or_404(User.objects.exclude(username=request.user.get_username()), pk=pk)
    # The button says which way it goes, so that one on an old page cannot do the opposite.
    active = {"yes": True, "no": False}.get(request.POST.get("active", ""), not shown.is_active)
    with telling(request):
        roles.set_active(shown, active)
    return redirect("people")


@admin_only
@require_POST
def decide_request(request: HttpRequest, pk: int) -> HttpResponse:
    with telling(request):
        if (asked := account_requests.waiting().filter(pk=pk).first()) is None:
            raise UserError(account_requests.DECIDED)
        if request.POST.get("action") == "approve":
            account_requests.approve(asked)
            messages.success(request, f"{asked.username} can now sign in, as a researcher.")
        elif request.POST.get("action") == "decline":
            account_requests.decline(asked, request.POST.get("reason", ""))
            messages.success(request, f"Declined. {asked.username} is told on signing in.")
    return redirect("people")


def _hand_out_link(request: HttpRequest, to: User) -> HttpResponse:
    """Show the link once, on the next page, so that reloading that makes no other."""
    with telling(request):
        path = password_links.issue(to)
        if mail.send_link(to, path):
            messages.success(request, f"The link is sent to {to.email}.")
            return redirect("person", to.pk)
        if settings.SENDS_MAIL and to.email:
            messages.warning(request, "The mail could not be sent. The site's log has the cause.")
        request.session[f"link-{to.pk}"] = request.build_absolute_uri(path)
    return redirect("person", to.pk)
