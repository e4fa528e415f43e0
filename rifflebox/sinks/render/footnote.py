"""The end of a digest: the account of all that came in, and what a reader must know."""

import re
from collections.abc import Iterator

from rifflebox.schemas.digest import Digest, DigestException
from rifflebox.schemas.selection import Held, Selection
from rifflebox.schemas.vocabulary import Status, WorkStatus
from rifflebox.sinks.render.outline import status_of
from rifflebox.sinks.render.terminal import one_line
from rifflebox.sinks.render.written import note_on
from rifflebox.text.prose import counted, day, listed, percent

_NOT_COUNTED = {
    Status.PENDING: "still waiting",
    Status.RETRACTED: "retracted",
    Status.ERASED: "erased",
}
_COMMAND = re.compile(r"(?: ?(?:To|For) [a-z ]+:|: see| ?See) `rifflebox [^`]*`\.")
_ACKNOWLEDGED_NAMED, _TITLE = 2, 80


def accounts(digest: Digest, *, everything: bool = False) -> list[tuple[str, Selection]]:
    """They add up to all that arrived. Each has the selection that lists it."""
    parts: list[tuple[int, str, Status, str | None]] = [
        (digest.counts[Status.ATTACHED], "in a concept", Status.ATTACHED, None)
    ]
    if everything:
        parts += [(group.messages, group.description, Status.RESIDUAL, group.kind) for group in digest.residuals]
    else:
        parts += [(digest.counts[Status.RESIDUAL], "in no concept", Status.RESIDUAL, None)]
    parts += [
        (_for_review(digest), "held for review", Status.QUARANTINED, Held.FOR_REVIEW),
        (digest.kept_out, "kept out", Status.QUARANTINED, Held.KEPT_OUT),
    ]
    parts += [(digest.counts[status], words, status, None) for status, words in _NOT_COUNTED.items()]
    return [
        (f"{count:,} {words}", digest.selection.but(status=status, reason=reason))
        for count, words, status, reason in parts
        if count
    ]


def accounts_line(digest: Digest, *, everything: bool = False) -> str:
    return ", ".join(words for words, _ in accounts(digest, everything=everything)) + "."


def suspects(digest: Digest) -> str:
    return f"{counted(digest.suspect, 'suspect message')}: counted, but not quoted."


def notes(digest: Digest, *, everything: bool = False) -> Iterator[str]:
    """Unless all are asked for, only what calls for action or changes the meaning of a figure."""
    if digest.valid_at:
        yield f"What was said after {day(digest.valid_at, hour=True)} is left out."
    if digest.known_at:
        yield f"This is what was known at {digest.known_at}."
    yield from note_on((*digest.exceptions, *digest.quiet, *digest.themes, *digest.concepts))
    yield from digest.notes if everything else digest.cautions
    if digest.rejects:
        yield f"{counted(digest.rejects, 'row')} could not be read: see `rifflebox export rejects`."
    seen, muted = (
        [f"“{one_line(each.title, _TITLE)}” ({_with_status(each)})" for each in digest.quiet if each.state == state]
        for state in ("acknowledged", "muted")
    )
    if seen:
        yield f"Acknowledged: {listed(seen, len(seen) if everything else _ACKNOWLEDGED_NAMED)}."
    if muted:
        yield counted(len(muted), "ignored item") + (f": {', '.join(muted)}." if everything else ".")
    if everything:
        yield from _details(digest)


def without_commands(note: str) -> str:
    """Whoever a digest is forwarded to has no terminal."""
    return _COMMAND.sub(lambda found: "." * found[0].startswith(":"), note).replace("`", "")


def _with_status(item: DigestException) -> str:
    is_further = item.status in (WorkStatus.IN_PROGRESS, WorkStatus.FIXED)
    return ", ".join(filter(None, (item.ref, status_of(item) * is_further, item.owner)))


def _for_review(digest: Digest) -> int:
    return digest.counts[Status.QUARANTINED] - digest.kept_out


def _details(digest: Digest) -> Iterator[str]:
    for group in digest.residuals:
        if group.growing:
            shares = f"{percent(group.recent or 0)} of messages, against {percent(group.was or 0)} before"
            yield f"More is being set aside ({group.description}): {shares}."
    if digest.marks:
        yield "Marks: " + listed([f"{each.name} on {day(each.time)}" for each in digest.marks], 5) + "."
    if digest.boilerplate:
        examples = ", ".join(f"“{each.label}”" for each in digest.boilerplate)
        yield f"Said in passing or about nothing in particular, so not listed: {examples}."
    if digest.suspect:
        yield suspects(digest)
    if _for_review(digest):
        yield "To review what is held: `rifflebox quarantine list`."
    if digest.messages:
        yield "A message counts once in each theme, concept and incident that it speaks of."
        yield "For the evidence: `rifflebox show ID`."
