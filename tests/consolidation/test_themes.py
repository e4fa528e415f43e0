"""Themes: their ids and counts, and what people decide about them."""

from contextlib import closing

import pytest

from rifflebox import Rifflebox
from rifflebox.consolidation import schedule
from rifflebox.ledger import themes
from rifflebox.ledger.ledger import Ledger
from rifflebox.schemas import InputError, NotFoundError, Selection
from rifflebox.schemas.base import event_ref, ref_number
from tests.support import BILLING, CRASH, DARK_MODE, LOGIN, by_id, copy_of, everything_in, feed, messages

LOST = [
    "My bookmarks disappeared after the update",
    "All my bookmarks have disappeared",
    "The bookmarks disappeared overnight",
    "Bookmarks are gone, they just disappeared",
    "Half of my bookmarks disappeared",
]
SORT = [
    "Please let me sort bookmarks by name",
    "Add a way to sort my bookmarks alphabetically",
    "I want to sort bookmarks by name",
    "We need an option to sort bookmarks",
    "Let us sort the bookmarks alphabetically",
]
BOTH = "My bookmarks disappeared yesterday. Please let me sort bookmarks by name."
OTHER = "Where have my bookmarks been stored?"


def fill(box):
    """A theme of two concepts, with a message that is in both and one that is in neither."""
    topics = {"lost": LOST, "sort": SORT, "l": LOGIN, "bill": BILLING, "d": DARK_MODE, "c": CRASH}
    rows = [row for name, texts in topics.items() for row in messages(texts, name, 7, rating=2)]
    feed(box, rows + messages([OTHER], "other", rating=1))
    if (lost := concept_of(box, "lost0")) == concept_of(box, "sort0"):
        box.split(lost, [f"sort{n}" for n in range(7)])
    for each in ("lost0", "sort0"):
        box.teach(concept_of(box, each), wrong="other0")
    feed(box, messages([BOTH], "both", rating=1))
    if (bookmarks := theme_of(box, "lost0").id) != theme_of(box, "sort0").id:
        box.move_to_theme(concept_of(box, "sort0"), bookmarks)


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    with Rifflebox(folder := tmp_path_factory.mktemp("themes")) as box:
        fill(box)
    return folder


@pytest.fixture
def box(built, store):
    with copy_of(built, store) as opened:
        yield opened
        assert opened.verify().problems == ()


def concept_of(box, event):
    return box.show(event).event.concepts[0]


def theme_of(box, event):
    return box.show(box.show(event).event.themes[0])


def more(box, texts):
    """A maintenance run must follow."""
    before = len(box.log())
    feed(box, messages(texts, "more"))
    assert "arrange" in {each.actor for each in box.log()[:-before]}


def layout(box):
    return {each.id: (each.label, {part.id for part in each.concepts}) for each in box.themes()}


def assert_counts_open_their_messages(box, selection):
    listed = box.themes(selection=selection)
    for each in listed:
        own = selection.but(theme=each.id)
        assert (each.messages, each.other) == (box.count(selection=own), box.count(selection=own.but(saying="other")))
    figures = [
        {each.id: (each.label, each.messages, each.other) for each in some}
        for some in (listed, box.digest(selection=selection).themes)
    ]
    assert figures[0] == figures[1] != {}


def test_a_message_counts_once_in_a_theme_and_each_count_opens_its_messages(box):
    theme = theme_of(box, "lost0")
    assert (theme.messages, theme.other, [part.messages for part in theme.concepts]) == (16, 1, [8, 8])
    assert "bookmark" in theme.label.lower()
    assert [each.id for each in box.messages(selection=Selection(theme=theme.id, saying="other"))] == ["other0"]
    assert sum(theme.id in each.themes for each in box.events()) == 16
    for selection in (Selection(), Selection(ratings=(1,))):
        assert_counts_open_their_messages(box, selection)


def test_a_theme_keeps_its_id_as_messages_come(box):
    before = {key: concepts for key, (_, concepts) in layout(box).items()}
    more(box, LOST + SORT + LOGIN + BILLING)
    assert {key: concepts for key, (_, concepts) in layout(box).items()} == before
    assert theme_of(box, "lost0").messages == 26


def test_a_scope_with_no_themes_gains_them_with_no_new_message(store, monkeypatch):
    with Rifflebox(store) as box:
        with monkeypatch.context() as patch:
            patch.setattr(schedule, "FEWEST", 100)
            feed(box, messages(LOGIN + BILLING, count=40))
        box.maintain()
        assert {each.id for each in box.themes()} == {None}
        box.consolidate(flush=True)
        assert None not in (found := {each.id for each in box.themes()}) and found


def test_a_rename_a_merge_and_a_move_are_each_undone(box):
    before, (bookmarks, login, billing) = box.themes(), (theme_of(box, each) for each in ("lost0", "l0", "bill0"))
    renamed = box.rename_theme(login.id, " Signing\nin ")
    assert box.show(login.id).label == "Signing in"
    box.undo(renamed.id)
    assert box.themes() == before

    merged = box.merge_themes(billing.id, login.id, label="Account")
    survivor = box.show(billing.id)
    assert (survivor.id, survivor.label, survivor.messages) == (login.id, "Account", 14)
    assert box.count(selection=Selection(theme=billing.id)) == 14
    box.undo(merged.id)
    assert box.themes() == before

    for to in (login.id, login.label.upper(), "Wishes"):
        moved = box.move_to_theme(concept_of(box, "sort0"), to)
        assert theme_of(box, "sort0").id == moved.target_theme != bookmarks.id == theme_of(box, "lost0").id
        assert (moved.target_theme == login.id) == (to != "Wishes")
        box.undo(moved.id)
        assert box.themes() == before
    assert box.rename_theme(login.id, "Wishes").state == "applied"


def test_decisions_are_undone_latest_first_and_through_a_later_merge(box):
    before, (login, billing, dark) = layout(box), (theme_of(box, each).id for each in ("l0", "bill0", "d0"))
    for first, second in (
        (box.rename_theme(login, "One"), box.rename_theme(login, "Two")),
        tuple(box.move_to_theme(concept_of(box, "sort0"), to) for to in (billing, dark)),
    ):
        with pytest.raises(InputError, match="Undo that first"):
            box.undo(first.id)
        box.undo(second.id), box.undo(first.id)
    first, second = box.merge_themes(billing, login), box.merge_themes(login, dark)
    box.undo(first.id)
    assert layout(box)[billing] == before[billing]
    box.undo(second.id)
    assert layout(box) == before


def test_what_a_person_decided_survives_maintenance(box):
    login, billing, dark = (theme_of(box, each).id for each in ("l0", "bill0", "d0"))
    box.rename_theme(dark, "Looks")
    box.merge_themes(billing, login, label="Account")
    wishes = box.move_to_theme(concept_of(box, "sort0"), "Wishes").target_theme
    decided = layout(box)
    more(box, BILLING)
    now = layout(box)
    assert [now[key] for key in (dark, login, wishes)] == [decided[key] for key in (dark, login, wishes)]


@pytest.mark.parametrize("how", ["erase", "rollback", "hold"])
def test_a_title_never_rests_on_a_message_that_is_withdrawn(box, store, how):
    def source_of_the_title():
        with closing(Ledger(store, create=False)) as ledger, ledger.read("default") as tx:
            title = themes.titles(tx).get(ref_number(key))
        return title and box.show(event_ref(title.event_id)).event

    key = theme_of(box, "bill0").id
    event, renamed = source_of_the_title(), box.rename_theme(key, "Payments")
    {
        "erase": lambda: box.erase(events=[event.ref]),
        "rollback": lambda: box.rollback(author=event.author),
        "hold": lambda: box.confirm([event.ref]),
    }[how]()
    box.undo(renamed.id)
    now = source_of_the_title()
    assert not now or now.status == "attached"
    assert box.show(key).messages == 6


def test_erasing_all_who_wrote_a_title_leaves_no_trace_of_it(box, store):
    box.erase(text="bookmarks")
    assert not any("bookmark" in each.label.lower() for each in box.themes())
    assert "bookmarks disappeared" not in everything_in(store)
    assert not any("bookmark" in each.label.lower() for each in box.themes(known_at=box.log()[1].id))


def test_a_decision_that_cannot_be_made_says_why_and_changes_nothing(box):
    (login, billing), concept, commits = (
        (theme_of(box, each) for each in ("l0", "bill0")),
        concept_of(box, "l0"),
        box.log(),
    )
    for words, action, *arguments in [
        ("has no t99", box.rename_theme, "t99", "Name"),
        ("not the id of any theme", box.rename_theme, concept, "Name"),
        ("1 to 120", box.rename_theme, login.id, " "),
        (f"{billing.id} already has that title", box.rename_theme, login.id, billing.label.upper()),
        ("already one theme", box.merge_themes, login.id, login.id),
        ("has no t99", box.move_to_theme, concept, "t99"),
        ("has no c99", box.move_to_theme, "c99", login.id),
        (f"already in {login.id}", box.move_to_theme, concept, login.label),
    ]:
        with pytest.raises((InputError, NotFoundError), match=words):
            action(*arguments)
    assert box.log() == commits


def test_themes_and_answers_work_on_postgresql(postgres_url):
    with Rifflebox(postgres_url) as box:
        fill(box)
        before, billing = box.themes(), concept_of(box, "bill0")
        assert (theme_of(box, "lost0").messages, theme_of(box, "lost0").other) == (16, 1)
        merged = box.merge_themes(theme_of(box, "bill0").id, theme_of(box, "l0").id, label="Account")
        assert_counts_open_their_messages(box, Selection())
        box.undo(merged.id)
        assert box.themes() == before
        assert box.audit(billing, right="bill1").estimate.judged == 1
        moved = box.move("l0", billing)
        feed(box, messages(LOGIN[:1], "late"))
        assert by_id(box)["late0"].concepts == (billing,)
        box.undo(moved.id)
        assert box.show(billing).concept.messages == 7 and box.verify().problems == ()
