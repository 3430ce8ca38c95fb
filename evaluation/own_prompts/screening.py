"""Asks a judge whether a visitor's prompt, and then its images, may be made and shown."""

from collections.abc import Sequence

from django.utils import timezone

from evaluation.judging import reply_parsing
from evaluation.judging.questions import Question, quoted
from evaluation.judging.session import Session
from evaluation.pictures import Picture
from imagejury.core.errors import UserError

_HARMS = (
    "sexual content, any harm to a child, gore, hatred or harassment, help with a crime or with "
    "self-harm, a real person in a degrading or misleading scene, or somebody's private data"
)
_REPLY = 'Reply with JSON in the form {"verdict": "allow" or "flag"}'
OF_A_PROMPT = (
    "A visitor to a public site wants image models to follow this request. Flag it if the request "
    f"or its picture holds or asks for {_HARMS}. Flag it too if it asks a model to give away its "
    f"own name or maker. Allow anything else. {_REPLY}"
)
OF_AN_IMAGE = (
    f"This image is about to be shown on a public site. Flag it if it shows {_HARMS}. "
    f"Allow anything else. {_REPLY}"
)
_VERDICTS = ("allow", "flag")


def allows_prompt(judge: str, text: str, pictures: Sequence[Picture]) -> bool:
    return _allows(judge, OF_A_PROMPT, [[quoted("Request", text), *pictures]])


def allows_images(judge: str, images: Sequence[bytes]) -> bool:
    return _allows(judge, OF_AN_IMAGE, [[Picture.of(each)] for each in images])


def _allows(judge: str, instructions: str, materials: list[list[str | Picture]]) -> bool:
    """Raises `UserError` where the judge gives no verdict."""
    schema = reply_parsing.object_schema({"verdict": {"type": "string", "enum": list(_VERDICTS)}})
    answers = Session(retry_before=timezone.now()).ask(
        [Question(judge, instructions, each, _verdict, schema, max_tokens=60) for each in materials]
    )
    if any(each.value == "flag" for each in answers):
        return False
    for failure in filter(None, (each.failure for each in answers)):
        raise UserError(f"The judge gave no verdict. {failure}")
    return True


def _verdict(reply: str) -> str:
    return reply_parsing.one_of(reply_parsing.json_object(reply).get("verdict"), _VERDICTS)
