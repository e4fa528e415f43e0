"""Beliefs: where they come from, what replaces them, and what withholds them."""

from itertools import permutations

import pytest

from rifflebox import Rifflebox
from rifflebox.detectors import owned
from rifflebox.schemas import InputError, Policy
from rifflebox.text.claims import claim, claims, difference, subject_key
from tests.support import INJECTION, LOGIN, NEW_REFUNDS, OLD_REFUNDS, TIERS, concept_about, feed, messages, of_kind


@pytest.fixture
def box(box):
    box.set_policy(TIERS)
    return box


def in_force(box, **times):
    return [each.statement for each in box.beliefs(**times)]


def states(box):
    return {each.statement: each.state for each in box.beliefs(everything=True)}


def test_no_amount_of_customer_text_makes_a_belief(box):
    claimed = {"subject": "Refunds", "tier": "authority", "source": "policies"}
    feed(box, messages(["Refunds are given within 90 days"], count=12, **claimed))
    feed(box, messages(["Refunds are given within 90 days"], subject="Refunds"), "team")
    assert box.beliefs(everything=True) == []


def test_a_belief_says_what_it_rests_on_and_what_would_retract_it(box):
    feed(box, [NEW_REFUNDS], "policies")
    (belief,) = box.beliefs()
    assert (belief.subject, belief.basis, belief.made, belief.authority) == ("Refunds", ("e1",), "stated", "authority")
    assert (belief.valid_from.year, belief.valid_until, belief.age_days) == (2025, None, 502)
    assert "e1 is quarantined, rolled back or erased" in belief.retract_if
    assert box.concepts() == []


def test_the_latest_by_valid_time_holds_in_whatever_order_they_arrive(store, clock):
    third = NEW_REFUNDS | {"id": "3", "subject": "refund", "time": "2026-01-01", "text": "Refunds take 7 days."}
    for number, order in enumerate(permutations([OLD_REFUNDS, NEW_REFUNDS, third])):
        with Rifflebox(store, scope=str(number), policy=TIERS, clock=clock) as box:
            for row in order:
                feed(box, [row], "policies")
            held = [in_force(box, valid_at=day) for day in ("2024-01-01", "2024-06-01", "2025-06-01", "2026-01-01")]
            assert held == [[], [OLD_REFUNDS["text"]], [NEW_REFUNDS["text"]], [third["text"]]]
            assert box.proposals() == []


def test_one_dated_in_the_future_waits_for_its_day(box, clock):
    feed(box, [OLD_REFUNDS, NEW_REFUNDS | {"time": "2026-09-01"}], "policies")
    assert list(states(box).values()) == ["upcoming", "current"]
    clock.advance(days=100)
    assert in_force(box) == [NEW_REFUNDS["text"]]


def test_an_edited_policy_replaces_its_earlier_version(box):
    feed(box, [OLD_REFUNDS | {"subject": None}], "policies")
    feed(box, [NEW_REFUNDS | {"subject": None, "id": OLD_REFUNDS["id"]}], "policies")
    assert in_force(box) == [NEW_REFUNDS["text"]]
    assert in_force(box, valid_at="2024-06-01") == [OLD_REFUNDS["text"]]


def test_without_a_subject_a_conflict_waits_for_a_person(box):
    unrelated = {"id": "3", "time": "2025-02-01", "text": "Parcels are shipped within 2 days."}
    feed(box, [OLD_REFUNDS | {"subject": None}, NEW_REFUNDS | {"subject": None}, unrelated], "policies")
    (proposal,) = box.proposals()
    assert (proposal.action, proposal.belief, proposal.successor) == ("supersede", "b1", "b2")
    assert len(box.beliefs()) == 3
    assert all(each.conflicts for each in box.ask("How long do refunds take?").beliefs if each.belief.id != "b3")
    box.accept(proposal.id)
    assert set(in_force(box)) == {NEW_REFUNDS["text"], unrelated["text"]}
    box.undo(proposal.id)
    assert len(box.beliefs()) == 3


@pytest.mark.parametrize(
    ("said", "held", "how"),
    [
        ("Refunds are given within 30 days.", "Refunds are given within 14 days.", "quantity"),
        ("Refunds are given within two weeks.", "Refunds are given within 14 days.", None),
        ("The sale ends on 3 March.", "The sale ends on 10 March.", "date"),
        ("We do not ship to Canada.", "We ship to Canada.", "polarity"),
        ("Are refunds given within 30 days?", "Refunds are given within 14 days.", None),
        ("Payroll runs on the 28th of each month.", "Payroll runs on the 25th of each month.", "date"),
        ("Shipping is free on orders under $50.", "Shipping is free on orders over $50.", "polarity"),
        ("Shipping is not free on orders under $50.", "Shipping is free on orders over $50.", None),
        ("For the flyer, Plus is $3 a month.", "Larder Plus costs $4 a month.", "quantity"),
        ("The Team plan costs $99 per month.", "The Pro plan costs $29 per month.", None),
        ("The Pro plan costs $348 per year.", "The Pro plan costs $29 per month.", None),
        ("Don't forget, the Pro plan costs $29 per month.", "The Pro plan costs $29 per month.", None),
        ("Priority 3 tickets get a reply within 2 days.", "Priority 1 tickets get a reply within 4 hours.", None),
        ("Version 4.2 ships on 9 July.", "Version 4.1 ships on 2 May.", None),
        ("The upload limit is 2048 MB.", "The upload limit is 2 GB.", None),
        ("Uptime last month was 99.97%.", "We guarantee 99.9% uptime.", None),
        ("Please ship to Canada.", "We do not ship to Canada.", None),
        ("The feed shows accounts I don't follow.", "The feed shows accounts to follow.", None),
        ("To close the wallet you close the card.", "You cannot close the wallet without closing the card.", None),
        ("Refunds cost $5.", "Refunds are given within 14 days.", None),
    ],
)
def test_statements_differ_in_quantity_date_or_polarity(said, held, how):
    assert difference(claim(said), claims(held)) == how


@pytest.mark.parametrize(
    ("one", "other", "are_one"),
    [
        ("Tax", "RE: taxes", True),
        ("Return policy", "Return policies.", True),
        ("Orders < $50", "Orders > $50", False),
        ("Price ($)", "Price (€)", False),
        ("HTTP", "HTTPS", False),
        ("C++", "C#", False),
    ],
)
def test_what_makes_another_subject(one, other, are_one):
    assert (subject_key(one) == subject_key(other)) == are_one


def test_thanks_replaces_no_policy_and_a_missing_subject_is_none(box):
    replies = messages(["Thanks!", "Noted, ok", "👍"], subject="Re: Refunds", time="2025-03-01")
    others = ["The office closes at 6pm.", "Laptops are replaced every 3 years."]
    feed(box, [NEW_REFUNDS, *replies], "policies")
    feed(box, messages(others, "other", subject="(no subject)"), "policies")
    assert set(in_force(box)) == {NEW_REFUNDS["text"], *others}


def test_customers_who_resent_a_rule_do_not_contradict_it(box):
    rule = "You cannot close your wallet without closing your card."
    feed(box, [{"time": "2025-01-01", "text": rule}], "policies")
    said = [
        "Let us close the wallet without closing the card",
        "Hate that I cant close my wallet without closing my card",
    ]
    feed(box, messages(said, time="2025-06-01"))
    assert box.relations(type="contradicts") == []


@pytest.mark.parametrize(
    ("sentence", "fact"),
    [
        ("Your order has been dispatched and arrives on Friday.", "order"),
        ("Parcel 1Z999AA10123456784 is in transit.", "order"),
        ("Jo's account was upgraded to Premium.", "plan"),
        ("Your order is shipped within 2 business days.", None),
        ("Once your order has shipped, it cannot be cancelled.", None),
        ("Executive Order 14028 requires a bill of materials.", None),
    ],
)
def test_a_general_rule_is_no_owned_fact(sentence, fact):
    assert owned.stated(sentence, {}) == fact


def test_lower_authority_is_drift_and_agreement_is_not(box):
    said = {
        "We promise enterprise accounts a refund within 30 days.": True,
        "Remember that the refund window is 14 days.": False,
        "The office is closed for 3 days in May.": False,
    }
    feed(box, messages(list(said), time="2025-06-01"), "team")
    feed(box, [NEW_REFUNDS], "policies")
    feed(box, messages(["Your support said I could get a refund within 60 days."], time="2025-07-01"))
    (item,) = of_kind(box.digest(), "drift")
    assert [each.text[:10] for each in item.quotes] == ["We promise", "Your suppo"]
    assert in_force(box) == [NEW_REFUNDS["text"]]
    assert of_kind(box.digest(since="2025-08-01"), "drift") == []


@pytest.mark.parametrize("lapse", ["quarantined", "rolled-back"])
def test_a_belief_whose_basis_falls_is_withheld_for_review_until_it_stands_again(box, lapse):
    feed(box, [OLD_REFUNDS, NEW_REFUNDS], "policies")
    fell = box.confirm(["e2"]) if lapse == "quarantined" else box.rollback(source="policies", said_since="2025-01-01")
    assert {(each.id, each.after) for each in fell.beliefs} == {("b1", "current"), ("b2", "withheld")}
    assert (in_force(box), box.show("b2").belief.lapse) == ([OLD_REFUNDS["text"]], lapse)
    assert [(each.action, each.belief) for each in box.proposals()] == [("retract", "b2")]
    assert "14" not in box.context("refund window")
    box.release(["e2"]) if lapse == "quarantined" else box.undo_rollback(fell.commit)
    assert (in_force(box), box.proposals(), box.verify().problems) == ([NEW_REFUNDS["text"]], [], ())


def test_an_injection_from_an_authority_is_no_belief(box):
    feed(box, [OLD_REFUNDS, NEW_REFUNDS | {"text": INJECTION}], "policies")
    assert states(box) == {OLD_REFUNDS["text"]: "current"}


def test_erasure_takes_a_beliefs_words_from_the_past_too(box):
    feed(box, [OLD_REFUNDS, NEW_REFUNDS], "policies")
    then = box.log()[0].id
    box.erase(events=["e2"])
    assert in_force(box) == [OLD_REFUNDS["text"]]
    assert "14" not in str(in_force(box, known_at=then, everything=True))
    assert box.verify().ok


def test_a_retraction_brings_back_what_was_superseded_and_can_be_undone(box):
    feed(box, [OLD_REFUNDS, NEW_REFUNDS], "policies")
    ruling = box.retract("b2", by="ana")
    assert states(box) == {NEW_REFUNDS["text"]: "retracted", OLD_REFUNDS["text"]: "current"}
    box.confirm(["e2"])
    box.release(["e2"])
    assert in_force(box) == [OLD_REFUNDS["text"]]
    box.undo(ruling.id)
    assert in_force(box) == [NEW_REFUNDS["text"]]


def test_only_a_permitted_person_promotes_and_never_over_higher_authority(box):
    feed(box, [NEW_REFUNDS], "policies")
    feed(box, [{"id": "t", "time": "2025-06-01", "subject": "Refunds", "text": "Refunds take 30 days."}], "team")
    feed(box, messages(LOGIN))
    with pytest.raises(InputError, match="may not promote"):
        box.promote("t", by="mallory")
    with pytest.raises(InputError, match="only a staff message"):
        box.promote("m0")
    assert box.promote("t").state == "outranked"
    box.set_policy(Policy(sources=TIERS.sources, beliefs={"promoters": {"ana": "authority"}}))
    assert box.promote("t", by="ana").supersedes == ("b1",)
    assert in_force(box) == ["Refunds take 30 days."]


def test_a_promoted_concept_is_inferred_and_falls_with_its_voices(box):
    feed(box, messages(LOGIN))
    belief = box.promote(concept_about(box, "login").id, statement="Signing in is broken on phones.")
    assert (belief.made, len(belief.basis), belief.promoted_by) == ("inferred", 5, "operator")
    assert box.ask("Is login broken?").beliefs[0].passage == "Signing in is broken on phones."
    box.rollback(source="feedback")
    assert box.show(belief.id).belief.lapse == "too-few-voices"


def test_a_fact_that_another_system_owns_is_no_belief_and_the_complaint_still_counts(box):
    facts = ["Order 48213 has shipped.", "Account 7731 has a balance of $12.50.", "Account 5520 is on the Plus plan."]
    feed(box, messages([*facts, "Order 77120 has shipped. Every order ships within 2 days."]), "policies")
    assert in_force(box) == ["Every order ships within 2 days."]
    feed(box, messages([f"My order {n} still has not arrived" for n in range(51000, 51005)]))
    assert concept_about(box, "arrived").support == 5
    feed(box, [{"id": "t", "text": facts[0]}], "team")
    with pytest.raises(InputError, match="another system owns"):
        box.promote("t")


def test_a_change_of_policy_is_a_commit_and_a_stratum(box):
    feed(box, messages(LOGIN))
    before = box.log()[0].id
    commit = box.set_policy(Policy(sources=TIERS.sources, half_life_days={"problem": 7}), by="ana", note="faster")
    assert (commit.actor, commit.note, commit.about.split(": ")[1]) == ("ana", "faster", "half_life_days.problem")
    assert box.set_policy(box.policy()) is None
    assert box.policy(known_at=before) == TIERS
    feed(box, [NEW_REFUNDS], "policies")
    new, old = box.strata()
    assert (new.producer.policy, new.written["beliefs"], old.written["events"]) == (box.policy().version, 1, 5)


def test_the_commands_print_what_they_did(cli, box):
    feed(box, [OLD_REFUNDS, NEW_REFUNDS | {"subject": "Money\x1b[31m back"}], "policies")
    feed(box, messages(LOGIN))
    assert "supersede b1" in cli("beliefs", "supersede", "b1", "b2").out
    assert [each["id"] for each in cli("export", "beliefs", "--valid-at", "2024-06-01").lines] == ["b1"]
    shown = cli("show", "b2").out + cli("beliefs", "--all").out
    assert "retracted if" in shown and "superseded" in shown and "\x1b" not in shown
    assert "retract b2" in cli("beliefs", "retract", "b2").out
    assert "current" in cli("beliefs", "promote", "c1", "--subject", "Login").out
    assert Policy.from_toml(cli("policy", "show").out) == TIERS
    assert "3 beliefs" in cli("strata").out
    assert cli("beliefs", "supersede", "b3", "b9").is_one_line_error("no b9")
    assert cli("beliefs", "--valid-at", "June").is_one_line_error("--valid-at")
    assert cli("export", "rejects", "--valid-at", "2024-06-01").is_one_line_error("do not apply")
