"""The team's ways of working. Each that staff or an authority wrote is proposed, until a person rules on it."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from rifflebox.consolidation.beliefs.basis import Grounds
from rifflebox.ledger import know_how
from rifflebox.ledger.know_how import Ruling, StepKey
from rifflebox.ledger.queries import steps
from rifflebox.ledger.queries.steps import Found
from rifflebox.ledger.transaction import Transaction
from rifflebox.schemas.base import event_ref
from rifflebox.schemas.know_how import KnowHow, KnowHowState, know_how_ref
from rifflebox.schemas.vocabulary import Advice
from rifflebox.text.clean import readable
from rifflebox.text.vectors import unpack

_SAME_MATTER = 0.72


def lines(tx: Transaction) -> dict[StepKey, KnowHow]:
    """In all states, in their order of arrival."""
    rulings = know_how.rulings(tx)
    standing = dict(_standing(tx, rulings))
    accepted = [each for each in standing if each.key in rulings and rulings[each.key].state == KnowHowState.ACCEPTED]
    replaced = {key for each in accepted for key in _replaced_by(each.key, rulings)}
    in_force, found = [each for each in accepted if each.key not in replaced], {}
    for step, copies in standing.items():
        ruling = rulings.get(step.key) or Ruling(KnowHowState.PROPOSED, _on_the_same_matter(step, in_force))
        messages = {each.event_id: each.sender_id for each in copies}
        found[step.key] = KnowHow(
            id=know_how_ref(*step.key),
            label=ruling.text or readable(step.text),
            kind="procedure" if step.advice == Advice.PROCEDURE else "preference",
            state=KnowHowState.REPLACED if step.key in replaced else ruling.state,
            events=tuple(messages.values()),
            refs=tuple(map(event_ref, messages)),
            quote=readable(step.text),
            said=step.said,
            replaces=ruling.replaces and know_how_ref(*ruling.replaces),
            decided_by=ruling.by,
        )
    return found


def _standing(tx: Transaction, rulings: Mapping[StepKey, Ruling]) -> Iterator[tuple[Found, list[Found]]]:
    """Each with the messages that have the same sentence. One that was ruled on outlives an edit of its message."""
    every, copies = steps.ways_of_working(tx), defaultdict(list)
    grounds = Grounds(tx, (each.event_id for each in every if each.key in rulings))
    for each in every:
        if (
            each.is_quotable
            and each.text
            and (not grounds.lapse(each.event_id) if each.key in rulings else each.stands)
        ):
            copies[readable(each.text).casefold()].append(each)
    for own in copies.values():
        ruled = [each for each in own if each.key in rulings]
        first = max(ruled, key=lambda each: rulings[each.key].commit, default=own[0])
        yield first, [each for each in own if each.stands] or [first]


def _replaced_by(key: StepKey, rulings: Mapping[StepKey, Ruling]) -> Iterator[StepKey]:
    """Through any that has since been rolled back. A line that was accepted again afterwards is not replaced."""
    while (older := rulings[key].replaces) and older in rulings and rulings[older].commit < rulings[key].commit:
        yield (key := older)


def _on_the_same_matter(step: Found, in_force: Sequence[Found]) -> StepKey | None:
    """The lines of one message belong together, and an older line replaces no newer one."""
    earlier = [it for it in in_force if it.event_id != step.event_id and _is_before(it, step)]
    if not earlier:
        return None
    similarity = unpack([each.vector for each in earlier]) @ unpack([step.vector])[0]
    return earlier[int(similarity.argmax())].key if similarity.max() >= _SAME_MATTER else None


def _is_before(one: Found, other: Found) -> bool:
    return one.said < other.said if one.said and other.said and one.said != other.said else one.key < other.key
