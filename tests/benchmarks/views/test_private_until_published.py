from benchmarks.models import Benchmark
from tests.benchmarks.sample_files import PLAIN, upload, work


def test_a_benchmark_started_in_the_browser_is_private_until_published(admin_client, client):
    def bring():
        page = admin_client.post("/manage/import/", {"file": upload(PLAIN), "benchmark": "b"}).url
        for action in ("check", "confirm"):
            work()
            admin_client.post(page, {"action": action})
        work()
        return admin_client.get(page).text

    publish = "/manage/benchmarks/b/publish"
    assert publish in bring() and publish in admin_client.get("/manage/benchmarks/b/").text
    assert client.get("/benchmarks/b/").status_code == 404
    admin_client.post(publish)
    assert publish not in bring() and client.get("/benchmarks/b/").status_code == 200


def test_the_command_makes_a_private_benchmark_only_if_asked_and_only_a_new_one(bring):
    bring(PLAIN, "--private", slug="hidden")
    bring(PLAIN, slug="hidden")
    bring(PLAIN)
    assert "still is" in bring(PLAIN, "--private").err
    assert dict(Benchmark.objects.values_list("slug", "public")) == {"hidden": False, "b": True}
