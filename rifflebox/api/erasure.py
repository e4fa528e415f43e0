"""Destroying words for good."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Annotated

from rifflebox.api.actions import By, DryRun, Expect, Note, Param, action
from rifflebox.api.arguments import PERSON, checked_person
from rifflebox.api.review import Author, Reviews, as_previewed
from rifflebox.consolidation.index import spans
from rifflebox.consolidation.review.erasure import Target, erase
from rifflebox.consolidation.review.responder import Responder
from rifflebox.ledger import commits, journal
from rifflebox.ledger.queries import overview
from rifflebox.schemas.access import Right
from rifflebox.schemas.errors import InputError
from rifflebox.schemas.limits import ERASED_TEXT_CHARACTERS
from rifflebox.schemas.responses import Impact
from rifflebox.streams.redaction import redact_scope
from rifflebox.text.clean import storable

AllScopes = Annotated[bool, Param("In every scope that you reach, each with a commit of its own.")]


class Erasure(Reviews):
    @action("erase", "erase", Right.ADMINISTER, asks="Erase them for good?")
    def erase(
        self,
        *,
        author: Author = None,
        events: Annotated[Iterable[str], Param("These messages.", "ID", ("--event",))] = (),
        text: Annotated[str | None, Param("Every message with these whole words, in any case.", "TEXT")] = None,
        all_scopes: AllScopes = False,
        dry_run: DryRun = False,
        expect: Expect = None,
        by: By = PERSON,
        note: Note = None,
    ) -> Impact:
        """Destroy messages, with all their versions and all that was derived from them. It cannot be undone."""
        numbers = self._event_numbers(events)
        if (author is not None) + bool(numbers) + (text is not None) != 1:
            raise InputError("Say what to erase, by exactly one of: an author, events, or text.")
        if numbers and all_scopes:
            raise InputError("A message's id belongs to one scope. Erase by author or by text to cover several.")
        if text is not None and len(text.strip()) not in ERASED_TEXT_CHARACTERS:
            limits = ERASED_TEXT_CHARACTERS
            raise InputError(f"Give {limits.start} to {limits.stop - 1:,} characters of the text to erase.")
        if author is not None:
            self._pseudonyms(author)
        target = Target(author and storable(author).strip(), numbers, text and storable(text))
        act = partial(self._destroy, lambda responders: erase(responders, target), all_scopes, by, note)
        impact = as_previewed(act, dry_run, expect)
        scopes = self._scopes_meant(all_scopes)
        if author is None:
            caution = "What was redacted is not held. " * bool(text) + _searched(scopes) if impact.is_empty else ""
        elif impact.events:
            caution = self._namesakes(author, scopes).strip()
        elif not impact.is_empty:
            caution = "No message of theirs is held." + self._namesakes(author, scopes)
        else:  # only now, so that a second call still finishes an interrupted one
            caution = self._no_such_author(author, scopes)
        return impact.model_copy(update={"caution": caution or None})

    @action("redact", "redact", Right.ADMINISTER, asks="Redact them for good?")
    def redact(
        self,
        *,
        all_scopes: AllScopes = False,
        dry_run: DryRun = False,
        expect: Expect = None,
        by: By = PERSON,
        note: Note = None,
    ) -> Impact:
        """Take from all that is stored the personal details that today's redaction finds. It cannot be undone."""
        if self._policy and not dry_run:
            self._pipeline(checked_person(by))
        act = partial(self._destroy, lambda responders: list(map(redact_scope, responders)), all_scopes, by, note)
        return as_previewed(act, dry_run, expect)

    def _destroy(
        self, act: Callable[[list[Responder]], list[Impact]], all_scopes: bool, by: str, note: str | None, dry_run: bool
    ) -> Impact:
        """What an interrupted call left undone, the same call finishes."""
        ledger, others = self._open(), []
        for scope in self._scopes_meant(all_scopes):
            other = Reviews(scope=scope, policy=self._policy if scope == self._scope else None, clock=self._clock)
            other._ledger = ledger
            others.append(other)
        responders = [other._responder(by, note, dry_run) for other in others]
        impacts = {each.scope: impact for each, impact in zip(responders, act(responders), strict=True)}
        if not dry_run:
            try:
                journal.publish(ledger)
            finally:
                spans.purge(ledger)
            for other in others:
                other._detect()
        return _summed(impacts) if all_scopes else impacts[self._scope]

    def _scopes_meant(self, all_scopes: bool) -> list[str]:
        with self._open().read_across() as tx:
            named = overview.all_scopes(tx) if all_scopes else []
            written = [each for each in named if commits.head(replace(tx, scope=each)).number]
        return [each for each in written if not self._holder or self._holder.reaches(each)] or [self._scope]


def _searched(scopes: Sequence[str]) -> str:
    return f"Only the scope `{scopes[0]}` was searched." if len(scopes) == 1 else "Every scope was searched."


def _summed(impacts: Mapping[str, Impact]) -> Impact:
    first, changed = next(iter(impacts.values())), {name: each for name, each in impacts.items() if not each.is_empty}
    return Impact(
        cause=first.cause,
        about=first.about,
        dry_run=first.dry_run,
        commit=None,
        events=tuple(f"{name}/{ref}" for name, each in changed.items() for ref in each.events),
        before=sum((Counter(each.before) for each in changed.values()), Counter()),
        after=sum((Counter(each.after) for each in changed.values()), Counter()),
        rejects=sum(each.rejects for each in changed.values()),
        notes=sum(each.notes for each in changed.values()),
        titles=sum(each.titles for each in changed.values()),
        amendments=tuple(f"{name}/{ref}" for name, each in changed.items() for ref in each.amendments),
        scopes=changed,
    )
