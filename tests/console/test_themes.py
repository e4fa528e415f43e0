"""Themes, definitions and audits, as pages and as routes."""

import html
import re

from tests.console.browsing import submit
from tests.console.world import concept_with
from tests.support import BILLING, LOGIN


def counts_on(page):
    found = re.findall(r'<a class="listed" href="(.*?)">([\d,]+)', page)
    return {html.unescape(link): int(count.replace(",", "")) for link, count in found}


def test_every_count_of_a_theme_opens_exactly_its_messages(site, full):
    person, api = site.person("reader"), site.api("reader")
    theme = max((each for each in full.themes() if each.id), key=lambda each: each.other)
    own = f"/themes/{theme.id}"
    assert counts_on(person.get(own).text) == {
        f"/messages?theme={theme.id}": theme.messages,
        f"/messages?theme={theme.id}&saying=other": theme.other,
        **{f"/messages?concept={each.id}": each.messages for each in theme.concepts},
    }
    for path in (own, "/themes", "/themes?since=2026-03-11", "/themes?concept=c1", f"{own}?until=2001-01-01"):
        counts = counts_on(person.get(path).text)
        assert counts and counts == {link: api.get(link.replace("?", "/count?")).json() for link in counts}, path


def test_the_counts_of_an_answer_and_of_the_whole_digest_open_their_messages(site):
    person, api = site.person("reader"), site.api("reader")
    for path in ("/ask?q=How+many+say+login+fails", "/?all=true"):
        counts = {link: n for link, n in counts_on(person.get(path).text).items() if link.startswith("/messages?")}
        assert counts and counts == {link: api.get(link.replace("?", "/count?")).json() for link in counts}, path


def test_themes_are_renamed_and_merged_and_their_ids_are_links(site, full):
    person, login, billing = site.person("curator"), concept_with(full, LOGIN[0]), concept_with(full, BILLING[0])

    def post(path, **fields):
        return person.post(f"/do/themes/{path}", data={"csrf": person.csrf, **fields})

    post("move", concept=login.id, to="Getting in"), post("move", concept=billing.id, to="Money")
    first, second = (full.show(each.id).concept.theme for each in (login, billing))
    assert f'<a href="/themes/{first}">Getting in</a>' in person.get(f"/concepts/{login.id}").text
    seen = full.log()[0].id
    post("rename", theme=second, label="Our accounts", seen=seen)
    assert post("merge", theme=first, into=second, seen=seen).status_code == 409
    post("merge", theme=first, into=second)
    merged = site.api("reader").get(f"/themes/{first}").json()
    assert (merged["id"], merged["label"]) == (second, "Our accounts")
    assert {each["id"] for each in merged["concepts"]} == {login.id, billing.id}
    assert f"into which {first} was merged" in person.get(f"/themes/{first}").text
    assert person.get(f"/ask?q={second}").headers["location"] == f"/themes/{second}"
    assert f'<a href="/themes/{second}">' in person.get("/log").text
    words = re.sub("<.*?>", "", person.get("/proposals?state=applied").text)
    assert f"Merge Getting in {first} into Our accounts {second}" in words and "None" not in words


def test_the_token_of_an_export_is_not_taken_for_a_theme(site, full):
    site.api("reader").post("/export", json={"what": "themes"})
    page = site.person("reader").get(f"/commits/{full.log()[0].id}").text
    assert "themes as jsonl, with t1" in page


def test_an_audit_is_answered_by_a_curator_and_read_by_anyone(site, full):
    login, reader = concept_with(full, LOGIN[0]), site.api("reader")
    head, sample = full.log()[0], reader.get(f"/concepts/{login.id}/audit?size=4").json()
    assert (sample["messages"], sample["estimate"], full.log()[0]) == (login.messages, None, head)
    wrong, *right = (each["quote"]["ref"] for each in sample["cases"] if each["is_counted"])
    site.api("curator").post("/concepts/audit", json={"concept": login.id, "right": right, "wrong": [wrong]})
    assert reader.get(f"/concepts/{login.id}/audit?size=4").json()["estimate"]["precision"] == 0.75
    page = site.person("reader").get(f"/concepts/{login.id}/audit?size=4").text
    assert "<b>75%</b>" in page and "radio" not in page and "Apply the answers" not in page


def test_a_definition_takes_an_example_from_each_line_and_can_be_undone_from_its_page(site, full):
    person = site.person("curator")
    fields = {"csrf": person.csrf, "examples": "\r\n".join(BILLING[:2])}
    refused = submit(person, "/define", "Find its messages", **fields)
    assert (refused.get("status"), refused.findtext(".//textarea").strip().splitlines()) == ("422", list(BILLING[:2]))
    here = person.post("/do/concepts/define", data=fields | {"label": "Charged twice"}).headers["location"]
    own = concept_with(full, BILLING[0])
    assert (own.label, here) == ("Charged twice", f"/concepts/{own.id}/definition")
    change = re.search(r'name="proposal" value="(p\d+)"', person.get(here).text)[1]
    undone = person.post("/do/proposals/undo", data={"csrf": person.csrf, "proposal": change, "back": here})
    assert undone.status_code == 303 and person.get(here).headers["location"] == f"/concepts/{own.id}"
