"""Invitations and new passwords by mail."""

import re
from email import message_from_bytes, policy

import pytest
from aiosmtpd.controller import Controller
from django.contrib.auth.models import User

from tests.processes import free_ports


@pytest.fixture
def inbox(settings):
    received = []

    class Handler:
        async def handle_DATA(self, server, session, envelope):
            received.append(message_from_bytes(envelope.content, policy=policy.default))
            return "250 OK"

    (port,) = free_ports(1)
    settings.EMAIL_BACKEND = "django.core.mail.backends.smtp.EmailBackend"
    settings.SENDS_MAIL, settings.EMAIL_HOST, settings.EMAIL_PORT = True, "127.0.0.1", port
    settings.SITE_URL, settings.DEFAULT_FROM_EMAIL = "https://jury.example", "jury@jury.example"
    (server := Controller(Handler(), "127.0.0.1", port)).start()
    yield received
    server.stop()


def link_in(mail):
    return re.search(r"https://jury\.example(/\S+)", mail.get_content())[1]


def test_an_invitation_and_a_forgotten_password_come_by_mail(inbox, admin_client, client):
    admin_client.post("/manage/people/", {"username": "ada", "email": "ada@lab.example"})
    chosen = dict.fromkeys(("new_password1", "new_password2"), "a long enough one")
    assert client.post(link_in(inbox[0]), chosen).status_code == 302
    client.logout()
    said = [
        client.post("/forgot-password/", {"who": who}, follow=True, HTTP_HOST="other.example")
        for who in ("nobody", "ADA@lab.example")
    ]
    assert all("is on its way" in each.text for each in said)
    assert [each["To"] for each in inbox] == ["ada@lab.example"] * 2
    assert client.get(link_in(inbox[1])).status_code == 200


def test_a_link_that_cannot_be_mailed_is_shown(inbox, admin_client, settings):
    (settings.EMAIL_PORT,) = free_ports(1)
    form = {"username": "ada", "email": "ada@lab.example"}
    page = admin_client.post("/manage/people/", form, follow=True).text
    assert "could not be sent" in page
    assert f"/set-password/{User.objects.get(username='ada').pk}/" in page
