"""A curator's work on residuals, proposals and concepts, in Chromium."""

import pytest
from playwright.sync_api import expect

from tests.console.test_browser import press, sign_in

pytestmark = pytest.mark.browser


def test_residuals_are_found_ticked_and_given_any_concept_or_a_new_one(site, full, page):
    sign_in(page, site, "curator")
    page.goto(f"{site.url}/residuals")
    page.get_by_label("Search these messages").fill("recipe")
    press(page, "Search")
    found = [each.get_attribute("value") for each in page.locator("[name=events]").all()]
    assert len(found) > 2 and all("recipe" in full.show(ref).event.text.lower() for ref in found)

    page.get_by_label("Select all on this page").check()
    taken = full.concepts()[0]
    page.get_by_label("Or name a new concept").fill(taken.label)
    press(page, "Make it")
    expect(page.get_by_role("alert")).to_contain_text(f"{taken.id} already has that label")
    expect(page.locator("[name=events]:checked")).to_have_count(len(found))
    page.get_by_label("Or name a new concept").fill("About recipes")
    press(page, "Make it")
    assert [each.messages for each in full.concepts() if each.label == "About recipes"] == [len(found)]
    expect(page.locator("[name=events]")).to_have_count(0)
    press(page.get_by_role("status"), "Undo")

    for ref in found[:2]:
        page.get_by_label(f"Choose {ref}", exact=True).check()
    offered = page.locator("[name=concept] option").evaluate_all("all => all.map(each => each.value)")
    assert set(offered[1:]) == {each.id for each in full.concepts() if each.messages}
    page.get_by_label("Add them to").select_option(taken.id)
    press(page, "Add")
    assert [full.show(ref).event.concepts for ref in found[:2]] == [(taken.id,)] * 2


def test_a_proposal_is_rejected_reopened_and_named_and_its_concept_is_unpinned_and_archived(site, full, page):
    proposal = next(each for each in full.proposals() if each.action == "promote")
    sign_in(page, site, "curator")
    page.goto(f"{site.url}/proposals")
    card = page.locator(f"#{proposal.id}")
    topic = card.locator("mark").first.inner_text()
    press(card, "Reject")
    page.get_by_role("link", name="Rejected", exact=True).click()
    expect(card).to_contain_text(topic)
    press(card, "Reopen")

    card.get_by_label("Name the result").fill(full.concepts()[0].label)
    press(card, "Accept")
    expect(page.get_by_role("alert")).to_contain_text("already has that label")
    card.get_by_label("Name the result").fill("Our own topic")
    press(card, "Accept")

    made = full.show(proposal.id).proposal.target
    page.goto(f"{site.url}/concepts/{made}")
    press(page, "Unpin")
    expect(page.locator("h1")).to_have_text("Our own topic")
    press(page, "Archive")
    assert full.show(made).concept.state == "archived"
    press(page, "Bring it back")
    page.locator("summary", has_text="Rename").click()
    press(page, "Drop this name, and use customers’ words")
    expect(page.locator("h1")).not_to_have_text("Our own topic")
