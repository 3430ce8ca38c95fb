"""A notebook's cells, which use the real client on one install of the lab, over HTTP."""

import base64
import re
import threading
import warnings
from contextlib import contextmanager
from functools import wraps
from urllib.parse import urlsplit
from wsgiref.simple_server import make_server

import numpy as np

from imagejury_client import Client, ImagejuryError, background
from tests.lab import site_process, uploads

#: While a cell holds it, the site answers nothing.
_away = threading.Lock()


@contextmanager
def _serving():
    """One request at a time, after which the workers do all that it gave them."""
    from django.core.handlers.wsgi import WSGIHandler
    from django.db import connections

    site = WSGIHandler()

    def answer(request, start):
        with _away:
            reply = site(request, start)
            body = b"".join(reply)
            reply.close()
            if "/parts/" not in request["PATH_INFO"]:
                site_process.work()
        return [body]

    def serve():
        server.serve_forever(0.01)
        connections.close_all()

    with make_server("127.0.0.1", 0, answer) as server:
        server.RequestHandlerClass.log_message = lambda *_: None
        (thread := threading.Thread(target=serve)).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            background.finish()
            server.shutdown()
            thread.join()


def cell(function):
    """It is called with a person's name, and gets their client. A refusal is its result."""

    @wraps(function)
    def run(who, *arguments, **options):
        from django.contrib.auth.models import User

        from benchmarks import tokens
        from benchmarks.models import ApiToken

        user = User.objects.get(username=who)
        token = tokens.issue(ApiToken(user=user, name="notebook", scope="submit run manage"))
        with warnings.catch_warnings(action="ignore"), _serving() as url:
            try:
                return function(Client(url, token, retries=0), *arguments, **options)
            except ImagejuryError as error:
                return str(error)

    return run


@cell
def create(client, slug, prompts, **how):
    return {each.id: each.text for each in client.create_benchmark(slug, prompts, **how).prompts()}


@cell
def train(client, slug, steps):
    """Queue every checkpoint before the site has answered once, all from the same buffers.

    `steps` has each one's image and score by prompt. Returns the errors of those that failed.
    """
    benchmark, buffers, models, failed = client.benchmark(slug), {}, {}, {}
    with _away:
        for step, made in steps.items():
            for key, (image, _) in made.items():
                buffer = buffers.setdefault(key, np.zeros((8, 8, 3), "uint8"))
                buffer[:] = image % 256, image // 256, 0
            own, how = {key: buffers[key] for key in made}, {"series": "run", "step": step}
            models[step] = benchmark.add_model(f"run/{step}", own, background=True, **how)
            losses = {key: loss for key, (_, loss) in made.items()}
            models[step].log_scores("loss", losses, better="lower", background=True)
        for buffer in buffers.values():
            buffer[:] = 0
    for step, model in models.items():
        try:
            model.wait()
        except ImagejuryError as error:
            failed[step] = str(error)
    return failed


@cell
def curve(client, slug):
    return {row["step"]: row["score"] for row in client.benchmark(slug).series("run")}


@cell
def lost_since_the_one_before(client, slug, name, step):
    benchmark = client.benchmark(slug)
    return _shown(benchmark.compare(name, benchmark.previous("run", step)).lost())


@cell
def grid(client, slug, name):
    return _shown(client.benchmark(slug).model(name).outputs())


def _shown(grid):
    """By prompt, the images' numbers as a notebook would show them. None is a withdrawn one."""
    found, cells = {}, re.findall(r"<figure.*?</figure>", grid._repr_html_())
    cells = [each for each in cells if "<i>input</i>" not in each]
    for row, shown in zip(grid, cells, strict=True):
        data = re.search(r'base64,([^"]+)', shown)
        found.setdefault(row["prompt"], []).append(data and _number(row, base64.b64decode(data[1])))
    return found


def _number(row, thumbnail):
    """A thumbnail's colours are not exact, so the number is read from the image that it is of."""
    path = urlsplit(row["image"]).path.rpartition("/")[0]
    small, whole = (
        site_process.request("visitor", "GET", f"{path}/{size}").body for size in ("thumb", "full")
    )
    return uploads.number_of(whole) if thumbnail == small else "another image"
