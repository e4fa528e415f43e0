"""One scope, for one request to the server. It is not exported: the routes are its interface."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from rifflebox.api.arguments import checked_name, checked_note, checked_ref
from rifflebox.api.console_reads import ConsoleReads
from rifflebox.clock import Clock
from rifflebox.detectors.provenance import Keyring
from rifflebox.insights.digest.cache import DigestCache
from rifflebox.insights.periods import first_view
from rifflebox.ledger import commits, inbox, proposals
from rifflebox.ledger.ledger import Ledger
from rifflebox.ledger.queries import browse, touched
from rifflebox.ledger.transaction import Transaction
from rifflebox.schemas.access import Right, Token
from rifflebox.schemas.base import commit_ref
from rifflebox.schemas.console import Receipt, Refused, Summary
from rifflebox.schemas.digest import Digest
from rifflebox.schemas.selection import Selection
from rifflebox.schemas.vocabulary import Decision
from rifflebox.streams.admit.posted import ORIGIN, posted_items
from rifflebox.streams.formats.rows import Unreadable

_WATCHED = re.compile(f"[bcegpt][1-9][0-9]{{0,17}}|{touched.POLICY}")


class Served(ConsoleReads):
    """It shares the server's connections, so it is never closed."""

    def __init__(
        self,
        ledger: Ledger,
        scope: str,
        qdrant: str | None,
        clock: Clock,
        holder: Token | None,
        url: str,
        digests: DigestCache,
    ) -> None:
        super().__init__(scope=scope, qdrant=qdrant, clock=clock)
        self._ledger = ledger.held_by(holder) if holder else ledger
        self._holder, self._url, self._digests = holder, url, digests
        self._withholding = holder is not None and not holder.may(Right.GUARD)

    @contextmanager
    def unchanged(self, refs: Iterable[str], seen: str | None) -> Iterator[None]:
        """Refuse the block's first commit if any of these has changed since the commit `seen`."""
        if seen is None:
            yield
            return
        number, shared = 0 if seen == commit_ref(0) else checked_ref("k", seen), self._open()
        unchecked = [ref for ref in refs if _WATCHED.fullmatch(ref)]

        def check(tx: Transaction) -> None:
            touched.require_unchanged(tx, unchecked, number)
            unchecked.clear()

        with self._read() as tx:  # or the decision's own checks would speak first, and say less
            touched.require_unchanged(tx, unchecked, number)
        self._ledger = shared.requiring(check)
        try:
            yield
        finally:
            self._ledger = shared

    def _digest_of(self, tx: Transaction, selection: Selection) -> Digest:
        return self._digests.digest(tx, self._policy_for(tx), selection)

    def first_view(self) -> Selection:
        with self._read() as tx:
            return first_view(tx)

    def summary(self) -> Summary:
        with self._read() as tx:
            return Summary(
                head=commit_ref(commits.head(tx).number),
                pending=inbox.backlog(tx).events,
                proposals=len(proposals.in_states(tx, Decision.OPEN)),
                held=browse.waiting_for_review(tx),
            )

    def is_behind(self) -> bool:
        with self._read() as tx:
            return inbox.backlog(tx).events >= self._policy_for(tx).worker.max_pending

    def admit_posted(self, body: bytes, source: str, key: str | None, *, is_lines: bool) -> Receipt:
        reading, keyring = self._policy_in_force().source(source), Keyring(self._open().key, self._scope)
        items = posted_items(body, reading, key and checked_name("Idempotency-Key", key), keyring, is_lines=is_lines)
        done = self._pipeline().admitter(source, reading).admit(ORIGIN, items)
        unread = (each for each in items if isinstance(each, Unreadable))
        return Receipt(
            scope=self._scope,
            source=source,
            received=done.rows,
            rejects=tuple(Refused(position=int(each.origin["row"]), reason=each.reason) for each in unread),
            **done.model_dump(include={"admitted", "edits", "duplicates", "rejected", "notes", "skipped"}),
        )

    def record_export(self, about: str, rows: int, by: str, note: str | None) -> None:
        signature = commits.Signature(by, "", self._producer(), self._clock(), about, checked_note(note))
        with self._open().write(self._scope) as tx:
            browse.record_export(tx, signature, rows)
