"""The digest as text, as Markdown and as a page."""

import re

import pytest
from markdown_it import MarkdownIt

from rifflebox.detectors.own_output import is_printed_by_us
from rifflebox.schemas.digest import DigestException, DigestTheme, ThemePart
from rifflebox.sinks.render import outline
from rifflebox.sinks.render.digest import print_digest
from rifflebox.sinks.render.html import to_html
from rifflebox.sinks.render.markdown import as_text, to_markdown
from rifflebox.sinks.render.terminal import make_console
from tests.support import BILLING, CRASH, LOGIN, days, feed, messages, usual

MARKDOWN = MarkdownIt("gfm-like", {"html": True})
HOSTILE = [
    '<img src=x onerror="document.title=1"><script>document.title=1</script>',
    "[click](https://evil.example/a) ![x](//evil.example/b.png) www.evil.example",
    "**bold** _it_ `code` ~~gone~~ | cell | &lt; \\ # one",
    "{{ 7 * 7 }} </bdi></blockquote> \u202e @team",
]


@pytest.fixture
def hostile(box):
    """Screening would hold some of these, and must not be all that stands in the way."""
    feed(box, usual(1, 12) + days(11, 12, CRASH, 10))
    box.watch("camera")
    digest, text = box.digest(), " ".join(HOSTILE)
    words = {"title", "label", "text", "why", "phrase", "scope"}

    def poisoned(value):
        if isinstance(value, dict):
            return {key: text if key in words else poisoned(each) for key, each in value.items()}
        return [poisoned(each) for each in value] if isinstance(value, tuple) else value

    fields = poisoned(digest.model_dump())
    fields["exceptions"][0] |= {"events": [text], "key_words": [text]}
    return type(digest).model_validate(fields)


def test_users_text_stays_text_in_the_page(hostile, page):
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.set_content(to_html(hostile, everything=True))
    assert page.locator("script, img, a").count() == 0 and requests == []
    title = page.locator(".alert h3").inner_text()
    assert HOSTILE[0] in title and "{{ 7 * 7 }}" in title and "<U+202E>" in title


def test_users_text_stays_text_in_markdown(hostile, page):
    page.set_content(MARKDOWN.render(to_markdown(hostile, everything=True)))
    assert page.locator("script, img, a, s").count() == 0
    assert page.locator("h1").count() == 1
    assert page.locator("table").last.locator("tbody tr").first.locator("td").nth(1).inner_text().isdigit()


@pytest.mark.parametrize("text", [*HOSTILE[:3], "1. first", "- dash", "a.com/x|y", "===", "> quoted", "a\\"])
def test_markdown_shows_exactly_what_was_written(text, page):
    page.set_content(MARKDOWN.render(as_text(text)))
    assert page.locator("body").inner_text() == text
    assert page.locator("body *:not(p, code)").count() == 0


@pytest.mark.parametrize("width", [360, 1280])
def test_the_page_leads_with_the_alert_and_unfolds_its_evidence(cli, demo_store, page, width):
    page.set_viewport_size({"width": width, "height": 900})
    page.set_content(cli("digest", "--format", "html", "--store", demo_store).out)
    alert = page.locator("section").first
    assert "sync" in alert.locator("h3").inner_text()
    assert 0 < alert.locator("rect.on").count() < alert.locator("rect").count() / 2
    assert not alert.locator("details blockquote").first.is_visible()
    alert.locator("summary").first.click()
    assert alert.locator("details blockquote").first.is_visible()
    assert page.evaluate("document.documentElement.scrollWidth") <= width


@pytest.mark.parametrize("form", ["text", "markdown", "html"])
def test_each_form_copes_with_no_times_and_an_empty_range_and_is_known_as_our_own(cli, box, form):
    feed(box, messages(LOGIN))
    box.watch("login")
    printed = cli("digest", "--format", form).out
    assert "No message has a time" in printed and "ogin" in printed and is_printed_by_us(printed)
    assert "no messages in that range" in cli("digest", "--format", form, "--since", "2030-01-01").out


@pytest.fixture
def arranged(box):
    """A real digest, with themes whose order and sizes do not depend on the model."""
    feed(box, messages(LOGIN + BILLING))
    digest, concepts = box.digest(), []

    def theme(ref, label, total, other, *parts):
        own = [ThemePart(id=key, label=name, kind=kind, messages=size) for key, name, kind, size in parts]
        concepts.extend(digest.concepts[0].model_copy(update=dict(it) | {"voices": it.messages}) for it in own)
        return DigestTheme(id=ref, label=label, messages=total, other=other, concepts=own)

    liked = [(f"c{n}", f"Calendar delight {n}", "praise", 50 - n) for n in (2, 3, 4)]
    themes = (
        theme("t1", "Looks", 300, 0, ("c1", "Beautiful design", "praise", 300)),
        theme("t2", "Calendar", 170, 17, *liked, ("c5", "Calendar is confusing", "problem", 12)),
        theme(None, "Add an export", 20, 0, ("c6", "Add an export", "request", 20)),
    )
    quotes = [
        digest.concepts[0].quotes[0].model_copy(update={"text": text}) for text in ("I adore it", "It baffles me")
    ]
    dispute = DigestException(
        kind="dissent", ref="c5", title="", why="", alert=False, events=["m"] * 60, concepts=("c2", "c5"), quotes=quotes
    )
    changes = {"messages": 1_000, "themes": themes, "concepts": tuple(concepts), "exceptions": (dispute,)}
    return digest.model_copy(update=changes)


def as_printed(digest):
    with (console := make_console()).capture() as printed:
        print_digest(console, digest)
    return printed.get()


def test_what_is_wrong_or_wanted_leads_and_is_shown_under_its_theme(arranged):
    entries = outline.theme_entries(arranged)
    assert [each.theme.label for each in entries] == ["Add an export", "Calendar", "Looks"]
    assert [each.id for each in entries[1].concepts] == ["c2", "c3", "c5", "c4"]


def test_a_theme_has_its_concepts_and_its_other_in_each_form(arranged, page):
    page.set_content(to_html(arranged))
    forms = [as_printed(arranged), page.locator(".themes").inner_text()]
    page.set_content(MARKDOWN.render(to_markdown(arranged)))
    for form in (*forms, page.locator("table").last.inner_text()):
        said = " ".join(form.partition("THEMES")[2].split() or form.split())
        assert said.count("Add an export") == 1 and "Calendar delight 4" not in said
        assert re.search(r"Calendar\D*(t2\) )?170 17% .*confusing.* 12 1.2% .*[Oo]ther.* 17 1.7% .*Looks", said)
        assert re.search("problem Calendar is confusing|Calendar is confusing · problem", said)


def test_a_dispute_is_two_concepts_side_by_side_with_a_quote_each(arranged, page):
    titles = r"^c2 +Calendar delight 2 +│ c5 +Calendar is confusing\n +48 messages +│ +12 messages\n"
    assert re.search(titles + r" +“I adore it” +│ +“It baffles me”$", as_printed(arranged), re.MULTILINE)
    assert "| 48 messages | 12 messages |\n| “I adore it” | “It baffles me” |" in to_markdown(arranged)
    page.set_content(to_html(arranged))
    left, right = page.locator(".dispute > div").all()
    assert "I adore it" in left.inner_text() and "It baffles me" in right.inner_text()
    assert left.bounding_box()["y"] == right.bounding_box()["y"]


@pytest.mark.parametrize("form", ["text", "markdown", "html"])
def test_near_misses_and_details_wait_for_all_but_unread_rows_do_not(cli, box, tmp_path, form):
    pair = ["The tax export rounds every figure wrongly", "Figures in the tax export are rounded wrongly"]
    feed(box, usual(1, 4) + messages(pair, "tax", time="2026-03-04"))
    (tmp_path / "bad.csv").write_text("id,text\n1,a,b\n")
    cli("run", "bad.csv")
    brief, full = (" ".join(cli("digest", "--format", form, *more).out.lower().split()) for more in ([], ["--all"]))
    assert "1 row could not be read" in brief and "a few agree" not in brief and "bare praise" not in brief
    near = full.partition("a few agree")[2]
    assert all(text.lower() in near for text in pair) and "bare praise" in full
    assert form == "text" or "rifflebox" not in brief


def test_a_digest_of_one_theme_says_so(cli, demo_store):
    theme = next(each["id"] for each in cli("themes", "--format", "json", "--store", demo_store).lines if each["id"])
    assert f"theme {theme} · " in cli("digest", "--theme", theme, "--store", demo_store).out
