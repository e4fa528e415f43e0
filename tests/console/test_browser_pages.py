"""Every page that a link leads to is plain and can be read, in light and dark, on a desktop and a small phone."""

import re
from enum import EnumType
from pathlib import Path

import pytest
from lxml import html

from rifflebox.schemas import vocabulary
from tests.code.checkouts import commit
from tests.code.test_places import FILES
from tests.console.browsing import crawl, opened, submit
from tests.console.world import add_know_how, serving
from tests.support import LOGIN, copy_of

FAULTS = Path(__file__).with_name("legibility.js").read_text(encoding="utf-8")
CODES = {
    word for kind in vars(vocabulary).values() if isinstance(kind, EnumType) for word in kind if re.search("[-_]", word)
}
INTERNAL = re.compile(
    r"\b(residuals?|unmatched|likeness|similarity|cosine|centroids?|centres?|neighbours?|vectors?|embeddings?|spans?"
    r"|events|boilerplate|tentative|contested|outranked|discard|flush|batch-full|consolidat\w+|ledger|provenance|diff"
    rf"|{'|'.join(CODES)})\b|(?<!\S)--[a-z]+|`",
    re.IGNORECASE,
)
# What people wrote, and settings, are not ours to word.
OURS = "[not(ancestor::pre or ancestor::code or ancestor::textarea or ancestor::blockquote or ancestor::*[@dir])]"


def internal_words(page):
    texts = page.xpath(f"//title/text() | //body//text(){OURS} | //@title | //@placeholder | //@aria-label")
    return {" ".join(text.split())[:160] for text in texts if INTERNAL.search(text)}


@pytest.fixture(scope="module")
def crawled(world_store, tmp_path_factory):
    """The pages by their addresses, and their styles."""
    folder = tmp_path_factory.mktemp("crawled")
    with copy_of(world_store, folder / "store") as box, serving(folder / "store", works=False) as site:
        commit(folder / "app", FILES | {"exports.py": f"def export(): raise OSError({LOGIN[0]!r})"})
        box.map_code(str(folder / "app"))
        box.assign("i2", owner="admin", ticket="https://example.com/issues/1", fixed_at="2026-03-12", note="A fix")
        box.assign("c1", owner="admin", status="in-progress")
        add_know_how(box)
        pages = dict(crawl(admin := site.person("admin"), of_a_kind=2))
        assert {"/residuals", "/log?all=true", "/rejects", "/define"} <= pages.keys()
        assert [address for address, page in pages.items() if page.get("status") != "200"] == []
        pages |= {
            each: opened(admin.get(each))
            for each in ("/commits/k2", "/residuals?reason=no-content", "/code?symbol=log")
        }
        pages["a refusal"] = submit(admin, "/concepts/c1", "Merge them")
        pages["a preview"] = submit(admin, pages["/sources"], "Preview the rollback", source="feedback")
        pages["a notice"] = submit(admin, pages["a refusal"], "Save the name", label="Internationalised authentication")
        sheets = dict.fromkeys(href for it in pages.values() for href in it.xpath("//link[@rel='stylesheet']/@href"))
        return pages, "".join(admin.get(href).text for href in sheets)


def test_no_page_uses_an_internal_word(crawled):
    pages = {address: page for address, page in crawled[0].items() if address != "/reference"}  # that is the API's
    found = {text: address for address, page in pages.items() for text in internal_words(page)}
    assert not found, "\n".join(f"{text}, on {address}" for text, address in found.items())


def test_every_form_can_be_found_again_when_it_is_refused(crawled):
    for address, page in crawled[0].items():
        keys = page.xpath("//input[@name='_form']/@value")
        assert len(set(keys)) == len(page.xpath("//form[starts-with(@action, '/do/')]")), address


@pytest.mark.browser
def test_text_has_contrast_and_no_word_breaks_and_nothing_overflows(crawled, page):
    (pages, styles), found = crawled, {}
    # One document takes each page's body in turn, which costs far less than loading each.
    page.set_content(f"<!doctype html><style>{styles}</style>")
    for scheme, width in (("light", 360), ("dark", 1200)):
        page.emulate_media(color_scheme=scheme)
        page.set_viewport_size({"width": width, "height": 800})
        for address, each in pages.items():
            faults = page.evaluate(FAULTS, html.tostring(each, encoding="unicode"))
            found |= {f"{scheme}: {fault}": address for fault in faults}
    assert not found, "\n".join(f"{fault}, on {address}" for fault, address in found.items())
