"""What a submitter owns and is told after a correction."""

import pytest
from django.contrib.auth.models import User

from benchmarks.importing import submissions, submitted_files
from benchmarks.models import Benchmark, Submission
from imagejury.core.errors import UserError
from tests.benchmarks.sample_files import PLAIN, RED, upload, work


@pytest.fixture
def accepted(bring, admin_user):
    bring(PLAIN)
    sam = User.objects.create_user("sam")
    sent = submissions.submit(
        Benchmark.objects.get(), sam, upload({"NA.png": RED}), "mine", private=False
    )
    work()
    submissions.approve(sent, admin_user)
    work()
    return Submission.objects.get()


def test_an_undone_submission_gives_no_right_to_a_later_model_of_its_name(
    accepted, bring, cli, client
):
    cli("undo", "b")
    bring({"scores.csv": "prompt,model,metric,value\n007,mine,sharp,0.75\n"})
    cli("model", "set", "b", "mine", "--private")
    sam = accepted.job.user
    with pytest.raises(UserError, match="is taken"):
        submissions.submit(accepted.benchmark, sam, upload({"NA.png": RED}), "mine", private=False)
    client.force_login(sam)
    assert client.get(f"/benchmarks/b/submissions/{accepted.pk}/").context["results"] == []


def test_a_merge_asks_before_it_gives_a_submitter_anothers_model(accepted, cli):
    refused = cli("model", "merge", "b", "mine", "alpha")
    assert refused.code == 1 and "sam submitted mine" in refused.err


def test_a_renamed_prompt_is_still_missing(accepted, cli):
    cli("prompt", "rename", "b", "007", "cube")
    submission = Submission.objects.get()
    assert submission.job.preview["missing"] == ["cube"]
    assert submitted_files.answered(submission) == 1
