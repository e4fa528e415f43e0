"""Workarounds and the playbook."""

from collections.abc import Callable, Mapping
from typing import Annotated

from rifflebox.api.actions import By, Note, Param, action
from rifflebox.api.arguments import PERSON, Time, checked_words
from rifflebox.api.scope import Scope
from rifflebox.insights.know_how.playbook import lines
from rifflebox.insights.know_how.workarounds import workarounds
from rifflebox.ledger import commits, know_how
from rifflebox.ledger.know_how import Ruling, StepKey
from rifflebox.ledger.queries import steps
from rifflebox.schemas.access import Right
from rifflebox.schemas.base import event_ref
from rifflebox.schemas.errors import InputError, NotFoundError
from rifflebox.schemas.know_how import KnowHow, KnowHowState
from rifflebox.schemas.limits import PLAYBOOK_LINE_CHARACTERS
from rifflebox.schemas.selection import EVERYTHING, Selection
from rifflebox.sinks.render.know_how import ruled, to_skill

LineId = Annotated[str, Param("A line of the playbook, such as h12-1.")]
_Lines = Mapping[StepKey, KnowHow]
NO_LINE = "none"


class KnowingHow(Scope):
    def workarounds(
        self, *, selection: Selection = EVERYTHING, valid_at: Time = None, known_at: Time = None
    ) -> list[KnowHow]:
        """What people say they tried against each problem, the most helpful first. It is unverified."""
        with self._read(known_at, valid_at) as tx:
            return workarounds(tx, selection)

    def workaround(
        self, id: str, *, selection: Selection = EVERYTHING, valid_at: Time = None, known_at: Time = None
    ) -> KnowHow:
        """One of `workarounds`, under the same selection."""
        for each in self.workarounds(selection=selection, valid_at=valid_at, known_at=known_at):
            if each.id == id:
                return each
        raise NotFoundError(f"These messages give no workaround {id[:40]!r}. See `rifflebox workarounds`.")

    def playbook(self, *, valid_at: Time = None, known_at: Time = None) -> list[KnowHow]:
        """The ways of working that staff and authorities have written, in all states."""
        with self._read(known_at, valid_at) as tx:
            return list(lines(tx).values())

    def held_lines(self, *, known_at: Time = None) -> list[str]:
        """The messages whose ways of working screening took for orders to an AI. They are proposed once released."""
        with self._read(known_at) as tx:
            return list(map(event_ref, steps.held_ways_of_working(tx)))

    def skill(self, *, known_at: Time = None) -> str:
        """The accepted lines of the playbook, as the text of an agent's SKILL.md."""
        return to_skill(self.playbook(known_at=known_at))

    def know_how(
        self, *, selection: Selection = EVERYTHING, valid_at: Time = None, known_at: Time = None
    ) -> list[KnowHow]:
        """The workarounds, and then the lines that are proposed or accepted. A `selection` gives only workarounds."""
        ways = self.playbook(valid_at=valid_at, known_at=known_at) if selection == EVERYTHING else []
        ways = [each for each in ways if each.state in (KnowHowState.PROPOSED, KnowHowState.ACCEPTED)]
        return self.workarounds(selection=selection, valid_at=valid_at, known_at=known_at) + ways

    @action("playbook accept", "playbook/accept", Right.CURATE, done=lambda result, _: ruled(result))
    def accept_line(
        self,
        id: LineId,
        *,
        text: Annotated[str | None, Param("The line in your own words.", "TEXT")] = None,
        replaces: Annotated[
            str | None, Param(f"The accepted line that it replaces, or {NO_LINE}. By default, as proposed.", "ID")
        ] = None,
        by: By = PERSON,
        note: Note = None,
    ) -> KnowHow:
        """Put a line in the playbook, or reword one that is in it."""
        words = None if text is None else checked_words("text", text, PLAYBOOK_LINE_CHARACTERS)

        def ruling(line: KnowHow, every: _Lines, before: Ruling | None) -> Ruling:
            own = None if (words or line.label) == line.quote else words or line.label
            if before and line.state == KnowHowState.ACCEPTED and replaces in (None, line.replaces):
                return Ruling(KnowHowState.ACCEPTED, before.replaces, own)
            older = self._key_of(wanted, every) if (wanted := replaces or line.replaces or NO_LINE) != NO_LINE else None
            if older and (wanted == id or every[older].state != KnowHowState.ACCEPTED):
                raise InputError(
                    f"A line can replace only another that is accepted. {wanted} is not.", field="replaces"
                )
            return Ruling(KnowHowState.ACCEPTED, older, own)

        return self._rule(id, ruling, "accept-line", by, note)

    @action("playbook reject", "playbook/reject", Right.CURATE, done=lambda result, _: ruled(result))
    def reject_line(self, id: LineId, *, by: By = PERSON, note: Note = None) -> KnowHow:
        """Keep a line out of the playbook, even if it is said again."""
        return self._rule(id, lambda *_: Ruling(KnowHowState.REJECTED), "reject-line", by, note)

    @action("playbook undo", "playbook/undo", Right.CURATE, done="{id} is no longer accepted or rejected.")
    def undo_line(self, id: LineId, *, by: By = PERSON, note: Note = None) -> None:
        """Make a line a proposal again, in its first words. Any line that it replaced returns."""

        def ruling(_: KnowHow, __: _Lines, before: Ruling | None) -> None:
            if not before:
                raise InputError(f"{id} is only proposed, so there is nothing to undo.")

        self._rule(id, ruling, "undo-line", by, note)

    def _rule(
        self,
        id: str,
        decide: Callable[[KnowHow, _Lines, Ruling | None], Ruling | None],
        cause: str,
        by: str,
        note: str | None,
    ) -> KnowHow:
        signature = self._signature(cause, id, by, note)
        with self._open().write(self._scope) as tx:
            commits.lock_head(tx)
            key = self._key_of(id, every := lines(tx))
            if every[key].state == KnowHowState.REPLACED:  # a change to it would bring back what it had replaced
                raise InputError(f"A later line has replaced {id}. Undo that one first.")
            know_how.rule(tx, key, decide(every[key], every, know_how.rulings(tx).get(key)), signature)
            return lines(tx).get(key, every[key])

    def _key_of(self, id: str, every: _Lines) -> StepKey:
        if found := next((key for key, each in every.items() if each.id == id), None):
            return found
        raise NotFoundError(f"The playbook of the scope `{self._scope}` has no {id[:40]!r}. See `rifflebox playbook`.")
