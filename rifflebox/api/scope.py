"""Opening one scope of one store."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Self, TypeVar

from rifflebox.api.arguments import (
    LISTEN,
    PERSON,
    PathLike,
    Time,
    as_list,
    checked_name,
    checked_note,
    checked_person,
    checked_ref,
    checked_time,
    is_ref,
    load_policy,
    with_overrides,
)
from rifflebox.clock import Clock, now
from rifflebox.consolidation.actor import Actor
from rifflebox.consolidation.amendments.upkeep import with_accepted
from rifflebox.detectors.injection.classifier import shipped
from rifflebox.detectors.injection.screen import Screen, classifier_in_force
from rifflebox.detectors.provenance import Keyring
from rifflebox.ledger import checkpoints, commits, cursors, inbox, published
from rifflebox.ledger.ledger import Ledger, NoStoreError
from rifflebox.ledger.queries import evidence, reads
from rifflebox.ledger.transaction import Transaction
from rifflebox.schemas.access import Role, Token
from rifflebox.schemas.base import commit_ref, event_ref, ref_number
from rifflebox.schemas.errors import ForbiddenError, InputError, NotFoundError
from rifflebox.schemas.policy import Policy, ReadOptions, SourcePolicy
from rifflebox.schemas.records import Producer
from rifflebox.streams.jobs.detection import detect
from rifflebox.streams.model import settle_model
from rifflebox.streams.pipeline import Pipeline
from rifflebox.streams.producer import producer_for
from rifflebox.streams.recovery import open_store
from rifflebox.text.clean import storable
from rifflebox.text.models import DEFAULT_MODEL

A = TypeVar("A", bound=Actor)


class Scope:
    _withholding = False
    _holder: Token | None = None
    """The token behind a request. With none, the caller has the store itself, and may do anything."""
    _is_in_bulk = False
    _remark: Callable[[str], object] | None = None
    _url = f"http://{LISTEN}"

    def __init__(
        self,
        store: PathLike = ".rifflebox",
        *,
        scope: str = "default",
        policy: Policy | PathLike | None = None,
        qdrant: str | None = None,
        clock: Clock = now,
    ) -> None:
        self._store, self._qdrant, self._clock = store, qdrant, clock
        self._scope = checked_name("scope", scope)
        self._policy = None if policy is None else load_policy(policy)
        self._ledger: Ledger | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Close the database's connections."""
        if self._ledger:
            self._ledger.close()
        self._ledger = None

    def _say(self, remark: str) -> None:
        if self._remark:
            self._remark(remark)

    def _require_a_promoter(self) -> None:
        token = self._holder
        if token and token.role != Role.ADMIN and token.name not in self._policy_in_force().beliefs.promoters:
            raise ForbiddenError(f"`{token.name}` may not change beliefs. An admin can add you to `beliefs.promoters`.")

    def _open(self, *, create: bool = False) -> Ledger:
        self._ledger = self._ledger or open_store(self._store, create=create, clock=self._clock)
        setting = self._policy.model if self._policy else None
        if setting and (own := self._ledger.model()) and setting != own.name:
            settle_model(self._ledger, setting)
        return self._ledger

    def _open_if_present(self) -> Ledger | None:
        try:
            return self._open()
        except NoStoreError:
            return None

    @contextmanager
    def _read(self, known_at: Time = None, valid_at: Time = None) -> Iterator[Transaction]:
        """`known_at` is a commit (k12) or a time. Under it, the present is that moment."""
        said_by = checked_time("valid_at", valid_at)
        with self._open().read(self._scope) as tx:
            tx = replace(tx, valid_at=said_by, today=self._clock(), withholding=self._withholding)
            if isinstance(known_at, str) and known_at.startswith("k"):
                if not (found := reads.log(tx, number=(number := checked_ref("k", known_at)))):
                    raise NotFoundError(f"The scope `{self._scope}` has no {known_at}. See `rifflebox log`.")
                tx = replace(tx, known_at=number, horizon=number, today=found[0].time)
            elif time := checked_time("known_at", known_at):
                number = reads.commit_at(tx, time)
                tx = replace(tx, known_at=number, horizon=number, today=time)
            if tx.horizon is not None and tx.horizon < (first := checkpoints.latest(tx).number):
                raise InputError(
                    f"The history before {commit_ref(first)} has been compacted, so the scope cannot be read as it "
                    f"stood at {known_at}. Ask for {commit_ref(first)} or later.",
                    field="known_at",
                )
            yield tx

    def _policy_for(self, tx: Transaction) -> Policy:
        """A view of the past is judged by the policy of then."""
        if self._policy and tx.horizon is None:
            return with_accepted(tx, self._policy)
        return commits.stored_policy(tx) or Policy()

    def _pipeline(self, by: str = PERSON) -> Pipeline:
        return Pipeline.start(self._open(create=True), self._scope, self._policy, self._clock, self._qdrant, by)

    def _source_policy(self, source: str, options: ReadOptions) -> SourcePolicy:
        return with_overrides(self._policy_in_force().source(checked_name("source", source)), options)

    def _policy_in_force(self) -> Policy:
        if self._open_if_present():
            with self._read() as tx:
                return self._policy_for(tx)
        return self._policy or Policy()

    def _producer(self) -> Producer:
        """For a write that needs no model loaded."""
        with self._read() as tx:
            if not commits.head(tx).number or not (model := self._open().model()):
                raise NotFoundError(f"Nothing was ever written to the scope `{self._scope}`.")
            return producer_for(tx, model.name, self._policy_in_force())

    def _acting(self, kind: type[A], by: str, note: str | None) -> A:
        by, policy = checked_person(by), self._policy_in_force()
        return kind(self._open(), self._scope, policy, self._producer(), self._clock, by, checked_note(note))

    def _signature(self, cause: str, about: str, by: str, note: str | None) -> commits.Signature:
        return self._acting(Actor, by, note).signature(cause, about)

    def _detect(self) -> None:
        """Bring the incidents up to date now, unless a host is doing so."""
        ledger = self._open()
        with ledger.try_lock(self._scope, published.ALERTS) as has_lock:
            if has_lock:
                detect(ledger, self._scope, self._policy_in_force(), self._producer(), self._clock)

    def _detect_if_never(self) -> None:
        """A store of the first format has messages, and no record of their incidents."""
        with self._read() as tx:
            is_due = not cursors.read_if_present(tx, published.ALERTS) and inbox.has_consolidated(tx)
        if is_due:
            self._detect()

    def _screen(self) -> Screen:
        policy = self._policy_in_force()
        if not (ledger := self._open_if_present()):
            return Screen(policy.screening, shipped(), policy.model or DEFAULT_MODEL)
        model = policy.model or (own.name if (own := ledger.model()) else DEFAULT_MODEL)
        with self._read() as tx:
            return Screen(policy.screening, classifier_in_force(tx), model)

    def _pseudonyms(self, author: str) -> list[str]:
        if not (name := storable(author).strip()):
            raise InputError("Give the author's name, as the source wrote it, or their pseudonym.")
        return Keyring(self._open().key, self._scope).pseudonyms(name)

    def _concept_number(self, tx: Transaction, concept: str) -> int:
        if not evidence.any_concepts(tx, [number := checked_ref("c", concept)]):
            raise NotFoundError(f"The scope `{self._scope}` has no {concept}. See `rifflebox concepts`.")
        return evidence.survivors(tx, [number])[number] or number

    def _event_numbers(self, ids: Iterable[str]) -> list[int]:
        with self._read() as tx:
            found = {each: self._event_number(tx, each) for each in as_list(ids)}
        if absent := [each for each, number in found.items() if number is None]:
            raise NotFoundError(f"The scope `{self._scope}` has no message {absent[0]!r}.")
        return [number for number in found.values() if number]

    def _event_number(self, tx: Transaction, id: str) -> int | None:
        """By our ref, or else by the sender's own id."""
        if is_ref(id, "e") and reads.event(tx, ref_number(id)):
            return ref_number(id)
        own = reads.event_ids_for(tx, storable(id).removeprefix("id:"))
        if len(own) > 1:
            raise InputError(f"Several sources use the id {id}. Name one of: {', '.join(map(event_ref, own))}.")
        return own[0] if own else None


@contextmanager
def remarks_of(box: Scope) -> Iterator[list[str]]:
    """What its actions have to tell a person meanwhile, besides their results."""
    said: list[str] = []
    box._remark = said.append
    try:
        yield said
    finally:
        box._remark = None


@contextmanager
def deciding(box: Scope, count: int) -> Iterator[None]:
    """For a command that decides this many things in turn."""
    box._is_in_bulk = count > 1
    try:
        yield
    finally:
        box._is_in_bulk = False
