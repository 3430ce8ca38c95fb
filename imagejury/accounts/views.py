"""The first admin, and the staff whom an admin adds."""

import math
import unicodedata
from typing import Any

from django.contrib import messages
from django.contrib.auth import login
from django.contrib.auth.forms import UserCreationForm
from django.contrib.auth.models import User
from django.contrib.auth.views import LoginView
from django.db import transaction
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils.crypto import constant_time_compare, salted_hmac
from django.views.decorators.http import require_POST

from benchmarks.permissions import admin_only
from imagejury.core import site_address
from imagejury.core.throttle import Limit

SIGN_INS = Limit("sign-ins from an address", 20, 600)
# This limit is above that of an address, so that no single address can lock a person out.
SIGN_INS_AS_ONE = Limit("sign-ins under a name", 100, 600)


class SignIn(LoginView):
    template_name = "accounts/sign_in.html"

    def post(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        name = unicodedata.normalize("NFKC", request.POST.get("username", "").strip())
        if wait := SIGN_INS.wait(request) or SIGN_INS_AS_ONE.wait(request, f"as {name}"):
            messages.error(request, f"Too many tries. Try again in {math.ceil(wait / 60)} min.")
            context = self.get_context_data(form=self.get_form_class()(request))
            return self.render_to_response(context, status=429, headers={"Retry-After": wait})
        return super().post(request, *args, **kwargs)


def setup_link() -> str | None:
    """The link that makes the first admin. It stops working once there is one."""
    token = _setup_token()
    return token and site_address.absolute(reverse("setup", args=[token]))


def _setup_token() -> str | None:
    if User.objects.filter(is_superuser=True).exists():
        return None
    return salted_hmac("first admin", "", algorithm="sha256").hexdigest()[:32]


def setup(request: HttpRequest, token: str) -> HttpResponse:
    expected = _setup_token()
    if not expected or not constant_time_compare(token, expected):
        raise Http404
    form: UserCreationForm[User] = UserCreationForm(request.POST or None)
    if not form.is_valid():
        return render(request, "accounts/setup.html", {"form": form})
    admin = form.save(commit=False)
    admin.is_staff = admin.is_superuser = True
    with transaction.atomic():
        if not _setup_token():
            raise Http404
        admin.save()
    login(request, admin)
    return redirect("manage")


@admin_only
def people(request: HttpRequest) -> HttpResponse:
    form: UserCreationForm[User] = UserCreationForm(request.POST or None)
    form.fields["username"].widget.attrs.pop("autofocus", None)
    if form.is_valid():
        person = form.save(commit=False)
        person.is_staff = request.POST.get("role") in ("staff", "admin")
        person.is_superuser = request.POST.get("role") == "admin"
        person.save()
        messages.success(request, f"{person.username} can now sign in.")
        return redirect("people")
    everyone = User.objects.order_by("username").prefetch_related("benchmarks")
    return render(request, "accounts/people.html", {"form": form, "people": everyone})


@admin_only
@require_POST
def toggle_person(request: HttpRequest, pk: int) -> HttpResponse:
    person = get_object_or_404(User.objects.exclude(username=request.user.get_username()), pk=pk)
    person.is_active = not person.is_active
    person.save(update_fields=["is_active"])
    return redirect("people")
