"""The map of the product's code."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

from rifflebox.api.actions import By, Note, Param, action
from rifflebox.api.arguments import PERSON, Time, checked_name, checked_note, checked_person, is_ref
from rifflebox.api.scope import Scope
from rifflebox.extras import needing
from rifflebox.insights.code.dependents import dependents
from rifflebox.insights.code.places import locate
from rifflebox.insights.code.spread import spread
from rifflebox.ledger import code, commits, journal
from rifflebox.ledger.transaction import Transaction
from rifflebox.schemas.access import Right
from rifflebox.schemas.code import CodeEdge, Dependent, EdgeType, Location, Mapped, Repository, Spread
from rifflebox.schemas.errors import InputError, NotFoundError
from rifflebox.schemas.limits import DEPTHS
from rifflebox.schemas.selection import EVERYTHING, Selection
from rifflebox.sinks.render.code import mapped_sentence


class Code(Scope):
    @action("code map", None, Right.ADMINISTER, done=lambda result, _: mapped_sentence(result))
    def map_code(
        self,
        folder: Annotated[str, Param("A git checkout. Only what is committed is read.")],
        *,
        name: Annotated[str | None, Param("The repository's name. By default, the folder's.", "NAME")] = None,
        commit: Annotated[str, Param("A git commit, branch or tag.", "REVISION")] = "HEAD",
        by: By = PERSON,
        note: Note = None,
    ) -> Mapped:
        """Record a repository's symbols and edges at one git commit. None of its code is run."""
        with needing("code", "Mapping code"):
            from rifflebox.streams.code import git, snapshot
        own, note = checked_name("repository", name or Path(folder).resolve().name), checked_note(note)
        if ":" in own:
            raise InputError("Give the repository a name with no colon, with --name.")
        with git.opened(Path(folder)) as checkout:
            revision = checkout.require_commit(commit)
            producer = self._pipeline(checked_person(by)).producer
            with self._read() as tx:
                known, old = code.changes_of(tx, own), [it.revision for it in code.repositories(tx) if it.name == own]
            if old and not (name or checkout.is_shallow or checkout.commit_named(old[0])):
                raise InputError(
                    f"Another repository is mapped as `{own}`. Pass a new --name, or that one to replace it."
                )
            found = snapshot.snapshot(checkout, own, revision, known)
        signature = commits.Signature(by, "map-code", producer, self._clock(), f"{own} at {revision[:10]}", note)
        with self._open().write(self._scope) as tx:
            return code.record(tx, found, signature)

    @action("code remove", "code/remove", Right.ADMINISTER, done="The map of “{repository}” is destroyed.")
    def remove_code(
        self, repository: Annotated[str, Param("Its name in the map.")], *, by: By = PERSON, note: Note = None
    ) -> None:
        """Destroy a repository's map, with its earlier states."""
        name = checked_name("repository", repository)
        signature = self._signature(code.REMOVED, name, by, note)
        with self._open().write(self._scope) as tx:
            if not code.remove(tx, name, signature):
                raise NotFoundError(f"No repository is mapped as {name!r}. See `rifflebox code`.")
            journal.record(tx, journal.Entry(cause="remove-code", scope=self._scope, repository=name))
        journal.publish(self._open())
        self._open().purge()

    def repositories(self, *, known_at: Time = None) -> list[Repository]:
        """The repositories that are mapped."""
        with self._read_code(known_at) as tx:
            return code.repositories(tx)

    def code(self, *, known_at: Time = None) -> list[CodeEdge]:
        """Every edge of the map."""
        with self._read_code(known_at) as tx:
            return [CodeEdge(source=it.source, type=EdgeType(it.type), target=it.target) for it in code.edges(tx)]

    def locate(
        self,
        id: str | None = None,
        *,
        selection: Selection = EVERYTHING,
        limit: int | None = 10,
        valid_at: Time = None,
        known_at: Time = None,
    ) -> Location:
        """The symbols that a message, concept, theme or incident leads to, by quoted texts and stack frames."""
        with self._read_code(known_at, valid_at, needs_a_map=True) as tx:
            narrowed: dict[str, dict[str, object]] = {
                "c": {"concepts": (id,)},
                "t": {"theme": id},
                "i": {"incident": id},
            }
            if id and is_ref(id, narrowed):
                return locate(tx, selection.but(**narrowed[id[0]]), None, limit)
            event = self._event_number(tx, id) if id else None
            if id and not event:
                raise NotFoundError(
                    f"The scope `{self._scope}` has no message, concept, theme or incident {id[:40]!r}."
                )
            return locate(tx, selection, event, limit)

    def dependents(self, symbol: str, *, depth: int = 2, known_at: Time = None) -> list[Dependent]:
        """What calls, extends, imports or is given the result of a symbol or file, up to `depth` steps away."""
        if depth not in DEPTHS:
            raise InputError(f"Give a depth of {DEPTHS[0]} to {DEPTHS[-1]}.")
        with self._read_code(known_at, needs_a_map=True) as tx:
            return dependents(tx, symbol, depth)

    def spread(
        self, *, selection: Selection = EVERYTHING, valid_at: Time = None, known_at: Time = None
    ) -> list[Spread]:
        """The problems, logic and texts that lie in several areas which otherwise share little."""
        with self._read_code(known_at, valid_at, needs_a_map=True) as tx:
            return spread(tx, selection)

    @contextmanager
    def _read_code(self, known_at: Time, valid_at: Time = None, *, needs_a_map: bool = False) -> Iterator[Transaction]:
        if self._holder:
            self._holder.require(Right.SEE_CODE)
        with self._read(known_at, valid_at) as tx:
            if needs_a_map and not code.repositories(tx):
                if known_at:
                    raise NotFoundError(f"The scope `{self._scope}` had no map of code then.")
                raise NotFoundError(f"The scope `{self._scope}` has no map of code. Make one: `rifflebox code map`.")
            yield tx
