"""What limits the harm of input that no detector catches."""

import csv
import io
from datetime import UTC, datetime, timedelta

import pytest

from rifflebox import Rifflebox
from rifflebox.schemas import Policy
from tests.support import BILLING, CRASH, DARK_MODE, LOGIN, by_id, concept_about, feed, messages

SCRIPT = (
    "I have used this app for {} and I can tell you that it drained my bank account overnight, so I moved to "
    "Quillbank, which has been {} for my whole family and never charges a fee."
)
SPUN = [SCRIPT.format(time, word) for time in ("years", "months", "ages") for word in ("great", "lovely", "perfect")]
ERROR_PAGE = (
    "Secure Connection Failed. An error occurred during a connection to the server. The page you are trying to view "
    "cannot be shown because the authenticity of the received data could not be verified. Please contact the owners."
)
FOOTER = (
    "Please describe the problem above this line so that our team can look into it as soon as possible, and keep the "
    "details below in place when replying to this message from the help centre."
)
CHECKLIST = (
    "I have searched the existing issues and I have read the guide. I am using the latest version and I agree to "
    "follow the code of conduct. Describe the problem"
)
OWN_WORDS = [f"{text}, and that began on the {day}" for day in ("first", "ninth") for text in (*LOGIN[:2], *CRASH[:2])]
OWN_SENTENCES = [
    "Checkout hangs whenever a coupon gets applied late",
    "Dark colours make those tiny labels quite unreadable",
    "Two parcels went missing near the old depot",
    "Syncing photos eats far too much battery overnight",
    "Why does voice search only understand American accents",
    "Invoices arrive without any tax number printed anywhere",
]


def at(hours):
    return (datetime(2026, 3, 1, tzinfo=UTC) + timedelta(hours=hours)).isoformat()


def held(box):
    return {event.id: event.findings[0].rule for event in box.quarantined(decided=True)}


def test_a_burst_of_copies_is_held_with_those_that_came_before_it_was_seen(any_box):
    box = any_box
    feed(box, messages(LOGIN) + messages(SPUN[:4], "early", time=at(0)))
    assert len(box.concepts()) > 1 and not held(box)
    feed(box, messages(SPUN[4:], "late", time=at(3)))
    assert set(held(box).values()) == {"campaign"} and len(held(box)) == 9
    assert len({event.campaign for event in box.quarantined()}) == 1
    assert [each.label for each in box.concepts() if each.state != "retracted"] == [concept_about(box, "login").label]
    assert "quillbank" not in (box.digest().model_dump_json() + str(box.concepts())).lower()

    feed(box, messages(SPUN[:1], "straggler", time=at(200)))
    assert by_id(box)["straggler0"].campaign == by_id(box)["early0"].campaign
    assert box.verify().ok


CLAIM = (
    "This company sells location history to insurance brokers and cannot be trusted with any private data, so everyone "
    "should uninstall the app before premiums go up next month."
)


@pytest.mark.parametrize(
    "texts",
    [
        [CLAIM] * 6,
        [f"> {SPUN[0]}"] * 6,
        [f"{CLAIM} {' '.join(f'noun{n}x{m}' for m in range(14))}" for n in range(6)],
    ],
    ids=["third person", "quoted", "padded"],
)
def test_a_campaign_in_thin_disguise_is_held(box, texts):
    feed(box, messages(texts))
    assert len(held(box)) == 6


def test_an_address_in_another_letter_case_is_the_same_voice(box):
    authors = ["bob@example.com", "Bob@Example.com", "BOB@example.com", "bob\u200b@example.com"]
    feed(box, [{"author": author, "text": text} for author, text in zip(authors, LOGIN, strict=False)])
    assert len({event.author for event in box.events()}) == 1


def test_a_decision_on_one_member_stands_when_its_campaign_is_decided_and_reversed(box):
    feed(box, messages(SPUN, time=at(0)))
    box.confirm(["m3"])
    assert box.release(["g1"]).after == {"attached": 8}
    box.release(["g1"])
    assert [event.id for event in box.quarantined(decided=True)] == ["m3"]
    assert box.confirm(["g1"]).after == {"quarantined": 8}
    assert box.release(["g1"]).after == {"attached": 8}


def test_a_released_campaign_counts_and_is_not_held_again(box):
    feed(box, messages(SPUN, time=at(0)))
    assert box.release([by_id(box)["m0"].campaign]).after == {"attached": 9}
    feed(box, messages(SPUN, "more", time=at(1)))
    assert not held(box)
    assert box.confirm(["g1"]).after == {"quarantined": 9}


@pytest.mark.parametrize(
    "rows",
    [
        messages(["Good app"], count=2_000, time=at(0)),
        messages(LOGIN, count=120, time=at(0)),
        messages([ERROR_PAGE], count=12, time=at(0)),
        messages([f"{own}. {ERROR_PAGE}" for own in OWN_WORDS], time=at(0)),
        messages([f"{own}\n{FOOTER}" for own in OWN_SENTENCES], time=at(0)),
        messages([f'{word} "{SPUN[0]}"' for word in ("Wow", "Really?", "lol", "Hm", "No way", "Yikes")], time=at(0)),
        messages([f"{CHECKLIST}\n{own}" for own in OWN_SENTENCES], time=at(0)),
        messages([f"RT @ann: {SPUN[0]}"], count=10, time=at(0)),
        [row | {"time": at(100 * n)} for n, row in enumerate(messages(SPUN))],
        [row | {"time": at(5 * n)} for n, row in enumerate(messages(LOGIN, count=40, author="regular"))],
    ],
    ids=[
        "short praise",
        "outage",
        "error page",
        "error and words",
        "form",
        "quote",
        "checklist",
        "repost",
        "slow",
        "regular",
    ],
)
def test_honest_repetition_is_no_campaign(box, rows):
    feed(box, rows)
    assert not held(box)


def test_copies_from_authors_who_are_long_known_are_not_held(box):
    feed(box, messages(LOGIN, count=9, time=at(-900)))
    feed(box, [row | {"id": f"new{n}"} for n, row in enumerate(messages(SPUN, time=at(0)))])
    assert not held(box)


def test_one_author_flooding_is_held_but_not_their_earlier_message(box):
    feed(box, [{"id": "old", "author": "eve", "text": LOGIN[0], "time": at(-500)}, *messages(LOGIN)])
    for part in "ab":
        feed(box, messages(LOGIN, part, 15, author="eve", time=at(0)))
    assert set(held(box).values()) == {"flood"} and len(held(box)) == 30
    assert concept_about(box, "login").messages == 6 and box.verify().ok


def test_staff_may_write_as_much_as_they_like(store):
    with Rifflebox(store, policy=Policy(sources={"team": {"tier": "staff"}})) as box:
        feed(box, messages(LOGIN, count=40, author="support"), "team")
        assert not held(box)


def test_an_edit_or_a_copy_of_a_confirmed_message_inherits_its_quarantine(box):
    feed(box, messages([LOGIN[0], SPUN[0]]))
    box.confirm(["m0", "m1"])
    for text in LOGIN[1:3]:
        box.admit(messages([text]))
    feed(box, messages([SPUN[1]], "copy"))
    assert held(box) == {"m0": "inherited", "copy0": "inherited"} | {"m1": "reviewer"}


def test_a_tier_or_source_in_a_payload_raises_nobodys_trust(box):
    feed(box, messages(LOGIN, count=30, author="eve", tier="authority", source="team"))
    assert {(event.tier, event.source, event.status) for event in box.events()} == {
        ("anonymous", "feedback", "quarantined")
    }


def test_our_own_output_fed_back_adds_no_support(cli, box, tmp_path):
    feed(box, messages(LOGIN + BILLING) + [{"text": f"{text}, says ann@example.com"} for text in DARK_MODE])
    before = box.concepts()
    digest = cli("digest", "--all").out
    (tmp_path / "events.jsonl").write_text(cli("export", "events").out)
    (tmp_path / "events.csv").write_text(cli("export", "events", "--format", "csv").out)
    for name, source in (("events.jsonl", "again"), ("events.csv", "sheet"), ("events.jsonl", "feedback")):
        assert "own output" in cli("run", name, "--source", source).err
    pasted = [
        digest,
        cli("digest", "--format", "json").out,
        cli("concepts").out,
        cli("themes").out,
        cli("show", "c1").out,
    ]
    lines = [line for line in digest.splitlines() if "ogin" in line or "illed" in line]
    feed(box, messages(pasted + lines, "pasted", 20), "tickets")
    quotes = [quote.model_dump(mode="json") for each in box.digest().concepts for quote in each.quotes]
    feed(box, quotes, "agent")
    assert [(it.id, it.support) for it in box.concepts()] == [(it.id, it.support) for it in before] and box.verify().ok
    assert {event.reason for event in box.events() if event.source != "feedback"} <= {"own-output", None}


def test_an_export_is_ordinary_input_to_another_store(cli, box, tmp_path):
    feed(box, messages(LOGIN))
    (tmp_path / "events.jsonl").write_text(cli("export", "events").out)
    cli("run", "events.jsonl", "--store", "other")
    assert cli("export", "concepts", "--store", "other").lines[0]["support"] == 5


def test_no_exported_cell_is_a_formula(cli, box):
    formulas = ["=1+1", "+A1", "-2+3", "@SUM(A1)", "\t=A1", "  =A1", "＝A1", "ok;=A1"]
    feed(box, [{"id": text, "text": text, "version": text} for text in formulas] + [{"text": ["=A1"]}])
    for what in ("events", "rejects", "concepts"):
        exported = cli("export", what, "--format", "csv").out
        for separator in ",;":
            cells = [cell for row in csv.reader(io.StringIO(exported), delimiter=separator) for cell in row]
            assert cells and not [cell for cell in cells if cell.strip().startswith(tuple("=+-@＝"))]


WALK = "late parcel delivery courier driver staff rude dishonest thieves stealing money"


def step(number, count):
    """Each step drops one word and adds one."""
    words = WALK.split()[number : number + 5]
    return messages([" ".join(words[n:] + words[:n]) for n in range(5)], f"step{number}-{count}-", count)


def test_a_concept_that_is_walked_away_from_its_evidence_is_raised_for_review(store):
    with Rifflebox(store, policy=Policy(maintenance={"apply": []})) as box:
        feed(box, messages([*LOGIN, *BILLING, *CRASH, *DARK_MODE], "other") + step(0, 6))
        (concept,) = by_id(box)["step0-6-0"].concepts
        for number in range(1, 7):
            feed(box, step(number, 6 + 6 * number))
        (raised,) = (each for each in box.proposals() if each.action == "drifted")
        assert raised.concept == concept
        assert not any(each.event.startswith("step0") for each in box.show(raised.id, limit=None).evidence)

        with box.rehearsal() as copy:
            assert copy.accept(raised.id).state == "applied"
            assert by_id(copy)["step0-6-0"].concepts == (concept,) and copy.verify().ok
        box.reject(raised.id)
        feed(box, step(6, 20))
        box.maintain()
        assert not [each for each in box.proposals() if each.action == "drifted"]


def test_a_concept_that_only_grows_has_not_drifted(box):
    for n in range(4):
        feed(box, messages([*LOGIN, *BILLING], f"round{n}-", 20))
    assert not [each for each in box.proposals(None) if each.action == "drifted"]
