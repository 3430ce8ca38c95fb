"""The ways in: signing in, the first admin, a one-time link, and asking for an account."""

import math
import unicodedata
from typing import Any

from django.conf import settings
from django.contrib import messages
from django.contrib.auth import login
from django.contrib.auth.forms import SetPasswordForm, UserCreationForm
from django.contrib.auth.models import User
from django.contrib.auth.views import LoginView
from django.db import transaction
from django.db.models import Q
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.crypto import constant_time_compare, salted_hmac
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_http_methods

from imagejury.accounts import account_requests, mail, password_links
from imagejury.accounts.forms import ForgotForm, RequestForm, SignInForm
from imagejury.core import site_address
from imagejury.core.errors import UserError
from imagejury.core.throttle import Limit, client_address
from imagejury.middleware import POLICY_WITH_PROVIDERS

SIGN_INS = Limit("sign-ins from an address", 20, 600)
# This limit is above that of an address, so that no single address can lock a person out.
SIGN_INS_AS_ONE = Limit("sign-ins under a name", 100, 600)
RESETS = Limit("mails for a new password", 5, 3600)
REQUESTS = Limit("requests for an account", 10, 3600)


class SignIn(LoginView):
    template_name = "accounts/sign_in.html"
    authentication_form = SignInForm

    def dispatch(self, request: HttpRequest, *args: Any, **kwargs: Any) -> Any:
        response = super().dispatch(request, *args, **kwargs)
        if settings.SIGN_IN_PROVIDERS:
            response["Content-Security-Policy"] = POLICY_WITH_PROVIDERS
        return response

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        providers = [(each.id, each.name) for each in settings.SIGN_IN_PROVIDERS]
        return super().get_context_data(providers=providers, **kwargs)

    def post(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        name = unicodedata.normalize("NFKC", request.POST.get("username", "").strip())
        if wait := SIGN_INS.wait(client_address(request)) or SIGN_INS_AS_ONE.wait(f"as {name}"):
            messages.error(request, f"Too many tries. Try again in {math.ceil(wait / 60)} min.")
            context = self.get_context_data(form=self.get_form_class()(request))
            return self.render_to_response(context, status=429, headers={"Retry-After": wait})
        return super().post(request, *args, **kwargs)


@require_http_methods(["GET", "HEAD", "POST"])
def forgot_password(request: HttpRequest) -> HttpResponse:
    """It answers alike whether or not there is such a person."""
    if not settings.SENDS_MAIL:
        raise Http404
    if not (form := ForgotForm(request.POST or None)).is_valid():
        return render(request, "accounts/forgot.html", {"form": form})
    who = form.cleaned_data["who"]
    known = User.objects.filter(Q(username=who) | Q(email__iexact=who), is_active=True)
    for person in () if RESETS.wait(client_address(request)) else known.exclude(email=""):
        if not RESETS.wait(f"of {person.pk}"):
            mail.send_link(person, password_links.issue(person))
    messages.success(request, "If that account has an e-mail address, a link is on its way there.")
    return redirect("sign-in")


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


@never_cache
@require_http_methods(["GET", "HEAD", "POST"])
def set_password(request: HttpRequest, pk: int, token: str) -> HttpResponse:
    if link := password_links.find(pk, token):
        form = SetPasswordForm(link.user, request.POST or None)
        if not form.is_valid():
            return render(request, "accounts/set_password.html", {"form": form})
        if password_links.use(link, form.cleaned_data["new_password1"]):
            login(request, link.user)
            messages.success(request, f"Your password is set. Your name is {link.user.username}.")
            return redirect("manage")
    return render(request, "accounts/set_password.html", {"days": password_links.DAYS}, status=404)


@require_http_methods(["GET", "HEAD", "POST"])
def ask_for_account(request: HttpRequest) -> HttpResponse:
    if request.method == "POST" and (wait := REQUESTS.wait(client_address(request))):
        messages.error(request, f"Too many tries. Try again in {math.ceil(wait / 60)} min.")
        typed = {name: request.POST.get(name) for name in ("username", "about")}
        context = {"form": RequestForm(initial=typed)}
        response = render(request, "accounts/ask.html", context, status=429)
        response["Retry-After"] = wait
        return response
    form = RequestForm(request.POST or None)
    if form.is_valid():
        given = form.cleaned_data
        try:
            account_requests.ask(given["username"], given["password1"], given["about"])
        except UserError as error:
            form.add_error(None, str(error))
        else:
            messages.success(
                request,
                "Your request is sent. To learn the answer, sign in here "
                f"later as {given['username']}, with the password that you chose.",
            )
            return redirect("sign-in")
    return render(request, "accounts/ask.html", {"form": form})
