"""Raters, what they were given, and what they answered."""

import uuid

from django.conf import settings
from django.db import models
from django.db.models import Q
from django.utils import timezone

from annotation.models.studies import Study, Task, new_secret
from annotation.models.teams import Person
from benchmarks.models import Observer

#: Of judgments: a rater's own answer, as it was before any review.
AS_FIRST_GIVEN = Q(original=None) & (Q(superseded=False) | Q(revised=True))


class Invite(models.Model):
    """A link for one person. Only those who run the study see the name."""

    study = models.ForeignKey(Study, models.CASCADE, related_name="invites")
    name = models.CharField(max_length=200)
    secret = models.CharField(max_length=32, unique=True, default=new_secret)
    person = models.ForeignKey(Person, models.SET_NULL, null=True, related_name="invites")

    class Meta:
        constraints = [models.UniqueConstraint("study", "person", name="one_invite_a_person")]


class Rater(models.Model):
    """One person in one study. Its row is locked while it is given or answers a task."""

    class Role(models.TextChoices):
        INVITED = "invited"
        ARENA = "arena"
        EXPERT = "expert"  # Their answers become controls.
        ADJUDICATOR = "adjudicator"  # Their answers replace the raters' on a disputed task.
        PREVIEW = "preview"  # Their answers count for nothing.

    CROWD = (Role.INVITED, Role.ARENA)

    study = models.ForeignKey(Study, models.CASCADE, related_name="raters")
    observer = models.OneToOneField(Observer, models.PROTECT, null=True, related_name="rater")
    name = models.CharField(max_length=200, help_text="A pseudonym; for staff, their user name.")
    role = models.CharField(max_length=12, choices=Role, default=Role.INVITED)
    token_hash = models.CharField(max_length=64, unique=True)
    worker = models.CharField(max_length=200, blank=True, help_text="A crowd platform's id.")
    submission = models.CharField(max_length=200, blank=True)
    invite = models.OneToOneField(Invite, models.SET_NULL, null=True, related_name="rater")
    address = models.CharField(max_length=64, blank=True, help_text="An arena voter's, hashed.")
    account = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="votings"
    )
    browser = models.CharField(max_length=64, blank=True, help_text="Its cookie, hashed.")
    twins = models.JSONField(null=True, help_text="The other raters who joined in that browser.")
    consented = models.BooleanField(null=True, help_text="To a text. Null if that was not kept.")
    erased = models.BooleanField(default=False)
    barred = models.CharField(max_length=64, blank=True, help_text="Who was excluded, hashed.")
    joined = models.DateTimeField(default=timezone.now)
    seen = models.DateTimeField(default=timezone.now, help_text="Their last answer or skip.")

    finished = models.DateTimeField(null=True, help_text="When they were told that they are done.")
    #: A voter also avoids those on which a battle that told them names has been deleted.
    avoided = models.JSONField(null=True, help_text="The prompts that they found offensive.")
    handed = models.PositiveIntegerField(default=0)
    answered = models.PositiveIntegerField(default=0)
    spent = models.PositiveIntegerField(default=0, help_text="Answers to tasks that have gone.")
    seconds = models.FloatField(default=0, help_text="Time worked, by the server's clock.")
    last = models.UUIDField(null=True, help_text="The assignment that they may undo.")
    left = models.PositiveIntegerField(default=0, help_text="Votes for the left image.")
    right = models.PositiveIntegerField(default=0)

    qualified = models.BooleanField(default=False)
    trusted = models.BooleanField(default=False, help_text="The gate no longer doubts them.")
    pardoned = models.BooleanField(default=False, help_text="No rule may exclude them again.")
    control_score = models.FloatField(null=True)
    controls = models.PositiveIntegerField(default=0, help_text="How many the score rests on.")
    excluded = models.TextField(blank=True, help_text="Why their answers do not count.")

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["study", "worker"], condition=~Q(worker=""), name="one_rater_a_worker"
            ),
            models.UniqueConstraint("study", "account", name="one_voter_an_account"),
        ]


class Assignment(models.Model):
    """One rater's lease on a task."""

    class Kind(models.TextChoices):
        TASK = "task"
        QUALIFICATION = "qualification"
        REPEAT = "repeat"

    class State(models.TextChoices):
        OPEN = "open"
        ANSWERED = "answered"
        SKIPPED = "skipped"
        EXPIRED = "expired"

    class Reason(models.TextChoices):
        SKIP = "skip", "Skipped"
        BROKEN = "broken", "Broken"
        OFFENSIVE = "offensive", "Offensive"

    # The id is random, because anyone who knows it can fetch the task's images.
    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    study = models.ForeignKey(Study, models.CASCADE, related_name="assignments", db_index=False)
    rater = models.ForeignKey(Rater, models.CASCADE, related_name="assignments", db_index=False)
    task = models.ForeignKey(Task, models.CASCADE, related_name="assignments")
    number = models.PositiveIntegerField(help_text="Its place among the rater's assignments.")
    kind = models.CharField(max_length=15, choices=Kind, default=Kind.TASK)
    shown = models.JSONField(help_text="The outputs' ids, in the order drawn for this rater.")
    seated = models.BooleanField(help_text="It holds one of the task's `quota` seats.")
    state = models.CharField(max_length=10, choices=State, default=State.OPEN)
    created = models.DateTimeField(default=timezone.now)
    expires = models.DateTimeField()
    reason = models.CharField(max_length=10, choices=Reason, blank=True)
    note = models.TextField(blank=True)
    reviewed = models.BooleanField(default=False, help_text="Its report has been dealt with.")

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["task", "rater"], condition=~Q(kind="repeat"), name="one_lease_a_rater"
            ),
            models.UniqueConstraint(fields=["rater", "number"], name="one_lease_a_number"),
            models.CheckConstraint(
                condition=~Q(kind="repeat", seated=True), name="a_repeat_has_no_seat"
            ),
        ]
        indexes = [
            models.Index(fields=["rater", "number"], condition=Q(state="open"), name="held_leases"),
            models.Index(
                fields=["study", "expires"], condition=Q(state="open"), name="open_leases"
            ),
            models.Index(
                fields=["study"], condition=Q(reason__in=["broken", "offensive"]), name="reports"
            ),
        ]


class Judgment(models.Model):
    """A stored answer. An undo or a review supersedes it, and it goes only with what it judged."""

    class Review(models.TextChoices):
        NONE = ""
        ACCEPTED = "accepted"
        COMMENTED = "commented"
        SENT_BACK = "sent-back", "Sent back"

    class SetAside(models.TextChoices):
        NO = ""
        LATE = "late", "It came after the study had closed"
        CROWDING = "crowding", "Its address has more than its share of the arena's votes"
        OVERRULED = "overruled", "Another adjudicator was first"

    study = models.ForeignKey(Study, models.CASCADE, related_name="judgments", db_index=False)
    assignment = models.ForeignKey(Assignment, models.PROTECT, related_name="judgments")
    rater = models.ForeignKey(Rater, models.PROTECT, related_name="judgments", db_index=False)
    task = models.ForeignKey(Task, models.PROTECT, related_name="judgments")
    answer = models.JSONField()
    labels = models.JSONField(help_text="`labels.Label` rows.")
    seated = models.BooleanField(help_text="False for a repeat, or where the task was full.")
    superseded = models.BooleanField(default=False)
    set_aside = models.CharField(max_length=10, choices=SetAside, blank=True, default="")
    edition = models.PositiveIntegerField(default=1, help_text="The study's, as it was shown.")
    language = models.CharField(max_length=15, blank=True, help_text="If it was a translation.")
    seconds = models.FloatField(help_text="Time on task, by the browser's clock if it said.")
    created = models.DateTimeField(default=timezone.now)

    review = models.CharField(max_length=10, choices=Review, blank=True, default="")
    waiting = models.BooleanField(default=False, help_text="Its rater has had the last word.")
    revised = models.BooleanField(default=False, help_text="It was superseded in a review.")
    original = models.BigIntegerField(null=True, help_text="The first of those that it revises.")
    changed_by = models.CharField(max_length=10, blank=True, help_text="A `Note.Role`.")

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["assignment"], condition=Q(superseded=False), name="one_judgment_a_lease"
            )
        ]
        indexes = [
            models.Index(fields=["study", "id"], name="judgments_in_order"),
            models.Index(fields=["study", "created"], name="judgments_in_time"),
            models.Index(fields=["rater", "id"], name="judgments_of_a_rater"),
            models.Index(
                fields=["study"], condition=Q(set_aside="crowding"), name="crowding_votes"
            ),
        ]


def counted_judgments(judgments: models.QuerySet[Judgment]) -> models.QuerySet[Judgment]:
    """Keep the judgments that count towards their task's quota."""
    return judgments.filter(seated=True, superseded=False, rater__excluded="")
