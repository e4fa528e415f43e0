"""Using pages as a browser without scripts would, at a small part of its cost."""

import re
from urllib.parse import parse_qsl, urlsplit

from lxml import html


def opened(reply):
    page = html.document_fromstring(reply.text, base_url=str(reply.url))
    page.set("status", str(reply.status_code))
    return page


def controls(form):
    inside = form.xpath(".//*[@name and not(@form) and not(self::button or self::details)]")
    return [*inside, *form.xpath("//*[@name and @form=$id and not(self::button)]", id=form.get("id", ""))]


def values_of(form):
    values = {}
    for each in controls(form):
        if each.get("type") not in ("checkbox", "radio") or each.checked:
            value = each.value.removeprefix("\n") if each.tag == "textarea" else each.value
            values.setdefault(each.name, []).append(value or "")
    return values


def submit(person, page, button, **typed):
    """Presses the first button with these words. `page` is a path, or what `opened` or `submit` gave."""
    page = opened(person.get(page)) if isinstance(page, str) else page
    pressed = page.xpath("//button[normalize-space()=$words]", words=button)[0]
    form = page.get_element_by_id(pressed.get("form")) if pressed.get("form") else next(pressed.iterancestors("form"))
    values, to = values_of(form) | typed, pressed.get("formaction") or form.get("action") or page.base_url
    if pressed.get("name"):
        values[pressed.get("name")] = pressed.get("value")
    if form.method == "GET":
        return opened(person.get(urlsplit(to).path, params=values, follow_redirects=True))
    return opened(person.post(to, data=values, follow_redirects=True))


def crawl(person, of_a_kind=1):
    """Each page that links lead to, by its address. Of those that differ only in an id, it takes a few."""
    waiting, kinds, seen = ["/"], [], {"/"}
    for address in waiting:
        reply = person.get(address, follow_redirects=True)
        if not reply.headers["content-type"].startswith("text/html"):
            continue
        yield address, (page := opened(reply))
        for link in page.xpath("//a[starts-with(@href, '/')]/@href"):
            link = link.partition("#")[0]
            if link not in seen and kinds.count(kind := _kind_of(link)) < (of_a_kind if "{}" in kind[0] else 1):
                seen.add(link), kinds.append(kind), waiting.append(link)


def _kind_of(link):
    """Its path, and for a page of a list, which of its tabs it is."""
    path, _, query = link.partition("?")
    tab = [each for each in parse_qsl(query) if each[0] in ("all", "state")]
    return re.sub(r"(?<=\w)/[^/]*\d[^/]*", "/{}", path), tab
