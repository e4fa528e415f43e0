"""From a finding to a fix in Chromium, on PostgreSQL, with a worker taking the messages from Kafka."""

import csv
from urllib.parse import parse_qs, urlsplit

import pytest
from playwright.sync_api import expect

from tests.cluster.conftest import new_rig, rig  # noqa: F401  fixtures
from tests.console.test_browser import press, sign_in
from tests.console.world import serving
from tests.services import eventually
from tests.support import CRASH, concept_about, days, feed, usual

pytestmark = pytest.mark.browser
TICKET = "https://example.com/acme/app/issues/7"


def test_a_finding_is_assigned_ticketed_and_fixed_and_returns_to_the_inbox_with_an_alert(rig, page):  # noqa: F811
    if not rig.store.startswith("postgresql"):
        pytest.skip("needs PostgreSQL: run `make services`")
    rig.set_up(
        "batch.max_wait_seconds = 0.2\nworker.alerts_every_seconds = 0\n"
        'tracker = {kind = "github", url = "https://example.com/acme/app/issues/new"}',
        partitions=1,
    )
    with rig.box() as box, serving(rig.store, works=False) as site:
        # Before the worker starts, whose maintenance would retitle the concept at any moment.
        feed(box, first := usual(1, 4) + days(1, 4, CRASH, 6, version="1.0"))
        rig.start_worker().ready()
        crash = concept_about(box, "crash")
        sign_in(page, site, "curator")
        page.get_by_role("link", name="Inbox").click()
        press(page.locator(".task").filter(has_text=crash.label), "Assign to me")
        page.locator("#mine").get_by_role("link", name=crash.label).click()

        opens = page.get_by_role("link", name="Open a GitHub issue").get_attribute("href")
        link = page.request.get(site.url + opens, max_redirects=0).headers["location"]
        assert parse_qs(urlsplit(link).query)["title"] == [crash.label]
        page.get_by_text("Link a ticket").click()
        page.get_by_label("Address of the ticket").fill(TICKET)
        press(page, "Save the link")
        page.get_by_text("Mark fixed", exact=True).click()
        page.get_by_label("In version").fill("1.1")
        press(page, "Mark it fixed")
        expect(page.locator("#work")).to_contain_text("No message has come on version 1.1 or later yet.")

        page.get_by_role("link", name="List who to write back to").click()
        with page.expect_download() as download:
            page.locator("[data-download]").click()
        with download.value.path().open(encoding="utf-8-sig") as file:
            assert {row["id"] for row in csv.DictReader(file)} == {row["id"] for row in first if row["text"] in CRASH}

        later = usual(5, 7) + days(7, 7, CRASH, 12)
        rig.produce([row | {"version": "1.2"} for row in later])
        eventually(lambda: box.work(crash.id).regressed)
        rig.settle()
        page.get_by_role("link", name="Inbox").click()
        page.locator(f'#regressed a[href="/concepts/{crash.id}"]').click()
        expect(page.locator("#work")).to_contain_text("Reports fell, and then came back.")
        (alert,) = (each["alert"] for each in rig.messages("insights") if each["type"] == "alert")
        assert (alert["ref"], alert["owner"], alert["ticket"]) == (crash.id, "curator", TICKET)
        published = rig.state("concepts")[f"default/{crash.id}"]["concept"]
        assert (published["owner"], published["status"], bool(published["regressed"])) == ("curator", "new", True)
