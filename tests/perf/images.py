"""Builds both images, and takes a study and a metric through them: python -m tests.perf.images

It needs no Docker engine and no registry, but Debian's buildah and debootstrap, root, 40 GB of
disk, and servers at DATABASE_URL and REDIS_URL. The base is a Debian with its own Python, in the
place of the official Python image, and it trusts the certificates that this machine trusts.
"""

import argparse
import asyncio
import json
import os
import shutil
import signal
import subprocess
import tempfile
import time
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import urlsplit

import PIL.Image
import requests

from tests.perf.stand import Rater, scratch_database
from tests.processes import ROOT, eventually, free_ports

CERTIFICATES = "/etc/ssl/certs/ca-certificates.crt"
METRIC = ["--metric", "dino-similarity", "--set", "weights=facebook/dinov2-small"]


class Store:
    """Images and containers in a folder of their own."""

    def __init__(self, folder):
        self.folder = folder
        self.command = ["buildah", "--storage-driver", "vfs", "--root", folder / "images"]
        self.command += ["--runroot", folder / "run"]

    def __call__(self, *words):
        return subprocess.check_output([*self.command, *words], text=True).strip()

    def make_base(self):
        root, packages = self.folder / "debian", "python3-venv,python-is-python3,ca-certificates"
        bootstrap = ["debootstrap", "--variant=minbase", f"--include={packages}", "bookworm", root]
        subprocess.run(bootstrap, check=True, stdout=subprocess.DEVNULL)
        shutil.rmtree(root / "var/cache/apt/archives")
        shutil.copy(CERTIFICATES, root / CERTIFICATES[1:])
        self("add", "--quiet", container := self("from", "scratch"), root, "/")
        trusting = (f"--env={name}={CERTIFICATES}" for name in ("PIP_CERT", "SSL_CERT_FILE"))
        self("config", *trusting, "--env=PATH=/usr/local/bin:/usr/sbin:/usr/bin", container)
        self("commit", "--quiet", "--rm", container, "base")

    def build(self, target):
        started, arguments = time.monotonic(), ["BASE=localhost/base"]
        arguments += [f"TORCH_INDEX_URL={os.environ.get('TORCH_INDEX_URL', '')}"]
        flags = [f"--build-arg={each}" for each in arguments] + ["--format=docker"]
        flags += ["--ignorefile", ROOT / "docker/Dockerfile.dockerignore", "--target", target]
        self("build", *flags, "--file", ROOT / "docker/Dockerfile", "--tag", target, ROOT)
        (image,) = json.loads(self("images", "--json", target))
        print(f"{target}: {image['size']}, built in {time.monotonic() - started:.0f} s", flush=True)


class Container:
    """Runs as the image's own user, with its entry point."""

    def __init__(self, store, image, data, env):
        self.config = json.loads(store("inspect", "--type=image", image))["Docker"]["config"]
        flags = [f"--env={name}={value}" for name, value in env.items()]
        # Or the container's own volume would cover the one that the two share.
        store("config", "--volume", "/data-", container := store("from", "--pull-never", image))
        flags += ["--volume", f"{data}:/data", container, "--"]
        self.start = [*store.command, "run", *flags]

    def __call__(self, *words):
        return subprocess.check_output([*self.start, *self.config["Entrypoint"], *words], text=True)

    @contextmanager
    def running(self, *more):
        command = [*self.start, *self.config["Entrypoint"], *self.config["Cmd"], *more]
        with subprocess.Popen(command, start_new_session=True, stdout=subprocess.DEVNULL) as child:
            try:
                yield
            finally:
                os.killpg(child.pid, signal.SIGTERM)


def write_benchmark(folder):
    for name, colour in {"in": "grey", "outputs/near": "silver", "outputs/far": "red"}.items():
        (folder / name).mkdir(parents=True)
        for key in "abc":
            PIL.Image.new("RGB", (ord(key), 64), colour).save(folder / name / f"{key}.png")
    rows = "".join(f"{key},keep {key} as it is,in/{key}.png\n" for key in "abc")
    (folder / "prompts.csv").write_text("id,prompt,input\n" + rows)


async def rate(url, study):
    rater, count = await Rater(url).join(study), 0
    while rater.task:
        await rater.answer()
        count += 1
    return count


def fetched(url):
    with suppress(requests.ConnectionError):
        reply = requests.get(url)
        return reply.status_code == 200 and reply


def try_out(site, worker, port):
    url = f"http://127.0.0.1:{port}"

    def board(name):
        reply = fetched(f"{url}/api/v1/benchmarks/edits/boards/{name}")
        return reply and reply.json()

    site("import", "/data/given", "--benchmark", "edits")
    with site.running("--host", "127.0.0.1", "--port", str(port)), worker.running():
        eventually(lambda: fetched(f"{url}/healthz"), 120)
        assert fetched(f"{url}/static/base.css") and fetched(f"{url}/benchmarks/edits/gallery/")
        said = site("study", "create", "edits", "--protocol", "pairwise", "--name", "trial")
        link = next(word for word in said.split() if word.startswith("http"))
        invite = urlsplit(link).path.rstrip("/").rpartition("/")[2]
        votes = asyncio.run(rate(url, SimpleNamespace(name="trial", invite=invite)))
        eventually(
            lambda: (b := board("trial")) and b.get("counts", {}).get("observations") == votes
        )
        site("evaluate", "edits", *METRIC)
        found = eventually(lambda: (b := board(METRIC[1])) and len(b["rows"]) == 2 and b, 600)
        assert votes == 3 and [row["model"] for row in found["rows"]] == ["near", "far"]
        subprocess.run([*worker.start, *worker.config["Healthcheck"]["Test"][1:]], check=True)
    print(f"{votes} votes and {METRIC[1]} reached their boards.")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--keep", type=Path, help="a folder for the images; those in it are reused")
    os.environ["BUILDAH_ISOLATION"] = "chroot"
    with ExitStack() as stack:
        (folder := Path(stack.enter_context(tempfile.TemporaryDirectory()))).chmod(0o755)
        store = Store(parser.parse_args().keep or folder)
        stack.callback(store, "rm", "--all")
        built = store("images", "--format={{.Name}}").replace("localhost/", "").split()
        for name in (each for each in ("base", "site", "worker") if each not in built):
            store.make_base() if name == "base" else store.build(name)
        write_benchmark((data := folder / "data") / "given")
        os.chown(data, 10001, 10001)
        (port,) = free_ports(1)
        env = {name: value for name, value in os.environ.items() if name.startswith("HF_HUB_")}
        env |= {"DATABASE_URL": stack.enter_context(scratch_database())}
        env |= {"REDIS_URL": os.environ["REDIS_URL"], "IMAGEJURY_URL": f"http://127.0.0.1:{port}"}
        env |= {"IMAGEJURY_SECRET_KEY": os.urandom(32).hex()}
        try_out(*(Container(store, each, data, env) for each in ("site", "worker")), port)


if __name__ == "__main__":
    main()
