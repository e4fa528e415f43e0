"""The digests that a server has just built, for as long as nothing that they rest on changes."""

import threading
from collections.abc import Hashable
from dataclasses import replace
from typing import NamedTuple

from rifflebox.consolidation.beliefs.records import all_beliefs
from rifflebox.insights.digest.build import build_digest
from rifflebox.ledger import commits, inbox, rejects
from rifflebox.ledger.transaction import Transaction
from rifflebox.schemas.digest import Digest
from rifflebox.schemas.policy import Policy
from rifflebox.schemas.selection import EVERYTHING, Selection

_KEPT = 16


class _Key(NamedTuple):
    scope: str
    state: Hashable
    view: Hashable


class DigestCache:
    """It is checked against the ledger at each use, so other servers and workers need not tell it anything."""

    def __init__(self) -> None:
        self._digests: dict[_Key, Digest] = {}
        self._lock = threading.Lock()

    def digest(self, tx: Transaction, policy: Policy, selection: Selection) -> Digest:
        if not tx.is_past and selection.timeless == EVERYTHING:  # it has no held words, so every role can share one
            tx = replace(tx, withholding=True)
        # The inbox and the rejects change with no commit, and a belief can come into force by the clock.
        state = commits.head(tx).hash, inbox.taken(tx), inbox.backlog(tx)
        seen = rejects.count(tx), *(each.state for each in all_beliefs(tx))
        key = _Key(tx.scope, state, (selection.model_dump_json(), tx.horizon, tx.valid_at, tx.withholding, seen))
        if (found := self._digests.get(key)) is None:
            found = build_digest(tx, policy, selection)
            with self._lock:
                current = [
                    each for each in self._digests.items() if each[0].scope != key.scope or each[0].state == state
                ]
                self._digests = dict([*current[1 - _KEPT :], (key, found)])
        return found
