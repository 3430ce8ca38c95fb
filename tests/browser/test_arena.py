"""A visitor's way through an arena, from a provider's sign-in to a prompt in the next version."""

import pytest
from allauth.socialaccount.models import SocialAccount
from django.contrib.auth.models import User
from django.urls import reverse
from oidc_provider_mock import User as Identity
from oidc_provider_mock import run_server_in_thread
from playwright.sync_api import expect

from tests.browser.checks import PHONE, findings, overflows, press, sign_in
from tests.browser.rating import ready
from tests.evaluation.own_prompts.services import arena
from tests.factories import make_benchmark
from tests.processes import environment, serving

OVERLAPS = """selector => {
  const boxes = [...document.querySelectorAll(selector)].map(each => each.getBoundingClientRect());
  return boxes.filter((a, i) => boxes.slice(i + 1).some(b =>
    a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom)).length;
}"""


def clean(page):
    assert findings(page) == [] and not overflows(page)


@pytest.mark.once
def test_a_visitor_signs_in_votes_and_brings_a_prompt_that_joins_the_next_version(
    transactional_db, cli, browser, page, monkeypatch
):
    admin = User.objects.create_superuser("admin", "admin@lab.example")
    claims = {"email": admin.email, "email_verified": True, "preferred_username": "admin"}
    monkeypatch.setenv("AUTHLIB_INSECURE_TRANSPORT", "1")
    with (
        arena(cli, sign_in=True) as (study, painter, _),
        run_server_in_thread(user_claims=[Identity(sub="ada", claims=claims)]) as provider,
    ):
        assert cli("version", "publish", "shapes").code == 0
        given = {"URL": f"http://localhost:{provider.server_port}", "NAME": "Campus"}
        given = {
            f"IMAGEJURY_SIGN_IN_OIDC_{k}": v
            for k, v in (given | {"ID": "a", "SECRET": "b"}).items()
        }
        with serving(env=environment(IMAGEJURY_PROCESSES="1", **given)) as site:
            phone = browser.new_page(**PHONE)
            phone.goto(f"{site.url}/arena/{study.name}/")
            phone.get_by_role("main").get_by_role("link", name="Sign in").click()
            clean(phone)
            press(phone, "Go on with Campus")
            press(phone, "ada")
            press(phone, "Start")
            ready(phone)
            phone.locator("#form .choices button").first.click()
            expect(phone.locator(".revealed")).to_contain_text("Swift 2")
            assert phone.evaluate(OVERLAPS, ".revealed, #stage") == 0
            clean(phone)
            phone.get_by_role("link", name="Your votes").click()
            expect(phone.get_by_role("row").nth(1)).to_contain_text("100%")
            clean(phone)

            for text in ("some gore", "a wise owl"):
                phone.get_by_role("link", name="Your prompts").click()
                phone.get_by_label("Your prompt").fill(text)
                phone.get_by_label("Let it join").check()
                clean(phone)
                press(phone, "Make two images")
                expect(phone.get_by_role("button", name="Delete")).to_be_visible()
            assert [each["prompt"] for each in painter.requests] == ["a wise owl"] * 2
            expect(phone.locator(".battle")).not_to_contain_text("Swift")
            press(phone, "A is better")
            expect(phone.locator(".battle")).to_contain_text("Swift 2")
            clean(phone)

            voter = SocialAccount.objects.get()
            assert (voter.user.email, voter.extra_data, voter.user.is_staff) == ("", {}, False)
            for path in (reverse("benchmarks:tokens"), "/password/", "/benchmarks/shapes/compare/"):
                assert "/sign-in/" in phone.request.get(site.url + path).url

            sign_in(page, site, admin)
            page.goto(f"{site.url}/manage/benchmarks/shapes/")
            page.get_by_role("link", name="1 prompt from posts or visitors").click()
            press(page, "Accept")
            expect(page.get_by_text("Nothing waits for review")).to_be_visible()
    assert cli("version", "publish", "shapes").code == 0
    texts = [
        set(each.prompts.values_list("text", flat=True))
        for each in study.benchmark.versions.order_by("number")
    ]
    assert texts[1] - texts[0] == {"a wise owl"}


@pytest.mark.once
def test_a_board_is_searched_shows_the_price_that_it_is_sorted_by_and_keeps_names_apart(
    site_without_worker, cli, browser, tmp_path
):
    names = [f"Wide-Model-{n:02}-preview" for n in range(16)]
    make_benchmark(models=names)
    rows = [
        f"p{p},{name},{3 + n % 4 / 50 + p / 9}" for p in range(3) for n, name in enumerate(names)
    ]
    (ratings := tmp_path / "ratings.csv").write_text("\n".join(["prompt,model,score", *rows]))
    rows = [f"{name},0.0{1 + n % 5}" for n, name in enumerate(names)]
    (cards := tmp_path / "cards.csv").write_text("\n".join(["model,price", *rows]))
    assert cli("model", "cards", "shapes", cards).code == 0
    assert cli("import", ratings, "--benchmark", "shapes").code == 0
    for scheme in ("light", "dark"):
        page = browser.new_page(color_scheme=scheme, **PHONE)
        for path in (
            "",
            "benchmarks/shapes/models/" + names[0],
            "benchmarks/shapes/boards/ratings",
        ):
            page.goto(f"{site_without_worker.url}/{path}/".replace("//", "/").replace(":/", "://"))
            clean(page)
    for width in (1280, 375):
        page.set_viewport_size({"width": width, "height": 667})
        assert page.locator(".chart .name:visible").count() > 1
        assert page.evaluate(OVERLAPS, ".chart .name") == 0
    expect(page.locator("select:visible")).to_have_count(0)
    page.get_by_label("Search").fill("model-03")
    expect(shown := page.locator(".ranking tbody tr:visible")).to_have_count(1)
    page.get_by_text("More", exact=True).click()
    page.get_by_label("Sort by").select_option("price")
    expect(shown.get_by_text("$0.04 an image")).to_be_visible()
    clean(page)
