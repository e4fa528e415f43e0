"""Whether a title is true of the messages under it."""

import pytest

from rifflebox.consolidation.kinds import kind_of_a_set
from rifflebox.consolidation.labels import shortlist
from rifflebox.consolidation.space import Space
from rifflebox.consolidation.truth import checked, truth_of
from rifflebox.ledger.rows import Evidence, SpanKey
from rifflebox.schemas.vocabulary import Kind, Stance
from rifflebox.text.embed import load_encoder
from rifflebox.text.models import DEFAULT_MODEL
from rifflebox.text.vectors import pack
from tests.support import LOGIN


@pytest.fixture(scope="module")
def encode():
    return load_encoder(DEFAULT_MODEL).encode


def spans_of(texts, kinds, encode):
    return [
        Evidence(SpanKey(n, 0), f"v{n}", None, True, True, kind, Stance.AGAINST, text, pack(vector), language="en")
        for n, (text, kind, vector) in enumerate(zip(texts, kinds, encode(texts), strict=True), 1)
    ]


def test_a_title_is_true_only_of_messages_that_say_it(encode):
    spans = spans_of(LOGIN, [Kind.PROBLEM] * len(LOGIN), encode)
    true, false = (truth_of(each, spans, Space.of([])) for each in encode(["Login fails", "Add a dark mode"]))
    assert false < 1 < true


def test_a_piece_of_a_complaint_is_not_taken_for_the_wish(encode):
    complaints = [
        "I have to cancel my membership to change my plan",
        "You can't change your plan unless you cancel your membership",
        "Can't change my plan without cancelling my membership",
        "I had to cancel my membership just for a new plan",
    ]
    wishes = ["Let us change plans without cancelling", "Please let me change my plan", "Allow a change of plan"]
    spans = spans_of(complaints + wishes, [Kind.PROBLEM] * 4 + [Kind.REQUEST] * 3, encode)
    assert kind_of_a_set(each.kind for each in spans) == Kind.REQUEST
    (found,) = checked([(shortlist(spans, Kind.REQUEST, Space.of([])), spans)], Space.of([]), encode)
    label = found.name().label.text
    assert "change" in label.lower() and not label.startswith("Cancel")
