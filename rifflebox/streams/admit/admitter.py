"""Admit rows to the inbox, a chunk at a time. Admitting the same rows again changes nothing."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass

from rifflebox.clock import Clock
from rifflebox.detectors.own_output import is_printed_by_us
from rifflebox.detectors.provenance import PSEUDONYM
from rifflebox.ledger import commits, erasure, inbox, rejects, sources, versions
from rifflebox.ledger.ledger import Ledger
from rifflebox.ledger.queries import sketches
from rifflebox.ledger.queries.reads import describe
from rifflebox.ledger.rows import NewEvent, NewReject
from rifflebox.ledger.transaction import Transaction
from rifflebox.schemas.base import event_ref, ref_number
from rifflebox.schemas.limits import REJECTS_NAMED
from rifflebox.schemas.records import Admission, Producer
from rifflebox.schemas.vocabulary import Reason, Verdict
from rifflebox.streams.admit.chunks import Chunk, Chunks
from rifflebox.streams.admit.early_events import as_held
from rifflebox.streams.admit.identity import Identified
from rifflebox.streams.admit.pool import Pool
from rifflebox.streams.admit.prepare import Preparer, Task, whole_text
from rifflebox.streams.admit.stand_ins import with_own_voices
from rifflebox.streams.admit.survey import survey
from rifflebox.streams.formats.rows import Item, Message
from rifflebox.streams.formats.times import is_plausible
from rifflebox.text.clean import readable
from rifflebox.text.redact import redact_without_tagger

_ERASED = "message has been erased, and is not taken in again"
_OWN_OUTPUT = "text is Rifflebox's own output, so it adds no support"
_STORED_WITHOUT = "message is already stored without its time, rating or a segment; for those, use a new store or scope"


@dataclass(frozen=True)
class Admitter:
    """Admits to one source of one scope. Any number may run at once."""

    ledger: Ledger
    scope: str
    producer: Producer
    preparer: Preparer
    clock: Clock

    @property
    def source(self) -> str:
        return self.preparer.source

    def admit(self, name: str, rows: Iterable[Item]) -> Admission:
        return self.take(name, self.chunks(lambda: rows), Pool(self.preparer), lambda _: None)

    def chunks(self, read: Callable[[], Iterable[Item]]) -> Chunks:
        keyring = self.preparer.keyring
        return Chunks(read, self.source, keyring, lambda chunks: as_held(chunks, self.ledger, self.source, keyring))

    def survey(self, name: str, chunks: Chunks, pool: Pool, *, allow_edits: bool) -> int:
        """Count the rows, and refuse them if they would replace or double many of the source's events."""
        with self.ledger.read(self.scope) as tx:
            return survey(tx, name, chunks.look_through(), self.preparer, pool.expect, allow_edits=allow_edits)

    def take(self, name: str, chunks: Chunks, pool: Pool, after_chunk: Callable[[int], None]) -> Admission:
        """`after_chunk` is told how many rows were handled, once they are durable."""
        counts, notes, verdicts = Counter[str](), Counter[str](), Counter[Verdict]()
        first_rejects: list[NewReject] = []
        with closing(pool.prepared(self._task(chunk, notes) for chunk in chunks.take())) as done:
            for chunk, (events, failed) in done:
                messages = [row for row in chunk if isinstance(row, Identified) and row.use]
                refused = [row for row in chunk if isinstance(row, NewReject)] + failed
                mended = {row.place for row in messages if row.place} - {each.fingerprint for each in failed}
                if events or refused or mended:
                    with self.ledger.write(self.scope) as tx:
                        handled = len(events) + len(refused)
                        events, refused = self._not_erased(tx, messages, events, refused)
                        notes += Counter({_ERASED: handled - len(events) - len(refused)})
                        events = with_own_voices(tx, events, messages, self.preparer)
                        added = inbox.add_events(tx, self.source, events, self.producer, self.clock())
                        rejects.add(tx, self.source, refused, self.clock())
                        rejects.mark_replayed(tx, mended, self.clock())
                    counts.update(admitted=added.verdicts.total(), edits=added.edits, rejected=len(refused))
                    verdicts += added.verdicts
                counts.update(rows=len(chunk))
                first_rejects = (first_rejects + refused)[:REJECTS_NAMED]
                notes.update(note.partition(":")[0] for event in events for note in event.notes)
                notes.update(_OWN_OUTPUT for event in events if event.claimant.startswith(Reason.OWN_OUTPUT))
                after_chunk(len(chunk))
        with self.ledger.read(self.scope) as tx:
            is_blocked = self.source in sources.blocked(tx)
        return Admission(
            name=name,
            rows=counts["rows"],
            admitted=counts["admitted"],
            edits=counts["edits"],
            rejected=counts["rejected"],
            verdicts=verdicts,
            blocked=is_blocked,
            duplicates=counts["rows"] - counts["admitted"] - counts["rejected"],
            first_rejects=tuple(f"{describe(each.origin)}: {each.reason}" for each in first_rejects),
            notes=notes,
            skipped=chunks.skipped,
        )

    def _task(self, chunk: Chunk, notes: Counter[str]) -> tuple[Chunk, Task]:
        """The rows that are not stored already."""
        messages = [row for row in chunk if isinstance(row, Identified) and row.use]
        held = list(zip(messages, self._held(messages), strict=True))
        notes.update(note for row, version in held if version and (note := self._note_on(row, version)))
        return chunk, Task(self._marking_own_output([row for row, version in held if not version]), self.clock())

    def _held(self, rows: Sequence[Identified]) -> list[inbox.Held | None]:
        with self.ledger.read(self.scope) as tx:
            known = inbox.known_versions(tx, self.source, (row.sender_id for row in rows))
        return [known.get(row.sender_id, {}).get(row.content_hash) for row in rows]

    def _marking_own_output(self, rows: Sequence[Identified]) -> list[Identified]:
        """An exported row is ours if the scope has the event or the pseudonym that it names."""
        refs = {ref_number(row.message.exported_as) for row in rows if row.message.exported_as}
        with self.ledger.read(self.scope) as tx:
            named = {event_ref(each.id): each for each in versions.among(tx, refs)}
            authors = sketches.known_authors(tx, filter(PSEUDONYM.fullmatch, (row.message.author for row in rows)))

        def is_ours(message: Message) -> bool:
            event = named.get(message.exported_as or "")
            is_exported = event and (event.sender_id == message.id or message.text in readable(event.text) + event.text)
            return bool(is_exported) or message.author in authors or is_printed_by_us(message.text)

        return [row._replace(is_own_output=is_ours(row.message)) for row in rows]

    def _not_erased(
        self, tx: Transaction, rows: Sequence[Identified], events: list[NewEvent], refused: list[NewReject]
    ) -> tuple[list[NewEvent], list[NewReject]]:
        """Under the lock that an erasure holds, so that none slips in beside it."""
        commits.lock_counter(tx, "events")
        if not erasure.has_buried(tx):
            return events, refused
        keyring, tier, kept = self.preparer.keyring, self.preparer.tier, self.preparer.policy.redaction.kept
        raw = {row.content_hash: whole_text(row.message, tier) for row in rows}

        def marks_of(event: NewEvent) -> set[str]:
            """What was erased may have been stored with its names."""
            texts = {event.text, redact_without_tagger(raw[event.content_hash], kept)}
            alike = (keyring.variants(text, event.author, event.sender_id) for text in texts)
            return {keyring.place(event.origin)}.union(*alike)

        marks = list(map(marks_of, events))
        of_rejects = [{each.fingerprint, keyring.tombstone_of_a_reject(each.text)} for each in refused]
        buried = erasure.buried(tx, set().union(*marks, *of_rejects))
        return (
            [event for event, own in zip(events, marks, strict=True) if buried.isdisjoint(own)],
            [each for each, own in zip(refused, of_rejects, strict=True) if buried.isdisjoint(own)],
        )

    def _note_on(self, row: Identified, held: inbox.Held) -> str | None:
        return _ERASED if held.is_erased else _STORED_WITHOUT if self._says_more(row, held) else None

    def _says_more(self, row: Identified, held: inbox.Held) -> bool:
        said = None if held.said else row.message.said
        return (
            bool(said and is_plausible(said, self.clock()))
            or (held.rating is None and row.message.stars is not None)
            or not row.message.segments.keys() <= held.segments.keys()
        )


def summed(name: str, parts: Sequence[Admission]) -> Admission:
    totals = {
        key: sum((Counter(getattr(each, key)) for each in parts), Counter[str]())
        for key in ("verdicts", "notes", "skipped")
    }
    counts = {
        key: sum(getattr(each, key) for each in parts)
        for key in ("rows", "admitted", "edits", "duplicates", "rejected")
    }
    first_rejects = tuple(reject for each in parts for reject in each.first_rejects)[:REJECTS_NAMED]
    return Admission.model_validate(
        {"name": name, "blocked": parts[-1].blocked, "first_rejects": first_rejects, **totals, **counts}
    )
