import random
from collections import Counter

import pytest

from rifflebox import Rifflebox
from rifflebox.consolidation.labels import shortlist
from rifflebox.consolidation.space import Space
from rifflebox.ledger.rows import Evidence, SpanKey
from rifflebox.schemas import Kind, Policy, Stance
from rifflebox.text.embed import load_encoder
from rifflebox.text.models import DEFAULT_MODEL, Model
from rifflebox.text.vectors import pack
from tests.support import BILLING, CRASH, DARK_MODE, LOGIN, by_id, concept_about, feed, grouping, messages, sql


def test_a_batch_is_fired_by_200_waiting_events(box):
    box.admit(messages(LOGIN, count=199))
    assert box.consolidate() == []
    assert {event.status for event in box.events()} == {"pending"}
    box.admit(messages(LOGIN, "later", 2))
    assert [(each.cause, each.counts["events"]) for each in box.consolidate()] == [("batch-full", 200)]
    assert box.digest().counts["pending"] == 1


def test_a_batch_is_fired_by_the_wait_of_its_oldest_event(box, clock):
    box.admit(messages(LOGIN))
    clock.advance(seconds=9)
    box.admit(messages(BILLING, "b"))
    assert box.consolidate() == []
    clock.advance(seconds=1)
    assert [(each.cause, each.counts["events"]) for each in box.consolidate()] == [("max-wait", 10)]


def test_a_diff_updates_adds_and_discards_each_with_its_rule(box):
    feed(box, messages(LOGIN))
    feed(box, messages([LOGIN[0], *BILLING[:3], "ok", "The kettle whistles"], "b"))
    diff = box.show("k3")
    assert Counter((each.op, each.rule, each.concept, each.span.reason) for each in diff.operations if each.span) == {
        ("update", "nearest-concept", "c1", None): 1,
        ("add", "voices-agree", "c2", None): 3,
        ("discard", "filler", None, "no-content"): 1,
        ("discard", "no-agreement", None, "unmatched"): 1,
    }
    assert all(0.4 < each.span.score <= 1 for each in diff.operations if each.span and each.concept)


def test_residuals_that_come_to_agree_become_a_concept_and_more_voices_confirm_it(box):
    seen = []
    for row in messages(LOGIN):
        feed(box, [row, *messages(["ok"], row["id"])])
        seen.append(([(each.state, each.support) for each in box.concepts()], by_id(box)["m0"].status))
    assert seen == [
        ([], "residual"),
        ([], "residual"),
        ([("tentative", 3)], "attached"),
        ([("tentative", 4)], "attached"),
        ([("confirmed", 5)], "attached"),
    ]
    assert box.verify().ok


def test_distinct_matters_get_distinct_concepts_named_in_their_authors_words(box):
    feed(box, messages(LOGIN + BILLING + DARK_MODE + CRASH))
    assert [each.support for each in box.concepts()] == [5, 5, 5, 5]
    for word, kind, texts in [
        ("login", "problem", LOGIN),
        ("billed", "problem", BILLING),
        ("dark mode", "request", DARK_MODE),
        ("crash", "problem", CRASH),
    ]:
        concept = concept_about(box, word)
        assert concept.kind == kind
        assert any(concept.label.lower() in text.lower() for text in texts)


@pytest.mark.parametrize("size", [200, 20])
def test_one_short_complaint_from_500_authors_over_many_batches_is_one_concept(store, csv_file, size):
    wordings = ["App keeps crashing", "app keeps crashing!!", "The app keeps crashing", "Keeps crashing", "It crashes"]
    rows = messages(wordings, count=500) + messages(["Good app", "ok", *BILLING, *DARK_MODE], "other", 1_500)
    random.Random(1).shuffle(rows)
    with Rifflebox(store, policy=Policy(batch={"size": size})) as box:
        box.run(csv_file(rows))
        assert len(box.log()) > 10
        assert [concept_about(box, word).support for word in ("crash", "bill", "dark")] == [500, 625, 625]


def test_empty_ok_and_an_emoji_are_accounted_for_and_found_no_concept(box, csv_file):
    box.run(csv_file(messages(["", "ok", "👍", "   "], count=80)))
    assert box.concepts() == []
    assert Counter((each.status, each.reason) for each in box.events()) == {
        ("residual", "empty"): 40,
        ("residual", "no-content"): 40,
    }


def test_greetings_thanks_and_pleas_are_never_themes(box):
    openings = ["Hi there,", "Hello team!", "Dear Support,", "Good morning.", "I hope you are well.", "Hey guys."]
    closings = [
        "Thanks in advance!",
        "Please help.",
        "Any help would be appreciated.",
        "Can someone help me?",
        "Thank you for your time.",
        "I look forward to your reply.",
        "Kind regards,\nSam",
    ]
    topics = LOGIN + BILLING + DARK_MODE
    texts = [f"{openings[n % 6]}\n{topics[n % 15]}.\n{closings[n % 7]}" for n in range(105)]
    feed(box, messages(texts + 5 * (openings + closings)))
    themes = box.digest().concepts
    assert sorted(theme.id for theme in themes) == sorted(concept_about(box, w).id for w in ("login", "bill", "dark"))
    assert [theme.messages for theme in themes] == [35, 35, 35]


def test_one_message_supports_both_of_its_concepts_with_the_first_as_its_main_one(box):
    feed(box, messages(LOGIN + BILLING))
    feed(box, [{"id": "both", "text": "Login fails and I was billed twice"}])
    assert set(by_id(box)["both"].concepts) == {concept_about(box, "login").id, concept_about(box, "billed").id}
    feed(box, [{"id": "titled", "subject": "Billed twice in May", "text": f"{LOGIN[0]}."}])
    assert by_id(box)["titled"].concepts == (concept_about(box, "billed").id, concept_about(box, "login").id)


@pytest.mark.parametrize("joint", [". ", " "], ids=["sentences", "run-on"])
def test_a_complaint_after_3000_words_of_filler_is_found(box, joint):
    pick = random.Random(2).choice
    who, what = ("cousin", "neighbour", "teacher", "uncle"), ("fence", "boat", "garden", "barn", "piano", "lake")
    filler = joint.join(
        f"My {pick(who)} painted the {pick(what)} beside the {pick(what)} on day {n}" for n in range(300)
    )
    assert len(filler.split()) >= 3_000
    feed(box, messages(BILLING))
    feed(box, [{"id": "long", "text": f"{filler}. I was billed twice."}])
    assert by_id(box)["long"].concepts == (concept_about(box, "billed").id,)


def test_an_event_that_keeps_failing_is_set_aside_and_its_batch_goes_through(any_box, any_store):
    any_box.admit(messages(LOGIN))
    sql(any_store, "UPDATE vectors SET vector = :damaged WHERE event_id = 2", damaged=b"\x01\x02")
    feed(any_box, messages(BILLING, "b"))
    failed = by_id(any_box)["m1"]
    assert (failed.status, failed.reason) == ("residual", "failed")
    assert failed.notes == ("consolidation failed with ValueError",)
    assert [each.support for each in any_box.concepts()] == [5, 4]
    assert any_box.verify().ok


def test_a_message_that_the_model_fails_on_is_a_reject_and_the_rest_go_in(box, monkeypatch):
    encode = Model.embed

    def failing(self, texts, threads=1):
        if "Poison pill" in texts:
            raise ValueError
        return encode(self, texts)

    monkeypatch.setattr(Model, "embed", failing)
    admission = feed(box, messages([*LOGIN[:2], "Poison pill", *LOGIN[2:]]))
    assert (admission.admitted, admission.first_rejects) == (5, ("api row 3: processing it failed with ValueError",))
    assert [each.text for each in box.rejects()] == ["Poison pill"]


def test_export_works_is_no_support_for_export_does_not_work(box):
    broken = ["Export does not work", "The export doesn't work", "Export is not working", "Export never works for me"]
    feed(box, messages(broken, count=8) + messages(["Export works", "The export works for me"], "fine"))
    concept = concept_about(box, "export")
    assert (concept.kind, concept.state, concept.support) == ("problem", "confirmed", 8)
    assert concept.against == 8 and concept.messages - 8 == concept.in_favour > 0
    assert box.digest().concepts[0].minority.messages == concept.in_favour and concept.label in broken


def test_real_disagreement_is_two_concepts_side_by_side(box):
    liked, hated = ["I love dark mode", "Dark mode is great"], ["I hate dark mode", "Dark mode is awful"]
    feed(box, messages(liked, "for", 6) + messages(hated, "against", 5))
    praise, blame = box.concepts()
    assert [(each.kind, each.support, each.messages) for each in (praise, blame)] == [
        ("praise", 6, 6),
        ("problem", 5, 5),
    ]
    assert praise.label in liked and blame.label in hated
    assert [each.concepts for each in box.digest().exceptions if each.kind == "dissent"] == [(praise.id, blame.id)]


def test_a_concept_that_a_person_made_of_both_sides_is_contested_and_a_voice_can_change_sides(box):
    feed(box, messages(["I love dark mode"], "for", 6) + messages(["I hate dark mode"], "against", 5))
    praise, blame = box.concepts()
    box.merge(blame.id, praise.id, label="Dark mode")
    assert (box.concepts()[0].state, box.concepts()[0].in_favour, box.concepts()[0].against) == ("contested", 6, 5)
    feed(box, [{"author": f"against-author-{n}", "text": "I love dark mode"} for n in range(2)])
    concept = concept_about(box, "dark mode")
    assert (concept.state, concept.in_favour, concept.against, concept.support) == ("confirmed", 8, 3, 8)
    assert box.verify().ok


def test_comparisons_with_one_rival_part_by_what_they_claim(box):
    claims = {
        "better": ["Better than Zappit", "Much better than Zappit", "It beats Zappit, far better"],
        "worse": ["Worse than Zappit", "Much worse than Zappit", "It is a lot worse than Zappit"],
        "copy": ["Just a copy of Zappit", "A cheap copy of Zappit", "This is only a Zappit copy"],
    }
    feed(box, [row for claim, texts in claims.items() for row in messages(texts, claim, 9)] + messages(LOGIN, count=20))
    assert {frozenset(f"{claim}{n}" for n in range(9)) for claim in claims} < grouping(box)


def test_a_script_without_spaces_gets_a_whole_phrase_for_a_label_and_words_for_key_phrases():
    texts = [
        "送餐速度太慢了",
        "送餐速度太慢，菜都凉了",
        "味道还行，就是送餐速度太慢",
        "送餐速度很慢",
        "送餐速度太慢了！",
    ]
    vectors = load_encoder(DEFAULT_MODEL).encode(texts)
    spans = [
        Evidence(SpanKey(n, 0), f"v{n}", None, True, True, Kind.REMARK, Stance.NEUTRAL, text, pack(vectors[n]))
        for n, text in enumerate(texts)
    ]
    found = shortlist(spans, Kind.PROBLEM, Space.of(spans)).name()
    assert found.label.text in ("送餐速度太慢", "送餐速度太慢了")
    assert found.key_phrases[0].text.startswith("送餐速度")
