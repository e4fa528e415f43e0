"""Erasure: withdraw events, destroy their words, and keep only what is needed to refuse them if they come again."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from rifflebox.consolidation import retracting
from rifflebox.consolidation.beliefs.reading import belief_changes
from rifflebox.consolidation.responding import Responder
from rifflebox.detectors.provenance import Keyring
from rifflebox.ledger import destroying, rejects, versions
from rifflebox.ledger.rows import Version
from rifflebox.ledger.transaction import Transaction
from rifflebox.schemas.base import event_ref, ref_number
from rifflebox.schemas.records import Quote, Reject
from rifflebox.schemas.responses import Impact
from rifflebox.text.clean import readable
from rifflebox.text.words import UNSPACED

# Whole words only, or "Ann" would erase every "scanner".
_EDGE = rf"(?:(?<![^\W_{UNSPACED}])|(?![^\W_{UNSPACED}]))"
_APOSTROPHE = "['’]"
_SAMPLES, _CONTEXT = 5, 60


@dataclass(frozen=True)
class Target:
    """One of the three is given."""

    author: str | None = None
    events: Sequence[int] = ()
    text: str | None = None


def erase(responder: Responder, target: Target) -> Impact:
    keyring = Keyring(responder.ledger.key, responder.scope)
    words = _pattern_of(target)
    with responder.writing() as tx:
        chosen = versions.among(tx, versions.with_other_versions(tx, _events_of(tx, target, keyring, words)))
        rows = _rejects_of(tx, target, keyring, words)
        revision = responder.revision(tx, retracting.erased(chosen))
        named = destroying.concepts_named_with(tx, words) if words and target.text else set()
        worded = destroying.beliefs_worded_with(tx, words) if words and target.text else set()
        for key in named:  # so that its topic gets it again
            revision.edit(key)
        impact = responder.withdraw(revision, "erase", _about(target), chosen, always=bool(rows or named or worded))

        fresh = [each for each in chosen if each.id in revision.change.standings]
        graves = {mark for each in fresh for mark in keyring.tombstones(each.text, each.author, each.sender_id)}
        graves |= {mark for _, place, reject in rows for mark in (place, keyring.tombstone_of_a_reject(reject.text))}
        destroying.bury(tx, graves)
        destroying.destroy_events(tx, (each.id for each in fresh))
        destroying.destroy_rejects(tx, (key for key, _, _ in rows), responder.clock())
        if words:
            destroying.strike_out(tx, words, from_names=bool(target.text))
        reworded = belief_changes(tx, ref_number(impact.commit) - 1, also=worded) if impact.commit else impact.beliefs
    if not responder.dry_run:
        responder.ledger.purge()

    samples = tuple(_sample(each, words) for each in fresh[:_SAMPLES]) if responder.dry_run else ()
    return impact.model_copy(update={"rejects": len(rows), "samples": samples, "beliefs": reworded})


def _sample(event: Version, words: re.Pattern[str] | None) -> Quote:
    text = readable(event.text)
    start = max(0, found.start() - _CONTEXT) if words and (found := words.search(text)) else 0
    return Quote(event=event.sender_id, ref=event_ref(event.id), text=text[start : start + 3 * _CONTEXT], time=None)


def rejects_by(tx: Transaction, author: str, keyring: Keyring) -> list[Reject]:
    return [reject for _, _, reject in _rejects_of(tx, Target(author), keyring, None)]


def _pattern_of(target: Target) -> re.Pattern[str] | None:
    if target.text:
        spellings = {target.text.strip(), readable(target.text).casefold() or target.text}
        whole = "|".join(r"\s++".join(map(re.escape, each.split())) for each in spellings)
        return re.compile(rf"{_EDGE}(?:{re.sub(_APOSTROPHE, _APOSTROPHE, whole)}){_EDGE}", re.IGNORECASE)
    return re.compile(rf"(?<!\w){re.escape(target.author)}(?!\w)") if target.author else None


def _events_of(tx: Transaction, target: Target, keyring: Keyring, words: re.Pattern[str] | None) -> Sequence[int]:
    if target.author:
        return versions.selected(tx, versions.Selection(authors=keyring.pseudonyms(target.author)))
    return [each.id for each in versions.every(tx) if _says(each, words)] if words else target.events


def _says(event: Version, words: re.Pattern[str]) -> bool:
    parts = (event.text, readable(event.text).casefold(), event.subject or "", *event.segments.values(), *event.notes)
    return any(words.search(part) for part in parts)


def _rejects_of(
    tx: Transaction, target: Target, keyring: Keyring, words: re.Pattern[str] | None
) -> list[tuple[int, str, Reject]]:
    """In a row too broken to show its author, a name that fills a cell is taken for them."""
    if not target.author:
        return [row for row in rejects.all_held(tx) if words.search(row[2].text)] if words else []
    cell = re.compile(rf'(?<![^,;\t"\n]){re.escape(target.author)}(?![^,;\t"\r\n])')
    pseudonyms, is_a_name = keyring.pseudonyms(target.author), not target.author.isdigit()
    return [
        row for row in rejects.all_held(tx) if row[2].author in pseudonyms or (is_a_name and cell.search(row[2].text))
    ]


def _about(target: Target) -> str:
    """For the log, which must not keep what was erased."""
    if target.events:
        return " ".join(map(event_ref, target.events[:20])) + " and more" * (len(target.events) > 20)
    return "one author" if target.author else "matching text"
