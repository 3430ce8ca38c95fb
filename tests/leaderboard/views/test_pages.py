import io
import re
import zipfile
from html import unescape
from urllib.parse import unquote
from xml.etree import ElementTree

import pytest
from django.urls import reverse

from annotation.models import Study, Task
from annotation.studies import lifecycle
from benchmarks import observations
from benchmarks.images.addresses import image_url
from benchmarks.models import Image, Observer, Output, Source
from leaderboard.models import Snapshot
from tests.leaderboard.labels import judged_benchmark, score, settle, source, vote

BASE = "/benchmarks/shapes/"
VIEWS = ("", "compare/", "pairs/", "strengths/", "hardest/", "history/", "embed/")


def crawl(client, benchmark, most=400):
    """Every public page and file that links lead to, one of each kind, by address."""
    boards = client.get(f"/api/v1/benchmarks/{benchmark.slug}/boards").json()["rows"]
    waiting = ["/", *(f"/api/v1/benchmarks/{benchmark.slug}/boards/{b['board']}" for b in boards)]
    waiting += [reverse("leaderboard:embed", args=[benchmark.slug, b["board"]]) for b in boards]
    found, kinds = {}, set()
    while waiting and len(found) < most:
        address = waiting.pop(0)
        kind = re.sub(r"=[^&]*", "", address)
        if kind in kinds or re.search(r"\?.*&.*&|\.svg\?|\.(pdf|png)(\?|$)", kind):
            continue
        kinds.add(kind)
        response = client.get(address)
        assert response.status_code == 200, address
        if address.endswith(".zip"):
            bundle = zipfile.ZipFile(io.BytesIO(response.getvalue()))
            found[address] = b"".join(map(bundle.read, bundle.namelist())).decode(errors="ignore")
            continue
        found[address] = response.text
        for link in re.findall(r'href="((?:/benchmarks/|/snapshots/|\?)[^"]*)"', response.text):
            waiting.append(address.partition("?")[0] * link.startswith("?") + unescape(link))
    return found


def open_study(benchmark):
    study = Study.objects.create(
        benchmark=benchmark, source=source(benchmark, "pilot", "study"), name="pilot"
    )
    prompt = benchmark.prompts.first()
    Task.objects.create(study=study, prompt=prompt, outputs=[], key="k", position=0, quota=1)
    return study


def test_an_empty_install_offers_the_demo(db, client):
    assert "demo_offer.html" in [template.name for template in client.get("/").templates]


def test_a_private_model_reaches_no_page_route_download_or_snapshot(judged, client, cli):
    judged.ranked_models.filter(name="gamma").update(public=False)
    observations.mark_all_changed(judged)
    settle(judged)
    assert cli("snapshot", "shapes", "--board=ratings").code == 0
    pages = crawl(client, judged)
    own = [image_url(output.image) for output in Output.objects.filter(model__name="gamma")]
    assert any(address.endswith(".zip") for address in pages)
    assert [at for at, text in pages.items() if any(s in text for s in ["gamma", *own])] == []
    for address in ("models/gamma/", "models/gamma/?view=private", "boards/votes/?view=private"):
        assert client.get(BASE + address).status_code == 404


def test_a_hidden_splits_human_labels_reach_nothing_public(judged, client, cli):
    judged.hidden_splits = ["test"]
    judged.save()
    score(source(judged, "ratings"), "alpha", "p11", 7777, rater="insider")
    vote(source(judged), "alpha", "beta", prompt="p11", rater="insider")
    settle(judged)
    assert cli("snapshot", "shapes", "--board=ratings").code == 0
    pages = list(crawl(client, judged).values())
    pages += [client.get(f"{BASE}boards/{b}/compare/?page=2").text for b in ("votes", "ratings")]
    assert not [text for text in pages if "insider" in text or ">7777<" in text]
    gallery = client.get(BASE + "gallery/?prompt=p11").text
    assert "<dt>distance" in gallery and "<dt>ratings" not in gallery
    assert client.get(BASE + "boards/ratings/?split=test").status_code == 404
    assert client.get(BASE + "boards/ratings/board.json").json()["counts"]["prompts"] == 8


def test_what_was_just_hidden_is_gone_at_once_even_with_no_worker(judged, client, cli):
    frozen = cli("snapshot", "shapes", "--json").json["snapshot"]
    judged.ranked_models.filter(name="gamma").update(public=False)
    for address in ("/", BASE, *(f"{BASE}boards/votes/{view}" for view in VIEWS)):
        assert "gamma" not in client.get(address).text
    assert client.get(f"/snapshots/{frozen}.zip").status_code == 404
    settle(judged)
    assert "beta" in client.get(BASE + "boards/votes/").text


def test_those_who_run_a_benchmark_can_see_its_private_view(judged, admin_client, board):
    judged.ranked_models.filter(name="gamma").update(public=False)
    admin_client.get(BASE + "boards/votes/?view=private")
    settle(judged)
    assert "gamma" in admin_client.get(BASE + "boards/votes/?view=private").text
    assert ("gamma" in board("votes"), "gamma" in board("votes", "--private")) == (False, True)


def test_a_private_benchmark_is_not_there_for_the_public(judged, client, admin_client, cli):
    frozen = cli("snapshot", "shapes", "--json").json["snapshot"]
    judged.public = False
    judged.save()
    assert "shapes" not in client.get("/").text
    addresses = [BASE, BASE + "gallery/", BASE + "models/alpha/", BASE + "boards/votes/board.csv"]
    addresses += [f"/snapshots/{frozen}", "/api/v1/benchmarks/shapes/boards/votes"]
    assert {client.get(address).status_code for address in addresses} == {404}
    assert {admin_client.get(address).status_code for address in addresses} == {200}


def test_while_raters_may_judge_an_image_no_page_names_its_model(judged, client):
    study = open_study(judged)
    pages = crawl(client, judged)
    pictured = {address for address, text in pages.items() if "/images/" in text}
    assert {address.partition("?")[0] for address in pictured} == {BASE + "gallery/"}
    gallery = pages[BASE + "gallery/"]
    assert "still judging" in gallery and not re.search("alpha|beta|gamma", gallery)
    by_hash = Image.objects.filter(pk__in=judged.prompts.get(key="p0").outputs.values("image"))
    expected = [image_url(image) for image in by_hash.order_by("sha256")]
    assert re.findall(r'<img\s+src="(/images/[^"]*)"', gallery) == expected
    lifecycle.set_state(study, "closed")
    settle(judged)
    for address in ("gallery/", "models/alpha/", "boards/votes/compare/"):
        assert re.search("(?s)/images/.*alpha|alpha.*/images/", client.get(BASE + address).text)


@pytest.mark.parametrize("through", ["source", "pool"])
@pytest.mark.once
def test_simulated_votes_are_marked_wherever_they_show(judged, client, cli, through):
    assert "imulated" not in client.get(BASE + "boards/votes/").text
    if through == "source":
        Source.objects.filter(name="votes").update(simulated=True)
    else:
        Observer.objects.filter(name="r0").update(pool="simulated")
    observations.mark_all_changed(judged)
    settle(judged)
    frozen = cli("snapshot", "shapes", "--json").json["snapshot"]
    addresses = ["/", BASE, BASE + "models/alpha/", *(f"{BASE}boards/votes/{v}" for v in VIEWS)]
    for address in [*addresses, f"/snapshots/{frozen}"]:
        assert "badge simulated" in client.get(address).text, address
    for address in [
        *(f"{BASE}boards/votes/board.{f}" for f in ("csv", "tex", "svg")),
        f"/snapshots/{frozen}.bib",
    ]:
        assert "simulated" in client.get(address).text, address
    assert client.get(BASE + "boards/votes/board.json").json()["simulated"] is True
    assert "(simulated)" in cli("board", "shapes").out


@pytest.mark.once
def test_names_stay_text_and_every_link_works_whatever_they_hold(db, client, cli):
    benchmark = judged_benchmark(("org/<script>x</script>", "..", r"50% $a_b$ \ ~2f?#&é"), 4)
    Source.objects.filter(name="votes").update(name="a/b <i>")
    observations.mark_all_changed(benchmark)
    settle(benchmark)
    pages = crawl(client, benchmark)
    assert len({unquote(at) for at in pages if "/models/" in at and "?" not in at}) == 3
    assert not [at for at, text in pages.items() if "<html" in text and "<script>x" in text]
    latex = cli("board", "shapes", "--format=latex").out
    assert r"50\% \$a\_b\$ \textbackslash{} \textasciitilde{}2f?\#\&é" in latex


@pytest.mark.once
def test_figures_are_real_svg_and_pdf(judged, client):
    svg = client.get(BASE + "boards/ratings/board.svg?category=signs")
    assert ElementTree.fromstring(svg.content).tag.endswith("svg") and "gamma" in svg.text
    assert "shapes-ratings-category-signs.svg" in svg["Content-Disposition"]
    assert client.get(BASE + "boards/ratings/board.pdf").content.startswith(b"%PDF")


def test_only_the_embedded_table_may_be_framed(judged, client):
    assert "X-Frame-Options" not in client.get(BASE + "boards/votes/embed/")
    assert client.get(BASE + "boards/votes/")["X-Frame-Options"] == "DENY"


def test_the_hardest_prompt_and_a_models_worst_output_are_the_lowest_rated(judged, client):
    score(source(judged, "ratings"), "alpha", "p7", -100)
    settle(judged)
    assert client.get(BASE + "boards/ratings/hardest/").context["rows"][0]["prompt"].key == "p7"
    _, worst = client.get(BASE + "models/alpha/?board=ratings").context["ends"]
    assert worst["tiles"][0]["prompt"].key == "p7"


def test_the_history_shows_a_model_being_overtaken(shapes, client):
    vote(source(shapes), "alpha", "beta", times=4)
    vote(source(shapes), "beta", "alpha", times=8)
    settle(shapes)
    leader = client.get(BASE + "boards/votes/history/").context["chart"]["lines"][0]
    assert (leader["model"], leader["places"][:7], leader["places"][8:]) == (
        "beta",
        [2] * 7,
        [1] * 4,
    )


def test_the_matrices_give_each_pairs_share_of_wins_and_votes(shapes, client):
    vote(source(shapes), "beta", "alpha", "b", times=3)
    vote(source(shapes), "alpha", "beta", "tie")
    settle(shapes)
    cell = client.get(BASE + "boards/votes/pairs/").context["rows"][0]["cells"][1]
    assert (cell["other"], cell["share"], cell["met"]) == ("beta", "88%", "4")


def test_head_to_head_lists_the_votes_that_the_filtered_board_counts(judged, client):
    page = client.get(BASE + "boards/votes/compare/?a=gamma&b=alpha&category=signs").context
    listed = sum(len(r["level"]) + sum(len(s["said"]) for s in r["sides"]) for r in page["rounds"])
    assert listed == sum(page["found"]["wins"]) == 24
    verdict = client.get(BASE + "boards/ratings/compare/?a=gamma&b=alpha").context["headline"]
    assert verdict == "alpha is better than gamma"


def test_the_gallery_says_why_an_image_is_missing(shapes, client):
    Output.objects.filter(model__name="beta").update(image=None, state="refused")
    Output.objects.filter(model__name="gamma").delete()
    gallery = client.get(BASE + "gallery/?q=2+red").text
    assert "The model refused" in gallery and "No output" in gallery and "<code>p2" in gallery


def test_only_those_who_run_a_benchmark_freeze_its_boards(judged, client, admin_client):
    assert client.post(BASE + "boards/votes/freeze/").status_code == 404
    page = admin_client.post(BASE + "boards/votes/freeze/?split=test", follow=True)
    assert "@misc{shapes-" in page.text
    assert Snapshot.objects.get().summary["filters"] == {"split": "test"}


def test_filters_go_along_to_other_boards_and_from_a_snapshot(cli, client, tmp_path):
    rows = [
        f"p{j},{'cats' if j % 2 else 'dogs'},{model},{board},{(j + k) % 5}"
        for j in range(6)
        for k, model in enumerate("ab")
        for board in ("looks", "match", "fur")[: 3 - j % 2]
    ]
    (file := tmp_path / "ratings.csv").write_text(
        "\n".join(["prompt,category,model,dimension,score", *rows])
    )
    assert cli("import", file, "--benchmark", "pets").code == 0
    made = cli("snapshot", "pets", "--board", "ratings.looks", "--category", "cats")
    page = client.get("/benchmarks/pets/boards/ratings.looks/?category=cats")
    links = {link.split("/")[-2]: link.partition("?")[2] for _, link in page.context["others"]}
    assert links == {
        "ratings.looks": "category=cats",
        "ratings.match": "category=cats",
        "ratings.fur": "",
    }
    frozen = client.get(re.search(r"/snapshots/\w+/?", made.out)[0]).text
    assert 'href="/benchmarks/pets/boards/ratings.looks/?category=cats"' in frozen
