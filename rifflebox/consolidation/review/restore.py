"""Messages that come again to a restored store meet what was decided about them the first time."""

from collections.abc import Iterable
from typing import NamedTuple

from rifflebox.consolidation.review import retraction
from rifflebox.consolidation.review.responder import ROLLBACK, Responder
from rifflebox.ledger import awaited, versions
from rifflebox.ledger.rows import Judgement, Version
from rifflebox.ledger.transaction import Transaction
from rifflebox.schemas.records import Finding
from rifflebox.schemas.vocabulary import Rule, Status, Verdict

_ABOUT = "as before the restore"


class Returns(NamedTuple):
    retracted: list[int]
    held: list[int]


def returns_among(responder: Responder, tx: Transaction, event_ids: Iterable[int]) -> Returns | None:
    if not awaited.exist(tx):
        return None
    ids = {responder.fingerprint(each): each.id for each in awaited.identities(tx, event_ids)}
    retracted, held = (
        {ids[each] for each in awaited.among(tx, status, ids)} for status in (Status.RETRACTED, Status.QUARANTINED)
    )
    to_hold = [each.id for each in versions.among(tx, held - retracted) if _held(each) != each.judgement]
    return Returns(sorted(retracted), to_hold) if retracted or to_hold else None


def meet(responder: Responder, returns: Returns) -> None:
    with responder.writing() as tx:
        chosen = versions.among(tx, returns.retracted)
        responder.withdraw(responder.revision(tx, retraction.rolled_back(tx, chosen)), ROLLBACK, _ABOUT, chosen)
    responder.judge(returns.held, _held, "hold", _ABOUT)


def _held(event: Version) -> Judgement:
    """What a person has decided since stands."""
    was = event.judgement
    if was.review or was.verdict == Verdict.QUARANTINE:
        return was
    finding = Finding(rule=Rule.BLOCKED_SOURCE, score=1, start=0, end=len(event.text))
    return Judgement(Verdict.QUARANTINE, 1, (finding, *was.findings))
