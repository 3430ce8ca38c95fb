from typing import Any

from django import forms
from django.contrib.auth.forms import AuthenticationForm, UserCreationForm
from django.contrib.auth.models import User

from imagejury.accounts import account_requests, roles
from imagejury.core.edits import EditForm


class SignInForm(AuthenticationForm):
    def get_invalid_login_error(self) -> forms.ValidationError:
        given = self.cleaned_data
        if news := account_requests.news_for(given["username"], given["password"]):
            return forms.ValidationError(news)
        return super().get_invalid_login_error()


class PersonForm(UserCreationForm):
    """A new person. Left without a password, they need a link to choose one."""

    role = forms.ChoiceField(choices=roles.Role.choices, initial=roles.Role.STAFF, required=False)

    email = forms.EmailField(required=False, help_text="Their link is sent there.")

    def __init__(self, data: Any) -> None:
        super().__init__(data)
        self.fields["username"].widget.attrs.pop("autofocus", None)
        self.has_password = bool(self.data.get("password1") or self.data.get("password2"))
        for name in ("password1", "password2"):
            self.fields[name].required = self.has_password
        self.use_required_attribute = False  # After a refusal, both may be left empty again.

    def add(self) -> User:
        person = User(username=self.cleaned_data["username"], email=self.cleaned_data["email"])
        person.set_password(self.cleaned_data["password1"] or None)
        person.save()
        roles.set_role(person, self.cleaned_data["role"])
        person.refresh_from_db()
        return person


class RoleForm(EditForm):
    role = forms.ChoiceField(choices=roles.Role.choices)

    email = forms.EmailField(required=False, help_text="For a link to a new password.")


class ForgotForm(forms.Form):
    who = forms.CharField(label="Your name or e-mail address", max_length=254)


class RequestForm(UserCreationForm):
    about = forms.CharField(
        label="Who you are, and what you want to submit",
        max_length=2000,
        widget=forms.Textarea({"rows": 3}),
        help_text="Only this site's admins read it. Add a way to reach you if you like.",
    )
    field_order = ["username", "about"]
