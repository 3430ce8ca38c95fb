"""Invite people, reset a password, change a role, and answer requests for an account."""

import argparse
import sys

from django.contrib.auth.models import User

from imagejury.accounts import account_requests, mail, password_links, roles
from imagejury.accounts.forms import PersonForm
from imagejury.core import site_address
from imagejury.core.errors import UserError
from imagejury.terminal import flags
from imagejury.terminal.row_printing import print_rows


def add_arguments(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(required=True, dest="action", metavar="ACTION")

    def action(name: str, about: str) -> argparse.ArgumentParser:
        sub = actions.add_parser(name, help=about, description=about)
        if name in ("list", "requests"):
            flags.add_format(sub)
        else:
            sub.add_argument("name")
        return sub

    action("list", "everyone, with their roles")
    invite = action("invite", "add a person, and print the link with which they choose a password")
    invite.add_argument("--role", choices=roles.Role.values, default="researcher")
    invite.add_argument("--email", default="", help="mail the link there, if mail is set up")
    action("reset", "print a link with which a person chooses a new password")
    action("role", "change a person's role").add_argument("role", choices=roles.Role.values)
    action("disable", "keep a person from signing in")
    action("enable", "let them sign in again")
    action("requests", "the requests for an account that await an answer")
    action("approve", "make the account that a visitor asked for")
    action("decline", "refuse it").add_argument("--reason", default="", help="for the visitor")


def run(args: argparse.Namespace) -> None:
    match args.action:
        case "list":
            everyone = User.objects.order_by("username").prefetch_related("groups")
            rows = ((each.username, roles.of(each).value, each.is_active) for each in everyone)
            print_rows(("name", "role", "enabled"), rows, args.format)
        case "requests":
            asked = account_requests.waiting().values_list("username", "about")
            print_rows(("name", "about"), asked, args.format)
        case "invite":
            _print_link(_added(args.name, args.role, args.email))
        case "reset":
            _print_link(roles.named(args.name))
        case "role":
            roles.set_role(roles.named(args.name), args.role)
            print(f"The role of {args.name} is now {args.role}.")
        case "disable" | "enable":
            roles.set_active(roles.named(args.name), args.action == "enable")
            print(f"{args.name} is {args.action}d.")
        case "approve":
            account_requests.approve(account_requests.named(args.name))
            print(f"{args.name} can now sign in, as a researcher.")
        case "decline":
            account_requests.decline(account_requests.named(args.name), args.reason)
            print(f"Declined. {args.name} is told on signing in.")


def _added(name: str, role: str, email: str) -> User:
    form = PersonForm({"username": name, "role": role, "email": email})
    for field, errors in form.errors.items():
        raise UserError(f'"{form.data[field]}": {errors[0]}')
    return form.add()


def _print_link(person: User) -> None:
    print(site_address.absolute(path := password_links.issue(person)))
    if mail.send_link(person, path):
        print(f"It is sent to {person.email}.", file=sys.stderr)
    print(f"It works once, for {password_links.DAYS} days.", file=sys.stderr)
