"""What an answer counts, and how a question narrows it."""

import json
import shlex

import pytest

from rifflebox import Rifflebox
from rifflebox.schemas.selection import Selection
from tests.support import BILLING, CRASH, DARK_MODE, LOGIN, feed

SLOW_CAMERA = [
    "The camera is very slow to focus",
    "Camera focus is so slow",
    "The camera takes ages to focus",
    "Slow camera focus, it takes ages",
]
SENT = [
    ("2023-06-20", "66", [*LOGIN, *DARK_MODE[:3], *SLOW_CAMERA]),
    ("2023-07-03", "66", BILLING[:2]),
    ("2023-07-12", "67", [*CRASH, *DARK_MODE[3:]]),
    ("2023-07-16", "67", [*BILLING[2:], "Printing stops with error ZX81QQ after the first page"]),
]


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    """Shared, so only read it."""
    folder = str(tmp_path_factory.mktemp("counting"))
    rows = [{"text": text, "time": time, "version": version} for time, version, texts in SENT for text in texts]
    with Rifflebox(folder) as box:
        feed(box, [row | {"id": f"m{n}", "author": f"a{n}"} for n, row in enumerate(rows)])
        for words in ("receipt", "focus"):
            box.move_to_theme(next(box.messages(selection=Selection(words=words))).concepts[0], "Camera")
    return folder


@pytest.mark.parametrize(
    ("question", "texts"),
    [
        ("How many ask for a dark mode?", DARK_MODE),
        ("How many ask for a dark mode in 67?", DARK_MODE[3:]),
        ("How many were billed twice last week?", BILLING[2:]),
        ("How many were billed twice in June?", []),
        ("Does the camera crash on receipts?", CRASH),
        ("What do people say about the camera?", [*CRASH, *SLOW_CAMERA]),
        ("What do people say about the camera in version 66?", SLOW_CAMERA),
        ("zx81qq", SENT[3][2][-1:]),
        ("What broke in 67?", [*SENT[2][2], *SENT[3][2]]),
    ],
)
def test_the_count_is_of_exactly_the_messages_that_its_command_lists(box, cli, store, question, texts):
    answer = box.ask(question)
    listed = cli(*shlex.split(answer.counted.command)[1:], "--store", store, "--format", "json", "--limit", 0).out
    assert sorted(json.loads(line)["text"] for line in listed.splitlines()) == sorted(texts)
    assert answer.matching == box.count(selection=answer.counted.selection) == len(texts)
    assert answer.counted.command in cli("ask", question, "--store", store).out
    assert f"COUNT {len(texts)} message" in box.context(question)


def test_a_question_with_no_subject_gets_the_largest_of_its_kind_in_the_selection(box, cli, store):
    crash, billing = box.ask("What broke in 67?").concepts
    assert (crash.concept.messages, billing.concept.messages) == (5, 3)
    assert billing.citations and {each.text for each in billing.citations} <= set(BILLING[2:])
    (wanted,) = box.ask("What do people want?").concepts
    assert wanted.citations[0].text in DARK_MODE
    printed = cli("ask", "What broke in 67 since 12 July?", "--store", store).out
    assert "Only messages of version 67 since 12 Jul 2023." in printed


def test_a_count_of_the_past_is_listed_as_of_then(box):
    answer = box.ask("How many were billed twice?", valid_at="2023-07-10")
    assert answer.matching == 2 and answer.counted.command.endswith("--valid-at 2023-07-10")


@pytest.mark.parametrize(
    ("words", "since", "until", "version"),
    [
        ("last week", "2023-07-10", None, None),
        ("in the past 3 days", "2023-07-14", None, None),
        ("yesterday", "2023-07-15", "2023-07-16", None),
        ("this month", "2023-07-01", None, None),
        ("in July", "2023-07-01", "2023-08-01", None),
        ("in December", "2022-12-01", "2023-01-01", None),
        ("in 2022", "2022-01-01", "2023-01-01", None),
        ("since 12 July", "2023-07-12", None, None),
        ("after July 12th, 2023", "2023-07-13", None, None),
        ("before 2023-07-12", None, "2023-07-12", None),
        ("between 5 June and 9 July", "2023-06-05", "2023-07-10", None),
        ("in v66 in June", "2023-06-01", "2023-07-01", "66"),
        ("on Firefox 67", None, None, "67"),
        ("after 67 attempts", None, None, None),
        ("for 66% of them", None, None, None),
        ("in 68", None, None, None),
    ],
)
def test_a_period_or_a_known_version_narrows_the_answer(box, words, since, until, version):
    found = box.ask(f"Does login fail {words}?").selection
    assert [each and f"{each:%F}" for each in (found.since, found.until)] == [since, until]
    assert found.segments.get("version") == version


@pytest.mark.parametrize(("words", "named"), [("in version 99", "version 99"), ("on 31 June", "on 31 June")])
def test_what_cannot_narrow_is_named(box, words, named):
    answer = box.ask(f"Does login fail {words}?")
    assert (answer.not_applied, answer.matching) == ((named,), 5)
    assert f"Not narrowed by “{named}”" in box.context(answer.question)
