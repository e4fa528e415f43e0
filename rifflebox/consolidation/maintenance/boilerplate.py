"""Learn which concepts are no topic: "I already tried restarting", "I am on Windows 10", "Super nice, wow"."""

from collections import Counter
from collections.abc import Iterator, Sequence

from rifflebox.consolidation.labels import term_shares
from rifflebox.consolidation.maintenance.sample import Sample
from rifflebox.consolidation.space import Space
from rifflebox.ledger.queries import evidence
from rifflebox.ledger.rows import Evidence, ProposalRow
from rifflebox.ledger.transaction import Transaction
from rifflebox.schemas.vocabulary import Action, Kind

_JUDGED_ON, _FEWEST_TO_JUDGE, _MANY_OPINIONS = 100, 5, 15
# Boilerplate is a message's main point at less than this share of the usual rate; a complaint, at less than that.
_SELDOM_MAIN, _SELDOM_MAIN_FOR_A_COMPLAINT = 0.55, 0.15
_BESIDE_ONE_TOPIC = 0.4
# A concept is specific if this share of its voices use one term that is not in everything.
_ANCHOR, _EVERYWHERE = 0.2, 0.3
_FEWEST_USERS = 2.5
_MARGIN = 1.3


def judged(tx: Transaction, sample: Sample) -> Iterator[ProposalRow]:
    """A proposal for each concept that has become boilerplate, or is so no longer."""
    for concept in sample.concepts.values():
        if concept.id not in sample.changed or concept.voices < _FEWEST_TO_JUDGE:
            continue
        spans = evidence.of_concept(tx, concept.id, _JUDGED_ON)
        margin = _MARGIN if concept.boilerplate else 1
        why = _said_in_passing(tx, spans, sample.usually_main * margin) or _about_nothing(spans, sample.space, margin)
        if why and not concept.boilerplate:
            yield ProposalRow(Action.BOILERPLATE, why, concept.id, spans=concept.spans)
        elif concept.boilerplate and not why:
            why = "It has become a specific point that people come to make."
            yield ProposalRow(Action.TOPICAL, why, concept.id, spans=concept.spans)


def _said_in_passing(tx: Transaction, spans: Sequence[Evidence], usual: float) -> str | None:
    main = sum(span.main for span in spans)
    is_complaint = sum(span.kind in (Kind.PROBLEM, Kind.REQUEST) for span in spans) >= 0.6 * len(spans)
    if main >= len(spans) * usual * (_SELDOM_MAIN_FOR_A_COMPLAINT if is_complaint else _SELDOM_MAIN):
        return None
    events = {span.key.event_id for span in spans}
    beside = Counter(evidence.main_concepts(tx, events))
    if max(beside.values(), default=0) > _BESIDE_ONE_TOPIC * len(events):
        return None
    return f"It is the main point of {main} of its latest {len(events)} messages, and comes beside unrelated topics."


def _about_nothing(spans: Sequence[Evidence], space: Space, margin: float) -> str | None:
    """Loosely worded questions and requests are still about something; opinions with no common word are not."""
    kinds = Counter(span.kind for span in spans)
    may_be_an_incident = len(spans) < _MANY_OPINIONS and kinds[Kind.PROBLEM] * 3 > len(spans)
    come_to_ask = sum(span.main and span.kind in (Kind.QUESTION, Kind.REQUEST) for span in spans) * 3 > len(spans)
    if may_be_an_incident or come_to_ask:
        return None
    shares = [share for stem, share in term_shares(spans).items() if space.usualness(stem) < _EVERYWHERE]
    if (specific := max(shares, default=0)) >= max(_ANCHOR, _FEWEST_USERS / len(spans)) * margin:
        return None
    return f"It says nothing specific: no word that names a matter is used by more than {specific:.0%} of its voices."
