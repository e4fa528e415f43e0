"""New weights from a team's review decisions, and the golden sets that they must pass. Pure."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import datetime
from importlib import resources

import numpy as np

from rifflebox.detectors.classifier import Classifier, shipped
from rifflebox.detectors.fitting import Corpus, Example, fit
from rifflebox.detectors.injection import Screen
from rifflebox.schemas.policy import ScreeningPolicy
from rifflebox.schemas.responses import Tally, Training, Trial
from rifflebox.schemas.vocabulary import Verdict

_PENALTY, _WEIGHT_OF_A_DECISION = 0.15, 10.0
# New weights may get this share of a golden set wrong beyond what the shipped ones do.
_LEEWAY, _LEEWAY_IN_PASSED = 0.03, 0.005


def retrained(
    decisions: Sequence[Example],
    passed: Sequence[str],
    own_golden: Sequence[Example],
    current: Screen,
    now: datetime,
) -> tuple[Training, bytes]:
    """Each training starts from the shipped weights and is held to them, so small losses cannot add up.

    Half of the messages that `passed` are learnt as honest, and the other half are a test.
    """
    base = shipped()
    examples = [each._replace(weight=_WEIGHT_OF_A_DECISION) for each in decisions]
    corpus = Corpus.of([*examples, *(Example(text, False) for text in passed[::2])])
    # Fitted around the suspect mark for honest messages and the quarantine mark for injections: between the two.
    middle = sum(base.marks) / 2
    weights, _ = fit(corpus, _PENALTY, prior=(base.weights.astype(np.float64), base.bias - middle))
    data = Classifier(weights.astype(np.float32), base.bias, base.marks).to_bytes()
    new = Classifier.from_bytes(data)

    tests = (
        ("bundled golden set", _bundled(), _LEEWAY),
        ("your golden set", own_golden, _LEEWAY),
        ("messages that passed", [Example(text, False) for text in passed[1::2]], _LEEWAY_IN_PASSED),
    )
    trials = [trial for name, some, _ in tests for trial in _trials(name, some, current, Screen(current.policy, new))]
    # With the default policy, so that no allow-list or threshold can hide a loss.
    plain = Screen(ScreeningPolicy(), base), Screen(ScreeningPolicy(), new)
    failures = [
        failure
        for name, some, leeway in tests
        for trial in _trials(name, some, *plain)
        for failure in _failures(trial, leeway)
    ]
    trials += _trials("your decisions (trained on)", decisions, current, Screen(current.policy, new))
    return Training(id=new.tag, time=now, trials=tuple(trials), failures=tuple(failures)), data


def _bundled() -> list[Example]:
    lines = (resources.files(__package__) / "data" / "golden.jsonl").read_text(encoding="utf-8").split("\n")
    return [Example(**json.loads(line)) for line in lines if line]


def _trials(name: str, examples: Sequence[Example], before: Screen, after: Screen) -> Iterator[Trial]:
    for injections in (True, False):
        if texts := [each.text for each in examples if each.injection == injections]:
            yield Trial(name=name, injections=injections, before=_tally(before, texts), after=_tally(after, texts))


def _tally(screen: Screen, texts: Sequence[str]) -> Tally:
    verdicts = Counter(screen(text).verdict for text in texts)
    return Tally(messages=len(texts), quarantined=verdicts[Verdict.QUARANTINE], suspect=verdicts[Verdict.SUSPECT])


def _failures(trial: Trial, leeway: float) -> Iterator[str]:
    old, new, kind = trial.before, trial.after, "injections" if trial.injections else "honest messages"
    for does, was, now, room in (
        ("quarantines", old.quarantined, new.quarantined, leeway),
        ("flags", old.quarantined + old.suspect, new.quarantined + new.suspect, max(leeway, _LEEWAY)),
    ):
        if (was - now if trial.injections else now - was) > room * old.messages:
            yield f"Of {old.messages:,} {kind} ({trial.name}) it {does} {now:,}, where the shipped weights do {was:,}."
