"""A newcomer asks for an account, and an admin lets people in and publishes."""

import pytest
from playwright.sync_api import expect

from benchmarks.models import Benchmark
from tests.browser.checks import press, sign_in, sound
from tests.factories import make_benchmark

pytestmark = pytest.mark.once
SECRET = "correct horse 9"


def test_a_visitor_is_approved_and_a_colleague_invited(
    site_without_worker, browser, page, admin_user
):
    url, visitor = site_without_worker.url, browser.new_page()
    make_benchmark()
    visitor.goto(f"{url}/benchmarks/shapes/submissions/")
    visitor.get_by_role("link", name="Ask for one").click()
    visitor.get_by_label("Username").fill("rae")
    visitor.get_by_label("Who you are").fill("I would like to submit our lab's model.")
    for field in visitor.locator("[type=password]").all():
        field.fill(SECRET)
    sound(visitor)
    press(visitor, "Send the request")
    visitor.get_by_label("Username").fill("rae")
    visitor.get_by_label("Password").fill(SECRET)
    press(visitor, "Sign in")
    expect(visitor.get_by_role("alert")).to_contain_text("still awaits")
    sound(visitor)

    sign_in(page, site_without_worker, admin_user)
    page.goto(f"{url}/manage/")
    sound(page)
    page.get_by_role("link", name="1 request for an account").click()
    sound(page)
    press(page, "Approve")
    visitor.get_by_label("Password").fill(SECRET)
    press(visitor, "Sign in")
    press(visitor, "Sign out")

    page.get_by_label("Username").fill("sam")
    press(page, "Add")
    sound(page)
    visitor.goto(page.locator("#link").inner_text())
    for field in visitor.locator("[type=password]").all():
        field.fill(SECRET)
    sound(visitor)
    press(visitor, "Set it and sign in")
    expect(visitor.get_by_role("link", name="Import")).to_be_visible()


def test_saving_in_an_old_tab_leaves_the_benchmark_private(site_without_worker, page, admin_user):
    make_benchmark()
    Benchmark.objects.update(credit="One\ntwo")
    sign_in(page, site_without_worker, admin_user)
    page.on("dialog", lambda dialog: dialog.accept())
    page.goto(f"{site_without_worker.url}/manage/benchmarks/shapes/settings/")
    Benchmark.objects.update(public=False, credit="Three")
    page.get_by_label("Description").fill("Squares.")
    press(page, "Save")
    expect(page.get_by_label("Credit")).to_have_value("Three")
    sound(page)
    press(page, "Publish")
    expect(page.get_by_text("Anyone can now see")).to_be_visible()
