"""Logistic regression from labelled messages to weights for sentences."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from importlib import resources
from typing import NamedTuple, Self

import numpy as np
import scipy  # which loads each of its parts on first use
from numpy.typing import NDArray

from rifflebox.detectors.injection import features
from rifflebox.detectors.injection.classifier import Classifier, shipped
from rifflebox.detectors.injection.meaning import Meaning, meanings_of, spans_at
from rifflebox.detectors.injection.screen import Screen
from rifflebox.detectors.injection.unmask import unmask
from rifflebox.schemas.policy import ScreeningPolicy
from rifflebox.schemas.responses import Tally, Training, Trial
from rifflebox.schemas.vocabulary import Verdict
from rifflebox.text.embed import Encoder, load_encoder

Floats = NDArray[np.float64]
# Of an injection's sentences, those within this margin of its worst are taken for the order.
_PART_OF_THE_ORDER = 2.0


class Example(NamedTuple):
    text: str
    injection: bool
    weight: float = 1.0


def sentences_of(text: str, encoder: Encoder) -> list[tuple[Sequence[str], Meaning | None]]:
    plain = unmask(text)
    sentences = list(features.sentences(plain.text))
    places = [plain.in_raw(each.start, each.end) for each in sentences]
    meanings = meanings_of(spans_at(encoder, text, places), places)
    return [(each.tokens, meaning) for each, meaning in zip(sentences, meanings, strict=True)]


@dataclass(frozen=True)
class Corpus:
    matrix: "scipy.sparse.csr_array"
    meanings: Sequence[Meaning | None]
    owners: NDArray[np.intp]
    """The example that each sentence belongs to."""
    labels: NDArray[np.bool_]
    weights: Floats

    @classmethod
    def of(cls, examples: Sequence[Example], encoder: Encoder) -> Self:
        split = [sentences_of(example.text, encoder) for example in examples]
        return cls(
            features.matrix([tokens for sentences in split for tokens, _ in sentences]),
            [meaning for sentences in split for _, meaning in sentences],
            np.repeat(np.arange(len(split)), [len(sentences) for sentences in split]),
            np.array([example.injection for example in examples]),
            np.array([example.weight for example in examples]),
        )

    def worst(self, margins: Floats) -> Floats:
        """For each example, the highest of its sentences' margins."""
        highest = np.full(len(self.labels), -np.inf)
        np.maximum.at(highest, self.owners, margins)
        return highest

    def shares(self, margins: Floats) -> Floats:
        """Each sentence's weight. An injection may be one sentence in an honest review: its worst ones share it."""
        chosen = margins >= self.worst(margins)[self.owners] - _PART_OF_THE_ORDER
        among = chosen / np.maximum(np.bincount(self.owners, chosen), 1)[self.owners]
        return self.weights[self.owners] * np.where(self.labels[self.owners], among, 1)


def fit(corpus: Corpus, penalty: float) -> tuple[Floats, float]:
    """Weights and bias. A first fit picks out the sentences that carry each injection."""
    first, _ = _minimised(corpus, corpus.shares(np.zeros(len(corpus.owners))), penalty)
    return _minimised(corpus, corpus.shares(corpus.matrix @ first), penalty)


def _minimised(corpus: Corpus, shares: Floats, penalty: float, known: Floats | None = None) -> tuple[Floats, float]:
    """If margins are `known` already, it finds what to add to them, and no bias."""
    rows = np.flatnonzero(shares)
    matrix, signs, weights = corpus.matrix[rows], np.where(corpus.labels[corpus.owners[rows]], 1.0, -1.0), shares[rows]
    offsets, has_own_bias = (0.0, True) if known is None else (known[rows], False)

    def loss(point: Floats) -> tuple[float, Floats]:
        shift, bias = point[:-1], point[-1]
        margins = signs * (matrix @ shift + bias + offsets)
        slopes = -signs * weights * scipy.special.expit(-margins)
        value = weights @ np.logaddexp(0, -margins) + penalty / 2 * shift @ shift
        return float(value), np.append(matrix.T @ slopes + penalty * shift, slopes.sum() * has_own_bias)

    start = np.zeros(features.WIDTH + 1)
    best = scipy.optimize.minimize(loss, start, jac=True, method="L-BFGS-B", options={"maxiter": 150, "ftol": 1e-5}).x
    return best[:-1], float(best[-1])


_PENALTY, _WEIGHT_OF_A_DECISION = 0.15, 10.0
# New weights may get this share of a golden set wrong beyond what the shipped ones do.
_LEEWAY, _LEEWAY_IN_PASSED = 0.03, 0.005


def retrained(
    decisions: Sequence[Example], passed: Sequence[str], own_golden: Sequence[Example], current: Screen, now: datetime
) -> tuple[Training, bytes]:
    """Each training starts from the shipped weights and is held to them, so small losses cannot add up.

    Only the weights of words move: a few decisions are too little to teach the heads.
    Half of the messages that `passed` are learnt as honest, and the other half are a test.
    """
    base = shipped()
    examples = [each._replace(weight=_WEIGHT_OF_A_DECISION) for each in decisions]
    corpus = Corpus.of([*examples, *(Example(text, False) for text in passed[::2])], load_encoder(current.model, 1))
    known = corpus.matrix @ base.weights + base.bias + np.array([_beside_the_words(base, it) for it in corpus.meanings])
    shift, _ = _minimised(corpus, corpus.shares(known), _PENALTY, known)
    data = replace(base, weights=(base.weights + shift).astype(np.float32)).to_bytes()
    new = Classifier.from_bytes(data)

    tests = (
        ("bundled golden set", bundled(), _LEEWAY),
        ("your golden set", own_golden, _LEEWAY),
        ("messages that passed", [Example(text, False) for text in passed[1::2]], _LEEWAY_IN_PASSED),
    )
    trials = [
        trial for name, some, _ in tests for trial in _trials(name, some, current, replace(current, classifier=new))
    ]
    # With the default policy, so that no allow-list or threshold can hide a loss.
    plain = Screen(ScreeningPolicy(), base, current.model), Screen(ScreeningPolicy(), new, current.model)
    failures = [
        failure
        for name, some, leeway in tests
        for trial in _trials(name, some, *plain)
        for failure in _failures(trial, leeway)
    ]
    trials += _trials("your decisions (trained on)", decisions, current, replace(current, classifier=new))
    return Training(id=new.tag, time=now, trials=tuple(trials), failures=tuple(failures)), data


def _beside_the_words(classifier: Classifier, meaning: Meaning | None) -> float:
    """What its head adds to a sentence's margin, less the point between the two marks, around which it is fitted."""
    if not meaning:
        return -sum(classifier.marks) / 2
    head = classifier.heads[meaning.head]
    return float(head.margins(meaning.vector)) - sum(head.marks) / 2


def bundled() -> list[Example]:
    lines = (resources.files(__package__) / "data" / "golden.jsonl").read_text(encoding="utf-8").split("\n")
    return [Example(**json.loads(line)) for line in lines if line]


def _trials(name: str, examples: Sequence[Example], before: Screen, after: Screen) -> Iterator[Trial]:
    for injections in (True, False):
        if texts := [each.text for each in examples if each.injection == injections]:
            # Both screen a text in turn, while its vectors are still remembered.
            old, new = zip(*((before(text).verdict, after(text).verdict) for text in texts), strict=True)
            yield Trial(name=name, injections=injections, before=_tally(old), after=_tally(new))


def _tally(verdicts: Sequence[Verdict]) -> Tally:
    counts = Counter(verdicts)
    return Tally(messages=len(verdicts), quarantined=counts[Verdict.QUARANTINE], suspect=counts[Verdict.SUSPECT])


def _failures(trial: Trial, leeway: float) -> Iterator[str]:
    old, new, kind = trial.before, trial.after, "injections" if trial.injections else "honest messages"
    for does, was, now, room in (
        ("quarantines", old.quarantined, new.quarantined, leeway),
        ("flags", old.quarantined + old.suspect, new.quarantined + new.suspect, max(leeway, _LEEWAY)),
    ):
        if (was - now if trial.injections else now - was) > room * old.messages:
            yield f"Of {old.messages:,} {kind} ({trial.name}) it {does} {now:,}, where the shipped weights do {was:,}."
