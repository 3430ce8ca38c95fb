"""One of each thing that a route can name."""

from django.core.files.base import ContentFile

from annotation.seating import raters
from annotation.team import people as teams
from benchmarks import uploads
from benchmarks.images.addresses import image_url
from benchmarks.models import ApiToken, Export, Import
from evaluation.own_prompts import asking
from evaluation.runs import metric_runs
from imagejury.webhooks.models import Webhook
from imagejury.workflows.importing import submissions
from leaderboard.models import Snapshot
from tests.annotation.crowd import output_of
from tests.factories import png


def one_of_each(benchmark, study, people, cli):
    """`benchmark` is "shapes", with a run of color-shift. `study` has answers and an arena."""
    assert cli("snapshot", "shapes", "--board", study.name).code == 0
    assert cli("boards", "set", "shapes", study.name, "--weight", "1").code == 0
    file = ContentFile(b"", "outputs.zip")
    job = Import.objects.create(user=people["member"], slug="shapes", options={"columns": {}})
    export = Export(benchmark=benchmark, state="done", file=uploads.keep(file, "exports"))
    export.save()
    submission = submissions.submit(
        benchmark, people["submitter"], model="new", file=file, private=True
    )
    Import.objects.filter(submission=submission).update(preview={"missing": [], "problems": []})
    voter, _ = raters.join(study, arena=True, account=people["researcher"])
    return {
        "own": asking.ask(voter, "mine", png("blue"), offered=True).key,
        "input": "input",
        **{"slug": "shapes", "model": "alpha", "metric": "color-shift", "role": "preview"},
        **{"guess": "0" * 32, "zero": 0, "size": "screen", "sheet": "payments", "zip": "zip"},
        **{"study": study.name, "invite": study.invite, "import": job.pk, "export": export.pk},
        **{"csv": "csv", "kind": "benchmark", "record": benchmark.history.create().pk},
        "standard": "geneval",
        "team": teams.found_team("crew", people["member"]).name,
        "round": study.rounds.create(number=1).number,
        "judgment": study.judgments.first().pk,
        "picture": study.pictures.get().pk,
        "generation": benchmark.generations.create(model="alpha", state="done").pk,
        "assignment": study.assignments.first().pk,
        "image": image_url(output_of("alpha").image).split("/")[2],
        "output": output_of("alpha").pk,
        "person": people["researcher"].pk,
        "webhook": Webhook.objects.create(name="chat", url="https://chat.example/hook").pk,
        "run": metric_runs.latest(benchmark).first().pk,
        "evaluator": benchmark.evaluators.create(name="e", epochs=1, batch=1, rate=1).pk,
        "snapshot": Snapshot.objects.first().key,
        "submission": submission.pk,
        "token": ApiToken.objects.create(user=people["submitter"], name="t", sha256="0").pk,
    }
