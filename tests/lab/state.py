"""What the lab's actions and checks share."""

import random
from collections import Counter
from itertools import count

from hypothesis import note
from hypothesis.stateful import RuleBasedStateMachine, rule

from tests.lab.oracle import Benchmark
from tests.lab.site_process import STAFF
from tests.lab.twins import HUSH


class Fault(AssertionError):
    """The product broke a promise. The first argument names it."""


def action(method):
    """Make a method one of the lab's steps. It gets a benchmark, and returns False to pass.

    Another action can take this one as a part of itself, with `self.name.on(self, benchmark)`.
    """

    def step(self):
        self.twins.minute += 1
        note(f"== {method.__name__}")
        self.touched = self.pick(self.benchmarks)
        self.acted = method(self, self.touched) is not False
        self.tally[method.__name__] += self.acted

    step.__name__, step.on = method.__name__, method
    return rule()(step)


class LabState(RuleBasedStateMachine):
    #: Set by whoever runs it: the installs, a count of each action, and promises not to check.
    twins = None
    tally = Counter()
    excused = ()

    def __init__(self):
        super().__init__()
        #: Hypothesis chooses the actions, and the seed of this, which chooses what they act on.
        self.chance = random.Random()
        self.benchmarks = [Benchmark(owner, f"of-{owner}") for owner in STAFF]
        self.touched, self.acted = None, True
        self.numbers = count(1)
        #: By image, how often its imported ratings have been corrected.
        self.editions = Counter()
        #: The images in the owners' folders, by owner, prompt and model.
        self.folders = {}
        self.submissions = []
        #: Addresses that would tell a secret, and that anyone may try.
        self.guesses = []

    def pick(self, options):
        return self.chance.choice(options) if (options := list(options)) else None

    def some(self, options, most):
        options = list(options)
        return self.chance.sample(options, min(len(options), self.chance.randint(1, most)))

    def sometimes(self, once_in=2):
        return self.chance.randrange(once_in) == 0

    def new_name(self, secret=False):
        return f"{HUSH if secret else 'name'}-{next(self.numbers)}"

    def send(self, who, method, path, body=None, **options):
        reply = self.twins.do("request", who, method, path, body, **options)
        sent = {name: value for name, value in options.items() if name == "form"}
        note(f"{who}: {method} {path} {body or sent or ''} -> {reply.status} {reply.text[:200]!r}")
        return reply

    def api(self, benchmark, method, path="", body=None, *, who=None, **options):
        address = f"/api/v1/benchmarks/{benchmark.slug}{path}"
        return self.send(who or benchmark.owner, method, address, body, **options)

    def get(self, benchmark, path):
        address = f"/api/v1/benchmarks/{benchmark.slug}{path}"
        return self.twins.look("request", benchmark.owner, "GET", address).json

    def page(self, benchmark, path, **form):
        address = f"/manage/benchmarks/{benchmark.slug}/{path}"
        return self.send(benchmark.owner, "POST", address, form=form)

    def finished(self, benchmark, started, who=None):
        """What a job that a request started has come to, once the workers are done."""
        assert started.status == 202, started.text
        self.twins.do("work")
        return self.send(who or benchmark.owner, "GET", started.location).json

    def must(self, holds, promise, *details):
        if not holds and promise not in self.excused:
            raise Fault(promise, *details)
