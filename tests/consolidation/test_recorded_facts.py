"""Facts that a person records, and what customers say against them. All of it is model-written."""

import pytest

from rifflebox.schemas import InputError, Policy
from tests.support import INJECTION, NEW_REFUNDS, TIERS, feed, messages


def test_a_recorded_fact_holds_from_its_date_with_its_recorders_authority(cli, box):
    box.set_policy(Policy(sources=TIERS.sources, beliefs={"promoters": {"ana": "staff"}}))
    record = ("beliefs", "record", "--by", "ana", "--subject", "Shipping")
    assert "current" in cli(*record, "Parcels ship within 2 days.", "--since", "2025-03-01").out
    assert "b1 is newer" in cli(*record, "Parcels ship within 5 days.", "--since", "2024-03-01").err
    assert [each.statement for each in box.beliefs(valid_at="2024-06-01")] == ["Parcels ship within 5 days."]
    assert box.ask("How fast do parcels ship?").beliefs[0].belief.id == "b1"

    feed(box, [NEW_REFUNDS], "policies")
    fact = box.record_belief("Refunds take 30 days; ask jo@example.com.", subject="Refunds", by="ana")
    assert (fact.authority, fact.state, "jo@" in fact.statement) == ("staff", "outranked", False)
    assert box.record_belief(INJECTION, by="ana").state == "withheld"

    stored = len(list(box.events()))
    for statement, by, why in (
        ("Parcels ship within 2 days.", "ana", "already says so"),
        ("Order 48213 has shipped.", "ana", "another system owns"),
        ("Parcels are free.", "mallory", "may not promote"),
    ):
        with pytest.raises(InputError, match=why):
            box.record_belief(statement, subject="Shipping", by=by)
    assert (len(list(box.events())), len(box.beliefs(everything=True)), box.digest().messages) == (stored, 5, 0)

    box.erase(events=fact.basis)
    assert (box.show(fact.id).belief.statement, box.verify().problems) == (None, ())


def test_an_outright_denial_disputes_a_rule_and_a_fault_or_an_exception_does_not(cli, box):
    box.set_policy(TIERS)
    rule = "Customers can get a full refund within 14 days of a payment."
    feed(box, [NEW_REFUNDS | {"text": rule}], "policies")
    denials = ["Larder does not give refunds at all", "They never refund anyone."]
    others = [
        "I did not get my refund.",
        "The refund button does not work.",
        "Larder does not give refunds after 14 days.",
        "Refunds are not given for gift cards.",
        "No problem getting a refund from Larder.",
    ]
    feed(box, messages([*denials, *others], time="2025-06-01"))

    assert {each.quote.text for each in box.show("b1").drift} == set(denials)
    assert box.beliefs()[0].disputed_by_customers == 2
    assert "disputed by customers in 2 messages" in " ".join(cli("beliefs").out.split())
