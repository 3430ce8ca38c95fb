"""Building a form, answering it and reading its boards."""

import pytest
import yaml
from playwright.sync_api import expect

from annotation.models import Study
from annotation.protocols.forms import files as form_files
from annotation.protocols.forms import reading
from annotation.studies import lifecycle
from tests.annotation.crowd import rich_benchmark
from tests.annotation.forms.samples import DEFECTS, PAIR
from tests.browser.checks import PHONE, findings, overflows, sign_in, sound
from tests.browser.rating import begin, press, ready
from tests.browser.test_rating import drag_a_finger
from tests.factories import make_benchmark, png
from tests.processes import eventually

pytestmark = pytest.mark.once
NEW = "/manage/benchmarks/shapes/new-study/?design=form"
REASON = "Sus manos: 6 dedos? Surely zero luck + x."


def card(page, number):
    return page.get_by_role("group", name=f"Question {number}")


def places(page, selector):
    return page.locator(selector).evaluate_all("all => all.map(e => e.getBoundingClientRect().x)")


def build(page):
    """The form `DEFECTS`, by hand."""
    for number, (name, kind, text) in enumerate(
        [
            ("match", "", ""),
            ("defect", "One choice", "The worst defect?"),
            ("where", "Boxes", ""),
            ("why", "Free text", ""),
        ],
        1,
    ):
        own = card(page, number)
        if kind:
            page.get_by_role("button", name="Add a question").click()
            own.get_by_label("Kind").select_option(label=kind)
            own.get_by_label("What is asked").fill(text)
        own.get_by_text("More").click()
        own.get_by_label("Name, in answers").fill(name)
    card(page, 2).get_by_label("Option 1", exact=True).click()
    page.keyboard.type("none\nhands\nface")
    card(page, 3).get_by_label("When it is asked").select_option(
        label="Ask it only after “The worst defect?”"
    )
    for option in ("hands", "face"):
        card(page, 3).get_by_label(option).check()
    card(page, 4).get_by_label("Optional").check()


def test_build_a_form_rate_by_keyboard_and_in_spanish_on_a_phone_and_read_its_boards(
    page, browser, site, admin_user, tmp_path
):
    make_benchmark(prompts=1, models=("alpha", "beta"))
    sign_in(page, site, admin_user)
    page.goto(site.url + NEW)
    build(page)
    screen = page.frame_locator("#screen iframe:not(.coming)")
    expect(screen.locator("#question")).to_contain_text("Why?")
    page.set_input_files(
        "#pictures", {"name": "six fingers.png", "mimeType": "image/png", "buffer": png("teal")}
    )
    expect(screen.locator("#guide img")).to_have_js_property("naturalWidth", 64)
    assert findings(page) == []
    sound(page)
    with page.expect_download() as download:
        page.get_by_role("button", name="Save the questions").click()
    download.value.save_as(saved := tmp_path / "saved.yaml")
    assert form_files.read(saved) == reading.design(yaml.load(DEFECTS, yaml.CBaseLoader))
    card(page, 4).get_by_role("button", name="Remove").click()
    page.set_input_files("#form-file", saved)
    expect(card(page, 4)).to_be_visible()
    page.get_by_role("button", name="Open the study").click()
    page.get_by_role("link", name="Languages").click()
    page.get_by_label("The worst defect?").fill("¿El peor defecto?")
    page.get_by_label("hands").fill("manos")
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_text("Saved.")).to_be_visible()
    sound(page)

    study = Study.objects.get()
    begin(page, site, study)
    press(page, "2", "2", "n", "Enter")
    page.keyboard.type(REASON[:10])
    page.locator("#stage").click()
    page.keyboard.type(REASON[10:] + "\nsurely")
    ready(page)
    press(page, "3", "1", "Enter")
    expect(page.locator("#end")).to_contain_text("Your 2 answers are saved")
    box = {"x": 0.4, "y": 0.4, "width": 0.2, "height": 0.2}
    assert [each.answer for each in study.judgments.order_by("pk")] == [
        {"match": 2, "defect": "hands", "where": [box], "why": REASON},
        {"match": 3, "defect": "none"},
    ]

    phone = browser.new_page(**PHONE, locale="es-MX")
    phone.goto(site.url + lifecycle.invite_path(study))
    phone.get_by_role("button", name="Empezar").tap()
    for _ in range(2):
        ready(phone)
        phone.get_by_role("button", name="Partly").tap()
        expect(phone.locator("#question")).to_have_text("¿El peor defecto?")
        phone.wait_for_timeout(350)  # Or it is the second half of a double tap.
        phone.get_by_role("button", name="manos", exact=True).tap()
        drag_a_finger(phone, (0.2, 0.2), (0.4, 0.4), (0.5, 0.5))
        phone.get_by_role("button", name="Siguiente").tap()
        phone.get_by_role("textbox").fill("Seis dedos")
        assert not overflows(phone)
        phone.wait_for_timeout(350)
        phone.get_by_role("button", name="Listo").tap()
    expect(phone.locator("#end")).to_contain_text("Tus 2 respuestas")

    page.goto(f"{site.url}/benchmarks/shapes/boards/{study.name}.defect.hands/")
    expect(page.locator(".facts")).to_contain_text("4 scores")
    assert sorted(
        map(float, page.locator("td.score").evaluate_all("all => all.map(e => e.firstChild.data)"))
    ) == [0.5, 1]
    page.get_by_text("More", exact=True).click()
    page.get_by_label("Language").select_option("es")
    expect(page.locator(".facts")).to_contain_text("2 scores")
    sound(page)


def test_every_kind_is_accessible_and_in_arabic_left_stays_left(browser, site_without_worker):
    more = [
        {"name": "mood", "kind": "choices", "options": ["calm", "dark"], "not_applicable": True},
        {"name": "style", "options": ["photo", "drawing"], "required": False},
        {"kind": "elements"},
        {"name": "where", "kind": "boxes", "tags": ["face", "hand"]},
        {"name": "why", "kind": "text"},
    ]
    form = PAIR | {"questions": [PAIR["questions"][1], PAIR["questions"][0], *more]}
    study = lifecycle.create(rich_benchmark(prompts=1), form=form, max_tasks=1)
    page = browser.new_page(
        viewport={"width": 1280, "height": 800}, locale="ar", color_scheme="dark"
    )
    begin(page, site_without_worker, study)
    assert page.locator("html").get_attribute("dir") == "rtl"
    assert all(
        places(page, each) == sorted(places(page, each))
        for each in ("#stage img", "#form .choices button")
    )
    for keys in ("ArrowLeft", "1 3", "2 Enter x", ". 1", "y n n y", "n 2 Enter Enter"):
        assert findings(page) == [], keys
        page.set_viewport_size(PHONE["viewport"])
        assert findings(page) == [] and not overflows(page), keys
        page.set_viewport_size({"width": 1280, "height": 800})
        press(page, *keys.split())
    assert findings(page) == []
    page.keyboard.type("لأن\n")
    answer = eventually(study.judgments.first).answer
    assert answer.pop("where_left")[0]["tag"] == "hand" and answer == {
        **{
            "best": "left",
            "sharp_left": 1,
            "sharp_right": 3,
            "mood_left": ["dark"],
            "mood_right": "n/a",
        },
        **{"style_right": "photo", "where_right": [], "why": "لأن"},
        **{
            "elements_left_0": 1,
            "elements_left_1": 0,
            "elements_right_0": 0,
            "elements_right_1": 1,
        },
    }


def test_a_new_edition_opens_beside_the_task_and_the_page_corrects_wording(
    page, browser, site_without_worker, admin_user
):
    study = lifecycle.create(
        make_benchmark(), form=yaml.load(DEFECTS, yaml.CBaseLoader), instructions="Old rule."
    )
    begin(page, site_without_worker, study)
    press(page, "2", "?")
    expect(page.locator("#guide")).to_contain_text("Old rule.")
    assert findings(page) == []
    press(page, "Escape")

    staff = browser.new_page()
    sign_in(staff, site_without_worker, admin_user)
    staff.goto(f"{site_without_worker.url}/manage/studies/{study.name}/wording/")
    expect(card(staff, 2).get_by_label("Kind")).to_be_disabled()
    card(staff, 2).get_by_label("Option 2", exact=True).fill("hands or feet")
    staff.get_by_label("Guidelines").fill("New **rule**.")
    staff.get_by_role("button", name="Save", exact=True).click()
    expect(staff.get_by_text("now shown edition 2")).to_be_visible()
    sound(staff)

    press(page, "1", "Enter")
    eventually(study.judgments.exists)
    page.wait_for_load_state("networkidle")
    ready(page)
    press(page, "1", "1", "Enter")
    expect(page.locator("#guide strong")).to_be_visible()
    ready(page)
    press(page, "1")
    expect(page.locator("#form")).to_contain_text("hands or feet")
    press(page, "2", "Enter", "Enter")
    eventually(lambda: study.judgments.count() == 3)
    assert [(e.edition, e.answer["defect"]) for e in study.judgments.order_by("pk")] == [
        (1, "none"),
        (1, "none"),
        (2, "hands"),
    ]
