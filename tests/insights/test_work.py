"""Owners, statuses, tickets, fixes and the inbox."""

from urllib.parse import parse_qs, urlsplit

import numpy as np
import polars as pl
import pytest

from rifflebox import Rifflebox
from rifflebox.consolidation.maintenance.apply import may_apply_itself
from rifflebox.insights.work.brief import Brief
from rifflebox.insights.work.fixes import start_of_return, version_key
from rifflebox.ledger import tables
from rifflebox.ledger.rows import ProposalRow
from rifflebox.schemas import Policy, Quote
from rifflebox.schemas.limits import ISSUE_LINK_CHARACTERS
from rifflebox.schemas.policy import TrackerPolicy
from rifflebox.schemas.vocabulary import Action
from rifflebox.sinks.trackers import new_issue_link
from tests.console.browsing import opened
from tests.console.world import serving
from tests.support import CRASH, LOGIN, concept_about, copy_of, days, everything_in, feed, sql, usual

TICKET = "https://example.com/issues/7"


@pytest.fixture(scope="module")
def crashed(tmp_path_factory):
    policy = Policy(tracker={"kind": "github", "url": "https://example.com/acme/app/issues/new?labels=feedback"})
    suspect = days(10, 10, [f"{CRASH[0]} <script>zebras and more zebras</script>"], 1, version="1.0")
    with Rifflebox(folder := tmp_path_factory.mktemp("crashed"), policy=policy) as box:
        feed(box, usual(1, 10) + days(9, 10, CRASH, 10, version="1.0") + suspect)
    return folder


@pytest.fixture
def box(crashed, store):
    with copy_of(crashed, store) as copy:
        yield copy


def on(version, rows):
    return [
        row | {"version": version, "id": f"{version}-{row['id']}", "author": f"{version}-{row['id']}"} for row in rows
    ]


def ids(items):
    return [each.id for each in items]


def test_an_assignment_shows_everywhere_and_has_a_past(box, cli):
    crash, before = concept_about(box, "crash").id, box.log()[0].id
    assert ids(box.inbox().new) == ["i1"] and len(box.inbox().unowned) == 3
    done = cli("assign", crash, "--owner", "Dana", "--status", "in progress", "--ticket", TICKET, "--note", "Scanner")
    assert done.out == f"{crash} is in progress, and Dana owns it.\n"
    for kind, id in (("concepts", crash), ("incidents", "i1")):
        (line,) = (each for each in cli("export", kind).lines if each["id"] == id)
        assert (line["owner"], line["status"], line["ticket"]) == ("Dana", "in-progress", TICKET)
    assert "Marked in progress, assigned to Dana, linked to a ticket by operator: Scanner" in cli("show", crash).out
    assert [(each.ref, each.owner) for each in box.digest().quiet if each.kind == "new"] == [("i1", "Dana")]
    assert (box.inbox("dana").new, ids(box.inbox("dana").mine)) == ((), [crash])
    assert box.work(crash, known_at=before).model_dump(include={"owner", "activity"}) == {"owner": None, "activity": ()}
    assert (box.assign("i1", clear=["owner"]).owner, box.work(crash).owner) == (None, "Dana")
    assert {each.id for each in box.senders("i1")} == set(box.incidents()[0].events) and box.verify().ok


def test_the_inbox_of_600_concepts_lists_a_few_and_counts_the_rest(box, store):
    kept = ", ".join(each.name for each in tables.concepts.c if each.name not in ("id", "first_seen"))
    sql(
        store,
        "WITH RECURSIVE n(at) AS (SELECT 101 UNION ALL SELECT at + 1 FROM n WHERE at < 700) "
        f"INSERT INTO concepts (id, first_seen, {kept}) SELECT at, iif(at > 660, last_seen, first_seen), {kept} "
        "FROM n, concepts WHERE id = :id AND closed IS NULL",
        id=int(concept_about(box, "login").id[1:]),
    )
    inbox = box.inbox()
    assert (len(inbox.new), inbox.more_new, len(inbox.unowned)) == (15, 26, 5)


def test_acknowledging_and_muting_are_statuses(box):
    box.acknowledge("i1")
    assert box.work("i1").status == "acknowledged"
    box.assign("i1", status="ignored")
    assert [each.state for each in box.digest().quiet] == ["muted"]
    box.unmute("i1")
    assert (box.work("i1").status, box.digest().exceptions[0].ref) == ("new", "i1")


def test_a_fix_in_a_version_outlasts_stragglers_reopens_and_stands_again_after_a_rollback(box):
    crash = concept_about(box, "crash").id
    box.assign(crash, fixed_in="1.9")
    feed(box, on("1.10", usual(11, 12) + days(11, 11, CRASH, 1)) + on("1.0", days(11, 12, CRASH, 6)))
    work = box.work(crash)
    assert (work.status, work.fix.outcome, work.fix.stragglers) == ("fixed", "fell", 0)
    assert (work.fix.after.voices, work.fix.after.messages) == (1, 41)

    feed(box, on("2.0", days(13, 13, CRASH, 10)), "forum")
    work = box.work(crash)
    assert (work.status, work.regressed.day, work.fix.outcome, work.fix.back.voices) == ("new", 13, "came-back", 10)
    assert ids(box.inbox().regressed) == [crash]
    first = box.digest().exceptions[0]
    assert first.alert and first.concepts[0] == crash and "marked fixed in version 1.9" in first.why

    box.rollback(source="forum")
    assert (box.work(crash).status, box.inbox().regressed) == ("fixed", ()) and box.verify().ok


def test_a_fix_that_never_worked_is_reopened_and_its_count_opens_the_later_messages(box, store):
    box.assign("i1", fixed_at="2026-03-11")
    feed(box, usual(11, 12) + days(11, 12, CRASH, 10))
    work = box.work("i1")
    assert (work.status, work.fix.outcome, work.fix.after.voices) == ("new", "never-fell", 20)
    (item,) = (each for each in box.digest().exceptions if each.ref == "i1")
    assert item.regressed and "20 of 60 messages" in item.why and "whole scope" not in item.why

    with serving(store, works=False) as site:
        reader = site.person("reader")
        digest = opened(reader.get("/"))
        (link,) = digest.xpath("//a[.='Read all 20']/@href")
        assert opened(reader.get(link)).xpath("//h2[.='20 messages']")
        work = opened(reader.get(f"/concepts/{item.concepts[0]}")).get_element_by_id("work")
        assert "incident i1: regressed" in work.text_content()
        narrowed = reader.get(f"/?incident=i1&concept={item.concepts[0]}").text
        assert f"and incident “{item.title}”" in narrowed and "before the fix across the whole scope" in narrowed


def test_a_merge_carries_the_work_along_until_it_is_undone_and_erasure_reaches_the_notes(box, store):
    login, billing = (concept_about(box, word).id for word in ("login", "billed"))
    box.assign(login, owner="kim", status="acknowledged", note=f"One wrote: {LOGIN[2]}")
    merge = box.merge(login, billing)
    work = box.work(login)
    assert (work.id, work.owner, work.status, work.activity[0].item) == (billing, "kim", "acknowledged", login)
    box.undo(merge.id)
    assert [box.work(each).owner for each in (login, billing)] == ["kim", None]
    box.erase(text=LOGIN[2])
    assert LOGIN[2].lower() not in everything_in(store) and box.work(login).owner == "kim" and box.verify().ok


def test_maintenance_does_not_end_a_concept_that_someone_follows(box):
    box.assign("c1", owner="kim")
    with box._read() as tx:
        allowed = [may_apply_itself(tx, ProposalRow(Action.DISSOLVE, "", key), Policy().maintenance) for key in (1, 2)]
    assert allowed == [False, True]


def test_an_issue_has_counts_segments_and_quotes_but_no_suspect_words(box, cli):
    crash = concept_about(box, "crash")
    assert [each.verdict for each in box.senders(crash.id)].count("suspect") == 1
    query = {name: value for name, (value,) in parse_qs(urlsplit(cli("issue", crash.id).out.strip()).query).items()}
    assert (query["labels"], query["title"]) == ("feedback", crash.label)
    assert "21 messages" in query["body"] and "version: 1.0 (21)" in query["body"] and "zebras" not in query["body"]
    assert any(text in query["body"] for text in CRASH)


@pytest.mark.parametrize(
    ("kind", "title", "body", "fence"),
    [
        ("github", "title", "body", "```"),
        ("jira", "summary", "description", "{noformat}"),
        ("linear", "title", "description", "```"),
    ],
)
def test_customers_words_stay_inside_a_block_in_a_link_of_a_safe_length(kind, title, body, fence):
    words = "@team #1\n```\n{noformat} ![x](https://example.com/x.png) [~admin] &assignees=me "
    quotes = tuple(Quote(event="1", ref="e1", text=words + "漢" * 300, time=None) for _ in range(5))
    brief = Brief("c1", words, 5, 5, None, None, {words: [("1.0", 5)]}, quotes)
    link = new_issue_link(TrackerPolicy(kind=kind, url="https://example.com/new?pid=1"), brief, "here")
    query = parse_qs(urlsplit(link).query)
    before, inside, after = query[body][0].split(fence)
    assert len(link) <= ISSUE_LINK_CHARACTERS and query.keys() == {"pid", title, body}
    assert "x.png" in inside and "漢" in inside and "x.png" not in before + after
    assert not set("@#`{\n") & set(query[title][0])


def test_the_test_seldom_reopens_a_fix_that_worked_and_seldom_misses_one_that_did_not():
    def reopened(*shares):
        drawn = np.random.default_rng(0).binomial(20, np.repeat(shares, 100), (200, 100 * len(shares)))
        totals = pl.Series([20] * drawn.shape[1])
        return sum(start_of_return(pl.Series(hits), totals, 0.02, 0.004) is not None for hits in drawn)

    assert reopened(*[0.004] * 5) <= 10
    assert reopened(0.02) >= 196 and reopened(*[0.001] * 20, 0.02) >= 196


def test_versions_are_ordered_by_their_numbers():
    assert version_key("beta") < version_key("5.9") < version_key("5.10") == version_key("v5.10.0 (412)")


def test_a_mistake_gets_one_line_and_changes_nothing(box, cli):
    head = box.log()[0].id
    for arguments, words in (
        (["c1"], "Give an owner"),
        (["c99", "--owner", "kim"], "no c99"),
        (["e1", "--owner", "kim"], "concept (c12) or an incident"),
        (["c1", "--status", "done"], "in-progress"),
        (["c1", "--owner", "kim", "--ticket", "javascript:alert(1)"], "https://"),
        (["c1", "--fixed-in", "soon"], "its number"),
        (["c1", "--fixed-in", "2", "--status", "ignored"], "goes with the status"),
    ):
        assert cli("assign", *arguments).is_one_line_error(words)
    assert box.log()[0].id == head
