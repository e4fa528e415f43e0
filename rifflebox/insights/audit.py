"""The messages to judge a concept by: its clearest and most doubtful, or a random sample with what that shows."""

import hashlib
import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np

from rifflebox.consolidation.maintenance.maintainer import space_of
from rifflebox.consolidation.teaching.history import History
from rifflebox.ledger import answers
from rifflebox.ledger.queries import evidence, frames, reads
from rifflebox.ledger.rows import Answer, SpanKey
from rifflebox.ledger.transaction import Transaction, chunks
from rifflebox.schemas.audit import Audit, Case, Definition, Estimate
from rifflebox.schemas.base import concept_ref, ref_number
from rifflebox.schemas.records import Quote
from rifflebox.schemas.vocabulary import Verdict
from rifflebox.text.clean import readable

_CLEAREST, _DOUBTFUL = 5, 5
# The near misses are as many as the concept has messages, and at least these.
_FEWEST_NEAR_MISSES = 20
_Z = 1.96  # for 95% intervals
_QUOTED_WHOLE = 400


@dataclass(frozen=True)
class _Ranking:
    """Each message by its closest span, the closest first."""

    tx: Transaction
    concept_id: int
    counted: list[SpanKey]
    missed: list[SpanKey]
    answers: dict[int, Answer]

    @classmethod
    def of(cls, tx: Transaction, key: int) -> "_Ranking":
        history, concept = History.load(tx, space := space_of(tx)), evidence.live_concepts(tx, [key])[key]
        fits = history.fits(space.centres([concept])[0] if concept.seed is None else concept.seed)
        held = {link.key for link in evidence.links_of_concept(tx, key)}
        is_held = np.array([each in held for each in history.keys_at(np.arange(len(fits)))], dtype=bool)
        ranked = history.keys_at(history.best_of_each_message(fits + np.float32(2) * is_held))
        counted = [each for each in ranked if each in held]
        missed = ranked[len(counted) :][: max(len(counted), _FEWEST_NEAR_MISSES)]
        return cls(tx, key, counted, missed, answers.about(tx, key))

    def cases(self, keys: Sequence[SpanKey], count: int, *, is_counted: bool) -> list[Case]:
        """The first that may be quoted."""
        return list(islice((case for some in chunks(keys, 50) for case in self._cases(some, is_counted)), count))

    def _cases(self, keys: Sequence[SpanKey], is_counted: bool) -> list[Case]:
        events = {ref_number(it.ref): it for it in reads.events_among(self.tx, (key.event_id for key in keys))}
        points, found = frames.span_texts(self.tx, keys), []
        for key in (key for key in keys if events[key.event_id].verdict == Verdict.PASS):
            event, answer = events[key.event_id], self.answers.get(key.event_id)
            text = readable(event.text) if len(event.text) <= _QUOTED_WHOLE else f"… {points[key]} …"
            quote = Quote(event=event.id, ref=event.ref, text=text, time=event.time)
            found.append(Case(quote=quote, is_counted=is_counted, answer=answer.is_right if answer else None))
        return found


def definition(tx: Transaction, key: int) -> Definition:
    (concept,) = reads.all_concepts(tx, [key])
    # Marks can take all of a concept's messages from it, which ends it.
    ranking = _Ranking.of(tx, key) if evidence.live_concepts(tx, [key]) else _Ranking(tx, key, [], [], {})
    counted, missed = (
        [each for each in some if each.event_id not in ranking.answers] for some in (ranking.counted, ranking.missed)
    )
    # Copies crowd the boundary, so the doubtful are spread over the half on each side of it.
    inside, outside = (some[: max(len(some) // 2, _DOUBTFUL)] for some in (counted[_CLEAREST:][::-1], missed))
    borderline = [
        case
        for some, is_counted in ((inside, True), (outside, False))
        for case in ranking.cases(some[:: max(1, len(some) // _DOUBTFUL)], _DOUBTFUL, is_counted=is_counted)
    ]
    clearest = ranking.cases(counted[: max(_CLEAREST, len(counted) // 2)], 10 * _CLEAREST, is_counted=True)
    return Definition(
        id=concept.id,
        label=concept.label,
        theme=concept.theme,
        messages=concept.messages,
        matches=tuple(islice({it.quote.text.lower(): it for it in clearest}.values(), _CLEAREST)),
        borderline=tuple(borderline),
    )


def audit(tx: Transaction, key: int, size: int) -> Audit:
    """The sample is the first messages in a fixed random order, so it stays the same while it is being answered.

    A correction draws a new one, since it has taken the wrong messages out of the old.
    """
    ranking = _Ranking.of(tx, key)
    corrections = sum(each.teaches for each in ranking.answers.values())

    def luck(span: SpanKey) -> bytes:
        return hashlib.sha256(f"{tx.scope} {key} {corrections} {span.event_id}".encode()).digest()

    counted = ranking.cases(sorted(ranking.counted, key=luck), size, is_counted=True)
    missed = ranking.cases(sorted(ranking.missed, key=luck), (size + 1) // 2, is_counted=False)
    return Audit(
        id=concept_ref(key),
        label=reads.labels(tx, [key])[key],
        messages=len(ranking.counted),
        near_misses=len(ranking.missed),
        cases=(*counted, *missed),
        estimate=_estimate(counted, missed, len(ranking.counted), len(ranking.missed)),
    )


def _estimate(counted: Sequence[Case], missed: Sequence[Case], messages: int, near_misses: int) -> Estimate | None:
    inside, outside = ([each.answer for each in some if each.answer is not None] for some in (counted, missed))
    if not inside:
        return None
    precision, belonging = _shares(inside, messages), _shares(outside, near_misses) if outside else (0, 0, 0)
    low, likeliest, high = (messages * a + near_misses * b for a, b in zip(precision, belonging, strict=True))
    return Estimate(
        judged=len(inside),
        near_misses_judged=len(outside),
        precision=round(precision[1], 3),
        precision_range=(round(precision[0], 3), round(precision[2], 3)),
        messages=round(likeliest),
        messages_range=(math.floor(low + 1e-6), math.ceil(high - 1e-6)),
    )


def _shares(sample: Sequence[bool], among: int) -> tuple[float, float, float]:
    """The share of yeses between the ends of its Wilson interval, which closes as the sample nears the whole."""
    size, share = len(sample), sum(sample) / len(sample)
    square = _Z**2 * (among - size) / max(among - 1, 1)
    middle = (share + square / (2 * size)) / (1 + square / size)
    half = math.sqrt(square * (share * (1 - share) / size + square / (4 * size**2))) / (1 + square / size)
    return max(0, middle - half), share, min(1, middle + half)
