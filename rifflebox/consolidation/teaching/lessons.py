"""A person's correction holds for the spans that look like the one they corrected. Pure, once loaded."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from rifflebox.consolidation.space import Space
from rifflebox.ledger import answers
from rifflebox.ledger.queries import evidence
from rifflebox.ledger.rows import Answer, Evidence, SpanKey
from rifflebox.ledger.transaction import Transaction
from rifflebox.text.vectors import Vectors

# Two spans this alike say the same in other words.
LOOKS_ALIKE = 0.8
# The rule of a span that a correction sent to the pool.
CORRECTED = "corrected"


@dataclass(frozen=True)
class Lessons:
    space: Space
    taught: Sequence[Answer]
    placed: Vectors
    sides: Sequence[int]

    @classmethod
    def load(cls, tx: Transaction, space: Space, new: Sequence[Answer] = ()) -> "Lessons":
        """`new` are not in the ledger yet, and replace what was said there of the same messages."""
        replaced = {(each.concept_id, each.key.event_id) for each in new}
        stored = (each for each in answers.lessons(tx) if (each.concept_id, each.key.event_id) not in replaced)
        return cls.of(tx, space, [*new, *stored])

    @classmethod
    def of(cls, tx: Transaction, space: Space, given: Iterable[Answer]) -> "Lessons":
        """The latest first. What was taught of a merged concept holds for its survivor."""
        given = [each for each in given if each.teaches]
        now = evidence.survivors(tx, {each.concept_id for each in given})
        spans = {span.key: span for span in evidence.of_events(tx, {each.key.event_id for each in given})}
        distinct: dict[tuple[int, SpanKey], Answer] = {}
        for each in given:
            # A span that was moved between two concepts which are now one is right for that one.
            if (
                (key := now[each.concept_id])
                and each.key in spans
                and (each.is_right or (key, each.key) not in distinct)
            ):
                distinct[key, each.key] = each._replace(concept_id=key)
        own = [spans[key] for _, key in distinct]
        placed = space.place_spans(own) if own else np.zeros((0, 0), np.float32)
        return cls(space, list(distinct.values()), placed, [span.side for span in own])

    def on(self, span: Evidence) -> list[Answer]:
        """Those about spans like it, the closest first and then the latest. A denial is no look-alike."""
        if not self.taught:
            return []
        similarity = (self.placed @ self.space.place_spans([span])[0]).round(4)
        alike = sorted(np.flatnonzero(similarity >= LOOKS_ALIKE).tolist(), key=lambda at: -similarity[at])
        return [self.taught[at] for at in alike if self.sides[at] * span.side >= 0]

    def about(self, span: Evidence) -> dict[int, bool]:
        """Whether it belongs in each concept that a lesson speaks of. The closest lesson decides, and comes first."""
        found: dict[int, bool] = {}
        for each in self.on(span):
            found.setdefault(each.concept_id, each.is_right)
        return found

    def home_of(self, span: Evidence, now: int | None = None) -> int | None:
        """Where they put a span that is `now` in a concept, or in none."""
        about = self.about(span)
        return next((key for key, is_right in about.items() if is_right), None if now in about else now)

    def allow(self, span: Evidence, concept_id: int | None) -> bool:
        return self.about(span).get(concept_id or 0, True)
