"""The simulated lab: people use the product in random order, and its promises are checked.

Two staff members have a benchmark each, with models' names in common. An outsider submits models,
raters work in every protocol, reviewers send answers back, and a visitor tries addresses.
`oracle.py` follows what should be so.
All of it happens twice, in installs that differ only in what is hidden (`twins.py`).

A new action is a method with `@action` in one of these classes, with what must stay true of it.
"""

from collections import Counter

from hypothesis import HealthCheck, Phase, seed, settings
from hypothesis.stateful import run_state_machine_as_test

from tests.lab.checks import Checks
from tests.lab.generating import Generating
from tests.lab.importing import Importing
from tests.lab.reporting import Reporting
from tests.lab.reviewing import Reviewing
from tests.lab.standards import Standards
from tests.lab.training import Training
from tests.lab.visiting import Visiting


class Lab(Importing, Reporting, Reviewing, Visiting, Standards, Generating, Training, Checks):
    pass


def run(twins, *, number, labs, steps, tally=None, excused=(), check_every=1):
    """Run so many labs of up to so many steps from a seed. Returns how often each action acted."""
    tally = Counter() if tally is None else tally
    given = {"twins": twins, "tally": tally, "excused": excused, "check_every": check_every}
    lab = type("Lab", (Lab,), given)
    how = settings(
        max_examples=labs,
        stateful_step_count=steps,
        deadline=None,
        database=None,
        phases=[Phase.generate],  # Shrinking would take hours. A failure prints its requests.
        suppress_health_check=list(HealthCheck),
        report_multiple_bugs=False,
    )
    run_state_machine_as_test(seed(number)(lambda: lab()), settings=how)
    return tally
