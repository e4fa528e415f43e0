"""Destroying one person's data, and nobody else's."""

import sqlite3
from pathlib import Path

import pytest

from rifflebox import Rifflebox
from rifflebox.ledger import engines
from rifflebox.schemas import InputError, StoreError
from tests.support import BILLING, INJECTION, LOGIN, by_id, concept_about, everything_in, feed, messages

OWN = [
    {"id": "z1", "text": "Login fails on my xylophone", "version": "quokka", "time": "quetzal"},
    {"id": "z1", "text": "Login fails on my zeppelin", "subject": "Wombat"},
    {"id": "z2", "text": "My marmoset lives in Narnia " * 300},
    {"id": "z3", "text": f"Axolotl. {INJECTION}"},
    {"id": "z4", "text": "capybara", "rating": "5" * 300},
]
OWN = [row | {"author": "Zed Quincy"} for row in OWN]
SECRETS = ["xylophone", "quokka", "quetzal", "zeppelin", "wombat", "marmoset", "axolotl", "capybara", "quincy"]


def filled(box):
    feed(box, messages(LOGIN) + OWN[:1])
    feed(box, OWN[1:] + messages(BILLING, "bill", 60))


def test_export_by_author_shows_every_version_and_reject(cli, box):
    filled(box)
    done = cli("export", "events", "--author", "Zed Quincy")
    assert [(each["id"], bool(each["replaced_by"])) for each in done.lines] == [
        ("z1", True),
        *((own, False) for own in ("z1", "z2", "z3")),
    ]
    assert "1 rejected row" in done.err and "capybara" in cli("export", "rejects", "--author", "Zed Quincy").out
    assert cli("export", "events", "--author", done.lines[0]["author"]).lines == done.lines


def test_after_an_erasure_the_words_are_nowhere_and_nobody_elses_data_has_changed(any_box, any_store):
    box = any_box
    filled(box)
    box.admit([{"id": "z5", "author": "Zed Quincy", "text": "A pending marmoset"}])
    others = [event for event in box.events() if not event.id.startswith("z")]
    held = everything_in(any_store)
    assert all(word in held for word in SECRETS[:-1])
    assert len(box.erase(author="Zed Quincy", dry_run=True).events) == 5 and "marmoset" in everything_in(any_store)

    impact = box.erase(author="Zed Quincy", note="Zed Quincy asked")
    assert (impact.after, impact.rejects) == ({"erased": 4}, 1)
    stored = everything_in(any_store)
    assert [word for word in SECRETS if word in stored] == []
    assert [event for event in box.events() if not event.id.startswith("z")] == others
    gone = by_id(box)["z1"]
    assert (gone.status, gone.text, gone.author, gone.concepts) == ("erased", "", None, ())
    assert concept_about(box, "login").support == 5 and box.digest().counts["erased"] == 4 and box.verify().ok
    assert not list(box.events(author="Zed Quincy")) and not list(box.rejects())


def test_a_label_that_was_taken_from_it_goes_from_the_past_too(box, store):
    feed(box, messages(["Login fails always again", "Again it is login", "Always login, it fails"]))
    detail = box.show("c1")
    box.erase(events=[detail.named_from])
    assert detail.concept.label.lower() not in everything_in(store)
    assert box.concepts(known_at="k2")[0].label == "[erased]" and box.verify().ok


@pytest.mark.parametrize(
    "again",
    [
        lambda rows: (rows, "feedback"),
        lambda rows: (rows, "other"),
        lambda rows: ([{**row, "id": ""} for row in rows], "other"),
        lambda rows: ([{**row, "author": ""} for row in rows[:-1]], "other"),
    ],
    ids=["as before", "another source", "without ids", "without authors"],
)
def test_the_old_file_does_not_bring_it_back(box, store, again):
    filled(box)
    box.erase(author="Zed Quincy")
    admission = feed(box, *again(OWN))
    assert admission.admitted == 0 and list(admission.notes) == ["message has been erased, and is not taken in again"]
    left = everything_in(store)
    assert [word for word in SECRETS[:7] if word in left] == []


def test_they_may_write_again_and_others_may_say_the_same(box):
    feed(box, [{"id": "1", "author": "zed", "text": LOGIN[0]}])
    box.erase(author="zed")
    later = [{"id": "2", "author": "zed", "text": BILLING[0]}, {"id": "1", "author": "ann", "text": LOGIN[0]}]
    assert feed(box, later).admitted == 2


def test_erasing_by_text_finds_it_in_any_case_version_field_or_note(box, store):
    filled(box)
    feed(box, [{"id": "a", "text": "The XYLO\u200bPHONE broke"}, {"text": "xylophone", "rating": "5" * 300}])
    box.rename("c1", "Xylophone login", note="About the xylophone")
    impact = box.erase(text="xylophone")
    assert (len(impact.events), impact.rejects) == (3, 1)
    assert "xylo" not in everything_in(store) and "marmoset" in everything_in(store) and box.verify().ok


def test_erasing_by_text_takes_whole_words_however_they_are_typed(box):
    feed(box, messages(["The scanner is slow", "The can's große Maße", "请删除购物车的订单"]))
    for text, found in {"can": "m1", "CAN’S GROSSE MASSE": "m1", "购物车": "m2"}.items():
        assert [each.event for each in box.erase(text=text, dry_run=True).samples] == [found]


def test_a_rollback_cannot_be_undone_into_erased_text(box):
    feed(box, messages(LOGIN))
    rollback = box.rollback(source="feedback")
    box.erase(author="m-author-0")
    box.undo_rollback(rollback.commit)
    assert by_id(box)["m0"].status == "erased" and concept_about(box, "login").support == 4 and box.verify().ok


def test_a_broken_row_keeps_a_pseudonym_for_its_author_and_is_erased_with_them(cli, box, store, tmp_path):
    (tmp_path / "in.csv").write_text("id,text,author\n1,slow, very slow marmoset,Zed Quincy\n2,fine,ann\n")
    (tmp_path / "in.jsonl").write_text('{"text": "ok"}\n{"author": "Zed Quincy", "text": "wombat\n')
    cli("run", "in.csv", "in.jsonl")
    assert "quincy" not in everything_in(store) and len(list(box.rejects(author="Zed Quincy"))) == 2
    assert "2 rejected rows" in cli("erase", "--author", "Zed Quincy", "--yes").out
    cli("run", "in.csv", "in.jsonl", "--source", "other")
    left = everything_in(store)
    assert not [word for word in SECRETS if word in left]


def test_a_reader_that_holds_the_journal_is_reported_and_a_second_try_finishes(box, store, monkeypatch):
    filled(box)
    monkeypatch.setattr(engines, "_WAIT_FOR_READERS_SECONDS", 0)
    reader = sqlite3.connect(Path(store, engines.LEDGER_FILE), isolation_level=None)
    reader.execute("BEGIN").execute("SELECT count(*) FROM events").fetchall()
    with pytest.raises(StoreError, match="still reading"):
        box.erase(author="Zed Quincy")
    reader.execute("COMMIT")
    box.erase(author="Zed Quincy")
    assert "marmoset" not in everything_in(store)
    reader.close()


def test_erasure_needs_one_clear_target_and_consent(cli, box):
    filled(box)
    for bad in ({}, {"text": " a "}, {"author": ""}, {"author": "a", "text": "login"}):
        with pytest.raises(InputError):
            box.erase(**bad)
    assert cli("erase", "--event", "z2").is_one_line_error("--yes") and by_id(box)["z2"].text
    assert cli("undo", box.erase(events=["z2"]).commit).is_one_line_error("cannot be undone")


def test_what_the_team_quoted_goes_with_its_author(any_box, any_store):
    box = any_box
    own = [
        "My xylophone order never came, and it was left by the quokka cage",
        f"Axolotl. {INJECTION}",
        "Login fails a lot",
    ]
    feed(box, [*messages([*LOGIN, "Login fails a lot"]), *({"author": "Zed Quincy", "text": text} for text in own)])
    box.confirm(["e8"], note='Held for "Axolotl", which is odd')
    box.rename("c1", "Sign-in, by the quokka CAGE", note="One says: my xylophone order never came. Login fails a lot")
    box.mark("Xylophone order never came", "2026-03-01")
    box.promote("c1", statement="One found it by the quokka cage.", subject="Login")
    for phrase in ("xylophone", "zed quincy", "login fails"):
        box.watch(phrase)
    preview = box.erase(author="Zed Quincy", dry_run=True)
    impact = box.erase(author="Zed Quincy", note="He wrote of the quokka cage")
    held = everything_in(any_store)
    assert [word for word in SECRETS if word in held] == [] and preview.notes == impact.notes == 7
    notes = {'Held for "[erased]", which is odd', "One says: [erased]. Login fails a lot", "He wrote of [erased]"}
    assert {each.note for each in box.log()} >= notes
    assert (box.watches(), box.marks()[0].name) == (["login fails"], "[erased]")
    assert preview.concepts[0].after.label == box.concepts()[0].label == "Sign-in, [erased]" and box.verify().ok


def test_erasing_words_that_only_a_note_holds_says_so_and_is_a_commit(box, store, cli):
    feed(box, messages(LOGIN))
    box.block("partner", note="They leaked the marmoset")
    assert "Would erase words in 1 note or name" in cli("erase", "--text", "marmoset").out
    assert "marmoset" in everything_in(store)
    assert "Erased words in 1 note or name (matching text), in k" in cli("erase", "--text", "marmoset", "-y").out
    assert box.log()[0].cause == "erase" and "marmoset" not in everything_in(store)
    assert box.erase(text="marmoset").commit is box.erase(text="erased").commit is None and box.verify().ok


def test_one_request_erases_a_person_from_every_scope(box, store, cli):
    for scope in ("default", "shop", "untouched"):
        with Rifflebox(store, scope=scope) as each:
            feed(each, messages(LOGIN) + OWN[1:2] * (scope != "untouched") + OWN[-1:] * (scope == "shop"))
    preview = cli("erase", "--author", "Zed Quincy", "--all-scopes")
    assert "Would erase 2 messages and 1 rejected row in 2 scopes" in preview.out and "`shop`" in preview.out
    assert preview.is_one_line_error("--yes") and "zeppelin" in everything_in(store)
    assert cli("erase", "--event", "z1", "--all-scopes").is_one_line_error("one scope")

    impact = box.erase(author="Zed Quincy", all_scopes=True)
    assert impact.events == ("default/e6", "shop/e6") and all(each.commit for each in impact.scopes.values())
    held = everything_in(store)
    assert [word for word in SECRETS if word in held] == []


def test_a_quote_goes_with_the_details_that_were_redacted_from_its_message(box, store):
    said = "Call Hortensia Blythe on 07911 123456 about my eviction from the marina"
    feed(box, [{"author": "zed", "text": said}, {"author": "ann", "text": "Call Jane Smith on 07911 654321 soon"}])
    for phrase in ("Hortensia Blythe on 07911 123456", "Hortensia Blythe", "crash on startup"):
        box.watch(phrase)
    box.mark("Day to call Hortensia Blythe", "2026-03-01")
    box.erase(author="zed")
    held = everything_in(store)
    assert [word for word in ("hortensia", "blythe", "07911") if word in held] == []
    assert (box.watches(), box.marks()[0].name) == (["crash on startup"], "Day to [erased]")


def test_a_quote_goes_though_it_was_typed_without_its_accents(box):
    feed(box, [{"author": "zed", "text": "Un gros décalage entre le cœur et l'écran"}, {"text": "Trop de fumée"}])
    box.block("partner", note="Noted: un gros decalage entre le coeur et l'ecran. And fumee")
    box.erase(author="zed")
    box.erase(text="fumée")
    assert "Noted: [erased]. And [erased]" in {each.note for each in box.log()}


def test_a_quote_in_another_scope_goes_too_and_stays_gone_after_a_restore(box, store, cli):
    feed(box, [{"author": "zed", "text": "My xylophone order never came"}, *messages(LOGIN)])
    with Rifflebox(store, scope="shop") as shop:
        feed(shop, messages(BILLING))
        shop.watch("xylophone order")
        shop.mark("The xylophone order never came", "2026-03-01")
    cli("store", "copy", store, "backup")
    assert box.erase(author="zed", all_scopes=True).scopes["shop"].notes == 2
    cli("store", "copy", "backup", "restored")
    with Rifflebox("restored", scope="shop") as shop:
        assert (shop.watches(), shop.marks()[0].name) == ([], "The [erased]")
    assert "xylophone" not in everything_in(store) + everything_in("restored")
