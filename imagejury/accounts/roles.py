"""People's roles, and whether they may sign in. No change leaves the install without an admin."""

from django.contrib.auth.models import Group, User
from django.db import models, transaction

from annotation.team import people
from imagejury.accounts.models import PasswordLink
from imagejury.core.errors import UserError


class Role(models.TextChoices):
    VOTER = "voter"
    RATER = people.RATER
    REVIEWER = people.REVIEWER
    RESEARCHER = "researcher"
    STAFF = "staff"
    ADMIN = "admin"


#: These see only their own pages. Each is a Django group.
CONFINED = (Role.VOTER, Role.RATER, Role.REVIEWER)


def of(person: User) -> Role:
    if person.is_superuser or person.is_staff:
        return Role.ADMIN if person.is_superuser else Role.STAFF
    groups = {each.name for each in person.groups.all()}
    return next((role for role in CONFINED if role in groups), Role.RESEARCHER)


def flags(role: str) -> dict[str, bool]:
    """The fields of `User` that make up a role."""
    return {"is_staff": role in (Role.STAFF, Role.ADMIN), "is_superuser": role == Role.ADMIN}


def named(name: str) -> User:
    if person := User.objects.filter(username=name).first():
        return person
    raise UserError(f'Nobody is named "{name}". `person list` gives the names.')


@transaction.atomic
def set_role(person: User, role: str) -> None:
    if role != Role.ADMIN:
        _keep_another_admin(person)
    User.objects.filter(pk=person.pk).update(**flags(role))
    if people.role_of(person) != role:
        people.shut_out(person)
    person.groups.remove(*Group.objects.filter(name__in=CONFINED))
    if role in CONFINED:
        person.groups.add(Group.objects.get_or_create(name=role)[0])
        person.api_tokens.all().delete()


@transaction.atomic
def set_active(person: User, active: bool) -> None:
    """Disabling a person also voids their link."""
    if not active:
        _keep_another_admin(person)
        PasswordLink.objects.filter(user=person).delete()
        people.shut_out(person)
    User.objects.filter(pk=person.pk).update(is_active=active)


def _keep_another_admin(person: User) -> None:
    # Lock all admins, or two of them could each remove the other at the same moment.
    active = User.objects.filter(is_superuser=True, is_active=True).order_by("pk")
    admins = list(active.select_for_update(no_key=True))
    if person in admins and not any(a != person and a.has_usable_password() for a in admins):
        raise UserError(
            f"No admin but {person.username} can sign in. Make another admin first, or wait until "
            "one has chosen a password."
        )
