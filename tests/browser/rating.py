"""Drives the rating screen."""

from playwright.sync_api import expect

from annotation.studies import lifecycle


def begin(page, site, study):
    page.goto(site.url + lifecycle.invite_path(study))
    expect(page.locator("#start")).to_be_enabled()
    press(page, "Enter")
    ready(page)


def ready(page):
    expect(page.locator("#form .choices")).to_be_visible()


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)
