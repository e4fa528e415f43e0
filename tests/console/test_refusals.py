"""A refused form comes back on its own page, with what was typed and the problem."""

import pytest

from rifflebox.console.wording import for_a_page
from tests.console.browsing import submit, values_of
from tests.console.world import MARKUP
from tests.support import LOGIN, feed, messages


def refused(page, status=422):
    """The problem, and the values of the form that it stands in."""
    problem = page.get_element_by_id("refusal")
    assert page.get("status") == str(status)
    assert all(each.get("open") is not None for each in problem.iterancestors("details"))
    return problem.text_content(), values_of(next(problem.iterancestors("form")))


def test_a_refused_form_comes_back_as_it_was_filled_in_and_can_be_mended(site, full):
    admin, title = site.person("admin", "*"), full.show("c1").concept.label
    page = submit(admin, "/concepts/c1", "Merge them", note=f"twins {MARKUP}")
    problem, values = refused(page)
    assert (problem, values["note"]) == ("Fill in “Merge this into”.", [f"twins {MARKUP}"])
    assert (page.findtext(".//h1/bdi"), page.xpath("//*[@aria-invalid]/@name")) == (title, ["into"])
    assert not page.xpath("//x-evil")

    ticked = page.xpath("//input[@name='events']/@value")[1:3]
    page = submit(admin, page, "Split it", events=ticked, label="Two\x01\u202e")
    assert (refused(page)[1]["events"], refused(page)[1]["label"]) == (ticked, ["Two\ufffd\u202e"])
    assert "A part" in submit(admin, page, "Split it", label="A part").find_class("notice")[0].text_content()

    # The second of two forms for one action.
    page = submit(admin, "/concepts/c1", "Make it, and move there", to="x" * 121)
    assert page.xpath("//form[div[@id='refusal']]//input[@name='to']/@value") == ["x" * 121]

    page = submit(admin, "/tokens", "Make the token", name="shop", role="ingest", expires="", scopes=["new"])
    problem, values = refused(page)
    assert "needs a source" in problem
    assert [values[name] for name in ("name", "role", "expires", "scopes")] == [["shop"], ["ingest"], [""], ["new"]]
    assert page.xpath("//*[@aria-invalid]/@name") == ["source"]
    assert submit(admin, page, "Make the token", source="app").findtext(".//h1") == "Copy it now"

    toml = "\n# </textarea> &amp;\n[batch\n"
    assert refused(submit(admin, "/policy", "Put it in force", toml=toml))[1]["toml"] == [toml]


def test_a_range_that_ends_before_it_starts_keeps_the_page_and_the_rest_of_its_address(site):
    reader, asked = site.person("reader"), {"since": ["2026-03-11"], "through": ["2026-03-02"]}
    page = submit(reader, "/?all=true", "Show", segment=["", "version=1.0"], **asked)
    problem, values = refused(page)
    assert "must start before it ends" in problem and "version=1.0" in values["segment"]
    assert values.items() >= (asked | {"all": ["true"]}).items() and page.find_class("figures")
    assert submit(reader, page, "Show", through="2026-03-12").get("status") == "200"
    periods = {"first": ["2026-03-05", "2026-03-01"], "second": ["2026-03-06", "2026-03-09"]}
    assert refused(submit(reader, "/compare", "Compare periods", **periods))[1].items() >= periods.items()
    assert refused(submit(reader, "/ask", "Ask", q="c999"), 404)[1]["q"] == ["c999"]
    assert "There is no such page." in reader.get("/nowhere?since=1").text


def test_words_typed_into_a_form_that_has_gone_are_shown_on_its_page(site, full):
    curator, proposal = site.person("curator"), next(each.id for each in full.proposals() if each.action == "promote")
    page = submit(curator, f"/proposals/{proposal}", "Save edits", label="First")
    full.reject(proposal, by="bo")
    page = submit(curator, page, "Accept", label="A long thought")
    problem = page.get_element_by_id("refusal")
    assert (page.get("status"), problem.xpath("pre/text()")) == ("409", ["A long thought"])
    assert "bo" in problem.text_content() and page.get_element_by_id(proposal) is not None


def test_a_preview_that_no_longer_holds_is_made_again(site, full):
    guard = site.person("security")
    feed(full, messages(LOGIN[:2], "early"), "forum")
    page = submit(guard, "/sources", "Preview the rollback", source="forum")
    feed(full, messages(LOGIN[2:3], "late"), "forum")
    page = submit(guard, page, "Roll them back", note="spam")
    problem, values = refused(page, 409)
    assert "now matches 3" in problem and (values["note"], values["expect"]) == (["spam"], ["3"])
    feed(full, messages(LOGIN[3:4], "later"), "forum")
    assert "Retracted 4 messages" in submit(guard, page, "Do it, however many match by then").findtext(".//h1")


@pytest.mark.parametrize(
    ("message", "shown"),
    [
        ("Pass --dates year-first or --dates day-first.", "Set “Dates” to year-first or day-first."),
        ("Name it with --column text=NAME.", "Name it with “Text column”."),
        ("Leave the id out with --column id=; or not.", "Leave the id out with id= under “Other columns”; or not."),
        ("If they are edits, pass --allow-edits.", "If they are edits, set “Allow many edits”."),
        ("The scope `a--b` has no c9. See `rifflebox concepts`.", "The scope “a--b” has no c9."),
    ],
)
def test_a_page_names_a_field_where_a_command_names_an_option(message, shown):
    assert for_a_page(message) == shown
