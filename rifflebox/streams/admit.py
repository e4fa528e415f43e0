"""Admit rows to the inbox, a chunk at a time. Admitting the same rows again changes nothing."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

from rifflebox.clock import Clock
from rifflebox.consolidation.consolidate import EVENT_FAULTS
from rifflebox.detectors.provenance import Keyring
from rifflebox.ledger import inbox, rejects
from rifflebox.ledger.ledger import Ledger
from rifflebox.ledger.reads import describe
from rifflebox.ledger.rows import NewEvent, NewReject
from rifflebox.schemas.policy import Policy, SourcePolicy
from rifflebox.schemas.records import Admission, Producer
from rifflebox.schemas.vocabulary import Verdict
from rifflebox.streams.fields import unused_columns
from rifflebox.streams.identity import Identified, identify, to_reject
from rifflebox.streams.prepare import prepare
from rifflebox.streams.rows import Row, Unreadable
from rifflebox.streams.survey import survey
from rifflebox.streams.times import is_plausible
from rifflebox.text.clean import readable, storable
from rifflebox.text.embed import Encoder

_ROWS_IN_A_CHUNK = 200
_CHARACTERS_IN_A_CHUNK = 300_000
_MOST_COLUMNS_NAMED = 20
_REJECTS_NAMED = 3
_HELD_WITHOUT = "message is already held without its time or a segment; to add those, use a new store or scope"


@dataclass(frozen=True)
class Admitter:
    """Admits to one source of one scope. Any number may run at once."""

    ledger: Ledger
    scope: str
    source: str
    source_policy: SourcePolicy
    policy: Policy
    producer: Producer
    encoder: Encoder
    clock: Clock

    def survey(self, name: str, rows: Iterable[Row | Unreadable], *, allow_edits: bool) -> int:
        """Count the rows, and refuse them if they would replace or double many of the source's events."""
        chunks = _chunks(self._identify(rows))
        with self.ledger.read(self.scope) as tx:
            return survey(tx, name, chunks, self.source, self.source_policy.tier, allow_edits=allow_edits)

    def admit(
        self, name: str, rows: Iterable[Row | Unreadable], after_chunk: Callable[[int], None] = lambda _: None
    ) -> Admission:
        """`after_chunk` is told how many rows were handled, once they are durable."""
        counts, notes, verdicts = Counter[str](), Counter[str](), Counter[Verdict]()
        unused: dict[str, None] = {}
        first_rejects: list[NewReject] = []
        for chunk in _chunks(self._identify(self._noting_unused(rows, unused))):
            messages = [row for row in chunk if isinstance(row, Identified) and row.use]
            held = list(zip(messages, self._held(messages), strict=True))
            events, failed = self._prepare([row for row, version in held if version is None])
            notes.update(_HELD_WITHOUT for row, version in held if version and self._says_more(row, version))
            refused = [row for row in chunk if isinstance(row, NewReject)] + failed
            mended = {row.place for row in messages if row.place} - {each.fingerprint for each in failed}
            if events or refused or mended:
                with self.ledger.write(self.scope) as tx:
                    added = inbox.add_events(tx, self.source, events, self.producer, self.clock())
                    rejects.add(tx, self.source, refused, self.clock())
                    rejects.mark_replayed(tx, mended, self.clock())
                counts.update(admitted=added.verdicts.total(), edits=added.edits, rejected=len(refused))
                verdicts += added.verdicts
            counts.update(rows=len(chunk))
            first_rejects = (first_rejects + refused)[:_REJECTS_NAMED]
            notes.update(note.partition(":")[0] for event in events for note in event.notes)
            after_chunk(len(chunk))
        for other, settings in self.policy.sources.items():
            if other != self.source and unused.keys() & {*settings.columns.values(), *settings.segments}:
                notes[f"policy's columns for `{other}` were not used; to use them, pass --source"] = counts["rows"]
        return Admission(
            name=name,
            **{count: counts[count] for count in ("rows", "admitted", "edits", "rejected")},
            verdicts=verdicts,
            duplicates=counts["rows"] - counts["admitted"] - counts["rejected"],
            first_rejects=tuple(f"{describe(each.origin)}: {each.reason}" for each in first_rejects),
            notes=notes,
            unused_columns=tuple(readable(storable(column))[:60] for column in unused),
        )

    @property
    def _keyring(self) -> Keyring:
        return Keyring(self.ledger.key, self.scope)

    def _identify(self, rows: Iterable[Row | Unreadable]) -> Iterator[Identified | NewReject]:
        return identify(rows, self.source, self.source_policy, self._keyring)

    def _held(self, rows: Sequence[Identified]) -> list[inbox.Held | None]:
        with self.ledger.read(self.scope) as tx:
            known = inbox.known_versions(tx, self.source, (row.sender_id for row in rows))
        return [known.get(row.sender_id, {}).get(row.content_hash) for row in rows]

    def _says_more(self, row: Identified, held: inbox.Held) -> bool:
        said = None if held.said else row.message.said
        return (
            bool(said and is_plausible(said, self.clock())) or not row.message.segments.keys() <= held.segments.keys()
        )

    def _noting_unused(self, rows: Iterable[Row | Unreadable], unused: dict[str, None]) -> Iterator[Row | Unreadable]:
        columns: object = None
        for row in rows:
            if isinstance(row, Row) and row.fields.keys() != columns and len(unused) < _MOST_COLUMNS_NAMED:
                columns = row.fields.keys()
                unused |= dict.fromkeys(unused_columns(map(str, row.fields), self.source_policy)[:_MOST_COLUMNS_NAMED])
            yield row

    def _prepare(self, rows: Sequence[Identified]) -> tuple[list[NewEvent], list[NewReject]]:
        """Halve a chunk that fails until the message to blame stands alone, and reject that one."""
        if not rows:
            return [], []
        try:
            return prepare(rows, self.source_policy.tier, self.policy, self._keyring, self.encoder, self.clock()), []
        except EVENT_FAULTS as error:
            if len(rows) == 1:
                (row,) = rows
                failed = Unreadable(row.origin, f"processing it failed with {type(error).__name__}", row.message.text)
                known_by = row.place or self._keyring.fingerprint(self.source, row.sender_id, row.content_hash)
                return [], [to_reject(failed, known_by)]
        first, second = self._prepare(rows[: len(rows) // 2]), self._prepare(rows[len(rows) // 2 :])
        return first[0] + second[0], first[1] + second[1]


def _chunks(rows: Iterable[Identified | NewReject]) -> Iterator[list[Identified | NewReject]]:
    chunk, size = [], 0
    for row in rows:
        chunk.append(row)
        size += len(row.text if isinstance(row, NewReject) else row.message.text + row.message.subject)
        if len(chunk) >= _ROWS_IN_A_CHUNK or size >= _CHARACTERS_IN_A_CHUNK:
            yield chunk
            chunk, size = [], 0
    if chunk:
        yield chunk
