"""What a metric draws on the pages of an output and of a run."""

from django.urls import reverse

from benchmarks.models import Output
from tests import plugins
from tests.factories import make_benchmark


def pages(cli, client, benchmark, metric, model="alpha"):
    assert cli("evaluate", "shapes", "--metric", metric, "--wait").code == 0
    output = Output.objects.filter(model__name=model).first()
    return (
        client.get(reverse("evaluation:output", args=["shapes", output.pk])).text,
        client.get(reverse("evaluation:run", args=["shapes", benchmark.runs.get().pk])).text,
    )


def test_color_shift_plots_each_channel_of_an_output_and_of_each_model(cli, admin_client):
    output, run = pages(cli, admin_client, make_benchmark(editing=True), "color-shift", "beta")
    # Alpha's images have no green, so the metric does not apply to them.
    assert (output.count("<polyline"), run.count("<polyline")) == (3, 6)
    assert "Mean histograms" in run


def test_the_manuals_display_works_from_another_package(install_here, cli, admin_client):
    code = "".join(plugins.examples("metrics.md", "python"))
    install_here({"shown.py": code}, {"imagejury.metrics": {"shown": "shown:ShownBrightness"}})
    benchmark = make_benchmark(models=["alpha", "<beta>"], prompts=1)
    output, run = pages(cli, admin_client, benchmark, "shown-brightness")
    assert 'rgb(47 47 47)">Level 47</p>' in output
    assert "Mean level" in run and run.count(">Level ") == 2 and "<beta>" not in run
