"""Opening a store for use. One that was restored first carries out what has been decided since its backup."""

import os
from collections import defaultdict
from contextlib import suppress
from datetime import datetime

from rifflebox.clock import Clock, now
from rifflebox.consolidation.index import spans
from rifflebox.consolidation.review import retraction
from rifflebox.consolidation.review.erasure import destroy
from rifflebox.consolidation.review.responder import ROLLBACK, Responder
from rifflebox.ledger import awaited, code, commits, journal, rejects, sources, team_texts, tokens, versions
from rifflebox.ledger.journal import Entry
from rifflebox.ledger.ledger import Ledger
from rifflebox.ledger.proposals import RESTORE
from rifflebox.ledger.transaction import Transaction
from rifflebox.schemas.errors import StoreError
from rifflebox.schemas.policy import Policy
from rifflebox.schemas.vocabulary import Status
from rifflebox.streams.producer import producer_for
from rifflebox.streams.redaction import redact_within
from rifflebox.text.models import DEFAULT_MODEL

_OPPOSITES = {"rollback": "undo-rollback", "undo-rollback": "rollback", "block": "unblock", "unblock": "block"}


def open_store(location: str | os.PathLike[str], *, create: bool, clock: Clock = now) -> Ledger:
    ledger = Ledger(location, create=create)
    try:
        catch_up(ledger, clock)
    except BaseException:
        ledger.close()
        raise
    with suppress(StoreError):  # a reader may have nowhere to write; a decision, `doctor` and a server do say so
        journal.publish(ledger)
    return ledger


def keep_in_step(ledger: Ledger, clock: Clock) -> None:
    """For a process that runs for long, so that its journal gets the decisions that are made on other machines."""
    catch_up(ledger, clock)
    journal.publish(ledger)


def catch_up(ledger: Ledger, clock: Clock, *, restored: bool = False) -> int:
    """Returns how many decisions it carried out. Blocks while another process does so."""
    lineage = journal.settle(ledger, restored=restored)
    if not journal.missed(ledger, lineage):
        return 0
    with ledger.lock("", task="journal"):
        missed, recovery = journal.missed(ledger, lineage), _Recovery(ledger, clock)
        try:
            for name, path in missed.items():
                recovery.carry_out(name, journal.read(path))
        finally:
            if recovery.has_destroyed:
                spans.purge(ledger)
    return len(missed)


class _Recovery:
    def __init__(self, ledger: Ledger, clock: Clock) -> None:
        self._ledger, self._clock, self.has_destroyed = ledger, clock, False
        self._ids: dict[str, dict[str, int]] = defaultdict(dict)

    def carry_out(self, name: str, entry: Entry) -> None:
        """All or nothing. If journals are brought together late, a later decision that is already here stands."""
        if entry.token:
            with self._ledger.write("") as tx:
                tokens.revoke_by_hash(tx, entry.token, journal.time_of(name), RESTORE)
                journal.adopt(tx, name, entry)
            return
        responder = self._responder(entry.scope)
        with responder.writing() as tx:
            opposite = (_OPPOSITES.get(entry.cause), entry.scope, entry.source)
            later = [each for each in journal.later_than(tx, name) if (each.cause, each.scope, each.source) == opposite]
            self._apply(responder, tx, entry, later, journal.time_of(name))
            journal.adopt(tx, name, entry)

    def _apply(self, responder: Responder, tx: Transaction, entry: Entry, later: list[Entry], time: datetime) -> None:
        about = f"as decided at {time:%Y-%m-%dT%H:%M:%SZ}"
        if entry.source:
            awaited.add(tx, Status.QUARANTINED, set(entry.versions))
            if not later:
                signature = responder.signature(entry.cause, f"source {entry.source}, {about}")
                sources.set_blocked(tx, entry.source, signature, to=entry.cause == "block")
            return
        if entry.repository:
            self.has_destroyed |= code.remove(tx, entry.repository, responder.signature(entry.cause, about))
            return
        if entry.cause == "redact":
            self.has_destroyed |= not redact_within(responder, tx, about).is_empty
            return
        named = set(entry.versions).difference(*(each.versions for each in later))
        ids = self._known(responder, tx)
        chosen = versions.among(tx, (ids[each] for each in named if each in ids))
        if entry.cause == "rollback":
            responder.withdraw(responder.revision(tx, retraction.rolled_back(tx, chosen)), ROLLBACK, about, chosen)
            awaited.add(tx, Status.RETRACTED, named - ids.keys())
        elif entry.cause == "undo-rollback":
            awaited.remove(tx, Status.RETRACTED, named)
            for commit in awaited.retracted_in(tx, (each.id for each in chosen)):
                responder.put_back(tx, commit)
        else:
            graves = set(entry.tombstones)
            rows = [key for key, fingerprint, _ in rejects.all_held(tx) if fingerprint in graves]
            held = {responder.keyring.fingerprint("wording", *each): each for each in team_texts.every(tx)}
            cuts = {held[key]: some for key, some in entry.cuts.items() if key in held}
            self.has_destroyed |= not destroy(responder, tx, about, chosen, rows, cuts, graves).is_empty

    def _known(self, responder: Responder, tx: Transaction) -> dict[str, int]:
        """The scope's versions by their fingerprints. Ids have no gaps, so only the new ones are read."""
        ids = self._ids[tx.scope]
        ids.update((responder.fingerprint(each), each.id) for each in awaited.identities_after(tx, len(ids)))
        return ids

    def _responder(self, scope: str) -> Responder:
        """The scope may be younger than the backup."""
        model = self._ledger.model()
        with self._ledger.write(scope) as tx:
            commits.open_scope(tx)
            policy = commits.stored_policy(tx) or Policy()
            producer = producer_for(tx, model.name if model else DEFAULT_MODEL, policy)
        return Responder(self._ledger, scope, policy, producer, self._clock, RESTORE, None)
