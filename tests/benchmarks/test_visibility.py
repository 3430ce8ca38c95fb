"""A visitor's crawl of the whole site finds nothing that is hidden, because of the one gate."""

import io
import re
import zipfile
from collections import Counter, defaultdict, deque
from html import unescape
from urllib.parse import parse_qsl, urlencode, urljoin, urlsplit

import pytest
from django.urls import resolve, reverse

from annotation.models import Study
from annotation.studies import lifecycle
from benchmarks import observations, visibility
from benchmarks.images.addresses import image_url
from benchmarks.models import Benchmark, Observer, Output
from benchmarks.visibility import Visible
from imagejury.workflows.versions import publishing
from leaderboard.agreement.models import Comparison
from leaderboard.boards import refresh
from tests import working
from tests.imagejury.test_routes import PUBLIC, ROUTES
from tests.leaderboard.labels import judged_benchmark, score, settle, source, vote

BASE = "/benchmarks/shapes/"
PRIVATE, RETIRED, WORKER, HIDDEN_LABEL = "quokka", "withdrawn wombat", "A2WORKERID", 7777
PENDING = re.compile(rb"being\s+computed")
#: Addresses of one route with the same parameters. More would only repeat the same code.
OF_A_KIND = 3
#: Public routes that give names of boards, or figures that a worker stored, and no rows.
NO_ROWS = {
    *("api:benchmark", "api:boards", "api:agreement", "api:attempts"),
    *("agreement:hidden", "leaderboard:about"),
}


@pytest.fixture
def secrets(db, cli, monkeypatch):
    """Makes the benchmark, and returns what must not show.

    The private model and the retired prompt were public once, when things were frozen and trained.
    """
    monkeypatch.setattr(refresh, "READY_COMBINATIONS", 0)  # Single filters are quicker to make.
    benchmark = judged_benchmark(("alpha", PRIVATE, "beta"), prompts=24)
    ratings, retired = source(benchmark, "ratings"), benchmark.prompts.get(key="p0")
    retired.text = RETIRED
    retired.save()
    retired.categories.create(benchmark=benchmark, name="wombats")
    Observer.objects.filter(name="r0").update(name=WORKER)
    score(ratings, "alpha", "p0", -90, rater="r1")  # So that it would be the hardest, and worst.
    publishing.publish(benchmark)
    assert cli("snapshot", "shapes", "--board=ratings").code == 0
    assert cli("predict", "train", "shapes", "--target=ratings", "--predictor=ngrams").code == 0

    score(ratings, "alpha", "p23", HIDDEN_LABEL, rater="insider")
    vote(source(benchmark), "alpha", "beta", prompt="p23", rater="insider")
    Benchmark.objects.update(hidden_splits=["test"], about="Of shapes.")
    assert cli("boards", "set", "shapes", "ratings", "--weight=1").code == 0
    assert cli("model", "set", "shapes", PRIVATE, "--title=Quokka-XL", "--price=1").code == 0
    benchmark.refresh_from_db()
    benchmark.ranked_models.filter(name=PRIVATE).update(public=False)
    publishing.set_retired(benchmark, ["p0"], True)
    publishing.publish(benchmark)
    lifecycle.create(benchmark, protocol="pairwise")
    assert cli("snapshot", "shapes", "--board=votes").code == 0
    for step, name in enumerate(("alpha", PRIVATE)):
        benchmark.ranked_models.filter(name=name).update(series="run", step=step)
    observations.mark_all_changed(benchmark)
    unseen = Output.objects.filter(model__name=PRIVATE) | retired.outputs.all()
    images = [image_url(each.image).split("/")[2] for each in unseen]
    return [
        PRIVATE,
        "Quokka-XL",
        "wombat",
        WORKER,
        "insider",
        benchmark.snapshots.get(board="ratings").key,
        f">{HIDDEN_LABEL}<",
        f",{HIDDEN_LABEL}.0",
        *images,
    ]


def work():
    """Do what a worker would have been asked for."""
    settle(Benchmark.objects.get())
    for each in Comparison.objects.all():
        working.finish(each)


def fetch(client, address):
    response = client.get(address)
    for _ in range(2):  # While many boards wait, a request for another is not even noted.
        if response.status_code in (202, 503) or PENDING.search(getattr(response, "content", b"")):
            work()
            response = client.get(address)
    assert response.status_code in (200, 302, 404), address
    content = response.getvalue()
    if response.status_code == 404:  # It may repeat the name that was asked for.
        content = content.replace(address.rpartition("/")[2].encode(), b"", 1)
    if content.startswith(b"PK\x03\x04"):
        archive = zipfile.ZipFile(io.BytesIO(content))
        content = b"".join(map(archive.read, archive.namelist()))
    if content.startswith((b"%PDF", b"\x89PNG")):  # The same figure as SVG has its text.
        return fetch(client, re.sub(r"\.(pdf|png)", ".svg", address))
    return content.decode(errors="ignore")


def unlinked():
    """The routes, and the addresses that a visitor could guess or has kept from earlier."""
    benchmark = Benchmark.objects.get()
    found = [f"{BASE}models/{PRIVATE}/", f"{BASE}gallery/?prompt=p0", f"{BASE}gallery/?prompt=p23"]
    found += [f"{BASE}boards/ratings/compare/?a=alpha&b=beta&page=3", f"{BASE}prompts.zip"]
    found += [f"{BASE}gallery/grid/?differ=ratings"]
    outputs = Output.objects.filter(prompt__key__in=["p0", "p1"]).order_by("-model", "-prompt")
    found += [reverse("evaluation:output", args=["shapes", each.pk]) for each in outputs]
    for key in benchmark.snapshots.values_list("key", flat=True):
        found += [f"/snapshots/{key}", f"/snapshots/{key}.zip"]
        found.append(reverse("api:snapshot-bundle", args=["shapes", key]))
    for board in ("votes", "ratings", "distance"):
        found += [
            reverse(name, args=["shapes", board]) for name in ("api:board", "leaderboard:embed")
        ]
    for name in ("boards", "prompts", "prompts-zip", "agreement", "attempts", "series"):
        found.append(reverse(f"api:{name}", args=["shapes"]))
    found += [
        reverse(f"api:{name}", args=["shapes"]) for name in ("benchmark", "models", "snapshots")
    ]
    found += [reverse("api:model", args=["shapes", name]) for name in ("alpha", PRIVATE)]
    return [*found, reverse("api:difficulty", args=["shapes"]) + "?prompt=red"]


def links(address, text):
    """Those of the page, and each choice of its filters but for an earlier version."""
    found = [unescape(each) for each in re.findall(r'<a\s[^>]*?href="([^"#]+)', text)]
    for name, options in re.findall(r'(?s)<select[^>]*?name="(\w+)"(.*?)</select>', text):
        values = re.findall(r'<option[^>]*?(?:value="([^"]+)"|>\s*([^<]+?)\s*<)', options)
        found += [
            "?" + urlencode({name: unescape(value or label)})
            for value, label in values
            if name != "version"
        ]
    found = [urljoin(address, each) for each in found]
    return [each for each in found if each.startswith("/") and not each.startswith("/images/")]


def route_of(address):
    return resolve(urlsplit(address).path).view_name


def crawl(client):
    """The text of every page and file, by address."""
    work()
    pages, kinds, waiting = {}, Counter(), deque(["/"])
    for address in unlinked():
        pages[address] = fetch(client, address)
    while waiting:
        address = waiting.popleft()
        route, parameters = route_of(address), sorted(dict(parse_qsl(urlsplit(address).query)))
        drawn = route.endswith(("svg", "pdf", "png"))
        kinds[kind := (route, *parameters[: 0 if drawn else 2])] += address not in pages
        if address not in pages and kinds[kind] <= (1 if drawn else OF_A_KIND):
            pages[address] = fetch(client, address)
            waiting += links(address, pages[address])
    return pages


def leaks(text, secrets):
    return [each for each in secrets if each in text]


def names_an_image(text):
    """Whether a page has both an output's image and a model's name, outside a board's table."""
    rest = re.sub(r"(?s)<table.*?</table>", "", text)
    return "/images/" in rest and re.search("alpha|beta", rest)


@pytest.mark.once
def test_no_visitor_finds_what_is_hidden_and_each_view_would_show_it_without_the_gate(
    secrets, client, monkeypatch
):
    pages = crawl(client)
    assert {at: found for at, text in pages.items() if (found := leaks(text, secrets))} == {}
    assert [address for address, text in pages.items() if names_an_image(text)] == []

    by_route = defaultdict(list)
    for address in pages:
        by_route[route_of(address)].append(address)
    public = {name for name, (who, _) in ROUTES.items() if who == PUBLIC}
    assert public - by_route.keys() == set()

    def no_gate(request, slug):
        return Visible(Benchmark.objects.get(slug=slug), member=True, private=True, version="1")

    # A view that asks the gate and then fetches its rows elsewhere would not change here.
    monkeypatch.setattr(visibility, "for_request", no_gate)
    unchanged = {
        route
        for route in {*public, "leaderboard:home", "evaluation:output"} - NO_ROWS
        if not any(
            leaks(text, [*secrets, "p0."]) or names_an_image(text)
            for text in (fetch(client, address) for address in by_route[route])
        )
    }
    assert unchanged == set()


@pytest.mark.once
def test_once_the_study_ends_images_are_named_and_the_rest_stays_hidden(secrets, client):
    for study in Study.objects.all():
        lifecycle.set_state(study, "closed")
        settle(study.benchmark)
    pages = crawl(client)
    assert {at: found for at, text in pages.items() if (found := leaks(text, secrets))} == {}
    named = {route_of(address) for address, text in pages.items() if names_an_image(text)}
    assert named == {
        *("leaderboard:gallery", "leaderboard:model", "leaderboard:compare"),
        "leaderboard:series",
        *("agreement:board", "evaluation:output"),
    }


def test_figures_rest_on_the_public_part_of_the_latest_version(secrets, client, cli):
    work()
    prompts = 24 - 8 - 1  # Less the hidden split and the retired prompt.
    assert client.get(f"{BASE}boards/ratings/board.json").json()["counts"]["prompts"] == prompts
    for board in ("votes", "ratings"):
        page = client.get(f"{BASE}boards/{board}/compare/").context
        assert page["prompts"].paginator.count == prompts
    assert f'"n":{2 * prompts},' in fetch(
        client, "/api/v1/benchmarks/shapes/agreement?board=ratings"
    )
    assert cli("agreement", "shapes", "--board=ratings", "--format=json").json["rows"][0]["n"] == 30
    assert "2 models · 23 prompts" in client.get("/benchmarks/shapes/").text


def test_members_and_earlier_versions_still_have_what_is_theirs(secrets, client, admin_client):
    assert client.get(f"{BASE}boards/votes/?category=wombats").status_code == 404
    compare = fetch(client, f"{BASE}boards/votes/compare/?version=1")
    assert RETIRED in compare and PRIVATE not in compare
    (gallery, *_) = (each for each in links(BASE, compare) if "prompt=p0" in each)
    assert RETIRED in client.get(gallery).text
    assert client.get(f"{BASE}boards/votes/?version=1&category=wombats").status_code == 200

    address = f"{BASE}boards/votes/compare/"
    assert WORKER in fetch(admin_client, address) and "rater 1" in fetch(client, address)
    assert RETIRED in admin_client.get(f"{BASE}gallery/?prompt=p0").text


def test_an_export_has_every_prompt_and_says_what_else_it_leaves_out(secrets, cli, tmp_path):
    def exported(name, *flags):
        done = cli("export", "shapes", "--output", tmp_path / name, *flags)
        files = [each for each in (tmp_path / name).rglob("*") if each.is_file()]
        return done.err + done.out, "".join(each.read_text(errors="ignore") for each in files)

    said, text = exported("public")
    assert leaks(text, [PRIVATE, RETIRED, str(HIDDEN_LABEL)]) == [RETIRED]
    assert "Private models are left out." in said
    _, text = exported("whole", "--include-hidden")
    assert len(leaks(text, [PRIVATE, RETIRED, str(HIDDEN_LABEL)])) == 3
