"""Turns a page of the live site into one that needs no server."""

from collections.abc import Callable
from typing import Any
from urllib.parse import urlencode, urljoin, urlsplit

from bs4 import BeautifulSoup

#: Given an address of the live site, the link to its copy, or None if it has none.
Link = Callable[[str], str | None]


def rewritten(html: str, address: str, link: Link, absolute: Link) -> str:
    """Make links relative, and take out what would lead nowhere."""
    page: Any = BeautifulSoup(html, "html.parser")
    for form in page.find_all("form"):
        _rewrite_form(form, address, link)
    for tag in page.select("[href], [src]"):
        name = "href" if tag.has_attr("href") else "src"
        target = urlsplit(tag[name])
        if target.scheme or target.netloc or tag[name].startswith("#"):
            continue
        wanted = urljoin(address, tag[name].partition("#")[0])
        # A tab or a menu's entry that is not copied with these filters leads there without them.
        leads_on = tag.name == "a" and tag.find_parent(class_=("tabs", "menu"))
        if found := link(wanted) or (leads_on and link(wanted.partition("?")[0])):
            tag[name] = found + (f"#{target.fragment}" if target.fragment else "")
        elif (
            tag.name == "a"
            and "button" not in tag.get("class", ())
            and not tag.find_parent(class_="tabs")
        ):
            tag.unwrap()
        else:
            tag.decompose()
    for tag in page.select('meta[property="og:image"]'):
        target = urlsplit(tag["content"])
        if found := absolute(target.path + (f"?{target.query}" if target.query else "")):
            tag["content"] = found
        else:
            tag.decompose()
    return str(page)


def _rewrite_form(form: Any, address: str, link: Link) -> None:
    """Each choice of a filter becomes a link to its page. A form with no such choice goes."""
    path = address.partition("?")[0]
    selects = form.select("select[name]") if form.has_attr("data-autosubmit") else []
    chosen = {
        each["name"]: _value(each.find(selected=True) or each.option)
        for each in selects
        if each.option
    }
    for select in selects:
        for option in select.find_all("option"):
            own = {select["name"]: _value(option)}
            # With the other choices as they are if that page is copied, and else by itself.
            found = link(f"{path}?{urlencode(chosen | own)}") or link(f"{path}?{urlencode(own)}")
            if found:
                option["data-href"] = found
            else:
                option.decompose()
        if len(select.find_all("option")) < 2:
            (select.find_parent("label") or select).decompose()
    for control in form.select("input:not([data-search]), noscript, button"):
        control.decompose()
    if not form.select("select, input"):
        form.decompose()


def _value(option: Any) -> str:
    return str(option.get("value", option.get_text(strip=True)))
