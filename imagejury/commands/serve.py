"""Run the site, with its workers."""

import argparse
import gc
import signal
import socket
import sys

import uvicorn
from django.conf import settings

from annotation.studies import lifecycle
from imagejury.accounts import views
from imagejury.commands import worker
from imagejury.core import site_address
from imagejury.demo.seeding import demo_study
from imagejury.server import shared_port, supervisor


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--host", default="127.0.0.1", help="0.0.0.0 lets other devices in")
    parser.add_argument("--port", type=int, default=8000, help="0 takes any free port")
    parser.add_argument("--no-worker", action="store_true", help="workers run elsewhere")
    parser.add_argument("--demo", action="store_true", help="add a simulated benchmark to try")
    parser.add_argument("--beside", action="store_true", help=argparse.SUPPRESS)


def run(args: argparse.Namespace) -> None:
    if args.beside:
        supervisor.exit_with_parent()
        config = _load()
        _serve(config, shared_port.listen(args.host, args.port, beside=True))
        return
    count = shared_port.processes()
    listener = shared_port.listen(args.host, args.port)
    if count > 1:
        shared_port.share(listener)
    port = listener.getsockname()[1]
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(args.host, args.host)
    site_address.remember(f"http://{f'[{host}]' if ':' in host else host}:{port}")
    others = [["serve", "--beside", "--host", args.host, "--port", str(port)]] * (count - 1)
    with shared_port.counting_together(count):
        config = _load()
        _announce(args.demo)
        with supervisor.supervised(others + ([] if args.no_worker else worker.commands())):
            _serve(config, listener)


def _load() -> uvicorn.Config:
    config = uvicorn.Config(
        "imagejury.asgi:application",
        lifespan="off",
        log_config=None,
        access_log=False,
        server_header=False,
        ws_per_message_deflate=False,  # A message is one word.
        forwarded_allow_ips=settings.PROXIES,
        timeout_keep_alive=75,
        timeout_graceful_shutdown=3,
    )
    config.load()
    return config


def _announce(with_demo: bool) -> None:
    demo = demo_study() if with_demo else None
    print(f"imagejury is at {site_address.absolute('/')} (state in {settings.HOME})")
    if link := views.setup_link():
        print(f"Make the first admin, once, at {link}")
    if demo:
        print(f"Rate the demo at {site_address.absolute(lifecycle.invite_path(demo))}")
    sys.stdout.flush()


def _serve(config: uvicorn.Config, listener: socket.socket) -> None:
    gc.freeze()  # Or each full collection walks all that is loaded, while every request waits.
    gc.set_threshold(5000)  # At 700, a collection mostly walks the requests under way.
    # Uvicorn stops cleanly and then raises the signal again, which must not cut our clean-up short.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: None)
    uvicorn.Server(config).run([listener])
