"""The know-how in a message: the steps that someone took against a problem, and a team's ways of working."""

from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby, islice
from typing import NamedTuple

import numpy as np

from rifflebox.schemas.vocabulary import WAYS_OF_WORKING, Advice, Tier
from rifflebox.text.clean import mask_markup, readable
from rifflebox.text.embed import Embedded, Encoder
from rifflebox.text.learned import know_how
from rifflebox.text.vectors import Vectors, pack, sums, unit

# What is taken for know-how no longer counts as anything else, so it needs better than even odds. A step needs
# more, since far more of customers' sentences look like one.
SURE_OF_A_WAY, SURE_OF_A_STEP = 0.6, 0.7
_OF_A_WORKAROUND = [each for each in Advice if each not in WAYS_OF_WORKING]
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


class Heard(NamedTuple):
    raw: str
    spans: Sequence[Embedded]
    """Those that are its author's own words."""
    tier: Tier


def steps_in(messages: Sequence[Heard]) -> list[list[Step]]:
    """Without their vectors, which `embedded` adds."""
    sentences = [list(_sentences(each)) for each in messages]
    if not (every := [each for own in sentences for each in own]):
        return [[] for _ in messages]
    common = [[it.embedding.common for it in spans if it.embedding] for _, spans in every]
    vectors = unit(sums(np.array([each for own in common for each in own]), list(map(len, common))))
    chances = iter(know_how.chances([text for text, _ in every], vectors))
    return [
        list(islice(_found(message, [(spans, next(chances)) for _, spans in own]), _MOST_STEPS))
        for message, own in zip(messages, sentences, strict=True)
    ]


def embedded(messages: Sequence[Heard], steps: Sequence[Sequence[Step]], encoder: Encoder) -> list[list[Step]]:
    """Only a workaround's steps are embedded anew."""
    every = [
        (step, raw, [it for it in heard if step.sentence_start <= it.extent.start < step.sentence_stop], heard)
        for (raw, heard, _), own in zip(messages, steps, strict=True)
        for step in own
    ]
    anew = {
        at: readable(raw[step.start : step.stop])
        for at, (step, raw, own, _) in enumerate(every)
        if not (own and step.advice in WAYS_OF_WORKING)
    }
    vectors, found = dict(zip(anew, encoder.encode(list(anew.values())), strict=True)), deque[Step]()
    for at, (step, _, own, heard) in enumerate(every):
        vector = vectors[at] if at in vectors else _mean(own)
        about = _mean(own) + _GIST_IN_A_SENTENCE * _mean(heard) if own else vector
        found.append(step._replace(vector=pack(vector), about=pack(about)))
    return [[found.popleft() for _ in own] for own in steps]


def without_steps(raw: str, steps: Sequence[Step]) -> str:
    for step in steps:
        raw = raw[: step.start] + " " * (step.stop - step.start) + raw[step.stop :]
    return raw


def _sentences(message: Heard) -> Iterator[tuple[str, list[Embedded]]]:
    for _, group in groupby(message.spans, lambda each: each.sentence):
        own = list(group)
        if own[-1].extent.stop - own[0].extent.start <= _LONGEST_SENTENCE:
            yield readable(message.raw[own[0].extent.start : own[-1].extent.stop]), own


def _found(message: Heard, sentences: Sequence[tuple[Sequence[Embedded], Mapping[str, float]]]) -> Iterator[Step]:
    raw, _, tier = message
    for own, chances in sentences:
        start, stop = own[0].extent.start, own[-1].extent.stop
        ways = sum(chances[each] for each in WAYS_OF_WORKING) if tier in (Tier.STAFF, Tier.AUTHORITY) else 0
        if tier == Tier.AUTHORITY:  # its advice is the official way, and what it says did not work is a fact
            ways += chances[Advice.WORKED]
        if ways >= SURE_OF_A_WAY:
            is_a_preference = chances[Advice.PREFERENCE] > ways / 2
            yield Step(Advice.PREFERENCE if is_a_preference else Advice.PROCEDURE, start, stop, start, stop)
        elif (
            tier != Tier.AUTHORITY
            and chances[advice := max(_OF_A_WORKAROUND, key=chances.__getitem__)] >= SURE_OF_A_STEP
        ):
            yield from (Step(advice, *each, start, stop) for each in know_how.steps(mask_markup(raw), start, stop))


def _mean(spans: Sequence[Embedded]) -> Vectors:
    return unit(np.sum([each.embedding.vector for each in spans if each.embedding], axis=0))
