"""Look through a file before it is admitted, and refuse one that would replace or double what its source holds."""

from collections import defaultdict
from collections.abc import Callable, Iterable

from rifflebox.ledger import inbox
from rifflebox.ledger.transaction import Transaction
from rifflebox.schemas.errors import InputError
from rifflebox.streams.admit.chunks import Chunk
from rifflebox.streams.admit.identity import Identified, is_derived
from rifflebox.streams.admit.prepare import Preparer, stored_parts
from rifflebox.streams.formats.layout import QUESTION

# Fewer changed messages than _MANY are taken as edits, unless they are _SEVERAL and no known id is unchanged.
_SEVERAL, _MANY = 3, 5
_LARGE_SHARE = 0.1
_TEXTS_SAMPLED = 200
_SAMPLED_LENGTHS = range(10, 2_000)


def survey(
    tx: Transaction,
    name: str,
    chunks: Iterable[Chunk],
    preparer: Preparer,
    on_new: Callable[[int], None],
    *,
    allow_edits: bool,
) -> int:
    """Returns the number of rows. `on_new` is told how many of each chunk are not held yet."""
    source = preparer.source
    total = known_ids = clashes = reuses = 0
    sample: dict[str, Identified] = {}
    for chunk in chunks:
        total += len(chunk)
        rows = [row for row in chunk if isinstance(row, Identified) and row.use and not row.message.exported_as]
        known = inbox.known_versions(tx, source, (row.sender_id for row in rows))
        new = [row for row in rows if row.content_hash not in known.get(row.sender_id, ())]
        on_new(len(new))
        known_ids += sum(row.use == 1 and row.sender_id in known for row in rows if row.message.id)
        clashes += sum(row.use == 1 and row.sender_id in known for row in new)
        reuses += sum(row.edits_the_file for row in new)
        for row in new:
            if len(sample) < _TEXTS_SAMPLED and len(row.message.text) in _SAMPLED_LENGTHS:
                sample[stored_parts(row.message, preparer.tier, preparer.policy)[0]] = row
    if sample and _read_another_way(tx, source, sample) >= max(min(_SEVERAL, total), len(sample) / 2):
        raise InputError(
            f"{name} has messages that the source `{source}` already holds, read with other columns, so they would "
            "count twice. Use the same columns as before, or read it anew into another scope or store."
        )
    if not allow_edits and clashes * 2 > known_ids and (clashes >= _MANY or clashes == known_ids >= _SEVERAL):
        raise InputError(
            f"{name} has different messages under {clashes:,} ids that the source `{source}` already holds. "
            "If it is another export, name its source with --source NAME; if they are edits, pass --allow-edits."
        )
    if not allow_edits and reuses >= max(_MANY, total * _LARGE_SHARE):
        raise InputError(
            f"In {name}, {reuses:,} rows would replace an earlier row with the same id and author. If they are "
            "separate messages, leave the id out with --column id=; if they are edits, pass --allow-edits."
        )
    return total


def _read_another_way(tx: Transaction, source: str, sample: dict[str, Identified]) -> int:
    """How many of the texts are held, but only with other fields to be known by."""
    alike: dict[str, set[bool]] = defaultdict(set)
    for text, held in inbox.with_texts(tx, source, sample):
        row = sample[text]
        if row.sender_id == held.sender_id or not row.message.id or is_derived(held.sender_id):
            new = inbox.Held(row.sender_id, row.pseudonym, row.message.said, row.message.stars, row.message.segments)
            # A respondent with no id is known by all their answers, so other columns make them another.
            is_renamed = QUESTION in held.segments and held.said and held.said == new.said and held.author != new.author
            alike[text].add(_known_by(new) == _known_by(held) and not is_renamed)
    return sum(not any(found) for found in alike.values())


def _known_by(event: inbox.Held) -> tuple[object, ...]:
    if is_derived(event.sender_id):
        return bool(event.author), bool(event.said), event.rating is None, frozenset(event.segments)
    return (bool(event.author),)
