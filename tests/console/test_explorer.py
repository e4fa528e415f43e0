"""The explorer, the selection in links, and downloads, on the bundled example."""

import csv
import io
import re
from collections import Counter
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

import pytest

from rifflebox.api.console_reads import ConsoleReads
from rifflebox.console.pages.treemap import treemap
from rifflebox.ledger.copy import copy_store
from rifflebox.ledger.ledger import Ledger
from rifflebox.schemas import Selection
from tests.console import world
from tests.console.browsing import opened, submit, values_of
from tests.support import SUSPECT, concept_about, copy_of, write_csv

WEEK = "since=2026-03-23T00:00:00Z&segment=platform%3Dandroid"
MORE = [
    {"id": "t7", "text": "Good app", "time": "2026-03-24", "platform": "Android", "plan": "=1+1"},
    {"id": "ZD-41", "text": SUSPECT},
]


@pytest.fixture(scope="module")
def store(demo_store, tmp_path_factory):
    """Shared. Only exports are added to it."""
    with copy_of(demo_store, folder := str(tmp_path_factory.mktemp("explored") / "store")) as box:
        box.run(write_csv(Path(folder).with_name("more.csv"), MORE), source="tickets", segments=["platform", "plan"])
        box.mark("5.2", "2026-03-23")
        box.watch("ads OR sync")
    return folder


@pytest.fixture(scope="module")
def box(store):
    with ConsoleReads(store) as opened:
        yield opened


@pytest.fixture(scope="module")
def site(store):
    with world.serving(store) as served:
        yield served


@pytest.fixture(scope="module")
def person(site):
    return site.person("reader")


def number_in(words):
    return int(re.search(r"\d[\d,]*", words)[0].replace(",", ""))


def total_of(page):
    return number_in(page.xpath("//*[self::h1 or self::h2][contains(., ' message')]")[-1].text)


def counts_on(page):
    yield from ((each.get("href"), number_in(each.text_content())) for each in page.find_class("listed"))
    yield from (
        (each.get("href"), number_in(each.get("aria-label").split(": ")[1])) for each in page.find_class("step")
    )
    yield from ((each.get("href"), number_in(each.find("b").text)) for each in page.xpath("//svg//a[b]"))


def test_the_selection_follows_the_links_of_a_digest_and_each_count_opens_its_messages(site, person):
    waiting, counts, api = [f"/?{WEEK}&all=true"], set(), site.api("reader")
    for address in waiting:
        page = opened(person.get(address).raise_for_status())
        counts.update(counts_on(page))
        for link in page.xpath("//nav[@aria-label='Pages' or @aria-label='Views']/a[@href!='/inbox'] | //main//bdi/a"):
            to = urlsplit(link.get("href"))
            assert {("segment", "platform=android")} <= set(parse_qsl(to.query)) and "since=" in to.query, (address, to)
            if not any(re.sub(r"\d+", "", urlsplit(each).path) == re.sub(r"\d+", "", to.path) for each in waiting):
                waiting.append(link.get("href"))
    seen = {re.sub(r"\d+", "", urlsplit(each).path) for each in waiting}
    assert {"/messages", "/themes", "/compare", "/themes/t", "/concepts", "/concepts/c", "/incidents"} <= seen
    assert any("words=ads+OR+sync" in link and count for link, count in counts)
    for link, count in counts:
        if link.startswith("/messages"):
            assert api.get(link.replace("/messages", "/messages/count")).json() == count, link
        else:
            assert total_of(opened(person.get(link))) == count, link


@pytest.mark.parametrize(
    ("asked", "step"),
    [({}, "day"), ({"last": "36h"}, "hour"), ({"kinds": ["request"], "ratings": [4, 5]}, "day")],
)
def test_the_chart_and_the_total_are_those_of_the_messages(box, asked, step):
    found, own = box.overview(selection := Selection(**asked)), list(box.messages(selection=selection))
    ratings = [each.rating for each in own if each.rating]
    assert (found.step, found.whole.messages) == (step, len(own))
    assert found.whole.rating == round(sum(ratings) / len(ratings), 2)
    starts = (it.time.replace(minute=0, second=0, **{"hour": 0} if step == "day" else {}) for it in own if it.time)
    assert {each.selection.since: each.messages for each in found.series if each.messages} == Counter(starts)
    sizes = Counter(id for each in own for id in each.concepts)
    assert found.concepts and all(each.messages == sizes[each.id] for each in found.concepts)


def test_a_kind_selects_the_messages_that_hold_it(box):
    wanted = [each.ref for each in box.messages() if {"request", "question"} & {*each.kinds}]
    assert [each.ref for each in box.messages(selection=Selection(kinds=["request", "question"]))] == wanted != []


def test_the_bar_keeps_what_it_has_no_field_for_and_the_pages_hold_every_message(box, person):
    ads = concept_about(box, "too many ads").id
    page = submit(person, f"/messages?concept={ads}&rating=1&rating=2&limit=5", "Show", through="2026-03-25")
    own = Selection(concepts=[ads], ratings=[1, 2], until=datetime(2026, 3, 26, tzinfo=UTC))
    page, refs = opened(person.get(f"{page.base_url}&limit=5")), []
    assert values_of(page.get_element_by_id("range"))["through"] == ["2026-03-25"]
    while True:
        refs += page.xpath("//*[@id='messages']//small/a/text()")
        if not (more := page.xpath("//a[@rel='next']/@href")):
            break
        page = opened(person.get(more[0]))
    assert refs == [each.ref for each in box.messages(selection=own)] and total_of(page) == len(refs) > 5
    refused = submit(person, "/messages", "Show", since="2026-03-20", through="2026-03-10")
    assert values_of(refused.get_element_by_id("range"))["since"] == ["2026-03-20"] and refused.get("status") == "422"


def test_only_a_difference_beyond_chance_between_separate_sides_is_judged(box):
    sync = concept_about(box, "stopped syncing").id
    for sides in (["version=5.1", "version=5.2"], ["/2026-03-23", "2026-03-23/"]):
        first, *rest = box.side_by_side(sides).differences
        assert (first.id, first.outcome) == (sync, "rose") and sum(it.outcome != "unclear" for it in rest) <= 2
    assert box.side_by_side(["version=5.2", "version=5.1"]).differences[0].outcome == "fell"
    shared = box.side_by_side(["version=5.2", "platform=ios"])
    assert shared.can_overlap and {each.outcome for each in shared.differences} == {"unclear"}
    week = box.theme_map(Selection(last="7d"))
    assert (week.earlier.since.day, week.earlier.until.day, week.changes[sync].outcome) == (16, 23, "rose")
    assert list(week.themes) == box.themes(selection=Selection(last="7d"))


@pytest.mark.parametrize(
    ("query", "says"),
    [("side=ios", "two sides"), ("side=ios&side=android", "such as platform=ios"), ("mark=9", "no such mark")],
)
def test_sides_that_cannot_be_used_are_refused_with_what_to_write(person, query, says):
    reply = person.get(f"/compare?{query}")
    assert reply.status_code in (404, 422) and says in reply.text


def test_a_themes_area_follows_its_messages_and_its_concepts_lie_within_it(box):
    plots = treemap(box.themes(), 1_000, 600)
    whole = sum(each.theme.messages for each in plots)
    for theme, own, tiles in plots:
        assert own.width * own.height / 100**2 == pytest.approx(theme.messages / whole, abs=0.001)
        assert tiles and all(own.y < it.y and it.y + it.height < own.y + own.height + 0.01 for _, it in tiles)
    assert len(plots) > 5


def test_postgresql_gives_the_same_figures(box, store, postgres_url):
    def figures(of):
        hours, requests = Selection(last="36h"), Selection(kinds=["request"], segments={"platform": "IOS"})
        return of.overview(hours), of.overview(requests), of.theme_map(requests), of.side_by_side(selection=requests)

    with closing(Ledger(store, create=False)) as old, closing(Ledger(postgres_url, create=True)) as new:
        copy_store(old, new)
    with ConsoleReads(postgres_url) as other:
        assert figures(other) == figures(box)


def downloaded(person, address, what):
    form = opened(person.get(address)).xpath("//form[input[@name='what' and @value=$what]]", what=what)[0]
    return person.post(form.get("action"), data=values_of(form) | {"format": "csv"}).text


def test_a_download_keeps_the_selection_with_titles_and_segments_as_the_command_does(box, site, cli, store):
    person = site.person("security")  # as the command does, it sees the segments of what is held

    def both(address, what, *options):
        sheet = downloaded(person, address, what)
        assert sheet == cli("export", what, "--format", "csv", "--store", store, *options).out
        return list(csv.DictReader(io.StringIO(sheet)))

    week, titles = ("--since", "2026-03-23", "--segment", "platform=android"), box.theme_titles()
    rows = both(f"/?{WEEK}", "messages", *week)
    assert len(rows) == total_of(opened(person.get(f"/messages?{WEEK}"))) < 100
    assert {row["segment.platform"].lower() for row in rows} == {"android"} and rows[0]["segment.plan"] == "'=1+1"
    sync = concept_about(box, "stopped syncing")
    assert (sync.label, titles[sync.theme]) in {(row["concept_titles"], row["theme_titles"]) for row in rows}

    sides = ("--side", "2026-03-09/2026-03-23", "--side", "2026-03-23/2026-04-06")
    first = both("/compare?mark=5.2", "differences", *sides)[0]
    assert (first["label"], first["outcome"]) == (sync.label, "rose")
    dispute = next(each for each in box.digest().exceptions if each.kind == "dissent")
    rows = both(f"/exceptions/{dispute.ref}?kind=dissent", "messages", "--item", dispute.ref, "--kind", "dissent")
    assert {row["ref"] for row in rows} == {*dispute.refs}

    reply = person.get(opened(person.get(f"/?{WEEK}")).xpath("//a[@download]/@href")[0])
    assert reply.text.strip() == cli("digest", "--format", "html", "--store", store, *week).out.strip()
    assert reply.headers["content-disposition"] == 'attachment; filename="digest.html"'


def test_a_bare_word_means_the_concept_that_holds_most_of_its_uses(box, person):
    units, answer = concept_about(box, "metric"), box.ask("cups")
    assert (answer.counted.id, answer.matching) == (units.id, units.messages)
    assert answer.worded == box.count(selection=Selection(words="cups")) != answer.matching
    counts = dict(counts_on(opened(person.get(f"/ask?q=cups&{WEEK}"))))
    assert len(counts) > 1 and all(
        "android" in link and total_of(opened(person.get(link))) == n for link, n in counts.items()
    )


def test_ask_finds_a_message_by_its_senders_id_and_quotes_no_suspect_one(box, person):
    assert [each.quote.text for each in box.ask("t7").messages[:1]] == ["Good app"]
    assert "Good app" in person.get("/ask?q=t7").text and person.get("/ask?q=t1").headers["location"] == "/themes/t1"
    suspect = box.ask("ZD-41")
    assert suspect.with_id == (box.show("ZD-41").event.ref,) and not suspect.messages


def test_the_sheet_of_themes_has_no_column_that_only_a_digest_fills(store, cli):
    header = cli("export", "themes", "--format", "csv", "--store", store).out.partition("\n")[0].replace('"', "")
    assert header == "id,label,messages,other,concepts,written,description,concept_titles"
