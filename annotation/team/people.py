"""Teams, their people, and giving them studies."""

import re
from collections.abc import Iterable

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import Q, QuerySet
from django.urls import get_script_prefix

from annotation.models import Control, Invite, Note, Person, Study, Team, new_secret
from annotation.seating import raters
from annotation.studies import invites
from benchmarks import permissions
from benchmarks.files.findings import quoted
from benchmarks.models import SLUG
from imagejury.core.errors import UserError

#: The roles of accounts that have a home and nothing else. Each is a Django group.
RATER, REVIEWER = "rater", "reviewer"


def led_by(user: permissions.Visitor) -> QuerySet[Team]:
    if not isinstance(user, User) or not (user.is_staff or user.is_superuser):
        return Team.objects.none()
    return (Team.objects.all() if user.is_superuser else user.teams.all()).order_by("name")


def studies_of(team: Team) -> QuerySet[Study]:
    own = Invite.objects.filter(person__team=team).values("study")
    reviewed = Person.reviewed.through.objects.filter(person__team=team).values("study")
    return Study.objects.filter(Q(pk__in=team.studies.all()) | Q(pk__in=own) | Q(pk__in=reviewed))


def may_change(user: permissions.Visitor, team: Team) -> bool:
    """A person's link opens all their studies, so only who runs them all may have or make one."""
    return not studies_of(team).exclude(benchmark__in=permissions.managed_benchmarks(user)).exists()


def team_named(name: str) -> Team:
    if team := Team.objects.filter(name=name).first():
        return team
    known = ", ".join(Team.objects.order_by("name").values_list("name", flat=True)) or "none"
    raise UserError(f"There is no team {quoted(name)}. Known: {known}.")


def named(team: Team, name: str) -> Person:
    if person := team.people.filter(name=name, active=True).first():
        return person
    raise UserError(f"{team.name} has nobody named {quoted(name)}.")


@transaction.atomic
def found_team(name: str, lead: User | None = None) -> Team:
    if not re.fullmatch(SLUG, name) or len(name) > 120:
        raise UserError(f"{quoted(name)} cannot name a team. Use letters, digits, - and _.")
    team, is_new = Team.objects.get_or_create(name=name)
    if not is_new:
        raise UserError(f"The name {quoted(name)} is taken. Choose another.")
    team.leads.add(*filter(None, [lead]))
    return team


def set_leads(team: Team, names: Iterable[str]) -> None:
    staff = {each.username: each for each in User.objects.filter(is_staff=True)}
    for name in (each for each in names if each not in staff):
        raise UserError(f"{quoted(name)} is no account with the role staff or admin.")
    team.leads.set([staff[name] for name in names])


def role_of(user: User) -> str:
    """`RATER`, `REVIEWER` or nothing."""
    return (
        user.groups.filter(name__in=(RATER, REVIEWER)).values_list("name", flat=True).first() or ""
    )


@transaction.atomic
def add(team: Team, names: list[str], *, reviews: bool = False) -> list[Person]:
    """Add people, or bring them back. The name of a rater's or reviewer's account means them."""
    invites.check_names(names)
    found = []
    for name in names:
        if alike := team.people.filter(name__iexact=name).exclude(name=name).first():
            raise UserError(f"{team.name} has {alike.name}. Give someone else a name of their own.")
        user = User.objects.filter(username=name, groups__name__in=(RATER, REVIEWER)).first()
        new = {"user": user, "reviews": role_of(user) == REVIEWER if user else reviews}
        person, _ = team.people.get_or_create(name=name, defaults=new)
        # A reviewer knows the controls, and a rater would review their own work.
        if person.reviews != (new["reviews"] if person.user_id else reviews):
            role = REVIEWER if person.reviews else RATER
            raise UserError(
                f"{name} is a {role} in {team.name}. For the other role, use another name."
            )
        if not person.active:
            person.active = True
            person.save(update_fields=["active"])
        for study in team.studies.order_by("pk"):
            give(study, [person])
        found.append(person)
    return found


@transaction.atomic
def give(study: Study, people: Iterable[Person]) -> None:
    """A link of the study that has the person's name becomes theirs, with its answers."""
    for person in people:
        if person.reviews:
            person.reviewed.add(study)
        elif not (_has(study, person) or raters.is_barred(study, person.mark)):
            same = study.invites.filter(name=person.name)
            if not same.filter(person=None).update(person=person):
                name = f"{person.name[:70]} ({person.team.name})" if same else person.name
                study.invites.create(name=name, person=person)


@transaction.atomic
def give_to_team(study: Study, team: Team) -> None:
    team.studies.add(study)
    give(study, team.people.filter(active=True).order_by("pk"))


@transaction.atomic
def replace_link(person: Person) -> None:
    """Shut out whoever has the old one, also from the studies that it led to."""
    person.secret = new_secret()
    person.save(update_fields=["secret"])
    for invite in person.invites.all():
        Invite.objects.filter(pk=invite.pk).update(secret=new_secret())
        if hasattr(invite, "rater"):
            raters.renew_token(invite.rater)


def shut_out(user: User) -> None:
    """End the links to single studies that an account's home has shown, and its arena tokens."""
    for voter in user.votings.all():
        raters.renew_token(voter)
    for person in Person.objects.filter(user=user):
        replace_link(person)


@transaction.atomic
def remove(person: Person) -> None:
    """End their link. Their answers go on counting, and their hours stay on the team's sheets."""
    replace_link(person)
    person.invites.filter(rater=None).delete()
    person.active = False
    person.save(update_fields=["active"])


@transaction.atomic
def erase(person: Person) -> None:
    """Forget who they are, in the team and in each of its studies."""
    for invite in person.invites.exclude(rater=None):
        raters.erase(invite.rater)
    # A pseudonym stays, so that the record still says how many people changed answers.
    pseudonym, studies = f"erased-{person.pk}", person.reviewed.all()
    notes = Note.objects.filter(rater__study__in=studies, role=Note.Role.REVIEWER, by=person.name)
    notes.update(by=pseudonym, text="")
    near = Control.objects.filter(task__study__benchmark__in=studies.values("benchmark"))
    near.filter(expert=person.name).update(expert=pseudonym)
    person.invites.all().delete()
    person.delete()


def home_path(person: Person) -> str:
    return f"{get_script_prefix()}home/" + f"{person.secret}/" * (not person.user_id)


def _has(study: Study, person: Person) -> bool:
    return study.invites.filter(person__in=person.in_every_team()).exists()
