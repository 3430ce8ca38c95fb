"""Beside Label Studio, on one Postgres server: `python -m tests.perf.label_studio VENV`.

VENV holds `label-studio` and `gunicorn`. Each product gets 10,000 pairwise tasks for 3 raters
each, and then 16 raters who answer and ask for the next task as fast as they can.
"""

import asyncio
import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

import httpx

from tests.perf.stand import (
    Connection,
    Rater,
    fresh_install,
    large_benchmark,
    scratch_database,
    warm,
)
from tests.processes import IMAGEJURY, environment, eventually, free_ports, serving

TASKS, RATERS, WARM_UP, SECONDS = 10_000, 16, 10, 20
LAYOUT = """<View><Text name="prompt" value="$prompt"/><Image name="a" value="$a"/>
<Image name="b" value="$b"/><Pairwise name="choice" toName="a,b"/></View>"""
MAKE_USERS = f"""
from organizations.models import Organization
from users.models import User
users = [User.objects.create_user(f"rater{{i}}@example.org", None) for i in range({RATERS})]
lab = Organization.create_organization(created_by=users[0], title="lab")
lab.jwt.legacy_api_tokens_enabled = True
lab.jwt.save()
for user in users:
    lab.add_user(user)
    user.active_organization = lab
    user.save()
print(*(user.get_token().key for user in users))
"""


async def answers_a_second(steps):
    times, started = [], time.monotonic() + WARM_UP

    async def work(step):
        while time.monotonic() < started + SECONDS:
            await step()
            times.append(time.monotonic() - started)

    await asyncio.gather(*map(work, steps))
    return sum(0 <= each < SECONDS for each in times) / SECONDS


async def theirs(url, tokens):
    raters = [Connection(url, Authorization=f"Token {token}") for token in tokens]
    design = {"title": "pairs", "label_config": LAYOUT, "maximum_annotations": 3}
    base = f"/api/projects/{(await raters[0].post('/api/projects/', **design))['id']}"
    tasks = [{"prompt": f"prompt {i}", "a": f"/{i}a.png", "b": f"/{i}b.png"} for i in range(TASKS)]
    started = time.monotonic()
    await raters[0].send("POST", f"{base}/import", tasks)
    seconds = time.monotonic() - started
    said = {
        "from_name": "choice",
        "to_name": "a",
        "type": "pairwise",
        "value": {"selected": "left"},
    }

    async def step(rater):
        task = json.loads(await rater.send("GET", f"{base}/next/"))
        await rater.post(f"/api/tasks/{task['id']}/annotations/", result=[said])

    return seconds, await answers_a_second([lambda r=rater: step(r) for rater in raters])


def label_studio(venv):
    package = next(venv.glob("lib/*/site-packages/label_studio"))
    with scratch_database() as url, tempfile.TemporaryDirectory() as data:
        server, (port,) = urlsplit(url), free_ports(1)
        env = {
            **{"PATH": os.environ["PATH"], "HOME": data, "BASE_DATA_DIR": data, "DEBUG": "0"},
            **{"DJANGO_SETTINGS_MODULE": "core.settings.label_studio", "DJANGO_DB": "default"},
            **{"POSTGRE_HOST": server.hostname, "POSTGRE_PORT": str(server.port or 5432)},
            **{"POSTGRE_USER": server.username, "POSTGRE_PASSWORD": server.password or ""},
            **{"POSTGRE_NAME": server.path[1:], "LOG_LEVEL": "ERROR"},
            **{"COLLECT_ANALYTICS": "0", "LATEST_VERSION_CHECK": "0"},
            **{"SENTRY_DSN": "", "FRONTEND_SENTRY_DSN": ""},
        }
        how, manage = {"env": env, "cwd": package, "text": True}, [venv / "bin/python", "manage.py"]
        subprocess.check_output([*manage, "migrate"], **how)
        tokens = subprocess.check_output([*manage, "shell", "-c", MAKE_USERS], **how).split()
        address = f"127.0.0.1:{port}"
        command = [venv / "bin/gunicorn", "core.wsgi", "-w", "4", "-t", "300", "-b", address]

        def up():
            with suppress(httpx.HTTPError):
                return httpx.get(f"http://{address}/health/", timeout=120)

        with subprocess.Popen([*command, "--log-level", "error"], **how) as gunicorn:
            try:
                eventually(up, 180)
                for _ in range(20):  # Until every worker has loaded.
                    up()
                    time.sleep(0.5)
                return asyncio.run(theirs(f"http://{address}", tokens[-RATERS:]))
            finally:
                gunicorn.terminate()


def imagejury():
    from annotation.studies import lifecycle

    benchmark, twin = (large_benchmark(slug, TASKS // 10) for slug in ("pairs", "twin"))
    started = time.monotonic()
    study = lifecycle.create(benchmark, protocol="pairwise", raters_per_task=3)
    seconds = time.monotonic() - started
    command = [*IMAGEJURY, "study", "create", twin.slug, "--protocol", "pairwise"]
    subprocess.check_output(command, env=environment())
    print(f"`study create` as a whole process: {time.monotonic() - started - seconds:.2f} s")

    async def rate(url):
        raters = [await Rater(url).join(study) for _ in range(RATERS)]
        return await answers_a_second([rater.answer for rater in raters])

    with serving(env=environment()) as site:
        warm(site)
        return seconds, asyncio.run(rate(site.url))


peer = label_studio(Path(sys.argv[1]))
with fresh_install():
    ours = imagejury()
for name, (seconds, rate) in (("Label Studio", peer), ("imagejury", ours)):
    print(f"{name}: {TASKS:,} tasks in {seconds:.2f} s, {rate:.1f} answers a second")
print(f"Tasks {peer[0] / ours[0]:.1f} times as fast, answers {ours[1] / peer[1]:.1f} times as many")
