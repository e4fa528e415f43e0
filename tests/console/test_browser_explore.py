"""The explorer in Chromium."""

import csv

import pytest
from playwright.sync_api import expect

from rifflebox.schemas import Selection
from tests.console import world
from tests.console.test_browser import press, sign_in
from tests.support import concept_about, copy_of

pytestmark = pytest.mark.browser


def test_a_reader_goes_from_the_map_to_a_chart_two_sides_and_a_download(demo_store, store, page):
    with copy_of(demo_store, store) as box, world.serving(store) as site:
        box.mark("5.2", "2026-03-23")
        sync, complaints = concept_about(box, "stopped syncing"), []
        own = Selection(concepts=[sync.id], segments={"platform": "android"})
        page.on("console", lambda message: complaints.append(message.text) if message.type == "error" else None)
        sign_in(page, site, "reader")
        page.goto(f"{site.url}/themes?segment=platform%3Dandroid")
        tile = page.locator(".map.level .tile", has_text=sync.label)
        expect(tile).to_contain_text("▲")
        tile.click()
        expect(page.locator("h1")).to_have_text(f"{box.count(selection=own)} messages")

        shown, last = page.locator(".chart .values:visible"), page.locator(".chart .step").last
        expect(shown).to_have_count(0)
        page.locator(".chart .lane").first.hover()
        expect(shown).to_contain_text("2 Mar 2026")
        last.focus()
        page.keyboard.press("Shift+Tab")
        day = Selection(**dict(own) | {"since": "2026-03-28", "until": "2026-03-29"})
        expect(shown).to_contain_text(f"28 Mar 2026{box.count(selection=day)} message")

        page.set_viewport_size({"width": 390, "height": 800})
        with page.expect_download() as download:
            page.get_by_role("button", name="as CSV").click()
        with download.value.path().open(encoding="utf-8") as file:
            assert [row["ref"] for row in csv.DictReader(file)] == [each.ref for each in box.messages(selection=own)]

        page.locator(".chart .flag circle").click()
        expect(page.locator("h1")).to_have_text("Before and after 5.2")
        page.get_by_text("Two segments").click()
        page.locator("#segments select").first.select_option("platform=android")
        page.locator("#segments select").last.select_option("rating=1")
        press(page, "Compare segments")
        expect(page.locator(".pair .listed").first).to_have_text(f"{box.count(selection=own)} messages")
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth") and not complaints
