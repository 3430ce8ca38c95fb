"""An admin's first mistakes, put right in the browser."""

import pytest
from playwright.sync_api import expect

from benchmarks.models import Benchmark
from tests.benchmarks.sample_files import PLAIN, write
from tests.browser.checks import press, sign_in, sound

pytestmark = pytest.mark.once

WRONG = "prompt,model,rater,dimension,value\n007,Alpah,cy,quality,5\nNA,Alpah,cy,quality,5\n"


def test_a_wrong_file_is_seen_on_the_board_and_taken_back(site, page, admin_user, cli, tmp_path):
    cli("import", write(tmp_path / "right", PLAIN), "--benchmark", "b")
    board, ranked = f"{site.url}/benchmarks/b/boards/ratings.quality/", "table.ranking tbody th a"
    sign_in(page, site, admin_user)
    page.goto(f"{site.url}/manage/benchmarks/b/history/")
    page.get_by_role("link", name="Import more").click()
    page.locator("input[name=file]").set_input_files(
        write(tmp_path, {"ratings.csv": WRONG}) / "ratings.csv"
    )
    expect(page.get_by_label("Benchmark")).to_have_value("b")
    press(page, "Check the files")
    press(page, "Import")
    expect(page.get_by_role("link", name="Undo")).to_be_visible()
    page.goto(board)
    expect(page.locator(ranked)).to_contain_text(["Alpah", "beta", "alpha"])

    page.goto(f"{site.url}/manage/benchmarks/b/")
    page.get_by_role("link", name="Data", exact=True).click()
    page.get_by_role("link", name="History").click()
    sound(page)
    page.get_by_role("link", name="Undo").first.click()
    expect(page.get_by_text("2 labels by people")).to_be_visible()
    sound(page)
    press(page, "Undo the import")
    expect(page.get_by_text("Undone", exact=True)).to_be_visible()
    page.goto(board)
    expect(page.locator(ranked)).to_have_text(["beta", "alpha"])

    page.goto(f"{site.url}/manage/benchmarks/b/contents/")
    sound(page)
    page.get_by_role("link", name="Rename b", exact=True).click()
    sound(page)
    page.get_by_label("New name").fill("trial")
    press(page, "Rename")
    page.get_by_role("link", name="Delete trial").click()
    page.get_by_label("type trial").fill("trial")
    sound(page)
    press(page, "Delete the benchmark")
    expect(page.get_by_text("The benchmark trial is deleted.")).to_be_visible()
    assert not Benchmark.objects.exists()
