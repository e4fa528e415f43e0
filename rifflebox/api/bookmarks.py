"""Marked releases and watched phrases."""

from collections.abc import Mapping
from typing import Annotated, Any

from rifflebox.api.actions import By, Note, Param, action
from rifflebox.api.arguments import PERSON, Time, checked_label, checked_time
from rifflebox.api.scope import Scope
from rifflebox.insights.digest.build import marks_in
from rifflebox.ledger import bookmarks
from rifflebox.ledger.bookmarks import Bookmark
from rifflebox.schemas.access import Right
from rifflebox.schemas.digest import Mark
from rifflebox.schemas.errors import InputError, NotFoundError
from rifflebox.schemas.limits import WATCHES
from rifflebox.text.words import alternatives

MarkName = Annotated[str, Param('Such as "5.2.1".')]
Phrase = Annotated[str, Param('Such as "battery", or "DM OR direct message".')]


def _as_stored(phrase: str) -> str:
    return " OR ".join(each.lower() for each in alternatives(" ".join(phrase.split())))


class Bookmarks(Scope):
    @action("mark", "marks/add", Right.CURATE)
    def mark(
        self,
        name: MarkName,
        at: Annotated[Time, Param("When it went out. By default, now.")] = None,
        *,
        by: By = PERSON,
        note: Note = None,
    ) -> Mark:
        """Record a release or other change, to compare around it. The same name again moves it."""
        found = Mark(name=checked_label(name) or name, time=checked_time("at", at) or self._clock())
        self._put(Bookmark.MARK, {found.name: found.model_dump(mode="json")}, "mark", found.name, by, note)
        return found

    @action("mark --remove", "marks/remove", Right.CURATE, done="Removed the mark “{name}”.")
    def unmark(self, name: MarkName, *, by: By = PERSON, note: Note = None) -> None:
        """Forget a mark."""
        if name not in (each.name for each in self.marks()):
            raise NotFoundError(f"The scope `{self._scope}` has no mark {name[:120]!r}. See `rifflebox mark`.")
        self._put(Bookmark.MARK, {name: None}, "unmark", name, by, note)

    def marks(self, *, known_at: Time = None) -> list[Mark]:
        """The recorded releases, the earliest first."""
        with self._read(known_at) as tx:
            return marks_in(tx)

    @action("watch", "watches/add", Right.CURATE, done="Every digest now counts the words “{phrase}”.")
    def watch(self, phrase: Phrase, *, by: By = PERSON, note: Note = None) -> None:
        """Keep the count and trend of the messages that use these words in every digest."""
        phrase, held = _as_stored(checked_label(phrase) or phrase), self.watches()
        if phrase not in held:
            if len(held) >= WATCHES:
                raise InputError(f"At most {WATCHES} phrases can be watched. Remove one first.")
            self._put(Bookmark.WATCH, {phrase: {}}, "watch", phrase, by, note)

    @action("watch --remove", "watches/remove", Right.CURATE, done="“{phrase}” is no longer watched.")
    def unwatch(self, phrase: Phrase, *, by: By = PERSON, note: Note = None) -> None:
        """Stop watching a phrase."""
        if (phrase := _as_stored(phrase)) not in self.watches():
            raise NotFoundError(f"{phrase[:120]!r} is not watched. See `rifflebox watch`.")
        self._put(Bookmark.WATCH, {phrase: None}, "unwatch", phrase, by, note)

    def watches(self, *, known_at: Time = None) -> list[str]:
        """The watched phrases."""
        with self._read(known_at) as tx:
            return list(bookmarks.of_kind(tx, Bookmark.WATCH))

    def _put(
        self,
        kind: Bookmark,
        bodies: Mapping[str, Mapping[str, Any] | None],
        cause: str,
        about: str,
        by: str,
        note: str | None,
    ) -> None:
        signature = self._signature(cause, about, by, note)
        with self._open().write(self._scope) as tx:
            bookmarks.put(tx, kind, bodies, signature)
