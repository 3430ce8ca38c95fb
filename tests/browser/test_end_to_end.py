"""From files to a board that moves, with the real site and its workers."""

from playwright.sync_api import expect

from annotation.studies import lifecycle
from tests.browser.checks import PHONE, overflows, serious_findings, sign_in
from tests.browser.rating import begin, press, ready
from tests.factories import make_benchmark
from tests.processes import eventually


def watch(browser, site, study):
    """A signed-out page on the study's board, marked so that a reload would show."""
    page = browser.new_page()
    page.goto(f"{site.url}/benchmarks/{study.benchmark.slug}/boards/{study.name}/")
    page.evaluate("window.untouched = true")
    return page


def the_commonest_study_opens_from_five_fields_and_judges_our_model(page, site, admin_user):
    sign_in(page, site, admin_user)
    page.goto(site.url + "/manage/benchmarks/avt/")
    page.get_by_role("link", name="People", exact=True).last.click()
    page.get_by_role("link", name="New study").click()
    page.get_by_role("link", name="Pairwise").click()
    page.get_by_label("Our model").select_option("dall-e")
    page.get_by_label("glide").uncheck()
    page.get_by_label("Prompts", exact=True).fill("50")
    page.get_by_role("button", name="Add a question").click()
    page.get_by_label("What is asked").last.fill("Which looks better?")
    page.get_by_label("People").fill("Ann, Bo, Cy, Di, Ed")
    expect(page.locator("#estimate")).to_contain_text("for 5 people")
    expect(page.locator("#estimate")).to_contain_text("27 of the 50 prompts")
    page.get_by_role("button", name="Open the study").click()
    expect(page.locator(".people [data-copy]")).to_have_count(5)
    study, dashboard = lifecycle.named("avt-form"), page.url

    page.goto(page.locator(".people [data-copy]").first.get_attribute("data-copy"))
    page.get_by_role("button", name="Start").click()
    for _ in range(3):
        ready(page)
        press(page, "ArrowLeft", "ArrowRight")
    eventually(lambda: study.judgments.count() == 3)
    page.goto(dashboard)
    expect(page.locator(".people tr", has_text="Ann")).to_contain_text("3 of 48")
    met = study.source.preferences.values_list("model_a__name", "model_b__name")
    assert len(met) == 6 and all("dall-e" in pair and "glide" not in pair for pair in met)


def test_studies_of_real_data_open_and_a_signed_out_page_follows_a_rater(
    shared, cli, browser, page, site, admin_user
):
    assert cli("import", shared / "avt", "--benchmark", "avt").code == 0
    the_commonest_study_opens_from_five_fields_and_judges_our_model(page, site, admin_user)
    for protocol, key, models in (("pairwise", "ArrowLeft", 2), ("rating", "4", 1)):
        name = cli("study", "create", "avt", "--protocol", protocol, "--json").json["study"]
        study = lifecycle.named(name)
        watcher = watch(browser, site, study)
        rows = watcher.locator("main tbody tr")
        expect(rows).to_have_count(0)
        begin(page, site, study)
        press(page, key)
        expect(rows).to_have_count(models)
        before = rows.all_inner_texts()
        for _ in range(5):
            ready(page)
            press(page, key)
        expect(rows).not_to_have_text(before, use_inner_text=True)
        assert watcher.evaluate("window.untouched")


def test_a_newcomer_tries_the_demo_and_moves_its_board(browser, page, site):
    page.goto(site.url)
    page.get_by_role("button", name="Try the demo").click()
    expect(page.get_by_text("Its images and models are simulated")).to_be_visible()
    study = lifecycle.named("demo-pairwise")
    watcher = watch(browser, site, study)
    expect(watcher.locator(".badge.simulated").first).to_be_visible()
    rows = watcher.locator("main tbody tr")
    expect(rows).to_have_count(4)
    before = rows.all_inner_texts()
    begin(page, site, study)
    press(page, "ArrowRight")
    expect(rows).not_to_have_text(before, use_inner_text=True)


def test_an_admin_opens_a_study_and_runs_a_metric_from_the_page(browser, page, site, admin_user):
    make_benchmark(editing=True)
    sign_in(page, site, admin_user)
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.goto(site.url + "/manage/")
    page.get_by_role("link", name="shapes").click()
    page.get_by_role("link", name="Metrics", exact=True).click()
    page.get_by_role("link", name="Run color-shift").click()
    page.locator("main button.primary").click()
    expect(page.locator("#runs")).to_contain_text("9 of 9")
    expect(page.locator("#runs .badge")).to_have_text("done")
    page.get_by_role("link", name="People", exact=True).last.click()
    page.get_by_role("link", name="New study").click()
    page.get_by_role("link", name="KRIS-Bench").click()
    page.get_by_role("button", name="Open the study").click()
    page.get_by_role("button", name="Copy link").click()
    study = lifecycle.named("shapes-rubric")
    assert page.evaluate("navigator.clipboard.readText()") == site.url + lifecycle.invite_path(
        study
    )

    rater = browser.new_page()
    begin(rater, site, study)
    press(rater, "1", "2", "3")
    expect(page.locator(".stats > div", has_text="Judgments").locator("dd")).to_contain_text("1")

    phone = browser.new_page(**PHONE)
    sign_in(phone, site, admin_user)
    tabs = [f"studies/{study.name}/{tab}" for tab in ("", "raters/", "controls/", "settings/")]
    for path in ("", "people/", "benchmarks/shapes/", *tabs):
        phone.goto(f"{site.url}/manage/{path}")
        assert serious_findings(phone) == [] and not overflows(phone), path
