"""Asks many questions at once, within a budget, and never one whose reply is stored.

session = Session(budget=100_000)
answers = session.ask([Question("local", "Name the animal.", [picture]) for picture in pictures])
"""

import hashlib
import json
import threading
from collections import Counter, deque
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass
from datetime import datetime
from functools import cache
from typing import Any, Protocol

from django.utils import timezone

from benchmarks.files.pixels import BadImage
from evaluation import pictures
from evaluation.judging import judges
from evaluation.judging.models import Reply
from evaluation.judging.questions import (
    Answer,
    NoReply,
    Question,
    RawReply,
    Unreachable,
    Unreadable,
    storable,
)
from imagejury.core.errors import UserError

IMAGE_TOKENS = 800  # Of a 1024 px image, until a judge's own counts say better.
REPLY_TOKENS = 200
DOWN_AFTER = 8  # Questions in a row that used up their tries.


class OverBudget(UserError):
    pass


class Backend(Protocol):
    def identity(self) -> dict[str, str]: ...

    def ask(self, question: Question, stopped: threading.Event) -> RawReply: ...


@dataclass
class Usage:
    calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0

    @property
    def tokens(self) -> int:
        return self.input_tokens + self.output_tokens

    def add(self, input_tokens: int, output_tokens: int) -> None:
        self.calls += 1
        self.input_tokens += input_tokens
        self.output_tokens += output_tokens


@cache
def _backend(settings: judges.JudgeSettings) -> Backend:
    """The judge's one back end in this process, which holds its connections and its rate limit."""
    if settings.url:
        from evaluation.judging.server import ServerJudge

        return ServerJudge(settings)
    from evaluation.judging.local import LocalJudge

    return LocalJudge(settings)


class Session:
    """Asks judges questions, and stores each reply as it arrives.

    Use it from one thread and outside a transaction. `budget` bounds `usage.tokens`. `paid` is
    called with the tokens of each new reply. A stored failure is asked for again only if it is
    older than `retry_before`.
    """

    def __init__(
        self,
        *,
        budget: int | None = None,
        usage: Usage | None = None,
        paid: Callable[[int, int], None] | None = None,
        retry_before: datetime | None = None,
    ) -> None:
        self.budget, self.usage = budget, usage or Usage()
        self.paid, self.retry_before = paid, retry_before
        self._identities: dict[str, dict[str, Any]] = {}
        self._rates: dict[str, tuple[float, float]] = {}
        self._unanswered: Counter[str] = Counter()

    def identity(self, judge: str) -> dict[str, Any]:
        """Describe all that a judge's replies depend on.

        It holds no address, so a server may move.
        """
        if judge not in self._identities:
            settings = judges.named(judge)
            own = {"name": judge, "image_size": settings.image_size}
            self._identities[judge] = own | _backend(settings).identity()
        return self._identities[judge]

    def ask(self, questions: Sequence[Question]) -> list[Answer]:
        """Answer each question. Raises `UserError` if no answer can be had, as with a wrong key."""
        keys = [self._key(question) for question in questions]
        stored = Reply.objects.in_bulk(set(keys), field_name="key")
        new = {
            key: question
            for key, question in zip(keys, questions, strict=True)
            if key not in stored or self._due_again(question, stored[key])
        }
        replies = stored | self._obtain(new)
        return [_answer(each, replies[key]) for key, each in zip(keys, questions, strict=True)]

    def _due_again(self, question: Question, reply: Reply) -> bool:
        old = self.retry_before is not None and reply.created < self.retry_before
        return old and bool(_answer(question, reply).failure)

    def _key(self, question: Question) -> str:
        parts = [each if isinstance(each, str) else [each.sha256] for each in question.parts]
        form = [question.schema, question.pattern, question.yes_no, question.max_tokens]
        whole = [self.identity(question.judge), question.system, parts, form]
        return hashlib.sha256(json.dumps(whole, sort_keys=True).encode()).hexdigest()

    def _obtain(self, questions: dict[str, Question]) -> dict[str, Any]:
        waiting: dict[str, deque[str]] = {}
        for key, question in questions.items():
            waiting.setdefault(question.judge, deque()).append(key)
        settings = {name: judges.named(name) for name in waiting}
        flying: dict[Future[RawReply], tuple[str, int]] = {}  # With its key and its tokens at most.
        busy: Counter[str] = Counter()
        found: dict[str, Reply | Answer] = {}
        stopped = threading.Event()
        stop: Exception | None = None
        pool = ThreadPoolExecutor(sum(each.concurrency for each in settings.values()) or 1)
        try:
            while flying or (any(waiting.values()) and not stop):
                for name, keys in waiting.items():
                    while keys and not stop and busy[name] < settings[name].concurrency:
                        question = questions[keys[0]]
                        most = self._expected(question)[0] + _longest_reply(question)
                        if not self._affords(most + sum(held for _, held in flying.values())):
                            break
                        future = pool.submit(_backend(settings[name]).ask, question, stopped)
                        flying[future] = keys.popleft(), most
                        busy[name] += 1
                if not flying:
                    raise OverBudget(
                        f"The next question could pass the budget of {self.budget:,} tokens, of "
                        f"which {self.usage.tokens:,} are spent. Raise the budget to go on."
                    )
                for future in wait(flying, return_when=FIRST_COMPLETED).done:
                    key, _ = flying.pop(future)
                    busy[questions[key].judge] -= 1
                    try:
                        found[key] = self._receive(key, questions[key], future)
                    except Exception as error:  # Replies on their way are paid for: store them.
                        stop = stop or error
                        stopped.set()
        finally:
            stopped.set()
            pool.shutdown(wait=False, cancel_futures=True)
        if stop:
            raise stop
        return found

    def _affords(self, tokens: int) -> bool:
        return self.budget is None or self.usage.tokens + tokens <= self.budget

    def _receive(self, key: str, question: Question, future: Future[RawReply]) -> Reply | Answer:
        try:
            said = future.result()
        except (BadImage, FileNotFoundError) as error:
            return Answer(failure=pictures.fault(error))
        except NoReply as error:
            self._unanswered[question.judge] += isinstance(error, Unreachable)
            if self._unanswered[question.judge] >= DOWN_AFTER:
                self._unanswered.clear()
                raise UserError(f'The judge "{question.judge}" seems to be down. {error}') from None
            return Answer(failure=storable(str(error)))
        self._unanswered[question.judge] = 0
        used = (
            self._expected(question)[0] if said.input_tokens is None else said.input_tokens,
            _text_tokens(said.text) if said.output_tokens is None else said.output_tokens,
        )
        fields = {
            "judge": question.judge,
            "text": storable(said.text),
            "yes": said.yes,
            "fault": said.fault,
            "input_tokens": used[0],
            "output_tokens": used[1],
            "guessed_tokens": _guess_input_tokens(question),
            "created": timezone.now(),
        }
        reply = Reply(key=key, **fields)
        Reply.objects.bulk_create(
            [reply], update_conflicts=True, update_fields=list(fields), unique_fields=["key"]
        )
        self.usage.add(*used)
        if self.paid:
            self.paid(*used)
        if used[0] > self._expected(question)[0]:
            ratio = used[0] / _guess_input_tokens(question)
            self._rates[question.judge] = ratio, self._rates[question.judge][1]
        return reply

    def _expected(self, question: Question) -> tuple[int, int]:
        """Estimate the tokens in and out, scaled by the judge's counts for its latest replies."""
        if question.judge not in self._rates:
            latest = Reply.objects.filter(judge=question.judge).order_by("-pk")[:200]
            rows = list(latest.values_list("input_tokens", "guessed_tokens", "output_tokens"))
            lengths = [row[2] for row in rows if row[2] > 1] or [REPLY_TOKENS]
            ratio = sum(row[0] for row in rows) / sum(row[1] for row in rows) if rows else 1
            self._rates[question.judge] = ratio, sum(lengths) / len(lengths)
        ratio, length = self._rates[question.judge]
        return round(ratio * _guess_input_tokens(question)), min(
            round(length), _longest_reply(question)
        )


class Rehearsal(Session):
    """A session that asks nothing.

    Afterwards `usage` estimates what a real one would have spent.
    """

    def __init__(self, *, retry_before: datetime | None = None) -> None:
        super().__init__(retry_before=retry_before)
        self._counted: set[str] = set()

    def _obtain(self, questions: dict[str, Question]) -> dict[str, Any]:
        for key in questions.keys() - self._counted:
            self.usage.add(*self._expected(questions[key]))
        self._counted.update(questions)
        return {
            key: Answer(each.typical, failure="Not asked." if each.typical is None else "")
            for key, each in questions.items()
        }


def _answer(question: Question, reply: Reply | Answer) -> Answer:
    if isinstance(reply, Answer):
        return reply
    if reply.fault:
        return Answer(text=reply.text, failure=reply.fault)
    try:
        return Answer(reply.yes if question.yes_no else question.read(reply.text), reply.text)
    except Unreadable as error:
        return Answer(text=reply.text, failure=str(error))


def _guess_input_tokens(question: Question) -> int:
    parts = (_text_tokens(p) if isinstance(p, str) else IMAGE_TOKENS for p in question.parts)
    return _text_tokens(question.system) + sum(parts)


def _longest_reply(question: Question) -> int:
    return 1 if question.yes_no else question.max_tokens


def _text_tokens(text: str) -> int:
    return len(text.encode(errors="replace")) // 4 + 1
