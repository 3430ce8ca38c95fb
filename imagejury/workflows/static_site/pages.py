"""Turns a page of the live site into one that needs no server."""

from collections.abc import Callable
from typing import Any
from urllib.parse import urlencode, urljoin, urlsplit

from selectolax.lexbor import LexborHTMLParser

#: Given an address of the live site, the link to its copy, or None if it has none.
Link = Callable[[str], str | None]


def rewritten(html: str, address: str, link: Link, absolute: Link) -> str:
    """Make links relative, and take out what would lead nowhere."""
    page: Any = LexborHTMLParser(html)
    for form in page.css("form"):
        _rewrite_form(form, address, link)
    tabs, menus = ({e.mem_id for e in page.css(f".{kind} a")} for kind in ("tabs", "menu"))
    for tag in page.css("[href], [src]"):
        name = "href" if "href" in tag.attrs else "src"
        target, mark, fragment = (tag.attrs[name] or "").partition("#")
        parts = urlsplit(target)
        if parts.scheme or parts.netloc or (mark and not target):
            continue
        wanted = target if target.startswith("/") else urljoin(address, target)
        # A tab or a menu's entry that is not copied with these filters leads there without them.
        leads_on = tag.mem_id in tabs or tag.mem_id in menus
        if found := link(wanted) or (leads_on and link(wanted.partition("?")[0])):
            tag.attrs[name] = found + mark + fragment
        elif tag.tag == "a" and "button" not in _classes(tag) and tag.mem_id not in tabs:
            tag.unwrap(delete_empty=True)
        else:
            tag.decompose(recursive=False)
    for tag in page.css('meta[property="og:image"]'):
        parts = urlsplit(tag.attrs["content"])
        if found := absolute(parts.path + (f"?{parts.query}" if parts.query else "")):
            tag.attrs["content"] = found
        else:
            tag.decompose(recursive=False)
    return str(page.html)


def _rewrite_form(form: Any, address: str, link: Link) -> None:
    """Each choice of a filter becomes a link to its page. A form with no such choice goes."""
    path = address.partition("?")[0]
    selects = form.css("select[name]") if "data-autosubmit" in form.attrs else []
    chosen = {
        each.attrs["name"]: _value(each.css_first("[selected]") or each.css_first("option"))
        for each in selects
        if each.css_first("option")
    }
    for select in selects:
        for option in select.css("option"):
            own = {select.attrs["name"]: _value(option)}
            # With the other choices as they are if that page is copied, and else by itself.
            found = link(f"{path}?{urlencode(chosen | own)}") or link(f"{path}?{urlencode(own)}")
            if found:
                option.attrs["data-href"] = found
            else:
                option.decompose(recursive=False)
        if len(select.css("option")) < 2:
            (select.parent if select.parent.tag == "label" else select).decompose(recursive=False)
    for control in form.css("input:not([data-search]), noscript, button"):
        control.decompose(recursive=False)
    if not form.css("select, input"):
        form.decompose(recursive=False)


def _value(option: Any) -> str:
    return str(option.attrs["value"] or "" if "value" in option.attrs else option.text(strip=True))


def _classes(tag: Any) -> list[str]:
    return str(tag.attrs.get("class") or "").split()
