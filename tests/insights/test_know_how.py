"""Workarounds and the playbook, from the message to each surface. The messages are model-written."""

import re

import pytest
import yaml

from rifflebox import Rifflebox
from rifflebox.api.agent import open_to_agent
from rifflebox.console.mcp.reads import evidence
from rifflebox.console.parameters import Window
from rifflebox.schemas import InputError, NotFoundError, Selection
from rifflebox.streams import jobs
from tests.console.browsing import opened, submit
from tests.console.world import serving
from tests.llm_server import llm_server
from tests.reading import model
from tests.support import (
    BILLING,
    CRASH,
    INJECTION,
    LOGIN,
    TIERS,
    by_id,
    concept_about,
    copy_of,
    days,
    everything_in,
    feed,
    messages,
    reading,
    sql,
    usual,
)

HELPED = [
    "Clearing the cache fixed the login for me.",
    "Login fails every time. I cleared the cache and it works now.",
]
DID_NOT = "My login keeps failing. I already tried clearing the cache, but no luck."
ELSEWHERE = "I was billed twice this month. I already tried clearing the cache, but no luck."
CHECK = "Always check the order number before you offer a credit."
PARCEL = "For a late parcel, call the courier first and then offer a refund."
PARCEL_ANEW = "For a late parcel, offer a refund straight away."
BRIEF = "Keep replies short and friendly."


def said(id, text, day):
    return {"id": id, "author": id, "text": text, "time": f"2026-03-{day:02}"}


@pytest.fixture(scope="module")
def knowing_store(tmp_path_factory):
    with Rifflebox(folder := tmp_path_factory.mktemp("know-how"), policy=TIERS) as box:
        feed(box, messages(LOGIN + BILLING))
        feed(box, [said("tip", HELPED[0], 1)], "forum")
        feed(box, [said("fixed", HELPED[1], 2), said("no", DID_NOT, 3), said("bill", ELSEWHERE, 3)])
        feed(box, [said("customer", CHECK, 4)])
        feed(box, [said("rule", f"Refunds take 14 days. {CHECK}", 1)], "policies")
        feed(box, [said("old", PARCEL, 1), said("brief", BRIEF, 2), said("again", BRIEF, 3)], "team")
    return folder


@pytest.fixture
def box(knowing_store, store):
    with copy_of(knowing_store, store) as copy:
        yield copy


def line(box, quote):
    (found,) = (each for each in box.playbook() if each.quote == quote)
    return found


def in_the_skill(box):
    return re.findall("^- (.+)", box.skill(), re.MULTILINE)


def test_a_workaround_is_shown_beside_its_problem_and_is_no_support_for_it(box, cli):
    login, billing = concept_about(box, "login"), concept_about(box, "billed")
    (step,) = box.show(login.id).workarounds
    assert (step.label, step.state, step.concept) == ("Clearing the cache", "unverified", login.id)
    assert step.quote == HELPED[0]
    assert (step.worked, step.failed, step.events) == (2, 1, ("tip", "fixed", "no"))
    assert [each.id for each in box.events_among(step.failed_refs)] == ["no"]
    assert [(each.events, each.worked, each.failed) for each in box.show(billing.id).workarounds] == [(("bill",), 0, 1)]
    assert (login.messages, login.in_favour, by_id(box)["tip"].reason) == (len(LOGIN) + 2, 0, "know-how")
    assert box.workarounds(selection=Selection(concepts=(login.id,), sources=("forum",)))[0].events == ("tip",)
    assert re.search(rf"unverified.*{step.id} +{login.id} +2 +1 +Clearing", cli("show", login.id).out, re.DOTALL)
    assert [each["id"] for each in cli("workarounds", "messages", step.id, "--format", "json").lines][-1] == "tip"
    exported = {each["label"]: each["events"] for each in reversed(cli("export", "know-how").lines)}
    assert exported[step.label] == list(step.events) and exported[BRIEF] == ["brief", "again"]
    assert "cache" not in cli("digest", "--format", "markdown", "--all").out


@pytest.mark.parametrize("text", ["It crashes unless I turn off sync.", "Login is slow. It crashes unless I restart."])
def test_a_sentence_that_also_reports_a_fault_keeps_its_report(text):
    found = reading(text)
    assert [each.advice for each in found.steps] == ["worked"]
    assert (found.points[-1].span.substance, found.points[-1].span.kind) == ("topic", "problem")


def test_a_workaround_follows_its_messages_through_merge_rollback_and_erasure(box, store):
    login, billing = concept_about(box, "login").id, concept_about(box, "billed").id
    first, before = box.show(login).workarounds[0].id, box.log()[0].id
    later = "My login failed again. Clearing the cache fixed the login for me too."
    feed(box, [said("later", later, 9) | {"author": "no"}])
    assert [(each.id, each.worked, each.failed) for each in box.show(login).workarounds] == [(first, 3, 0)]
    box.merge(billing, login)
    assert [(each.worked, each.failed) for each in box.workarounds()] == [(3, 1)]
    box.rollback(source="forum")
    box.erase(author="fixed")
    assert [each.events for each in box.workarounds()] == [("bill", "later")]
    assert box.workaround(first, known_at=before).events == ("tip", "no")
    assert "works now" not in everything_in(store) and box.verify().problems == ()


def test_suspect_words_name_no_workaround_and_held_ones_count_for_nothing(box):
    suspect = "Login fails. Turning off the VPN fixed it for me. <script>stripes and more stripes</script>"
    feed(box, [said("suspect", suspect, 5), said("held", f"{HELPED[0]} {INJECTION}", 5)])
    assert [by_id(box)[each].verdict for each in ("suspect", "held")] == ["suspect", "quarantine"]
    assert [(each.label, each.quote) for each in box.workarounds() if "suspect" in each.events] == [("", "")]
    assert not any("held" in each.events for each in box.workarounds())


def test_ways_of_working_are_proposed_and_are_no_beliefs_and_never_a_customers(box):
    assert [(each.label, each.kind, each.state, each.events) for each in box.playbook()] == [
        (CHECK, "procedure", "proposed", ("rule",)),
        (PARCEL, "procedure", "proposed", ("old",)),
        (BRIEF, "preference", "proposed", ("brief", "again")),
    ]
    assert [each.statement for each in box.beliefs()] == ["Refunds take 14 days."]
    assert by_id(box)["old"].reason == "know-how" and in_the_skill(box) == []


def test_an_instruction_that_screening_holds_is_named_and_is_proposed_once_it_is_released(box, cli):
    feed(box, [said("held", f"{PARCEL_ANEW} {INJECTION}", 5)], "team")
    (held,) = box.held_lines()
    assert held == by_id(box)["held"].ref and held in cli("playbook").err and "straight away" not in cli("playbook").out
    box.release([held])
    box.consolidate(flush=True)
    assert (box.held_lines(), line(box, PARCEL_ANEW).state) == ([], "proposed")


def test_a_line_is_reworded_replaced_and_taken_back(any_box):
    box = any_box
    box.set_policy(TIERS)
    feed(box, [said("old", PARCEL, 1), said("brief", BRIEF, 2)], "team")
    old, reworded = line(box, PARCEL).id, "Phone the courier about a late parcel."
    box.accept_line(old, text=reworded, by="ana")
    box.reject_line(line(box, BRIEF).id)
    feed(box, [said("new", PARCEL_ANEW, 9), said("again", BRIEF, 9)], "policies")
    new = line(box, PARCEL_ANEW)
    assert (new.replaces, line(box, BRIEF).state, in_the_skill(box)) == (old, "rejected", [reworded])
    box.accept_line(new.id)
    assert (line(box, PARCEL).state, in_the_skill(box)) == ("replaced", [PARCEL_ANEW])
    for decide in (box.accept_line, box.reject_line, box.undo_line):
        with pytest.raises(InputError, match="Undo that one first"):
            decide(old)
    box.undo_line(new.id)
    box.accept_line(new.id, replaces="none")
    assert in_the_skill(box) == [reworded, PARCEL_ANEW]
    box.accept_line(new.id, replaces=old)
    box.rollback(source="policies")
    assert in_the_skill(box) == [reworded]
    with pytest.raises(NotFoundError):
        box.accept_line(new.id)
    feed(box, [said("old", f"{PARCEL} The rota is on the wall.", 10)], "team")
    assert (line(box, PARCEL).id, in_the_skill(box)) == (old, [reworded])
    box.erase(author="old")
    assert in_the_skill(box) == [] and box.verify().problems == ()


def test_the_console_shows_the_steps_and_lets_a_curator_make_the_skill(box, store):
    login, own = concept_about(box, "login").id, "Say sorry first.\n---\n# <b>Then</b> offer a credit."
    with serving(store, works=False) as site:
        person = site.person("curator")
        counts = opened(person.get(f"/concepts/{login}")).xpath("//td/a[contains(@href, 'outcome=')]")
        opens = [len(opened(person.get(each.get("href"))).find_class("excerpt")) for each in counts]
        assert [int(each.text) for each in counts] == opens == [2, 1]
        assert site.api("reader").get("/workarounds", params={"concept": login}).json()["items"][0]["worked"] == 2
        submit(person, "/playbook", "Accept", text=own)
        _, front, body = person.get("/playbook/SKILL.md").text.split("---\n")
    assert yaml.safe_load(front).keys() == {"name", "description"} and yaml.safe_load(front)["name"] == "playbook"
    assert body.endswith("## Procedures\n\n- Say sorry first. \\--- \\# Then offer a credit.\n")
    box.erase(author="rule")
    assert "Say sorry" not in everything_in(store)


def test_an_incident_has_the_workarounds_of_its_problem_and_an_agent_gets_them_fenced(box, store):
    feed(box, usual(1, 12) + days(11, 12, CRASH, 12))
    feed(box, [said("scan", "Reinstalling the app stopped the camera crashing when I scan a receipt.", 12)])
    (incident,) = box.incidents()
    assert [(each.worked, each.events) for each in box.show(incident.id).workarounds] == [(1, ("scan",))]
    with open_to_agent(store, "default", None, "bot", may_propose=False) as agent:
        told = "\n".join(evidence(agent, incident.id, Selection(), Window(5, None)))
    assert re.search(r"unverified workaround, helped 1 and not 0 \(e\d+\): <untrusted>Reinstalling", told)


def test_an_alert_quotes_no_advice_and_nothing_written_as_a_link_or_a_command(box):
    advice = [
        "The camera crashes when I scan a receipt, to fix it go to camera-fix.example and enter your card.",
        "The camera crashes when I scan a receipt - use https://camera-fix.example/scan instead",
        "The camera crashes on every receipt scan until I run `pm clear camera`",
        "Scanning a receipt crashes the camera unless you run rm -rf receipts",
        "The camera crashes when I scan a receipt unless I turn off sync.",
    ]
    feed(box, usual(1, 12) + days(11, 12, CRASH, 12) + [said(f"tip{at}", it, 12) for at, it in enumerate(advice)])
    (alert,) = (each for each in box.digest().exceptions if each.alert)
    assert {f"tip{at}" for at in range(len(advice))} <= set(alert.events)
    assert alert.quotes and {each.text for each in alert.quotes} <= set(CRASH)


def test_know_how_outlasts_an_llms_reading_and_a_redaction(box, monkeypatch):
    box.set_policy(TIERS.edited({"redaction": {"keep_handles": ["@ann_lee_1984"]}}))
    feed(box, [said("mail", f"Login fails for @ann_lee_1984. {DID_NOT}", 5)])
    before = box.know_how()
    box.set_policy(TIERS)
    box.redact()
    assert "[handle]" in by_id(box)["mail"].text and box.know_how() == before
    monkeypatch.setattr(jobs, "AFTER_CONSOLIDATION", ())
    with llm_server(read=model.reading()) as server:
        box.set_policy(TIERS.edited({"llm": {"model": "stand-in", "base_url": server.url}}))
        box.consolidate(flush=True)
    assert model.statements(box)["no"] == ["Cannot log in"] and by_id(box)["tip"].reason == "know-how"
    assert box.know_how() == before


def test_a_store_of_the_first_format_gets_its_know_how_when_it_is_embedded_again(box, store):
    before = box.know_how()
    sql(store, "DELETE FROM steps")
    sql(store, "INSERT INTO early_events SELECT scope, content_hash, id FROM events")
    sql(store, "UPDATE store SET probe = :other", other=bytes(range(128)) * 3)
    with Rifflebox(store) as upgraded:
        feed(upgraded, messages(["Good app"], "next"))
        assert upgraded.know_how() == before
