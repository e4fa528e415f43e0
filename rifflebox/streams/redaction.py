"""Redacting what a scope already holds, as it would be if it came today."""

import re
from collections.abc import Collection, Mapping, Sequence
from functools import partial

from rifflebox.consolidation.review.responder import REDACT, Responder
from rifflebox.detectors.provenance import PSEUDONYM
from rifflebox.ledger import erasure, journal, readings, rejects, team_texts, versions
from rifflebox.ledger.rows import Change, Version
from rifflebox.ledger.team_texts import TeamText
from rifflebox.ledger.transaction import Transaction
from rifflebox.schemas.base import event_ref
from rifflebox.schemas.records import Quote
from rifflebox.schemas.responses import Impact
from rifflebox.schemas.vocabulary import Status
from rifflebox.streams.admit.rejects import redacted_row
from rifflebox.text.clean import readable
from rifflebox.text.personal.marks import Detail
from rifflebox.text.redact import details, redact, redact_field, replaced
from rifflebox.text.words import WORD, plain

_PAGE, _SAMPLES, _CONTEXT = 2_000, 5, 40
_ON_A_TOPIC = (Status.RESIDUAL, Status.QUARANTINED)
# Older rejects have their author's, which could be taken for a key.
_AROUND_A_PSEUDONYM = re.compile(rf"\b({PSEUDONYM.pattern})\b")


def redact_scope(responder: Responder) -> Impact:
    """The caller purges the store and publishes its journal."""
    with responder.writing() as tx:
        impact = redact_within(responder, tx, "stored text")
        if not impact.is_empty:
            journal.record(tx, journal.Entry(cause="redact", scope=tx.scope))
    return impact


def redact_within(responder: Responder, tx: Transaction, about: str) -> Impact:
    keep, excerpts = responder.policy.redaction.kept, team_texts.excerpts(tx)
    typed = (each for each in team_texts.every(tx) if each.kind not in ("excerpt", "ticket"))
    reworded = {each: redact(each.text, keep) for each in typed}
    changed: list[Version] = []
    samples: list[Quote] = []
    last = 0
    while page := versions.after(tx, last, _PAGE):
        new = {}
        for event in page:
            found = {"text": details(event.text, keep), "subject": details(event.subject or "", keep)}
            if rewritten := _rewritten(event, found, keep):
                new[event.id] = rewritten
                changed.append(event)
                for excerpt in excerpts.get(event.id, ()):
                    wording = TeamText("excerpt", excerpt)
                    reworded[wording] = _without_details(reworded.get(wording, excerpt), event, found, rewritten)
                stated = readings.statements(tx, event.id).items()
                readings.restate(tx, event.id, {at: _without_details(it, event, found, rewritten) for at, it in stated})
                if responder.dry_run and found["text"] and len(samples) < _SAMPLES:
                    samples.append(_sample(event, rewritten.text, found["text"][0].start))
        erasure.rewrite_events(tx, new)
        last = page[-1].id
    rows = {key: row for key, _, each in rejects.all_held(tx) if (row := _redacted_row(each.text, keep)) != each.text}
    erasure.rewrite_rejects(tx, rows)

    # A status that is given anew has the message sent to its topic again.
    standings = versions.last_standings(tx, (each.id for each in changed if each.status in _ON_A_TOPIC))
    revision = responder.revision(tx, Change(standings={key: standing for key, (standing, _) in standings.items()}))
    reworded = {each: text for each, text in reworded.items() if text != each.text}
    impact = responder.withdraw(revision, REDACT, about, changed, always=bool(rows), reworded=reworded)
    return impact.model_copy(update={"rejects": len(rows), "samples": tuple(samples)})


def _rewritten(event: Version, found: Mapping[str, list[Detail]], keep: Collection[str]) -> erasure.Rewritten | None:
    segments = {name: redact_field(name, value, keep) for name, value in event.segments.items()}
    text, subject = replaced(event.text, found["text"]), event.subject and replaced(event.subject, found["subject"])
    notes = [redact(each, keep) for each in event.notes]
    if (text, subject, segments, notes) == (event.text, event.subject, event.segments, list(event.notes)):
        return None
    whole = {
        name: [Detail(0, len(old), segments[name])] for name, old in event.segments.items() if old != segments[name]
    }
    return erasure.Rewritten(text, subject, segments, notes, partial(_moved, {**whole, **found}))


def _moved(found: Mapping[str, Sequence[Detail]], field: str, start: int, stop: int) -> tuple[int, int]:
    """A range that has a part of a detail gets all of its mark."""
    new_start, new_stop, shift = start, stop, 0
    for each in found.get(field, ()):
        begins, shift = each.start + shift, shift + len(each.mark) - (each.stop - each.start)
        if start > each.start:
            new_start = start + shift if start >= each.stop else begins
        if stop > each.start:
            new_stop = max(stop, each.stop) + shift
    return new_start, new_stop


def _without_details(excerpt: str, event: Version, found: Mapping[str, list[Detail]], new: erasure.Rewritten) -> str:
    """A label or key phrase lacks the context by which a name is told, so it loses what its message has lost."""
    left = set(map(plain, WORD.findall(readable(f"{new.text} {new.subject or ''}"))))
    lost: dict[str, str] = {}
    for field, old in (("text", event.text), ("subject", event.subject or "")):
        for start, stop, mark in found[field]:
            lost |= {word: mark for word in map(plain, WORD.findall(readable(old[start:stop]))) if word not in left}
    cuts: list[Detail] = []
    joins = False
    for word in WORD.finditer(excerpt):
        if gone := lost.get(plain(word[0])):
            cuts.append(Detail(cuts.pop().start if joins and cuts[-1].mark == gone else word.start(), word.end(), gone))
        joins = bool(gone)
    return replaced(excerpt, cuts)


def _redacted_row(text: str, keep: Collection[str]) -> str:
    parts = _AROUND_A_PSEUDONYM.split(text)
    return "".join(part if at % 2 else redacted_row(part, keep) for at, part in enumerate(parts))


def _sample(event: Version, text: str, at: int) -> Quote:
    """As it will read."""
    start = max(0, at - _CONTEXT)
    return Quote(event=event.sender_id, ref=event_ref(event.id), text=readable(text[start:])[: 4 * _CONTEXT], time=None)
