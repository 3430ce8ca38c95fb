"""Run the site, with its workers."""

import argparse
import gc
import signal
import socket
import sys

import uvicorn
from django.conf import settings

from annotation import studies
from benchmarks import address
from benchmarks.errors import UserError
from imagejury import accounts, children
from imagejury.commands import worker
from imagejury.demo.making import demo_study


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--host", default="127.0.0.1", help="0.0.0.0 lets other devices in")
    parser.add_argument("--port", type=int, default=8000, help="0 takes any free port")
    parser.add_argument("--no-worker", action="store_true", help="workers run elsewhere")
    parser.add_argument("--demo", action="store_true", help="add a simulated benchmark to try")


def run(args: argparse.Namespace) -> None:
    listener = _listen(args.host, args.port)
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(args.host, args.host)
    address.remember(f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}")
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
    demo = demo_study() if args.demo else None
    print(f"imagejury is at {address.absolute('/')} (state in {settings.HOME})")
    if link := accounts.setup_link():
        print(f"Make the first admin, once, at {link}")
    if demo:
        print(f"Rate the demo at {address.absolute(studies.invite_path(demo))}")
    sys.stdout.flush()
    gc.freeze()  # Or each full collection walks all that is loaded, while every request waits.
    # Uvicorn stops cleanly and then raises the signal again, which must not cut our clean-up short.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: None)
    with children.supervised([] if args.no_worker else worker.commands()):
        uvicorn.Server(config).run([listener])


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family, backlog=2048)
    except (OSError, OverflowError) as error:
        raise UserError(f"Cannot listen on {host}:{port} ({error}). Try another --port.") from None
