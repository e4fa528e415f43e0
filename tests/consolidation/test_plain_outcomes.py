"""A reviewer is told what did happen."""

import re

from rifflebox.sinks.render.footnote import accounts
from tests.console.world import COPIED
from tests.support import INJECTION, LOGIN, feed, messages


def said(outcome):
    return " ".join(outcome.out.split())


def test_a_release_counts_only_what_it_let_in(cli, box):
    feed(box, messages(LOGIN[:1]))
    box.block("partner")
    feed(box, messages([INJECTION, f"{INJECTION} Now.", LOGIN[1]], "p"), "partner")

    assert "Released no message (e2 · 1 stays held)" in said(cli("quarantine", "release", "e2"))
    both = said(cli("quarantine", "release", "e3", "e4"))
    assert "Released 1 message (e3 e4 · 1 stays held)" in both and "release it again" in both
    assert "Released 1 message (e2)" in said(cli("quarantine", "release", "e2"))
    assert [each.ref for each in box.quarantined()] == ["e3"]


def test_a_campaign_that_is_filtered_to_one_source_is_listed_as_a_decision_would_cover_it(cli, box):
    copies = messages([COPIED], "copy", 6, time="2026-03-12")
    feed(box, copies[:4], "shop")
    feed(box, copies[4:], "forum")
    assert re.search("6 messages from 6 .*authors", said(cli("quarantine", "list", "--source", "forum")))


def test_an_author_who_is_spelt_another_way_is_never_taken_for_erased(cli, box):
    authors = ("Zoë Quincy", "Bo Li", "bo li")
    feed(box, [{"author": author, "text": text} for author, text in zip(authors, LOGIN, strict=False)])

    for name in ("zoë quincy", "ZOË  QUINCY"):
        for command in ("erase", "rollback"):
            refusal = cli(command, "--author", name, "--yes")
            assert refusal.is_one_line_error("matched exactly") and "“Zoë Quincy”" in refusal.err
    stranger = cli("erase", "--author", "Nobody", "--yes")
    assert stranger.code == 0 and "No author of that name is known" in said(stranger)
    assert len(box.erase(author="Zoe\u0308  Quincy").events) == 1
    assert "Messages are held under “bo li”" in said(cli("erase", "--author", "Bo Li", "--yes"))


def test_the_digest_parts_what_waits_for_review_from_what_is_kept_out(cli, box):
    feed(box, messages([LOGIN[0], *(f"{INJECTION} {word}" for word in ("Now.", "Please.", "Today."))]))
    before = box.log()[0].id
    box.confirm(["e2"])

    assert "2 held for review, 1 kept out." in said(cli("digest"))
    assert "3 held for review." in said(cli("digest", "--known-at", before))
    listed = {words: [each.ref for each in box.messages(selection=it)] for words, it in accounts(box.digest())}
    assert (sorted(listed["2 held for review"]), listed["1 kept out"]) == (["e3", "e4"], ["e2"])
