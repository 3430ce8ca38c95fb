"""`./run` in a new checkout, with the real pip and a folder of tiny wheels for an index."""

import os
import re
import shutil
import signal
import subprocess
import sys
import sysconfig
import threading
import zipfile
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import httpx
import psutil
import pytest

from evaluation.models import Run
from evaluation.runs import metric_runs
from imagejury.core.libraries import installer, model_libraries
from imagejury.core.libraries.installer import InstallError, Part, Venv
from tests.factories import make_benchmark
from tests.processes import ROOT, environment, eventually, serving

pytestmark = [pytest.mark.once, pytest.mark.skipif(sys.platform != "linux", reason="Needs Linux.")]
PACKAGES = ("imagejury", "benchmarks", "annotation", "evaluation", "leaderboard", "frontend")


class Index(ThreadingHTTPServer):
    """A package index. It holds back each wheel while `flowing` is clear."""

    daemon_threads = True

    def __init__(self, folder):
        super().__init__(("127.0.0.1", 0), partial(Files, directory=folder))
        self.folder, self.url = folder, f"http://127.0.0.1:{self.server_port}"
        self.flowing, self.downloads = threading.Event(), []
        self.flowing.set()

    def offer(self, name, version="1.0", under="simple"):
        (folder := self.folder / under / name).mkdir(parents=True, exist_ok=True)
        info = f"{name}-{version}.dist-info"
        with zipfile.ZipFile(folder / f"{name}-{version}-py3-none-any.whl", "w") as wheel:
            wheel.writestr(f"{name}.py", "")
            wheel.writestr(
                f"{info}/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"
            )
            wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
            wheel.writestr(f"{info}/RECORD", "")

    def handle_error(self, *_):
        """A pip that is killed breaks the pipe."""


class Files(SimpleHTTPRequestHandler):
    def do_GET(self):
        if self.path.endswith(".whl"):
            self.server.downloads.append(self.path.rpartition("/")[2])
            self.server.flowing.wait()
        super().do_GET()

    def log_message(self, *_):
        pass


@pytest.fixture
def index(tmp_path, monkeypatch):
    with Index(tmp_path / "index") as server:
        for name in [each for each in os.environ if re.match("PIP_|TORCH_INDEX", each)]:
            monkeypatch.delenv(name)
        monkeypatch.setenv("PIP_CONFIG_FILE", os.devnull)
        monkeypatch.setenv("PIP_INDEX_URL", f"{server.url}/simple")
        monkeypatch.setenv("PIP_NO_CACHE_DIR", "1")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.flowing.set()
        server.shutdown()


def checkout(folder, *, models, borrow):
    """Its `.venv` has only what it borrows from ours, which spares making pip's and the site's."""
    folder.mkdir()
    shutil.copy(ROOT / "run", folder)
    for name in PACKAGES:
        (folder / name).symlink_to(ROOT / name)
    (folder / "requirements.txt").write_text(f"pip\n\n# Models\n{models}\n")
    venv = Venv(folder)
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", venv.folder], check=True)
    packages = next(venv.folder.glob("lib/*/site-packages"))
    for each in borrow:
        (packages / each.name).symlink_to(each)
    return venv, packages


def ours(pattern):
    return list(Path(sysconfig.get_path("purelib")).glob(pattern))


@pytest.fixture
def working(tmp_path, index, transactional_db):
    """A checkout that can run the site. `heavy` stands for the model libraries."""
    modules = [each for each in ours("*") if each.suffix != ".dist-info"]
    named = [each for name in ("pip", "torch", "django_allauth") for each in ours(f"{name}-*")]
    return checkout(tmp_path / "checkout", models="heavy", borrow=modules + named)[0]


def run_command(venv, *arguments):
    return [sys.executable, str(venv.checkout / "run"), *arguments]


@contextmanager
def started(venv, *arguments):
    how = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    # A suite that was started in the background would pass on that Ctrl-C is ignored.
    how["preexec_fn"] = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    with subprocess.Popen(run_command(venv, *arguments), env=environment(), **how) as process:
        try:
            yield process
        finally:
            process.kill()


def pips(process):
    found = psutil.Process(process.pid).children(recursive=True)
    return [each for each in found if "install" in each.cmdline()]


def test_the_site_serves_first_and_runs_wait_and_go_on_by_themselves(working, index, admin_client):
    index.offer("heavy")
    index.flowing.clear()
    benchmark = make_benchmark(editing=True)
    how = {"env": environment(IMAGEJURY_PROCESSES="1"), "command": run_command(working)}
    with serving(**how) as site:
        assert httpx.get(site.url, timeout=30).status_code == 200
        needy, light = (metric_runs.start(benchmark, each) for each in ("psnr", "color-shift"))
        eventually(lambda: Run.objects.get(pk=light.pk).state == "done", 60)
        eventually(lambda: Run.objects.get(pk=needy.pk).awaits_libraries)
        page = admin_client.get(f"/manage/benchmarks/shapes/runs/{needy.pk}/").text
        assert "which are being installed" in page and "notice error" not in page
        with started(working, "evaluate", "shapes", "--metric", "ssim", "--wait") as second:
            assert model_libraries.WAITING in second.stderr.readline()
            eventually(lambda: index.downloads)
            index.flowing.set()
            assert second.communicate(timeout=90)[0].startswith("9 scored, 0 failed")
        eventually(lambda: Run.objects.get(pk=needy.pk).state == "done", 60)
    assert index.downloads == ["heavy-1.0-py3-none-any.whl"]


def test_with_no_site_a_command_outlasts_a_failed_install_and_ctrl_c(working, index):
    make_benchmark(editing=True)
    evaluate = "evaluate", "shapes", "--metric", "psnr", "--wait"
    with started(working, *evaluate) as failing:
        said = failing.communicate(timeout=90)[1]
    assert failing.returncode == 1 and "psnr stays queued" in said and "Traceback" not in said
    assert "No matching distribution found for heavy" in Run.objects.get().error
    assert Run.objects.get().awaits_libraries

    index.offer("heavy")
    index.flowing.clear()
    with started(working, *evaluate) as interrupted:
        eventually(lambda: index.downloads, 60)
        (pip,) = pips(interrupted)
        interrupted.send_signal(signal.SIGINT)
        assert interrupted.wait(30) == 130
    eventually(lambda: not pip.is_running() or pip.status() == psutil.STATUS_ZOMBIE)
    assert not working.failure.exists()

    index.flowing.set()
    with started(working, *evaluate) as last:
        assert last.communicate(timeout=90)[0].startswith("9 scored, 0 failed")
    assert Run.objects.get().state == "done"


@pytest.fixture
def bare(tmp_path, index, monkeypatch):
    monkeypatch.setattr(installer, "has_gpu", lambda: False)
    return checkout(tmp_path / "checkout", models="torch>=2.6,<3", borrow=ours("pip*"))


def torch_after_install(venv, packages):
    with venv.locked():
        venv.install(Part.MODELS)
    assert venv.has(Part.MODELS)
    return [each.stem.removeprefix("torch-") for each in packages.glob("torch-*")]


def test_with_no_gpu_it_takes_a_cpu_build_even_over_half_a_package(bare, index):
    for version in ("2.13.0", "2.13.0+cpu", "2.14.0"):
        index.offer("torch", version)
    (half := bare[1] / "torch-2.14.0.dist-info").mkdir()
    (half / "METADATA").write_text("Metadata-Version: 2.1\nName: torch\nVersion: 2.14.0\n")
    assert torch_after_install(*bare) == ["2.13.0+cpu"]


def test_with_a_gpu_it_takes_the_usual_build(bare, index, monkeypatch):
    monkeypatch.setattr(installer, "has_gpu", lambda: True)
    for version in ("2.13.0+cpu", "2.14.0"):
        index.offer("torch", version)
    assert torch_after_install(*bare) == ["2.14.0"]


def test_with_a_gpu_a_named_index_chooses_the_build(bare, index, monkeypatch):
    monkeypatch.setattr(installer, "has_gpu", lambda: True)
    monkeypatch.setenv("TORCH_INDEX_URL", f"{index.url}/cu126")
    index.offer("torch", "2.14.0")
    index.offer("torch", "2.12.0+cu126", under="cu126")
    assert torch_after_install(*bare) == ["2.12.0+cu126"]


def test_torch_comes_from_a_named_index_and_not_from_the_usual_one(bare, index, monkeypatch):
    index.offer("torch", "2.13.0")
    monkeypatch.setenv("TORCH_INDEX_URL", f"{index.url}/cpu")
    with pytest.raises(InstallError, match="No matching distribution found for torch"):
        torch_after_install(*bare)
    index.offer("torch", "2.13.0+cpu", under="cpu")
    assert torch_after_install(*bare) == ["2.13.0+cpu"]
