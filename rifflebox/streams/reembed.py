"""Moving a store to another model. Each step can be interrupted, and the same command goes on from there."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import starmap
from typing import NamedTuple

import numpy as np

from rifflebox.clock import Clock
from rifflebox.consolidation.maintenance.maintainer import space_of
from rifflebox.ledger import commits, inbox, know_how, readings, remodel
from rifflebox.ledger.changes import commit_change
from rifflebox.ledger.ledger import Ledger
from rifflebox.ledger.queries import evidence, overview
from rifflebox.ledger.rows import Change, NewSpan, StoredModel
from rifflebox.ledger.transaction import Transaction
from rifflebox.schemas.errors import ModelError
from rifflebox.schemas.policy import Policy
from rifflebox.schemas.vocabulary import Substance
from rifflebox.streams.formats.taxonomy import Seed
from rifflebox.streams.producer import producer_for
from rifflebox.streams.progress import Progress
from rifflebox.text.embed import Encoder, load_encoder, load_multilingual
from rifflebox.text.gist import HEARD, as_stored
from rifflebox.text.know_how import Heard, Step, embedded, steps_in
from rifflebox.text.reader import Point, ReadSpan
from rifflebox.text.vectors import highest, is_same_model, pack, unpack

_EVENTS_AT_ONCE = 200
# A sound model has the old one's closest match among its own first five for most messages. Chance gives under a tenth.
_SAMPLE, _NEIGHBOURS, _LEAST_AGREEMENT = 300, 5, 0.3


def reembed(ledger: Ledger, name: str, clock: Clock, progress: Progress) -> list[str]:
    """Until the switch, the store works with its old model. Returns the scopes."""
    encoder, own = load_encoder(name), ledger.model()
    scopes = ledger.scopes()
    if own and not is_same_model(own.probe, encoder.probe):
        job = _Job(ledger, StoredModel(name, encoder.probe), encoder, clock)
        for scope in scopes:
            job.try_a_sample(scope)
        job.switch({scope: job.embed(scope, progress) for scope in scopes})
    return scopes


class _Embedded(NamedTuple):
    spans: list[NewSpan]
    steps: list[Step]


@dataclass(frozen=True)
class _Job:
    ledger: Ledger
    model: StoredModel
    encoder: Encoder
    clock: Clock

    def try_a_sample(self, scope: str) -> None:
        """Refuse a model that does not find alike what the store's own does."""
        with self.ledger.read(scope) as tx:
            sample = {each.text.lower(): each.vector for each in space_of(tx).sample[-_SAMPLE:]}
        if len(sample) < 10 * _NEIGHBOURS:
            return
        old, new = (it @ it.T for it in (unpack(list(sample.values())), self.encoder.encode(list(sample))))
        itself = 2 * np.eye(len(sample), dtype=np.float32)
        agreed = (highest(new - itself, _NEIGHBOURS) == highest(old - itself, 1)).any(axis=1).mean()
        if agreed < _LEAST_AGREEMENT:
            raise ModelError(
                f"The model {self.model.name} was tried on {len(sample)} messages of the scope `{scope}`, and found "
                f"the closest match of only {agreed:.0%}. It does not suit this feedback, so nothing was changed."
            )

    def embed(self, scope: str, progress: Progress) -> int:
        """Returns the last event that it came to."""
        with self.ledger.lock(scope, progress.waiting, task="reembed"):
            with self.ledger.read(scope) as tx:
                last = remodel.last_embedded(tx, self.model.tag)
                progress.started(scope, remodel.count_after(tx, last))
            while True:
                with self.ledger.read(scope) as tx:
                    events, is_early = remodel.events_after(tx, last, _EVENTS_AT_ONCE), inbox.has_early_events(tx)
                if not events:
                    return last
                found, last = self._embedded(events, is_early), events[-1].id
                with self.ledger.write(scope) as tx:
                    self._store(tx, found)
                progress.advanced(len(events))

    def switch(self, reached: dict[str, int]) -> None:
        """One transaction for all scopes. It first embeds whatever has arrived since."""
        with self.ledger.write("") as across:
            scopes = [replace(across, scope=scope) for scope in overview.all_scopes(across)]
            for tx in scopes:
                commits.lock_counter(tx, "events")
                commits.lock_head(tx)
                last = max(reached.get(tx.scope, 0), remodel.last_embedded(tx, self.model.tag))
                while events := remodel.events_after(tx, last, _EVENTS_AT_ONCE):
                    self._store(tx, self._embedded(events, inbox.has_early_events(tx)))
                    last = events[-1].id
            remodel.switch(across, self.model)
            for tx in scopes:
                if (policy := commits.stored_policy(tx)) and policy.model:
                    policy = policy.model_copy(update={"model": self.model.name})
                    commits.commit_policy(tx, policy, self._signature(tx, policy))
                commit_change(tx, commits.head(tx), self._new_centres(tx), self._signature(tx, policy or Policy()))
                readings.learn_again(tx)

    def _store(self, tx: Transaction, found: dict[int, _Embedded]) -> None:
        remodel.add_vectors(tx, self.model.tag, {key: each.spans for key, each in found.items()})
        know_how.put(tx, self.model.tag, {key: each.steps for key, each in found.items()})

    def _embedded(self, events: Sequence[remodel.Stored], is_early: bool) -> dict[int, _Embedded]:
        """What each span says stays as it was read. The first format had no know-how, so that is looked for now."""
        heard = [[each for each in event.admitted if each.substance in HEARD] for event in events]
        anew = self.encoder.spans([each.text for each in events], [[it.extent for it in own] for own in heard])
        if not all(each.embedding for own in anew for each in own):
            load_multilingual()  # it says what is wrong
            return self._embedded(events, is_early)
        messages, found = [Heard(it.text, own, it.tier) for it, own in zip(events, anew, strict=True)], {}
        first = steps_in(messages) if is_early else [[] for _ in events]
        known = [event.steps or own for event, own in zip(events, first, strict=True)]
        for event, own, steps in zip(events, anew, embedded(messages, known, self.encoder), strict=True):
            points = {it.extent: (it.sentence, it.text, it.embedding and it.embedding.vector) for it in own}
            read = [Point(span, *points.get(span.extent, (0, "", None))) for span in event.admitted]
            admitted = list(starmap(NewSpan, as_stored(read, event.text)))
            later = [self._later(each, admitted) for each in event.spans[len(admitted) :]]
            found[event.id] = _Embedded(admitted + later, steps)
        return found

    def _later(self, span: ReadSpan, admitted: Sequence[NewSpan]) -> NewSpan:
        """One that the local reader corrected starts again from the span that it was made of."""
        if span.statement:
            return NewSpan(span, pack(self.encoder.encode([span.statement])[0]))
        own = (each.vector for each in admitted if each.read.extent == span.extent)
        return NewSpan(span, next(own, None) if span.substance == Substance.TOPIC else None)

    def _new_centres(self, tx: Transaction) -> Change:
        totals, seeded = remodel.totals(tx, len(self.model.probe)), list(remodel.ever_seeded(tx))
        seeds = {key: seed.vector(self.encoder) for key in seeded if (seed := Seed.stored(tx, key))}
        concepts = evidence.live_concepts(tx) | evidence.any_concepts(tx, seeded)
        return Change(
            concepts={
                key: replace(each, revision=each.revision + 1, total=totals[key], seed=seeds.get(key), reach=None)
                for key, each in concepts.items()
            }
        )

    def _signature(self, tx: Transaction, policy: Policy) -> commits.Signature:
        return commits.Signature("operator", "reembed", producer_for(tx, self.model.name, policy), self.clock())
