"""The shapes of the rating API's requests and replies."""

import math
from typing import Any

from rest_framework import serializers as s

from annotation.models import Assignment
from annotation.rating.leases import MOST_AHEAD, Ending

BEARER: Any = [{"rater": []}]


class Join(s.Serializer[Any]):
    invite = s.CharField(required=False, allow_blank=True, max_length=200)
    consent = s.BooleanField(default=False, help_text="Needed if the study has a consent text.")
    worker = s.CharField(required=False, allow_blank=True, max_length=200)
    submission = s.CharField(required=False, allow_blank=True, max_length=200)


class Joined(s.Serializer[Any]):
    token = s.CharField()
    rater = s.CharField(help_text="The pseudonym under which the answers are kept.")


class Ahead(s.Serializer[Any]):
    ahead = s.IntegerField(
        default=0, min_value=0, max_value=MOST_AHEAD, help_text="How many `upcoming` to lease."
    )


class Answer(Ahead):
    answer = s.DictField(help_text="Its keys depend on the protocol.")
    seconds = s.FloatField(required=False, min_value=0, max_value=86400, help_text="Time on task.")
    edition = s.IntegerField(required=False, min_value=1, help_text="The one that was shown.")

    def validate_seconds(self, seconds: float) -> float:
        if math.isnan(seconds):
            raise s.ValidationError("A valid number is required.")
        return seconds


class Skip(Ahead):
    reason = s.ChoiceField(Assignment.Reason.values, required=False)
    note = s.CharField(required=False, allow_blank=True, max_length=1000)


class ShownImage(s.Serializer[Any]):
    url = s.CharField(
        help_text="AVIF if accepted, else JPEG. Add `?side=PIXELS` for a smaller one."
    )
    full = s.CharField(help_text="Lossless, at the size of the task's largest image.")


class ShownAssignment(s.Serializer[Any]):
    id = s.UUIDField()
    protocol = s.CharField()
    edition = s.IntegerField(help_text="Of the study's guidelines and wording.")
    prompt = s.CharField()
    images = ShownImage(many=True)
    inputs = ShownImage(many=True)
    mask = ShownImage(allow_null=True, help_text="Where an edit belongs.")
    form = s.DictField(help_text="The questions, and the values that each takes.")
    qualification = s.BooleanField()
    said = s.ListField(child=s.CharField(), required=False, help_text="For an adjudicator.")


class Progress(s.Serializer[Any]):
    done = s.IntegerField()
    total = s.IntegerField(
        allow_null=True, help_text="The most that this rater can be given: in practice, of that."
    )


class Guidelines(s.Serializer[Any]):
    edition = s.IntegerField()
    html = s.CharField()


class End(s.Serializer[Any]):
    reason = s.ChoiceField([each.value for each in Ending])
    message = s.CharField()
    code = s.CharField(allow_blank=True)
    url = s.CharField(allow_blank=True)


class Feedback(s.Serializer[Any]):
    right = s.BooleanField()
    expected = s.ListField(child=s.CharField())
    text = s.CharField(allow_blank=True)


class Reply(s.Serializer[Any]):
    assignment = ShownAssignment(allow_null=True)
    upcoming = ShownAssignment(many=True)
    progress = Progress()
    end = End(allow_null=True)
    feedback = Feedback(required=False, allow_null=True, help_text="On a qualification task.")
    models = s.ListField(child=s.CharField(), required=False, help_text="In an arena.")
    titles = s.ListField(child=s.CharField(), required=False, help_text="Of those models.")
