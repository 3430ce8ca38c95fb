"""A judge on an OpenAI-compatible server. All retries are here: the package's own are off."""

import base64
import io
import math
import random
import re
import threading
import time
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Any
from urllib.parse import urlsplit

import openai

from evaluation.judging.judges import JudgeSettings
from evaluation.judging.questions import NoReply, Question, RawReply, Unreachable
from evaluation.pictures import Picture
from imagejury.core.errors import UserError

FIRST_WAIT, LONGEST_WAIT, LONGEST_RETRY_AFTER = 0.5, 8.0, 120.0
# Parameters that a question can do without, by the words with which servers refuse them.
OPTIONAL = {
    "temperature": "temperature",
    "max_tokens": r"max_tokens.*(unsupported|not supported|max_completion)|unsupported.*max_tokens",
    "response_format": "response_format|schema",
    "structured_outputs": "structured_outputs",
}
SPENT = r"insufficient_quota|exceeded your current quota|quota (is )?(spent|exhausted)|billing_"
FATAL = {401: "refused the key", 402: "wants payment", 403: "forbade the request"}
FAULTS = {"length": "The reply was cut off.", "content_filter": "A filter stopped the reply."}


class NotJSON(Exception):
    """A 200 whose body is not JSON, as from a proxy in trouble."""


class ServerJudge:
    def __init__(self, settings: JudgeSettings) -> None:
        self.settings, self.model = settings, settings.model
        self.client = openai.OpenAI(
            base_url=settings.url,
            api_key=settings.key or "EMPTY",
            # Blank these, or the values of OPENAI_* variables would be sent to any server.
            organization="",
            project="",
            default_headers={"OpenAI-Organization": openai.omit, "OpenAI-Project": openai.omit},  # type: ignore[dict-item]
            timeout=settings.timeout,
            max_retries=0,
        )
        self._refused: set[str] = set()
        self._gave_logprobs = False
        self._lock = threading.Lock()
        self._next_call = self._paused_until = 0.0

    def identity(self) -> dict[str, str]:
        """Name the model. It looks again each time, since a server may restart with another."""
        if not self.settings.model:
            try:
                self.model = str(self._call(None, threading.Event())["data"][0]["id"])
            except (NoReply, LookupError, TypeError) as error:
                if not self.model:
                    cause = error if isinstance(error, NoReply) else "The list is empty."
                    raise self._fatal(f"does not list its models. {cause}") from None
        return {"model": self.model}

    def ask(self, question: Question, stopped: threading.Event) -> RawReply:
        content = [self._part(part) for part in question.parts]
        request: dict[str, Any] = {
            "model": self.model,
            "messages": [
                {"role": "system", "content": question.system},
                {"role": "user", "content": content},
            ],
            "temperature": 0,
            "max_tokens": 1 if question.yes_no else question.max_tokens,
        }
        if question.yes_no:
            request |= {"logprobs": True, "top_logprobs": 20}
        elif question.schema:
            form = {"name": "reply", "strict": True, "schema": question.schema}
            request["response_format"] = {"type": "json_schema", "json_schema": form}
        elif question.pattern and self.settings.patterns:
            request["structured_outputs"] = {"regex": question.pattern}
        return self._parse_reply(question, self._call(request, stopped))

    def _part(self, part: str | Picture) -> dict[str, Any]:
        if isinstance(part, str):
            return {"type": "text", "text": part}
        out = io.BytesIO()
        part.within(self.settings.image_size).save(out, "JPEG", quality=95, subsampling=0)
        url = f"data:image/jpeg;base64,{base64.b64encode(out.getvalue()).decode()}"
        return {"type": "image_url", "image_url": {"url": url}}

    def _call(self, request: dict[str, Any] | None, stopped: threading.Event) -> Any:
        tries = 0
        while True:
            self._wait_for_turn(stopped)
            sent = request and self._without_refused(request)
            try:
                return self._send(sent)
            except openai.APIStatusError as error:
                if sent and error.status_code in (400, 422) and self._adapt(sent, error):
                    continue
                cause = self._retryable_cause(error)
                if pause := _retry_after(error.response.headers.get("retry-after", "")):
                    self._paused_until = max(self._paused_until, time.monotonic() + pause)
            except openai.APITimeoutError:
                cause = "No reply came in time"
            except openai.APIConnectionError:
                cause = "The connection to the server failed"
            except NotJSON:
                cause = "The server's reply is not JSON"
            if (tries := tries + 1) > self.settings.retries:
                raise Unreachable(f"{cause} (try {tries} of {tries}).")
            stopped.wait(min(FIRST_WAIT * 2 ** (tries - 1), LONGEST_WAIT) * random.uniform(0.75, 1))

    def _send(self, request: dict[str, Any] | None) -> Any:
        if request is None:
            response = self.client.models.with_raw_response.list(timeout=10).http_response
        else:
            # The package walks typed arguments slowly, so the images go in extra_body instead.
            create = self.client.chat.completions.with_raw_response.create
            response = create(model=request["model"], messages=[], extra_body=request).http_response
        try:
            return response.json()
        except ValueError:
            raise NotJSON from None

    def _wait_for_turn(self, stopped: threading.Event) -> None:
        """Wait until the rate limit allows a call. One Retry-After holds back all calls."""
        while True:
            with self._lock:
                now = time.monotonic()
                start = max(now, self._next_call, self._paused_until)
                self._next_call = start + self.settings.delay
            if stopped.wait(start - now):
                raise NoReply("The work was stopped.")
            if time.monotonic() >= self._paused_until:
                return

    def _without_refused(self, request: dict[str, Any]) -> dict[str, Any]:
        refused = set(self._refused)
        sent = {name: value for name, value in request.items() if name not in refused}
        if "max_tokens" in refused:
            # Models that want this name spend the same allowance on thinking, before they reply.
            sent["max_completion_tokens"] = request["max_tokens"] + 8192
        return sent

    def _adapt(self, sent: dict[str, Any], error: openai.APIStatusError) -> bool:
        """Note an optional parameter that the server refused. Returns whether to try without it."""
        if "logprobs" in sent and re.search(r"log.?prob", error.message, re.I):
            raise self._lacks_logprobs() from None
        for name, words in OPTIONAL.items():
            if name in sent and re.search(words, error.message, re.I):
                self._refused.add(name)
                return True
        return False

    def _retryable_cause(self, error: openai.APIStatusError) -> str:
        """Describe an error that is worth another try. Raises for any other."""
        status = error.status_code
        # The server's own message is left out of these, because it often quotes part of the key.
        if status in FATAL:
            raise self._fatal(f"{FATAL[status]} ({status}).") from None
        if status == 429 and re.search(SPENT, error.message, re.I):
            raise self._fatal("says that its quota is spent (429).") from None
        if status == 404:
            raise self._fatal("has no such model or address (404).") from None
        if status in (408, 409, 429) or status >= 500:
            return f"The server answered {status}"
        said = error.body.get("message") if isinstance(error.body, dict) else error.body
        raise NoReply(f"The server answered {status}: {self._redact(str(said))[:300]}") from None

    def _parse_reply(self, question: Question, body: Any) -> RawReply:
        choice = _lookup(body, "choices", 0)
        text, refusal = (_lookup(choice, "message", name) for name in ("content", "refusal"))
        text = self._redact(text) if isinstance(text, str) else ""
        finish, yes, fault = str(_lookup(choice, "finish_reason")), None, ""
        if refusal:
            text, fault = self._redact(str(refusal)), "The judge refused."
        elif finish in FAULTS and not (question.yes_no and finish == "length"):
            fault = FAULTS[finish]
        elif not text.strip():
            fault = "The reply is empty."
        elif question.yes_no:
            yes = self._yes_probability(_lookup(choice, "logprobs", "content", 0, "top_logprobs"))
            fault = "The reply gives no probability of yes or no." if yes is None else ""
        used = (_lookup(body, "usage", name) for name in ("prompt_tokens", "completion_tokens"))
        counts = [each if type(each) is int and 0 <= each < 2**31 else None for each in used]
        return RawReply(text, yes, fault, *counts)

    def _yes_probability(self, likeliest: Any) -> float | None:
        if not likeliest or not isinstance(likeliest, list):
            if self._gave_logprobs:
                return None
            raise self._lacks_logprobs()
        self._gave_logprobs = True
        mass = {"yes": 0.0, "no": 0.0}
        for each in likeliest:
            word, logprob = (
                str(_lookup(each, "token")).strip(" ▁Ġ").lower(),
                _lookup(each, "logprob"),
            )
            if word in mass and isinstance(logprob, int | float) and logprob < 1e-3:
                mass[word] += math.exp(logprob)
        return mass["yes"] / total if (total := sum(mass.values())) else None

    def _lacks_logprobs(self) -> UserError:
        return self._fatal(
            "gives no log-probabilities, and a plain yes or no cannot stand in for them. "
            "Choose another judge."
        )

    def _fatal(self, what: str) -> UserError:
        return UserError(f'The server of the judge "{self.settings.name}" {what}')

    def _redact(self, text: str) -> str:
        address = urlsplit(self.settings.url)
        for secret in (self.settings.key, address.password, address.query):
            # A stand-in such as "x" is no secret, and removing it would spoil replies.
            if secret and len(secret) >= 8:
                text = text.replace(secret, "[key]")
        return text


def _lookup(value: Any, *path: str | int) -> Any:
    for step in path:
        try:
            value = value[step]
        except (LookupError, TypeError):
            return None
    return value


def _retry_after(header: str) -> float:
    seconds = 0.0
    try:
        seconds = float(header)
    except ValueError:
        with suppress(ValueError):
            seconds = parsedate_to_datetime(header).timestamp() - time.time()
    return min(seconds, LONGEST_RETRY_AFTER) if seconds > 0 else 0
