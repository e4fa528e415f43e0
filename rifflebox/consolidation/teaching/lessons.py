"""A person's correction holds for the spans that look like the one they corrected. Pure, once loaded."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rifflebox.consolidation.space import Space
from rifflebox.ledger import answers
from rifflebox.ledger.queries import evidence
from rifflebox.ledger.rows import Evidence, Lesson
from rifflebox.ledger.transaction import Transaction
from rifflebox.text.vectors import Vectors, unpack

# Two spans this alike say the same in other words.
LOOKS_ALIKE = 0.8


@dataclass(frozen=True)
class Lessons:
    space: Space
    taught: Sequence[Lesson]
    placed: Vectors

    @classmethod
    def load(cls, tx: Transaction, space: Space) -> "Lessons":
        """What was taught of a merged concept holds for its survivor."""
        given = answers.lessons(tx)
        now = evidence.survivors(tx, {each.concept_id for each in given})
        taught = [each._replace(concept_id=key) for each in given if (key := now[each.concept_id])]
        return cls(space, taught, space.place(unpack([each.vector for each in taught])) if taught else unpack([]))

    def about(self, span: Evidence) -> dict[int, bool]:
        """Whether it belongs in each concept that a lesson speaks of. The closest lesson decides, and comes first."""
        if not self.taught:
            return {}
        similarity, found = self.placed @ self.space.place_spans([span])[0], dict[int, bool]()
        for at in sorted(np.flatnonzero(similarity >= LOOKS_ALIKE).tolist(), key=lambda at: -similarity[at]):
            found.setdefault(self.taught[at].concept_id, self.taught[at].is_right)
        return found

    def allow(self, span: Evidence, concept_id: int | None) -> bool:
        return self.about(span).get(concept_id or 0, True)
