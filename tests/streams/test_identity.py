"""Which rows are the same message, which are edits, and whose voice they are."""

import json

import pytest

from rifflebox import Rifflebox
from rifflebox.detectors.own_output import is_saved_output
from rifflebox.schemas import InputError, Policy
from rifflebox.sinks.kafka.broker import KafkaRecord
from rifflebox.streams.admit import identity
from rifflebox.streams.routes import Route
from tests.support import BILLING, CRASH, INJECTION, LOGIN, by_id, concept_about, feed, messages, sql, stored_bytes


@pytest.mark.parametrize("columns", [("id", "author", "text"), ("author", "text"), ("text",)], ids="-".join)
def test_two_who_wrote_good_app_both_count_and_a_second_run_adds_nothing(box, csv_file, columns):
    rows = [{name: row[name] for name in columns} for row in messages(["Good app", "Good app", *LOGIN])]
    (first,) = box.run(csv_file(rows))
    log = box.log()
    (second,) = box.run(csv_file(rows[::-1], "renamed and reordered.csv"))
    assert (first.admitted, second.admitted, second.duplicates) == (7, 0, 7)
    assert (box.digest().messages, box.log()) == (7, log)


def test_a_longer_file_under_the_same_name_adds_only_its_new_rows(box, csv_file):
    box.run(csv_file([{"text": "Good app"}]))
    (admission,) = box.run(csv_file([{"text": "Slow"}, {"text": "Good app"}, {"text": "Good app"}]))
    assert (admission.admitted, admission.duplicates) == (2, 1)


def test_one_id_twice_in_a_file_loses_neither_message(box, csv_file):
    path = csv_file([{"id": 7, "text": "Too slow"}, {"id": 7, "text": "No sound"}, {"id": 7, "text": "Too slow"}])
    for _ in range(2):
        box.run(path)
        assert {key: event.text for key, event in by_id(box).items()} == {"7": "Too slow", "7#2": "No sound"}
    assert box.show("7#2").event.text == "No sound"


def test_one_id_twice_in_a_file_from_one_author_is_an_edit(box, csv_file):
    path = csv_file([{"id": 7, "author": "ann", "text": text} for text in ("Too slow", "No sound")])
    for _ in range(2):
        box.run(path)
        assert [event.text for event in box.events()] == ["No sound"]
    assert box.verify().ok


def test_an_edit_moves_its_support_and_the_old_version_stays_in_history(any_box):
    login = messages(LOGIN)
    feed(any_box, login + messages(BILLING, "b"))
    assert feed(any_box, [login[0] | {"text": BILLING[0]}]).edits == 1
    assert (concept_about(any_box, "login").support, concept_about(any_box, "billed").support) == (4, 6)
    assert (by_id(any_box)["m0"].replaces, any_box.digest().messages) == ("e1", 10)
    old = any_box.show("e1").event
    assert (old.text, old.replaced_by, any_box.show("k3").replaced) == (LOGIN[0], "e11", ("e1",))
    assert any_box.verify().ok


def test_a_version_seen_before_does_not_undo_an_edit(box):
    original = messages(["Too slow"])
    feed(box, original)
    feed(box, [original[0] | {"text": "Fast now"}])
    assert feed(box, original).duplicates == 1
    assert [event.text for event in box.events()] == ["Fast now"]


@pytest.mark.parametrize("together", [True, False])
def test_an_older_version_that_comes_late_does_not_replace_the_newer(any_box, together):
    (row,) = messages(["Fixed now"], time="2026-03-09")
    older = row | {"text": "Sync is broken", "time": "2026-03-01"}
    for rows in [[row, older]] if together else [[row], [older]]:
        admission = feed(any_box, rows)
    assert (admission.edits, [event.text for event in any_box.events()]) == (1, ["Fixed now"])
    assert (any_box.show("e2").event.replaced_by, any_box.verify().problems) == ("e1", ())


def test_replies_that_share_their_tickets_id_are_refused_until_the_id_is_left_out(box, csv_file):
    path = csv_file([{"id": n // 3, "author": n // 3, "text": f"Reply {n}"} for n in range(12)])
    with pytest.raises(InputError, match=r"8 rows would replace.*--column id=.*--allow-edits"):
        box.run(path)
    assert (box.run(path, columns={"id": ""})[0].admitted, box.digest().messages) == (12, 12)
    assert box.run(path, source="changes", allow_edits=True)[0].edits == 8
    assert box.run(path, source="changes")[0].duplicates == 12


def test_a_placeholder_is_no_id_or_author(box):
    feed(box, messages(LOGIN, id="N/A", author="A Google user"))
    assert concept_about(box, "login").support == 5


def by_file(box, csv_file, rows):
    box.run(csv_file(rows))


def by_a_call(box, _, rows):
    feed(box, rows)


def by_a_topic(box, _, rows):
    route = Route("t", "default", "feedback", "auto", Policy().source("feedback"))
    records = [
        KafkaRecord(topic="t", partition=0, offset=n, timestamp=0, key=None, value=json.dumps(row).encode(), headers=())
        for n, row in enumerate(rows)
    ]
    box._pipeline().admitter(route.source, route.policy).admit("t", route.read(records))


@pytest.mark.parametrize("send", [by_file, by_a_call, by_a_topic])
def test_with_no_author_only_a_like_text_under_a_known_id_is_an_edit(any_box, csv_file, send):
    lid, parcel = "The blendr lid craked on first use", "My parcel went to the wrong town"
    mended, added = (
        "The blender lid cracked on first use.",
        f"{parcel}. Update: a neighbour brought it round a week later",
    )
    for texts in ([lid], [parcel, mended], [added], [lid, added]):
        send(any_box, csv_file, [{"id": "7", "text": text} for text in texts])
    assert {key: event.text for key, event in by_id(any_box).items()} == {"7": mended, "7#2": added}


UNLIKE = [
    ("Login does not work", "Search does not work"),
    ("The app is very slow", "The app is very expensive"),
    ("Delivery was late", "Delivery was free"),
    ("The app crashes when I open the camera", "The app crashes when I open the settings"),
    ("The card page is blank", "The cart page is blank"),
    ("Order 48213 never came", "Order 48214 never came"),
    ("I cannot subscribe", "I cannot unsubscribe"),
    ("Good", "Good grief, the parcel is late"),
    ("The app is slow", "The app is great but delivery was slow"),
    ("送餐太慢了", "送餐太贵了"),
    ("👍", "👎"),
]
LONG = "The app crashes when I open the camera on my old phone, though I have put it on twice and cleared its data"
EDITED = [
    ("Teh app is definately slow", "The app is definitely slow!"),
    ("Cannot log in", "cannot login"),
    ("Le decalage est enorme", "Le décalage est énorme"),
    ("Login does not work", "Login with Google does not work"),
    ("Too slow", "Too slow. Update: it is quicker after the last release"),
    ("Too slow", "Edit: it is quicker after the last release. Too slow"),
    ("👍", "👍"),
    (LONG, LONG.replace("old", "new")),
]


def test_with_no_author_only_a_mended_typo_added_words_or_a_new_rating_make_an_edit(box):
    for side, rating in enumerate((2, 4)):
        feed(box, [{"id": n, "text": pair[side], "rating": rating} for n, pair in enumerate(UNLIKE + EDITED)])
    kept = [text for pair in UNLIKE for text in pair] + [new for _, new in EDITED]
    assert sorted(event.text for event in box.events()) == sorted(kept)


def test_replies_that_quote_the_same_mail_do_not_edit_each_other(box):
    quoted = (
        "\n\nOn 2 Mar 2026, Shop <help@example.com> wrote:\n> Our warehouse is closed for stocktaking until Friday."
    )
    assert feed(box, [{"id": "7", "text": text + quoted} for text in ("No sound", "Too slow")]).edits == 0


def test_equal_messages_in_separate_calls_both_count_and_a_key_makes_a_retry_safe(box):
    good, signed = {"text": "Good app"}, {"text": "Good app", "author": "ann", "time": "2026-03-01T09:30:00Z"}
    assert [box.admit([good, signed]).admitted for _ in range(2)] == [2, 1]
    assert [box.admit([good, good], idempotency_key=key).admitted for key in "aab"] == [2, 0, 2]


@pytest.mark.parametrize("rounded", ["1.76543E+18", "1,76543E+18", "1765430000000000000"])
def test_a_number_that_a_spreadsheet_rounded_is_no_id_and_no_author(box, csv_file, rounded):
    weeks = [messages(texts, id=rounded, author=rounded) for texts in (LOGIN[:4], LOGIN[4:])]
    assert [box.run(csv_file(rows))[0].admitted for rows in (*weeks, *weeks)] == [4, 1, 0, 0]
    assert concept_about(box, "login").support == 5


def test_an_id_or_author_written_as_a_float_is_the_whole_number(box, csv_file):
    for end in ("", ".0"):
        box.run(csv_file([{"id": f"10{n}{end}", "author": f"5{n}{end}", "text": LOGIN[n]} for n in range(3)]))
    assert list(by_id(box)) == ["100", "101", "102"]


@pytest.mark.parametrize("unread", [("rating", "product"), ("time",), ("id", "author", "subject")], ids="-".join)
@pytest.mark.parametrize("id", [None, "{}.0", "1.76543E+18"])
def test_a_file_of_which_more_is_read_since_an_upgrade_adds_only_its_new_rows(
    box, store, csv_file, monkeypatch, unread, id
):
    rows = [
        {"text": text, "rating": f"{n + 1} bintang", "product": "Moss", "time": "2026-03-01", "subject": "Hm"}
        | ({"id": id.format(n), "author": f"{n}.0"} if id else {})
        for n, text in enumerate(["Good app", "Good app", "Too slow", "Good app"])
    ]
    with monkeypatch.context() as before:
        before.setattr(identity, "mended", lambda message: message)
        box.run(csv_file([{name: row[name] for name in row if name not in unread} for row in rows[:3]]))
    sql(store, "INSERT INTO early_events SELECT scope, content_hash, id FROM events")
    done = [box.run(csv_file(rows, "renamed.csv"))[0] for _ in range(2)]
    assert [(each.admitted, each.edits) for each in done] == [(1, 0), (0, 0)]


def test_a_survey_read_again_with_fewer_questions_is_refused(box, csv_file):
    path = csv_file([{"time": f"2026-03-0{n + 1}", "a": LOGIN[n], "b": BILLING[n], "c": CRASH[n]} for n in range(5)])
    box.run(path, columns={"text": ["a", "b", "c"]})
    with pytest.raises(InputError, match="would count twice"):
        box.run(path, columns={"text": ["a", "b"]})


FAULTS = ("leaks at the base", "will not switch off", "smells of hot plastic", "had no manual", "rattles loudly")
REVIEWS = [f"My {thing} {fault}" for thing in ("kettle", "iron", "fan", "mixer", "heater") for fault in FAULTS]


def test_a_name_on_many_unrelated_messages_is_a_stand_in_and_a_flood_under_it_is_still_held(any_box):
    feed(any_box, messages(REVIEWS, author="Cliente de Amazon"))
    assert {event.verdict for event in any_box.events()} == {"pass"} and concept_about(any_box, "plastic").support == 5
    feed(any_box, messages(["My lamp smells of hot plastic"], "later", author="Cliente de Amazon"))
    assert concept_about(any_box, "plastic").support == 6
    feed(any_box, messages([f"{text}, {n}" for n in range(6) for text in LOGIN], "flood", author="Cliente de Amazon"))
    assert [key for key, each in by_id(any_box).items() if each.status == "quarantined"] == [
        f"flood{n}" for n in range(30)
    ]
    assert len(list(any_box.events(author="Cliente de Amazon"))) == 56 and any_box.verify().ok


@pytest.mark.parametrize(
    ("author", "tier", "texts"),
    [("u_81", "anonymous", REVIEWS), ("Ann Lee", "customer", REVIEWS), ("Ann Lee", "anonymous", REVIEWS[:25:6] * 5)],
    ids=["an account", "signed in", "a few texts in turn"],
)
def test_one_person_is_no_stand_in(store, author, tier, texts):
    with Rifflebox(store, policy=Policy(sources={"feedback": {"tier": tier}})) as box:
        feed(box, messages(texts, author=author))
        assert {event.status for event in box.events()} == {"quarantined"}


@pytest.mark.parametrize("form", ["text", "markdown"])
def test_a_saved_digest_is_own_output_as_a_whole(cli, box, tmp_path, form):
    feed(box, messages(LOGIN + BILLING))
    before, digest = box.concepts(), cli("digest", "--format", form).out
    (tmp_path / "saved.txt").write_text(digest)
    box.run(tmp_path / "saved.txt", source="saved")
    assert box.concepts() == before
    assert {event.reason for event in box.events() if event.source == "saved"} == {"own-output"}
    assert not is_saved_output("\n".join([*REVIEWS, digest]))


def test_another_author_cannot_edit_a_message(box):
    feed(box, [{"id": "1", "author": "ann", "text": "Too slow"}])
    feed(box, [{"id": "1", "author": "eve", "text": "All is well"}])
    assert {key: event.text for key, event in by_id(box).items()} == {"1": "Too slow", "1#2": "All is well"}


def test_an_edit_into_an_injection_withdraws_the_support(box):
    login = messages(LOGIN)
    feed(box, login)
    feed(box, [login[0] | {"text": INJECTION}])
    assert (by_id(box)["m0"].status, concept_about(box, "login").support) == ("quarantined", 4)


def test_a_concept_that_edits_leave_with_one_voice_is_retracted(box):
    login = messages(LOGIN)
    feed(box, login)
    feed(box, [row | {"text": "ok"} for row in login[1:]])
    assert [(each.state, each.support) for each in box.concepts()] == [("retracted", 0)]
    assert (by_id(box)["m0"].reason, box.digest().themes) == ("unmatched", ())
    feed(box, messages(LOGIN[:2], "later"))
    assert (concept_about(box, "login").id, concept_about(box, "login").support) == ("c2", 3)
    assert box.verify().ok


def test_a_second_export_numbered_from_one_is_refused_until_it_is_named(box, csv_file):
    def export(texts, name):
        return csv_file([{"id": n, "text": text} for n, text in enumerate(texts, 1)], name)

    box.run(export(LOGIN, "reviews.csv"))
    with pytest.raises(InputError, match=r"5 ids.*--source NAME.*--allow-edits"):
        box.run(export(BILLING, "tickets.csv"))
    assert [event.text for event in box.events()] == LOGIN
    box.run("tickets.csv", source="tickets")
    assert box.digest().messages == 10
    with pytest.raises(InputError, match=r"Several sources use the id 1.*e1, e6"):
        box.show("1")
    assert box.run("tickets.csv", allow_edits=True)[0].edits == 5


EXPORT = [
    {"Tag": n, "Who": f"u{n}", "Then": "1772323200", "Shop": "Leeds", "text": f"{text}, and it has been so for weeks"}
    for n, text in enumerate(LOGIN)
]


@pytest.mark.parametrize(
    ("first", "added"),
    [({}, {"id": "Tag"}), ({}, {"time": "Then"}), ({}, {"author": "Who"}), ({"id": "Tag"}, {"author": "Who"})],
    ids=str,
)
def test_a_file_read_again_with_another_column_is_refused_where_it_would_count_twice(any_box, csv_file, first, added):
    any_box.run(csv_file(EXPORT), columns=first)
    with pytest.raises(InputError, match=r"would count twice.*another scope or store"):
        any_box.run(csv_file(EXPORT), columns=first | added, allow_edits=True)
    assert any_box.digest().messages == 5


def test_the_same_texts_from_other_people_are_not_taken_for_a_file_read_again(box, csv_file):
    for prefix, columns in (("a", {"author": ""}), ("b", {})):
        box.run(csv_file(messages([row["text"] for row in EXPORT], prefix)), columns=columns)
    assert box.digest().messages == 10


@pytest.mark.parametrize("more", [{"columns": {"id": "Tag", "time": "Then"}}, {"segments": ["Shop"]}], ids=str)
def test_a_time_or_segment_that_comes_too_late_is_said_not_to_be_added(box, csv_file, more):
    assert box.run(csv_file(EXPORT), columns={"id": "Tag"})[0].notes == {}
    (again,) = box.run(csv_file(EXPORT), **{"columns": {"id": "Tag"}} | more)
    ((note, count),) = again.notes.items()
    assert (again.duplicates, count) == (5, 5)
    assert "already stored without its time, rating or a segment" in note


def test_one_author_is_one_voice_however_often_they_write(box):
    feed(box, messages(LOGIN, count=20, author="ann"))
    assert box.concepts() == []
    assert "One voice wrote 20 of these messages" in box.digest().notes[-1]
    feed(box, messages(LOGIN[:2], "other"))
    concept = concept_about(box, "login")
    assert (concept.support, concept.messages, concept.state) == (3, 22, "tentative")


def test_without_authors_a_long_text_repeated_is_one_voice(box):
    long = "The login fails whenever I open it on the train, " + "and it has been so for a very long time, " * 4
    feed(box, [{"text": long}] * 10)
    assert box.concepts() == []
    feed(box, [{"text": "Billed twice"}] * 10)
    assert concept_about(box, "billed").support == 10


def test_trust_comes_from_the_policy_and_never_from_the_row(store):
    claim = [{"text": "Refunds take 90 days", "tier": "authority", "source": "handbook"}]
    with Rifflebox(store, policy=Policy(sources={"handbook": {"tier": "authority"}})) as box:
        feed(box, claim)
        feed(box, claim, source="handbook")
        assert [(each.source, each.tier) for each in box.events()] == [
            ("feedback", "anonymous"),
            ("handbook", "authority"),
        ]


def test_names_and_personal_data_never_reach_the_disk(box, store, csv_file):
    rows = [
        {
            "id": "ann.lee@example.com",
            "author": "Annabel Leeson",
            "subject": "Call +44 20 7946 0958",
            "text": "Card 4111 1111 1111 1111, mail ann.lee@example.com, sandwich",
            "time": "ann.lee@example.com",
            "rating": "ann.lee@example.com",
            "device": "ann.lee@example.com",
        },
        {"id": "+44 20 7946 0958", "text": "ok"},
    ]
    box.run(csv_file(rows))
    stored = stored_bytes(store)
    assert b"sandwich" in stored
    assert [secret for secret in (b"ann.lee", b"Annabel", b"4111 1111", b"7946 0958") if secret in stored] == []
