"""Makes a backup that all later releases must restore: `python -m tests.releases.make_backup`.

Run it when the stored form changes, and keep the earlier files as they are. All in it is simulated.
"""

import contextlib
import io
import json
import os
import tempfile
from pathlib import Path

from imagejury import install
from imagejury.cli import main

HERE = Path(__file__).parent


def cli(*arguments):
    with contextlib.redirect_stdout(out := io.TextIOWrapper(io.BytesIO())):
        assert main(list(map(str, arguments))) == 0
    return out.buffer.getvalue()


def fill(scratch):
    from django.contrib.auth.models import User

    from annotation.studies import lifecycle
    from benchmarks.api import tokens
    from benchmarks.models import ApiToken, Benchmark, Output
    from tests.annotation.crowd import PROTOCOLS, Person, alphabetical, any_answer, rich_benchmark
    from tests.evaluation.curation.archive import Archive
    from tests.evaluation.judge_servers import scripted
    from tests.factories import make_image

    benchmark = rich_benchmark(prompts=3)
    for output in Output.objects.all():
        output.image = make_image((20 * output.pk, 90, 110))
        output.save()
    Benchmark.objects.update(simulated=True)
    tokens.issue(ApiToken(user=User.objects.create_superuser("admin"), name="script"))
    for protocol in PROTOCOLS:
        study = lifecycle.create(benchmark, protocol=protocol, name=protocol, hourly_pay=12)
        for worker in ("w1", "w2"):
            Person(study, worker=worker).work(
                alphabetical if protocol == "pairwise" else any_answer
            )
    cli("evaluate", "shapes", "--metric", "color-shift", "--wait")
    cli("version", "publish", "shapes")
    cli("snapshot", "shapes", "--board", "pairwise")
    archive = Archive(2)
    with scripted(archive.judge):
        cli("posts", "add", archive.write(scratch / "posts"), "--benchmark", "posts", "--wait")
    return [*PROTOCOLS, "color-shift"]


with tempfile.TemporaryDirectory() as folder:
    os.environ["IMAGEJURY_HOME"] = f"{folder}/home"
    os.environ.pop("DATABASE_URL", None)
    install.start_django()
    install.migrate()
    boards = {
        name: json.loads(cli("board", "shapes", "--board", name, "--format", "json"))["rows"]
        for name in fill(Path(folder))
    }
    number = len(list(HERE.glob("*.zip"))) + 1
    cli("backup", HERE / f"backup-{number}.zip")
    (HERE / f"backup-{number}.json").write_text(json.dumps(boards) + "\n")
