import pytest


@pytest.mark.parametrize(
    ("command", "flag"),
    [
        ("evaluate shapes", "--metric"),
        ("board shapes", "--category"),
        ("study create x", "--split"),
    ],
)
def test_a_flag_that_takes_one_value_drops_no_other(cli, command, flag):
    refused = cli(*command.split(), flag, "psnr", flag, "ssim")
    assert refused.code == 2 and f"{flag}: give it only once" in refused.err
    assert "only once" not in cli(*command.split(), flag, "psnr", flag, "psnr").err


def test_a_later_setting_overrides_an_earlier_one(cli):
    assert cli("benchmark", "list", "--format", "csv", "--format", "json").out.startswith("{")
