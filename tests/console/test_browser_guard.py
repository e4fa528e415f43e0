"""Beliefs, the policy and the quarantine in Chromium. The feedback is model-written."""

import pytest
from playwright.sync_api import expect

from tests.console.test_browser import press, sign_in
from tests.console.world import COPIED
from tests.support import INJECTION, feed, messages

pytestmark = pytest.mark.browser


def record(page, statement, subject, since):
    page.get_by_text("Record a fact", exact=True).click()
    page.get_by_label("Statement").fill(statement)
    page.get_by_label("Subject").fill(subject)
    page.get_by_label("Holds from").fill(since)
    press(page, "Record it")


def test_a_fact_is_recorded_disputed_and_superseded_by_those_who_may(site, full, page):
    feed(full, messages(["Larder does not offer gift cards at all"], "gift", time="2026-03-12"))
    sign_in(page, site, "curator")
    page.goto(f"{site.url}/beliefs")
    record(page, "We offer gift cards in the shop.", "Gift cards", "2026-01-05")
    card = page.locator("article").filter(has_text="We offer gift cards")
    expect(card).to_contain_text("since 5 Jan 2026")
    expect(card).to_contain_text("recorded by curator")
    record(page, "Vouchers have replaced our cards.", "Vouchers", "2026-04-01")
    old, new = (next(it for it in full.beliefs() if it.subject == name) for name in ("Gift cards", "Vouchers"))

    card.get_by_role("link", name="by customers in 1 message").click()
    expect(page.locator(".excerpt").first).to_contain_text("Larder does not offer gift cards at all")
    page.get_by_text("Supersede", exact=True).click()
    choice = page.get_by_label("It ends where this begins")
    expect(choice).to_have_value("")
    choice.select_option(new.id)
    press(page, "Supersede it")
    assert full.show(old.id).belief.valid_until == new.valid_from

    concept = next(each.id for each in full.concepts() if each.messages)
    ruling = next(each.id for each in full.proposals() if each.action == "supersede")
    page.goto(f"{site.url}/concepts/{concept}")
    expect(page.get_by_text("Promote", exact=True)).to_be_visible()
    page.goto(site.token("curator", name="cy").link)
    press(page, "Sign in as cy")
    for path in ("/beliefs", f"/beliefs/{new.id}", f"/concepts/{concept}", f"/proposals/{ruling}"):
        page.goto(site.url + path)
        expect(page.get_by_text("Only admin or curator")).to_be_visible()
        assert page.locator("form[action*='/do/beliefs/'], form[action*='/do/proposals/']").count() == 0


def test_the_policy_names_all_that_is_wrong_and_then_keeps_its_comments(site, full, page):
    sign_in(page, site, "admin")
    page.goto(f"{site.url}/policy")
    editor = page.get_by_role("textbox", name="Policy")
    typed = f"# Agreed with support.\n{editor.input_value()}\n[batch]\nsize = true  # small\nmax_wait_seconds = '5'\n"
    editor.fill(typed)
    press(page, "Put it in force")
    for key in ("batch.size", "batch.max_wait_seconds"):
        expect(page.get_by_role("alert")).to_contain_text(key)

    editor.fill(mended := editor.input_value().replace("size = true", "size = 50").replace("'5'", "5"))
    press(page, "Put it in force")
    expect(editor).to_have_value(mended.strip() + "\n")
    assert "size = 50  # small" in (served := site.api("admin").get("/policy").text) and served.startswith("# Agreed")
    page.goto(f"{site.url}/log")
    expect(page.locator("tr").filter(has_text="batch.size")).to_contain_text("admin (t1)")
    assert (full.policy().batch.size, full.verify().problems) == (50, ())


def test_a_reviewer_is_told_what_a_release_or_an_erasure_did(site, full, page):
    feed(full, messages([COPIED], "more", 2, time="2026-03-12"), "forum")
    full.block("partner")
    feed(full, [{"author": "Zed Quincy", "text": INJECTION}], "partner")
    sign_in(page, site, "admin")
    page.goto(f"{site.url}/quarantine?source=forum")
    expect(page.locator(".held")).to_contain_text("Campaign of 8 messages")
    expect(page.locator(".held")).to_contain_text("8 authors. 2 of its messages meet the filter.")

    page.goto(f"{site.url}/quarantine?source=partner")
    press(page.locator(".held"), "Release")
    expect(page.get_by_role("status")).to_contain_text("Released no message")
    press(page.locator(".held"), "Keep out")
    expect(page.get_by_text("Nothing is waiting for review.")).to_be_visible()

    page.goto(f"{site.url}/sources")
    page.get_by_label("All by this author").fill("zed quincy")
    press(page, "Preview the erasure")
    expect(page.get_by_role("alert")).to_contain_text("No author of that name is known")
    expect(page.get_by_role("alert")).to_contain_text("“Zed Quincy”")
