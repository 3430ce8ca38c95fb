"""One install of the lab, as the process that holds it sees it. `twins.py` calls these functions.

Time and chance come from the caller, so two installs that are sent the same give the same replies.
The lab goes in by the site's addresses and commands. All that it knows of the code is in this file,
and in `provider.py` and `notebook.py`, whose functions are called as `notebook.train`.
"""

import contextlib
import gc
import importlib
import io
import json
import logging
import os
import random
import shutil
import zipfile
from collections import defaultdict
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import NamedTuple

import time_machine

STAFF, SUBMITTER = ("ada", "ben"), "sam"
START = datetime(2030, 1, 1, tzinfo=UTC)

_chance = random.Random()
_browsers = {}
_clock = None


class Reply(NamedTuple):
    status: int
    body: bytes
    location: str = ""

    @property
    def ok(self):
        return self.status < 400

    @property
    def text(self):
        return self.body.decode(errors="replace")

    @property
    def lines(self):
        assert self.ok, (self.status, self.text[:2000])
        return self.text.removeprefix("\ufeff").splitlines()

    @property
    def json(self):
        assert self.ok, (self.status, self.text[:2000])
        return json.loads(self.body)


def start(env, folder):
    global _clock
    os.environ.clear()
    os.environ.update(env)
    os.chdir(folder)
    os.urandom = random._urandom = _chance.randbytes

    from django.conf import settings

    from imagejury import install
    from tests.lab import provider

    provider.start()
    if "DATABASE_URL" not in env:
        settings.DATABASES["default"]["OPTIONS"]["init_command"] += "; PRAGMA synchronous=OFF"
    install.start_django()
    install.migrate()
    if "DATABASE_URL" in env:
        _stop_autovacuum()
    logging.disable(logging.WARNING)

    from leaderboard.boards import refresh

    install.migrate = lambda: None  # It is migrated, and checking is slow.
    refresh.READY_COMBINATIONS = refresh.READY_SINGLES = 0
    _install_a_generator()
    _clock = time_machine.travel(START, tick=False).start()
    gc.freeze()
    gc.set_threshold(50_000)


def _install_a_generator():
    import PIL.Image

    from evaluation.generation import registry
    from evaluation.generation.base import Generator, Made

    class Flat(Generator):
        name = "flat"

        def make(self, orders):
            colour = (orders[0].seed % 200, int(orders[0].text[0]), 99)
            return [Made.of(PIL.Image.new("RGB", (8, 8), colour))]

    registry._SERVICES.known()["flat"] = Flat
    os.environ.update(
        IMAGEJURY_GENERATOR_LAB_SERVICE="flat",
        IMAGEJURY_GENERATOR_LAB_CONCURRENCY="1",
    )


def _stop_autovacuum():
    """It would reorder one twin's rows, and so break ties in another way there."""
    from django.db import connection

    for table in connection.introspection.table_names():
        connection.cursor().execute(f'ALTER TABLE "{table}" SET (autovacuum_enabled = false)')


def run(minute, calls):
    """Make the calls, each a seed with a function's name and its arguments."""
    _clock.move_to(START + timedelta(minutes=minute))
    replies = []
    for seed, name, arguments, options in calls:
        _chance.seed(seed)
        random.seed(seed)
        module, _, name = name.rpartition(".")
        module = importlib.import_module(f"tests.lab.{module or 'site_process'}")
        replies.append(getattr(module, name)(*arguments, **options))
    return replies


def reset():
    from django.contrib.auth.models import User

    _empty()
    _browsers.clear()
    for path in Path.cwd().iterdir():
        shutil.rmtree(path) if path.is_dir() else path.unlink()
    for name in (*STAFF, SUBMITTER):
        User.objects.create(username=name, email=f"{name}@lab.example", is_staff=name in STAFF)


def move_house():
    """Back up, empty the install, and restore."""
    made = command("backup", "backup.zip", "--overwrite")
    assert made.ok, made.text
    _empty()
    for name in (*STAFF, SUBMITTER):
        _browsers.pop(name, None)  # A backup holds no sessions.
    return command("restore", "backup.zip")


def _empty():
    from django.conf import settings
    from django.core.cache import cache
    from django.core.management import call_command

    call_command("flush", interactive=False, verbosity=0, inhibit_post_migrate=True)
    shutil.rmtree(settings.MEDIA_ROOT, ignore_errors=True)
    cache.clear()


def request(who, method, path, body=None, *, form=None, upload=None, token=""):
    """Send JSON, or else a form. `upload` has the files of a zip to send with it, by name."""
    client, headers = browser(who), {"Authorization": f"Bearer {token}"} if token else {}
    if upload:
        packed = io.BytesIO()
        with zipfile.ZipFile(packed, "w") as archive:
            for name, data in upload.items():
                archive.writestr(name, data)
        packed.name = "upload.zip"
        packed.seek(0)
        form = {**(form or {}), "file": packed}
    if form is not None:
        response = client.post(path, form)
    else:
        sent = "" if body is None else json.dumps(body)
        response = client.generic(method, path, sent, "application/json", headers=headers)
    return Reply(response.status_code, response.getvalue(), response.get("Location", ""))


def read(who, path):
    """Ask as a patient person does: again, if a worker had something to make first."""
    from benchmarks.models import StaleMark

    for _ in range(3):
        reply = request(who, "GET", path)
        if not StaleMark.objects.exists():
            break
        work()
    return reply


def under_other_names(who, path):
    """A page as it is, and as it would be if every model had another name, in another order."""
    from django.db import transaction

    from benchmarks.models import Model

    replies = []
    for renames in (False, True):
        with transaction.atomic():
            for place, model in enumerate(Model.objects.order_by("-name") if renames else ()):
                Model.objects.filter(pk=model.pk).update(name=f"other-{place:03}")
            _chance.seed(0)
            replies.append(request(who, "GET", path))
            transaction.set_rollback(True)
    return replies


def browser(who):
    """Each name has its own. Staff and the submitter are signed in there, and at "ada at home"."""
    from django.contrib.auth.models import User
    from django.test import Client

    if who not in _browsers:
        _browsers[who] = Client(REMOTE_ADDR="10.0.{}.{}".format(*divmod(len(_browsers), 256)))
        if (name := who.partition(" at ")[0]) in (*STAFF, SUBMITTER):
            _browsers[who].force_login(User.objects.get(username=name))
    return _browsers[who]


def command(*arguments):
    from imagejury.cli import main

    said = io.StringIO()
    with contextlib.redirect_stdout(said), contextlib.redirect_stderr(said):
        code = main(arguments)
    return Reply(400 if code else 200, said.getvalue().encode())


def write(path, text):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(text)


def download_and_unzip(who, path, folder):
    with zipfile.ZipFile(io.BytesIO(request(who, "GET", path).body)) as archive:
        archive.extractall("downloads")
    next(Path("downloads").iterdir()).rename(folder)


def files(folder):
    found = (path for path in sorted(Path(folder).rglob("*")) if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in found}


def work():
    """Do all that the workers would."""
    from annotation.models import Study
    from annotation.review import tally
    from benchmarks.models import Benchmark
    from imagejury.core import jobs
    from leaderboard.boards import refresh
    from tests import working

    for study in Study.objects.all():
        while tally.catch_up([study]):
            pass
    for kind in jobs.kinds():
        for job in kind.objects.filter(state__in=kind.UNFINISHED):
            working.finish(job)
    for benchmark in Benchmark.objects.filter(sources__stale_marks__isnull=False).distinct():
        refresh.settle(benchmark)


def behind_the_screen(assignment):
    """An assignment's task, and the model and sample of each image. None if it is gone."""
    from annotation.models import Assignment
    from benchmarks.models import Output

    if found := Assignment.objects.filter(pk=assignment).first():
        outputs = Output.objects.select_related("model").in_bulk(found.shown)
        return found.task_id, [(outputs[pk].model.name, outputs[pk].sample) for pk in found.shown]
    return None


def judge_a_form(slug, study, board, answer):
    """Have a judge give this answer to every output."""
    from tests.evaluation.judge_servers import scripted

    flags = ["--set", f"study={study}", "--judge", "scripted", "--name", board, "--wait"]
    with scripted(lambda _: answer):
        return command("evaluate", slug, "--metric", "form", *flags)


def with_a_judge(*arguments, **options):
    """A request that names the judge, which exists only while it runs."""
    from tests.evaluation.judge_servers import scripted

    with scripted(lambda _: ""):
        return request(*arguments, **options)


def bring_a_prompt(who, study, form):
    """Send it, and have a worker make its images under a judge that flags gore."""
    from tests.evaluation.judge_servers import scripted
    from tests.evaluation.own_prompts.services import screen

    with scripted(screen):
        reply = request(who, "POST", f"/arena/{study}/prompts/", form=form)
        work()
    return reply


def judgment_id(assignment):
    from annotation.models import Judgment

    return Judgment.objects.get(assignment=assignment, superseded=False).pk


def output_id(slug, key, model, sample):
    from benchmarks.models import Output

    own = Output.objects.filter(model__benchmark__slug=slug, model__name=model)
    return own.get(prompt__key=key, sample=sample).pk


def seated():
    """The assignments whose answers got one of their tasks' seats."""
    from annotation.models import Judgment

    standing = Judgment.objects.filter(seated=True, superseded=False)
    return {str(pk) for pk in standing.values_list("assignment", flat=True)}


def check_keys():
    """Corrections on SQLite go without the database's own check."""
    from django.db import connection

    connection.check_constraints()


def labelled_twice():
    """The raters who have two counting labels on one thing."""
    from benchmarks.models import Preference, Score

    seen = defaultdict(int)
    said = ("observer__name", "source__name", "dimension")
    for row in Score.objects.filter(active=True).values_list(*said, "output", "element"):
        seen[row] += 1
    for *row, a, b in Preference.objects.filter(active=True).values_list(
        *said, "output_a", "output_b"
    ):
        seen[(*row, frozenset((a, b)))] += 1
    return [row for row, count in seen.items() if count > 1]


def methods(slugs, **choices):
    """A public report's methods and its table, without the seconds that figures take."""
    from benchmarks.permissions import benchmark_named
    from imagejury.core.errors import UserError
    from leaderboard.reports import latex_table, markup, methods, results, subject

    try:
        chosen = subject.ReportChoices(benchmarks=slugs[1:], **choices)
        about = subject.Subject(benchmark_named(slugs[0]), chosen)
        said = markup.as_markdown(methods.paragraphs(about, markup.Bibliography()))
        return said + latex_table.as_latex(results.Results(about))
    except UserError:
        return ""
