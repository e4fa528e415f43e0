"""From a point's probabilities to what is stored about it."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from rifflebox.schemas.vocabulary import Correction, Harm, Kind, Stance, Substance
from rifflebox.text.learned import wording
from rifflebox.text.learned.heads import JUDGED, head, probabilities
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
_ENOUGH_FOR_A_POINT = 0.4
# In logits, for each star above three. Many five-star reviews complain, so stars only settle what is in doubt.
_LEAN = np.array(
    [0.2 * ((it in _KINDS[Kind.PRAISE]) - (it in _KINDS[Kind.PROBLEM])) for it in wording.OUTPUTS[:JUDGED]]
)


@dataclass(frozen=True)
class Judgement:
    chances: Mapping[str, float]

    @classmethod
    def of(cls, text: str, seen: tuple[str, Floats] | None = None, stars: float | None = None) -> "Judgement":
        """`seen` is the name of a head, and the text's vector for it. With none, the wording alone is judged."""
        scores = head(seen[0])(seen[1], wording.scores(text)) if seen else wording.scores(text)[:JUDGED]
        if stars is not None and 1 <= stars <= 5:
            scores = scores + (stars - 3) * _LEAN
        return cls(dict(zip(wording.OUTPUTS, probabilities(scores).tolist(), strict=False)))

    @cached_property
    def has_a_point(self) -> bool:
        return self._sum(*_POINTED, "remark") >= _ENOUGH_FOR_A_POINT or self._likely(_HARMS) is not None

    @property
    def is_pointed(self) -> bool:
        """It does more than name a thing."""
        return self._sum(*_POINTED) > 0.5

    @property
    def is_fault(self) -> bool:
        return self.chances["fault"] > 0.5

    @property
    def is_courtesy(self) -> bool:
        return self.chances["courtesy"] > 0.5

    @property
    def kind(self) -> Kind:
        is_a_joke = self.chances["joke"] > 0.5
        return Kind.REMARK if is_a_joke else max(_KINDS, key=lambda kind: self._sum(*_KINDS[kind]))

    def fields(self, *, is_all_there_is: bool = False) -> dict[str, Any]:
        """For a span. Background is a point where a message makes no other, since its author came to say something."""
        rest = self._sum(*_POINTED, "remark") + self.chances["context"] / 3
        if self.has_a_point or (is_all_there_is and rest >= _ENOUGH_FOR_A_POINT):
            kind = self.kind if self.has_a_point else Kind.REMARK
            made_of = Substance.TOPIC, kind, _STANCES.get(kind, Stance.NEUTRAL)
        else:
            made_of = _BARE[max(_BARE, key=self.chances.__getitem__)]
        return dict(zip(("substance", "kind", "stance"), made_of, strict=True)) | self.cues()

    def cues(self) -> dict[str, Any]:
        """A first-hand account of harm weighs most, then one of a fault. A joke weighs nothing."""
        harm, real = max(map(self.chances.__getitem__, _HARMS)), 1 - self.chances["joke"]
        gravity = (0.6 * harm + 0.4 * self.chances["fault"]) * real * (1 - self.chances["hearsay"])
        return {
            "harm": _HARMS.get(self._likely(_HARMS) or ""),
            "gravity": round(gravity, 3),
            "leaving": self.chances["leaving"] > 0.5,
            "correction": _CORRECTIONS.get(self._likely(_CORRECTIONS) or ""),
        }

    def _sum(self, *names: str) -> float:
        return sum(map(self.chances.__getitem__, names))

    def _likely(self, names: Mapping[str, object]) -> str | None:
        best = max(names, key=self.chances.__getitem__)
        return best if self.chances[best] * (1 - self.chances["joke"]) > 0.5 else None
