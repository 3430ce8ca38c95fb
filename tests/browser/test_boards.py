"""The public pages in Chromium, signed out."""

import pytest
from playwright.sync_api import expect

from leaderboard.boards import catalogue
from leaderboard.boards.selection import Selection
from leaderboard.snapshots import freezing
from tests.browser.checks import PHONE, overflows, serious_findings
from tests.leaderboard.labels import judged_benchmark, score, source, vote

BASE = "/benchmarks/shapes/"
VIEWS = ("", "compare/", "pairs/", "strengths/", "hardest/", "history/", "embed/")


def models(page):
    return page.locator("table.ranking tbody th")


def test_open_pages_follow_votes_and_runs_without_a_reload(site, page, browser):
    benchmark, overview = judged_benchmark(), browser.new_page()
    page.goto(f"{site.url}{BASE}boards/votes/?category=animals")
    overview.goto(site.url + BASE)
    for each in (page, overview):
        expect(each.locator("html[data-connected]")).to_be_attached()
        each.evaluate("window.neverReloaded = true")
    expect(models(page)).to_have_text(["alpha", "beta", "gamma"])

    for rival in ("alpha", "beta"):
        vote(source(benchmark), "gamma", rival, times=100)
    score(source(benchmark, "sharpness", "metric"), "beta", "p0", 0.5)
    expect(models(page)).to_have_text(["gamma", "alpha", "beta"])
    expect(overview.get_by_role("heading", name="sharpness")).to_be_visible()
    assert page.evaluate("window.neverReloaded") and overview.evaluate("window.neverReloaded")


@pytest.mark.once
def test_a_researcher_goes_from_the_home_page_to_a_filtered_file_and_the_votes(site, page):
    judged_benchmark()
    page.goto(site.url)
    page.get_by_role("link", name="shapes").click()
    page.get_by_role("link", name="votes").first.click()
    page.get_by_label("Category").select_option("signs")
    expect(page.locator("#board-head")).to_contain_text("72 votes, 6 prompts")
    assert "category=signs" in page.url
    with page.expect_download() as download:
        page.get_by_role("link", name="CSV").click()
    rows = download.value.path().read_text(encoding="utf-8-sig").splitlines()
    assert [row.split(",")[6] for row in rows] == ["n", "48", "48", "48"]
    page.get_by_role("link", name="Head to head").click()
    page.get_by_label("Against").select_option("gamma")
    expect(page.locator(".verdict h2")).to_contain_text("gamma")
    expect(page.locator(".round")).to_have_count(6)
    expect(page.locator(".round img").first).to_have_js_property("naturalWidth", 64)


@pytest.mark.once
def test_the_table_and_its_filters_work_without_javascript(site_without_worker, browser):
    judged_benchmark()
    page = browser.new_page(java_script_enabled=False)
    page.goto(f"{site_without_worker.url}{BASE}boards/ratings/")
    expect(models(page)).to_have_text(["alpha", "beta", "gamma"])
    dots = [dot.bounding_box()["x"] for dot in page.locator(".ranking .dot").all()]
    assert dots[0] > dots[1] + 50 > dots[2] + 100
    page.get_by_text("More", exact=True).click()
    page.get_by_label("Split").select_option("test")
    page.get_by_role("button", name="Apply").click()
    expect(page.locator("#board-head")).to_contain_text("48 scores, 4 prompts")


@pytest.mark.once
@pytest.mark.parametrize("device", [{}, {**PHONE, "color_scheme": "dark"}], ids=["desk", "phone"])
def test_every_page_is_accessible_and_fits_the_screen(site_without_worker, browser, device):
    benchmark = judged_benchmark(("alpha", "beta", "a-model-with-a-very-long-name_v2.1-turbo"), 4)
    frozen = freezing.freeze(catalogue.named(benchmark, "votes"), Selection())
    paths = ["/", BASE, f"{BASE}gallery/", f"{BASE}models/alpha/", freezing.path(frozen)]
    page = browser.new_page(**device)
    for path in [*paths, *(f"{BASE}boards/ratings/{view}" for view in VIEWS)]:
        assert page.goto(site_without_worker.url + path).ok
        assert (overflows(page), serious_findings(page)) == (False, []), path
