"""Work out all that follows from placing spans: concepts' counts, states and names, and events' statuses."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from rifflebox.consolidation.names import Namer
from rifflebox.consolidation.recount import kept_spans, recounted, with_spans
from rifflebox.consolidation.space import Space
from rifflebox.consolidation.states import settle_standings, with_state
from rifflebox.consolidation.themes.titles import Encode
from rifflebox.ledger import themes
from rifflebox.ledger.queries import evidence
from rifflebox.ledger.rows import Change, ConceptRow, Evidence, EvidenceLink, Phrase, Placement, SpanKey
from rifflebox.ledger.transaction import Transaction
from rifflebox.schemas.policy import ConceptPolicy
from rifflebox.schemas.vocabulary import Reason, State
from rifflebox.text.vectors import unpack


class Revision:
    """Builds one change. It reads only the spans that move and their voices' other links, so its work is bounded."""

    def __init__(self, tx: Transaction, space: Space, policy: ConceptPolicy, change: Change | None = None) -> None:
        self.tx, self.space, self.change = tx, space, change or Change()
        self.released: list[Evidence] = []
        """Spans that went back to the pool because their concept could no longer stand."""
        self.namer = Namer(tx, space, self.change)
        self._policy = policy
        self._spans = {span.key: span for span in evidence.of_events(tx, self.change.withdrawn)}
        self._edits: dict[int, dict[str, Any]] = defaultdict(dict)
        self._last_id = 0

    def new_concept(self) -> int:
        self._last_id = (self._last_id or evidence.last_concept_id(self.tx)) + 1
        return self._last_id

    def place(self, span: Evidence, placement: Placement) -> None:
        self._spans[span.key], self.change.placements[span.key] = span, placement

    def move(self, spans: Sequence[Evidence], concept_id: int | None, rule: str) -> None:
        """None is the residual pool. A span's score is its fit to the concept with the others that join it."""
        if not spans:
            return
        if concept_id is None:
            for span in spans:
                self.place(span, Placement(span.key, rule, reason=Reason.UNMATCHED))
            return
        vectors, held = unpack([span.vector for span in spans]), evidence.live_concepts(self.tx, [concept_id])
        was = held.get(concept_id) or ConceptRow(concept_id, np.zeros_like(vectors[0]))
        centre = self.space.centres(
            [replace(was, total=was.total + vectors.sum(axis=0), spans=was.spans + len(spans))]
        )[0]
        for span, fit in zip(spans, (self.space.place(vectors) @ centre).tolist(), strict=True):
            self.place(span, Placement(span.key, rule, concept_id, score=round(min(fit, 1.0), 3)))

    def edit(self, concept_id: int, **fields: Any) -> None:
        self._edits[concept_id] |= fields

    def label(self, concept_id: int, text: str | None, event_id: int | None = None) -> None:
        """A person's name for it, a title that it once took from that event, or None to have it named again."""
        self.namer.labels[concept_id] = Phrase(text, event_id) if text else None
        self.edit(concept_id)

    def check_title(self, concept_id: int, encode: Encode) -> None:
        self.namer.checked.add(concept_id)
        self.namer.encode = encode
        self.edit(concept_id)

    def alias(self, concept_id: int, phrases: Iterable[Phrase]) -> None:
        self.namer.aliases[concept_id] += phrases

    def finish(self) -> Change:
        before = evidence.placements_of(self.tx, {key.event_id for key in self._spans} - set(self.change.taken))
        was_in = {each.key: each.concept_id for each in before if each.key in self._spans}
        gained, lost = self._gains_and_losses(was_in)
        touched = sorted(gained.keys() | lost.keys() | self._edits.keys() | self.namer.to_be_named_again())
        held, blank = evidence.any_concepts(self.tx, touched), np.zeros(evidence.width(self.tx), dtype=np.float32)
        olds = {key: held.get(key) or ConceptRow(key, blank) for key in touched}
        edited = {key: replace(old, revision=old.revision + 1, **self._edits.get(key, {})) for key, old in olds.items()}
        counted = self._counted(edited, was_in)
        self.namer.ending = {
            key for key, it in self._edits.items() if it.get("state") in (State.MERGED, State.ARCHIVED)
        }
        counted |= self.namer.renamed(counted, olds, gained, lost)

        was_in |= {
            span.key: key for key, each in counted.items() for span in self._release(each, gained[key], lost[key])
        }
        if self.released:
            named = {key: replace(edited[key], kind=each.kind, state=each.state) for key, each in counted.items()}
            counted = self._counted(named, was_in)
        self.change.concepts |= {key: with_state(each, olds[key], self._policy) for key, each in counted.items()}
        self.namer.tell_apart()
        self.change.theme_titles |= themes.titles_without(self.tx, self.change.withdrawn)
        settle_standings(self.tx, self.change)
        return self.change

    def _now_in(self, key: SpanKey) -> int | None:
        return self.change.placements[key].concept_id if key in self.change.placements else None

    def _gains_and_losses(
        self, was_in: dict[SpanKey, int | None]
    ) -> tuple[dict[int, list[Evidence]], dict[int, list[Evidence]]]:
        gained, lost = defaultdict(list), defaultdict(list)
        for key, span in sorted(self._spans.items()):
            if (old := was_in.get(key)) != (new := self._now_in(key)):
                if old:
                    lost[old].append(span)
                if new:
                    gained[new].append(span)
        return gained, lost

    def _release(self, concept: ConceptRow, gained: list[Evidence], lost: list[Evidence]) -> list[Evidence]:
        """Send what a concept that has ended still holds to the pool. Returns those of its spans that it had before."""
        if concept.is_live:
            return []
        kept = kept_spans(self.tx, concept, lost, None)
        self.move(kept + gained, None, concept.state.value)
        self.released += kept + gained
        return kept

    def _counted(self, concepts: dict[int, ConceptRow], was_in: dict[SpanKey, int | None]) -> dict[int, ConceptRow]:
        gained, lost = self._gains_and_losses(was_in)
        moved = {key: EvidenceLink(key, self._now_in(key), it.voice, it.stance) for key, it in self._spans.items()}
        counted = recounted(self.tx, concepts, moved)
        return {key: with_spans(self.tx, each, gained[key], lost[key]) for key, each in counted.items()}
