"""The know-how in a message: the steps that someone took against a problem, and a team's ways of working."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np

from rifflebox.schemas.vocabulary import WAYS_OF_WORKING, Advice, Tier
from rifflebox.text.clean import mask_markup, readable
from rifflebox.text.embed import Embedded, Encoder
from rifflebox.text.learned import know_how
from rifflebox.text.vectors import Vectors, pack, unit

# What is taken for know-how no longer counts as anything else, so it needs better than even odds. A step needs
# more, since far more of customers' sentences look like one.
SURE_OF_A_WAY, SURE_OF_A_STEP = 0.6, 0.7
_GIST_IN_A_SENTENCE = 0.6
# They bound the work on one message. A longer sentence is a pasted log, or has no full stops.
_MOST_STEPS, _LONGEST_SENTENCE = 30, 600


class Step(NamedTuple):
    """One piece of know-how. A way of working is its whole sentence."""

    advice: Advice
    start: int
    stop: int
    sentence_start: int
    sentence_stop: int
    vector: bytes = b""
    about: bytes = b""
    """The vector of its sentence in the light of its message, which says what it is for."""


def steps_in(raw: str, heard: Sequence[Embedded], tier: Tier, encoder: Encoder) -> list[Step]:
    """`heard` are the spans that are its author's own words. Only a workaround's steps are embedded anew."""
    return embedded(raw, list(_found(raw, heard, tier))[:_MOST_STEPS], heard, encoder)


def embedded(raw: str, steps: Sequence[Step], heard: Sequence[Embedded], encoder: Encoder) -> list[Step]:
    found = []
    for step in steps:
        text = readable(raw[step.start : step.stop])
        own = [each for each in heard if step.sentence_start <= each.extent.start < step.sentence_stop]
        vector = _mean(own) if own and step.advice in WAYS_OF_WORKING else encoder.encode([text])[0]
        about = _mean(own) + _GIST_IN_A_SENTENCE * _mean(heard) if own else vector
        found.append(step._replace(vector=pack(vector), about=pack(about)))
    return found


def without_steps(raw: str, steps: Sequence[Step]) -> str:
    for step in steps:
        raw = raw[: step.start] + " " * (step.stop - step.start) + raw[step.stop :]
    return raw


def _found(raw: str, heard: Sequence[Embedded], tier: Tier) -> Iterator[Step]:
    for _, group in groupby(heard, lambda each: each.sentence):
        own = list(group)
        start, stop = own[0].extent.start, own[-1].extent.stop
        if stop - start > _LONGEST_SENTENCE:
            continue
        vector = unit(np.sum([each.embedding.common for each in own if each.embedding], axis=0))
        chances = know_how.chances(readable(raw[start:stop]), vector)
        ways = sum(chances[each] for each in WAYS_OF_WORKING) * (tier.rank >= Tier.STAFF.rank)
        if tier == Tier.AUTHORITY:  # its advice is the official way, and what it says did not work is a fact
            ways += chances[Advice.WORKED]
        if ways >= SURE_OF_A_WAY:
            is_a_preference = chances[Advice.PREFERENCE] > ways / 2
            yield Step(Advice.PREFERENCE if is_a_preference else Advice.PROCEDURE, start, stop, start, stop)
        elif tier != Tier.AUTHORITY and chances[advice := max(Advice, key=chances.__getitem__)] >= SURE_OF_A_STEP:
            tokens = know_how.tokens_in(mask_markup(raw), start, stop) if advice not in WAYS_OF_WORKING else []
            yield from (Step(advice, *each, start, stop) for each in know_how.steps(tokens))


def _mean(spans: Sequence[Embedded]) -> Vectors:
    return unit(np.sum([each.embedding.vector for each in spans if each.embedding], axis=0))
