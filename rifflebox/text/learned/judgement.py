"""From a point's probabilities to what is stored about it."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np

from rifflebox.schemas.vocabulary import Correction, Harm, Kind, Stance, Substance
from rifflebox.text.learned import wording
from rifflebox.text.learned.heads import JUDGED, judged, probabilities
from rifflebox.text.learned.weights import Floats

_KINDS = {
    Kind.PROBLEM: ("fault", "dislike", "boo"),
    Kind.REQUEST: ("request",),
    Kind.QUESTION: ("question",),
    Kind.PRAISE: ("praise", "cheer"),
    Kind.REMARK: ("remark",),
}
_STANCES = {Kind.PROBLEM: Stance.AGAINST, Kind.PRAISE: Stance.FOR}
_POINTED = ("fault", "dislike", "request", "question", "praise")
_BARE = {
    "cheer": (Substance.PRAISE, Kind.PRAISE, Stance.FOR),
    "boo": (Substance.ABUSE, Kind.REMARK, Stance.AGAINST),
    "context": (Substance.FILLER, Kind.REMARK, Stance.NEUTRAL),
    "courtesy": (Substance.COURTESY, Kind.REMARK, Stance.NEUTRAL),
    "nothing": (Substance.FILLER, Kind.REMARK, Stance.NEUTRAL),
}
_HARMS = {
    "safety": Harm.SAFETY,
    "privacy": Harm.PRIVACY,
    "money": Harm.MONEY,
    "data": Harm.LOST_DATA,
    "access": Harm.ACCESSIBILITY,
    "legal": Harm.LEGAL,
}
_CORRECTIONS = {"fixed": Correction.FIXED, "only": Correction.NARROWED}
# To drop a point is worse than to keep a bare remark, so less than even odds will do.
_ENOUGH_FOR_A_POINT = 0.3
# A request often reads as a complaint, and is the rarer and the more useful of the two.
FAVOUR = {Kind.REQUEST: 2}
# With fewer bytes, it gives no detail that anyone could act on.
_TELLS_ENOUGH = 70
# A digest counts and quotes those who take a side, leave or correct, so each needs better than even odds.
_SURE = 0.6
# For a whole message: each side of a mixed one, and the one side of any other.
_CLEAR, _A_LEANING = 0.85, 0.2
# A point beside a joke is this likely to be part of it.
_CONTAGION = 0.5
# In logits, for each star above three. Many five-star reviews complain, so stars only settle what is in doubt.
_LEAN = np.array(
    [0.2 * ((it in _KINDS[Kind.PRAISE]) - (it in _KINDS[Kind.PROBLEM])) for it in wording.OUTPUTS[:JUDGED]]
)


@dataclass(frozen=True)
class Judgement:
    chances: Mapping[str, float]
    size: int
    """In bytes, which say about as much in any script."""

    @classmethod
    def of(cls, text: str) -> "Judgement":
        """By its wording alone."""
        return cls.each([text], [None], [None])[0]

    @classmethod
    def each(
        cls, texts: Sequence[str], seen: Sequence[tuple[str, Floats] | None], stars: Sequence[float | None]
    ) -> list["Judgement"]:
        """`seen` has the name of a head, and the text's vector for it. With none, the wording alone is judged."""
        scores, by_head = np.zeros((len(texts), JUDGED), np.float32), defaultdict[str, list[int]](list)
        for row, own in enumerate(seen):
            by_head[own[0] if own else ""].append(row)
        for head, rows in by_head.items():
            some, vectors = [texts[row] for row in rows], np.array([own[1] for row in rows if (own := seen[row])])
            scores[rows] = judged(head, some, vectors) if head else wording.Wordings(some).scores()[:, :JUDGED]
        leaning = np.array([each - 3 if each and 1 <= each <= 5 else 0 for each in stars])
        chances = probabilities(scores + leaning[:, None] * _LEAN).tolist()
        return [
            cls(dict(zip(wording.OUTPUTS, own, strict=False)), len(text.encode(errors="replace")))
            for text, own in zip(texts, chances, strict=True)
        ]

    @cached_property
    def has_a_point(self) -> bool:
        return self._sum(*_POINTED, "remark") >= _ENOUGH_FOR_A_POINT or bool(self._likeliest(_HARMS, 0.5))

    @property
    def is_pointed(self) -> bool:
        """It clearly does more than name a thing."""
        return self._sum(*_POINTED) > _CLEAR

    @property
    def is_fault(self) -> bool:
        return self.chances["fault"] > 0.5

    @property
    def is_courtesy(self) -> bool:
        return self.chances["courtesy"] > 0.5

    @property
    def kind(self) -> Kind:
        return max(_KINDS, key=lambda kind: self.chance_of(kind) * FAVOUR.get(kind, 1))

    def chance_of(self, kind: Kind) -> float:
        return self._sum(*_KINDS[kind])

    def fields(self, *, is_all_there_is: bool = False, is_a_statement: bool = False) -> dict[str, Any]:
        """For a span. Less makes a point where a message has no other, since its author came to say something."""
        rest = self._sum(*_POINTED, "remark") + self._sum("context", "courtesy", "nothing") / 4
        rest += self.chances["context"] * self.chances["joke"]  # chatter, which is news if everyone takes it up
        is_kept = is_all_there_is and rest >= _ENOUGH_FOR_A_POINT
        if self.has_a_point or is_kept or (is_a_statement and self._sum("courtesy", "nothing") < _CLEAR):
            kind = self.kind if self.has_a_point else Kind.REMARK
            stance = _STANCES.get(kind) if self.chance_of(kind) >= _SURE else None
            made_of = Substance.TOPIC, kind, stance or Stance.NEUTRAL
        else:
            made_of = _BARE[max(_BARE, key=self.chances.__getitem__)]
        return dict(zip(("substance", "kind", "stance"), made_of, strict=True)) | self.cues()

    def cues(self) -> dict[str, Any]:
        """A first-hand account of harm weighs most, then one of a fault. A joke weighs nothing."""
        harm, real = max(map(self.chances.__getitem__, _HARMS)), 1 - self.chances["joke"]
        gravity = max(self.chances["fault"], harm / 2) * (1 + harm) / 2 * real * (1 - self.chances["hearsay"])
        return {
            "harm": _HARMS.get(self._likeliest(_HARMS, 0.5)),
            "gravity": round(gravity * min(1, self.size / _TELLS_ENOUGH), 3),
            "leaving": self.chances["leaving"] * real > _SURE,
            "correction": _CORRECTIONS.get(self._likeliest(_CORRECTIONS, _SURE)),
        }

    def beside(self, others: Sequence["Judgement"]) -> "Judgement":
        """A tall story is told in sentences of which few are absurd alone."""
        joke = max(self.chances["joke"], *(each.chances["joke"] * _CONTAGION for each in others), 0)
        return self if joke == self.chances["joke"] else Judgement({**self.chances, "joke": joke}, self.size)

    def _sum(self, *names: str) -> float:
        return sum(map(self.chances.__getitem__, names))

    def _likeliest(self, names: Mapping[str, object], least: float) -> str:
        best = max(names, key=self.chances.__getitem__)
        return best if self.chances[best] * (1 - self.chances["joke"]) > least else ""


def stance_of(points: Sequence[Judgement]) -> Stance | Literal["mixed"]:
    """Of a whole message. A point can be misread, so it is mixed only if both sides are clear and neither slight."""
    sides = {stance: [each.chance_of(kind) for each in points] or [0] for kind, stance in _STANCES.items()}
    weaker, stronger = sorted(sides, key=lambda stance: sum(sides[stance]))
    if max(sides[weaker]) >= _CLEAR and 2 * sum(sides[weaker]) >= sum(sides[stronger]):
        return "mixed"
    return stronger if max(sides[stronger]) >= _A_LEANING else Stance.NEUTRAL
