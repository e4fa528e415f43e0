import csv
import html
import io
import json
import re
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import polars as pl
import pytest
from starlette.exceptions import HTTPException

from rifflebox import Rifflebox
from rifflebox.api.service import Service
from rifflebox.console.limits import RateLimiter
from rifflebox.schemas import Policy
from tests.console.browsing import submit
from tests.console.world import serving
from tests.support import BILLING, INJECTION, LOGIN, concept_about, feed, messages


def eventually(fetch, holds):
    deadline = time.monotonic() + 60
    while not holds(found := fetch()):
        assert time.monotonic() < deadline, found
        time.sleep(0.05)
    return found


def uploaded(api, name, content, **options):
    started = api.post("/uploads", params={"name": name, **options}, content=content)
    assert started.status_code == 202, started.text
    return eventually(
        lambda: api.get(f"/uploads/{started.json()['id']}").json(), lambda it: it["state"] in ("done", "failed")
    )


def test_events_are_counted_once_however_often_they_are_sent_and_are_then_consolidated(any_store):
    with serving(any_store) as site, Rifflebox(any_store) as box:
        box.set_policy(Policy(batch={"max_wait_seconds": 0}))
        api, batch = site.api("ingest"), [*messages(LOGIN), {"id": "x"}, None]
        with ThreadPoolExecutor(4) as pool:
            receipts = list(pool.map(lambda _: api.post("/events", json=batch).json(), range(4)))
        assert sum(each["admitted"] for each in receipts) == 5
        assert {(each["received"], each["admitted"] + each["duplicates"]) for each in receipts} == {(7, 5)}
        assert [each["position"] for each in receipts[0]["rejects"]] == [6, 7]
        assert eventually(box.concepts, bool)[0].support == 5 and len(list(box.rejects())) == 2


def test_a_key_tells_a_retry_from_an_equal_message(empty_site):
    api = empty_site.api("ingest")
    sent = [api.post("/events", json=[{"text": "Good app"}] * 2, headers={"Idempotency-Key": key}) for key in "aab"]
    assert [each.json()["admitted"] for each in sent] == [2, 0, 2]
    reused = api.post("/events", json={"text": "Bad app"}, headers={"Idempotency-Key": "a"}).json()
    assert (reused["admitted"], reused["edits"]) == (1, 0)
    assert [api.post("/events", json={"text": "Good app"}).json()["admitted"] for _ in range(2)] == [1, 1]


def test_a_slip_in_a_request_is_an_error_and_a_far_date_is_none(site):
    api = site.api("admin", "*")
    assert "`as_of`" in api.get("/concepts?as_of=2020-01-01").json()["error"]
    assert api.get("/status?scope=shpo").status_code == 404
    for time_given in ("0001-01-01", "9999-12-31"):
        for path in (
            "/digest?until=",
            "/digest?since=",
            "/digest?last=9999w&until=",
            "/compare?mark=",
            "/ask?q=a&valid_at=",
        ):
            assert api.get(path + time_given).status_code in (200, 422), path


def test_an_empty_time_as_a_form_sends_it_is_the_present(site):
    api = site.api("reader")
    for route in ("/marks", "/commits", "/inbox", "/themes"):
        assert api.get(route, params={"known_at": ""}).json() == api.get(route).json()


def test_a_refused_bulk_decision_comes_back_without_what_another_has_decided(site, full):
    person, seen = site.person("security"), full.log()[0].id
    first, second = (each.ref for each in full.quarantined()[-2:])
    full.release([first], suspect=True, by="bo")
    assert full.log(people=True)[0].about == f"{first} as suspect"
    page = submit(person, "/quarantine", "Keep selected out", seen=seen, ids=[first, second])
    assert f"bo changed {first}" in page.text_content() and page.xpath("//input[@checked]/@value") == [second]
    assert person.get("/quarantine?cursor=1").headers["location"] == "/quarantine"


def test_a_failed_upload_is_tried_again_with_what_was_typed(empty_site):
    person, files = empty_site.person("curator"), {"file": ("a.csv", b"time,text\n01/02/2026,Hi\n03/04/2026,Ho\n")}
    sent = person.post("/upload", data={"csrf": person.csrf, "source": "survey"}, files=files)
    page = eventually(lambda: person.get(sent.headers["location"]).text, lambda text: "Try again" in text)
    assert "Set “Dates” to day-first or month-first" in page
    assert 'value="survey"' in person.get(html.unescape(re.search('href="([^"]*)">Try again', page)[1])).text


def test_a_body_is_one_message_a_list_or_lines_and_a_bad_one_is_explained(empty_site):
    api, lines = empty_site.api("ingest"), {"Content-Type": "application/x-ndjson"}
    assert api.post("/events", json={"events": messages(BILLING, "b")}).json()["admitted"] == 5
    receipt = api.post("/events", content='{"text": "One"}\n{oops\n{"text": "\\ud800 \\u0000"}', headers=lines).json()
    assert (receipt["admitted"], receipt["rejects"][0]["position"]) == (2, 2)
    for body, cause in [
        (b"", "empty"),
        (b"{oops", "not valid JSON"),
        (b"\xff", "UTF-8"),
        (b"[" * 9999, "nests"),
        (b'{"id": 1}', "text"),
    ]:
        reply = api.post("/events", content=body)
        assert reply.status_code == 422 and cause in reply.text


def test_too_much_is_413_and_none_of_it_is_stored(store):
    with serving(store, upload_mebibytes=1) as site:
        api, large = site.api("admin"), b" " * (9 << 20)
        replies = [
            api.post("/events", json=messages(["ok"], count=1_001)),
            api.post("/events", content=large),
            api.post("/events", content=iter([large])),
            api.post("/uploads?name=a.csv", content=large[: 2 << 20]),
            api.post("/watches/add", json={"phrase": "a" * (2 << 20)}),
        ]
        assert [each.status_code for each in replies] == [413] * 5
        assert api.get("/status").json()["pending"] == 0


def test_too_often_or_too_far_ahead_is_429(store):
    with serving(store, requests_a_minute=2) as site, Rifflebox(store) as box:
        box.set_policy(Policy(worker={"max_pending": 5}))
        reader, sender = site.api("reader"), site.api("ingest")
        replies = [reader.get("/status") for _ in range(3)] + [
            sender.post("/events", json=messages(LOGIN, n)) for n in "ab"
        ]
        assert [each.status_code for each in replies] == [200, 200, 429, 200, 429]
        assert all(int(replies[at].headers["retry-after"]) > 0 for at in (2, 4))


def test_a_tokens_allowance_comes_back_evenly(any_store, clock):
    with closing(Service(any_store, "")) as service:
        limiter = RateLimiter(2, service.scratch, clock)
        limiter.spend("t1"), limiter.spend("t1")
        clock.advance(seconds=20.5)
        with pytest.raises(HTTPException, match="in 10 s"):
            limiter.spend("t1")
        clock.advance(seconds=10)
        limiter.spend("t1")
        clock.advance(days=1)
        limiter.spend("t1"), limiter.spend("t1")
        with pytest.raises(HTTPException, match="in 30 s"):
            limiter.spend("t1")


def test_an_upload_goes_by_its_own_name_and_says_why_it_failed(empty_site, box):
    api = empty_site.api("curator")
    assert "Export or download it again" in uploaded(api, "a.zip", b"PK\x03\x04 cut short")["error"]
    done = uploaded(api, "../../reviews.csv", b"a,b\nLogin fails,Billed twice\n", column="text=b", source="shop")
    assert (done["state"], done["rows"], done["admissions"][0]["admitted"]) == ("done", 1, 1)
    assert [(each.text, each.origin) for each in box.events()] == [("Billed twice", "reviews.csv row 2")]
    assert empty_site.api("ingest").get(f"/uploads/{done['id']}").status_code == 404
    assert api.post("/uploads?name=a.csv", files={"file": b"text"}).status_code == 415


def test_pages_join_up_to_the_whole_list_though_it_grows_meanwhile(site, full):
    api = site.api("admin")
    lists = {
        "/commits": [each.id for each in full.log()],
        "/residuals": [each.ref for each in full.residuals()],
        "/quarantine": [each.ref for each in full.quarantined()],
        "/concepts/c1/evidence": list(dict.fromkeys(each.ref for each in full.show("c1", limit=None).evidence)),
    }
    pages = {path: api.get(path, params={"limit": 7}).json() for path in lists}
    feed(full, messages(["ok", INJECTION, *LOGIN], "later"))
    for path, whole in lists.items():
        page, items = pages[path], pages[path]["items"]
        while page["next"]:
            items += (page := api.get(path, params={"limit": 7, "cursor": page["next"]}).json())["items"]
        assert [each.get("span", each).get("ref") or each["id"] for each in items] == whole and len(whole) > 7


def test_a_concept_has_its_trend_its_words_in_context_and_its_history(empty_site, box):
    feed(box, messages(LOGIN, time="2026-03-01") + messages(["Good app"], "g", 50, time="2026-03-05"))
    feed(box, [{"text": "Hello there. <b>Login</b> fails on my tablet. I was billed twice.", "time": "2026-03-05"}])
    login, api = concept_about(box, "login"), empty_site.api("curator")
    api.post("/concepts/rename", json={"concept": login.id, "label": "Access", "note": "ours"})
    trend = api.get(f"/concepts/{login.id}/trend").json()
    assert [(each["messages"], each["total"]) for each in trend] == [(5, 5), (0, 0), (0, 0), (0, 0), (1, 51)]
    latest = api.get(f"/concepts/{login.id}/evidence").json()["items"][0]
    assert (
        latest["before"] + latest["span"]["text"] + latest["after"]
        == "Hello there. Login fails on my tablet. I was billed twice."
    )
    history = api.get(f"/concepts/{login.id}/history").json()["items"]
    assert [(each["label"], each["commit"]["actor"]) for each in history] == [
        ("Access", "curator"),
        (login.label, "consolidate"),
    ]
    found = [
        [each["id"] for each in api.get("/concepts", params={"q": q}).json()["items"]]
        for q in ("cannot sign in", "zebra")
    ]
    assert found == [[login.id], []]


def test_a_decision_on_what_has_changed_is_refused_and_new_evidence_is_no_change(site, full):
    api, held, proposal = site.api("admin"), full.quarantined()[-1].ref, full.proposals()[0].id
    seen = api.get("/status").json()["head"]
    decisions = [
        ("concepts/rename", {"concept": "c1", "label": "Mine"}, lambda: full.pin("c1", by="bo")),
        ("concepts/merge", {"concept": "c3", "into": "c2"}, lambda: full.rename("c2", "Theirs", by="bo")),
        ("proposals/accept", {"proposal": proposal}, lambda: full.reject(proposal, by="bo")),
        ("quarantine/release", {"ids": [held]}, lambda: full.confirm([held], by="bo")),
        ("beliefs/retract", {"belief": "b2"}, lambda: full.retract("b2", by="bo")),
        ("policy/set", {"toml": ""}, lambda: full.set_policy(Policy(batch={"size": 9}), by="bo")),
    ]
    for path, body, meanwhile in decisions:
        meanwhile()
        head, reply = full.log(limit=1), api.post(path, json=body | {"seen": seen})
        assert (reply.status_code, full.log(limit=1)) == (409, head) and reply.json()["error"].startswith("bo changed")
    seen = api.get("/status").json()["head"]
    feed(full, messages(LOGIN, "more"))
    assert api.post("/concepts/rename", json={"concept": "c1", "label": "Mine", "seen": seen}).status_code == 200


def test_of_edits_made_at_once_on_the_same_page_exactly_one_is_kept(any_store):
    with serving(any_store) as site, Rifflebox(any_store) as box, ThreadPoolExecutor(6) as pool:
        feed(box, messages(LOGIN))
        api, body = site.api("curator"), {"concept": "c1", "seen": box.log()[0].id}
        replies = pool.map(lambda n: api.post("/concepts/rename", json=body | {"label": f"Name {n}"}), range(6))
        assert sorted(each.status_code for each in replies) == [200] + [409] * 5


def test_a_rollback_that_has_outgrown_its_preview_is_refused(site, full):
    api, asked = site.api("security"), {"source": "policies"}
    expected = len(api.post("/rollback", json=asked | {"dry_run": True}).json()["events"])
    feed(full, [{"text": "Gift cards never expire."}], "policies")
    assert api.post("/rollback", json=asked | {"expect": expected}).status_code == 409
    assert api.post("/rollback", json=asked | {"expect": expected + 1}).json()["after"] == {"retracted": expected + 1}


def test_an_export_is_whole_and_in_the_audit_log(site, full):
    api, count = site.api("reader", name="ann"), len(list(full.events()))
    lines, sheet, table = (
        api.post("/export", json={"what": "events", "format": it}) for it in ("jsonl", "csv", "parquet")
    )
    assert len([json.loads(line) for line in lines.text.split("\n") if line]) == count
    assert len(list(csv.DictReader(io.StringIO(sheet.text)))) == len(pl.read_parquet(table.content)) == count
    logged = full.log(people=True, limit=3)
    assert {(each.actor, each.cause, each.counts["exported"]) for each in logged} == {("ann", "export", count)}
    assert full.verify().ok


def test_the_other_decisions_do_what_their_commands_do(site, full):
    api, ref = site.api("admin"), full.digest().exceptions[0].ref
    steps = [
        ("digest/acknowledge", {"item": ref}, lambda: full.digest().quiet[0].ref == ref),
        ("digest/unmute", {"item": ref}, lambda: full.log()[0].cause == "unmute"),
        ("marks/add", {"name": "3.0", "at": "2026-03-12"}, lambda: full.marks()[-1].name == "3.0"),
        ("marks/remove", {"name": "3.0"}, lambda: len(full.marks()) == 1),
        ("watches/add", {"phrase": "battery"}, lambda: "battery" in full.watches()),
        ("watches/remove", {"phrase": "battery"}, lambda: "battery" not in full.watches()),
        ("concepts/pin", {"concept": "c1"}, lambda: full.show("c1").concept.pinned),
        ("concepts/unpin", {"concept": "c1"}, lambda: not full.show("c1").concept.pinned),
        ("concepts/move", {"event": "e1", "to": "c2"}, lambda: full.show("e1").event.concepts == ("c2",)),
        (
            "relations/add",
            {"source": "c1", "type": "causes", "target": "c2", "basis": "causal", "evidence": ["e1"]},
            lambda: full.relations("c1"),
        ),
        ("beliefs/supersede", {"old": "b1", "new": "b2"}, lambda: [each.id for each in full.beliefs()] == ["b2"]),
        ("sources/block", {"source": "feedback"}, lambda: full.sources()[0].blocked),
        ("sources/unblock", {"source": "feedback"}, lambda: not full.sources()[0].blocked),
        ("quarantine/confirm", {"rule": "campaign"}, lambda: not full.quarantined(rule="campaign")),
        ("erase", {"events": ["e2"]}, lambda: full.show("e2").event.status == "erased"),
        ("policy/set", {"toml": "batch.size = 7"}, lambda: full.policy().batch.size == 7),
    ]
    for path, body, has_happened in steps:
        reply = api.post(path, json=body | {"note": path})
        assert reply.status_code == 200 and has_happened(), (path, reply.text)
        assert full.log(limit=1)[0].actor == "admin"
    scans = api.post("/scan?name=a.txt", content=f"{INJECTION}\nGood app").json()
    assert [each["verdict"] for each in scans] == ["quarantine", "pass"]
    assert api.post("/concepts/import?name=a.csv", content="name\nGift cards\n").json()[0]["label"] == "Gift cards"


def test_an_erasure_in_all_scopes_has_one_preview_and_keeps_to_the_tokens_own(empty_site, store):
    for scope in ("default", "shop", "foreign"):
        with Rifflebox(store, scope=scope) as box:
            feed(box, [{"author": "zed", "text": f"Marmoset of the {scope}"}])
    person, asked = empty_site.person("admin", "default", "shop", "unused"), {"author": "zed", "all_scopes": "true"}
    assert 'name="all_scopes"' in person.get("/sources").text
    preview = person.post("/do/erase", data={"csrf": person.csrf, "dry_run": "true", **asked}).text
    assert "Would erase 2 messages in 2 scopes" in preview and "of the shop" in preview and "foreign" not in preview
    done = person.post("/do/erase", data=dict(re.findall(r'type="hidden" name="(\w+)" value="(.*?)"', preview)))
    assert "Erased 2 messages in 2 scopes" in done.text
    assert empty_site.api("admin", "*").post("/erase", json=asked).json()["events"] == ["foreign/e1"]


def test_words_that_only_a_note_holds_are_previewed_and_erased_in_a_commit(empty_site, box):
    feed(box, messages(LOGIN))
    box.block("partner", note="They leaked the marmoset")
    person = empty_site.person("admin")
    preview = person.post("/do/erase", data={"csrf": person.csrf, "dry_run": "true", "text": "marmoset"}).text
    assert "Would erase words in 1 note or name" in preview and "Erase them for good" in preview
    done = empty_site.api("admin").post("/erase", json={"text": "marmoset"}).json()
    assert (done["notes"], done["commit"], box.log()[1].note) == (1, box.log()[0].id, "They leaked the [erased]")


def test_a_retention_limit_that_would_erase_messages_shows_the_count_and_asks(empty_site, box):
    feed(box, messages(LOGIN))  # by the box's clock, long ago
    person, api, short = empty_site.person("admin"), empty_site.api("admin"), {"toml": "retention.days = 1"}
    for too_few in ({}, {"erase": 4}):
        refused = api.post("/policy/set", json=short | too_few)
        assert refused.status_code == 422 and "would erase 5 messages" in refused.json()["error"]
    asking = submit(person, "/policy", "Put it in force", **short)
    assert box.policy() == Policy()
    submit(person, asking, "Put it in force and erase 5 messages")
    assert box.policy().retention.days == 1
