"""The published folder, served by any web server under any path."""

import re
import socket
import subprocess
import sys
from html import unescape
from urllib.parse import unquote

import httpx
import pytest
from playwright.sync_api import expect

from benchmarks.images.addresses import image_url
from benchmarks.models import Model, Observer, Output, Prompt, Score
from imagejury.workflows.static_site import addresses
from tests.factories import make_benchmark
from tests.processes import eventually

pytestmark = pytest.mark.once
PRIVATE, WORKER, HIDDEN_LABEL = "midjourney", "A2WORKERID", "7777"
SPACE = "https://lab-board.static.hf.space"


@pytest.fixture
def published(shared, cli, tmp_path):
    cli("import", shared / "avt", "--benchmark", "avt")
    cli("boards", "delete", "avt", "ratings.realism", "--yes")
    make_benchmark("unasked", models=["quokka"])
    cli("model", "set", "avt", "dall-e", "--price", "0.02", "--organisation", "Zeta")
    cli("model", "set", "avt", "glide", "--price", "0.001", "--organisation", "Alpha")
    Model.objects.filter(name=PRIVATE).update(public=False)
    Observer.objects.filter(name="r001").update(name=WORKER)
    Prompt.objects.filter(key="p01").update(split="test")
    Score.objects.filter(output__prompt__key="p01").update(value=HIDDEN_LABEL)
    cli("benchmark", "set", "avt", "--hide-split", "test")
    cli("snapshot", "avt")
    folder = tmp_path / "some" / "path"
    assert cli("publish", "avt", "--output", folder, "--url", SPACE).code == 0
    return folder


def test_it_hides_what_the_site_hides_and_works_in_a_browser_without_another_host(
    published, tmp_path, page
):
    files = [each for each in published.rglob("*") if each.is_file()]
    for file in (
        each for each in files if each.suffix in (".html", ".csv", ".json", ".tex", ".bib")
    ):
        text = file.read_text()
        assert not re.search(
            rf"(?i){PRIVATE}|{WORKER}|quokka|unasked|[>, ]{HIDDEN_LABEL}\b", text
        ), file
        assert "127.0.0.1" not in text and "is queued" not in text, file
        for link in re.findall(r'(?:href|src)="(?!https?:|#)([^"#]+)', text):
            assert link[0] != "/" and (file.parent / unquote(unescape(link))).is_file(), (
                file,
                link,
            )
    (cited,) = re.findall(rf"url = {{{SPACE}/(.*)}}", next(published.rglob("*.bib")).read_text())
    assert (published / cited).is_file() and "*.jpg filter=lfs" in (
        published / ".gitattributes"
    ).read_text()
    hidden = Output.objects.filter(model__name=PRIVATE)
    assert not any((published / addresses.file_of(image_url(o.image))).exists() for o in hidden)

    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [sys.executable, "-m", "http.server", "-b", "127.0.0.1", "-d", tmp_path, str(port)]
    root, faults = f"http://127.0.0.1:{port}/some/path/", []
    page.on("request", lambda sent: sent.url.startswith(root) or faults.append(sent.url))
    page.on("response", lambda reply: reply.status < 400 or faults.append(reply.url))
    with subprocess.Popen(command, stderr=subprocess.DEVNULL, stdout=subprocess.DEVNULL) as server:
        try:
            eventually(lambda: answers(root))
            page.goto(root)
            page.get_by_role("link", name="avt").click()
            page.get_by_role("link", name="Filters, details and downloads").click()
            page.get_by_text("More", exact=True).click()
            page.get_by_label("Sort by").select_option("Cheapest")
            expect(page.locator(".ranking tbody th").first).to_contain_text("glide")
            page.locator("[data-filter=organisation]").select_option("Zeta")
            expect(page.locator(".ranking tbody tr:visible")).to_have_count(1)
            page.get_by_label("Rank by").focus()
            page.keyboard.press("ArrowDown")
            expect(page.get_by_role("columnheader", name="Win rate")).to_be_visible()
            expect(page.get_by_label("Rank by")).to_be_focused()
            expect(page.get_by_role("link", name="Head to head")).to_be_visible()
            kinds = {
                re.sub(r"(with/../)?\w+\.html|models/[^/]+|ratings\.\w+", "", str(f)): f
                for f in files
                if f.suffix == ".html"
            }
            for file in kinds.values():
                page.goto(root + str(file.relative_to(published)))
            assert len(kinds) > 10 and faults == []
        finally:
            server.terminate()


def answers(url):
    try:
        return httpx.get(url).is_success
    except httpx.TransportError:
        return False
