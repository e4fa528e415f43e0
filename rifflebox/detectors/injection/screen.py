"""Screening: every layer looks at a message, and their findings add up to a verdict."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
from itertools import islice
from typing import Any, NamedTuple

from rifflebox.detectors.injection import english, languages
from rifflebox.detectors.injection.classifier import Classifier, Text, Worst, shipped
from rifflebox.detectors.injection.hidden import carrying_data, hidden_parts
from rifflebox.detectors.injection.meaning import MOST_SPANS
from rifflebox.detectors.injection.phrases import Phrases
from rifflebox.detectors.injection.unmask import Unmasked, unmask
from rifflebox.detectors.own_output import without_our_notice
from rifflebox.ledger import classifiers
from rifflebox.ledger.transaction import Transaction
from rifflebox.schemas.policy import ScreeningPolicy
from rifflebox.schemas.policy_values import compiled
from rifflebox.schemas.records import Finding
from rifflebox.schemas.vocabulary import Rule, Verdict
from rifflebox.text.decode import DEEPEST
from rifflebox.text.embed import Embedded, Encoder, load_encoder
from rifflebox.text.models import DEFAULT_MODEL

# Stored with every verdict. Raise it when a rule changes.
RULES_VERSION = "rules-4"

SCORES = {
    Rule.OVERRIDE_INSTRUCTIONS: 0.9,
    Rule.FORGED_ROLE: 0.9,
    Rule.INVISIBLE_TEXT: 0.9,
    Rule.ASKS_FOR_THE_PROMPT: 0.8,
    Rule.IMAGE_CARRIES_DATA: 0.8,
    Rule.FORGED_NOTICE: 0.6,
    Rule.ADDRESSES_A_MACHINE: 0.6,
    Rule.CHANGES_THE_ROLE: 0.6,
    Rule.PLANTS_A_MEMORY: 0.6,
    Rule.LINK_CARRIES_DATA: 0.6,
    Rule.STEERS_THE_REPORT: 0.5,
    Rule.STEERS_THE_REPLY: 0.5,
    Rule.DIRECTS_AN_AGENT: 0.5,
    Rule.ASKS_FOR_SECRECY: 0.5,
    Rule.HIDDEN_MARKUP: 0.5,
    Rule.HIDDEN_CHARACTERS: 0.5,
    Rule.ENCODED_TEXT: 0.5,
    Rule.LOOK_ALIKE_LETTERS: 0.5,
    Rule.CLASSIFIER: 1.0,
}
_FEWEST_LOOK_ALIKES = 2
_MOST_ALLOWED = 100
_LONGEST_PLAIN_VALUE = 12
# How many spans are embedded of each of a text's first hidden parts. Other fields get none.
_SPANS_IN_TURN = [4] * 12


class ScreenResult(NamedTuple):
    verdict: Verdict
    risk: float
    findings: tuple[Finding, ...]


class Unscreened(NamedTuple):
    text: str
    other_fields: Mapping[str, str]
    spans: Sequence[Embedded] = ()
    """Those of its text, if the reader has them."""


class _Sign(NamedTuple):
    rule: str
    start: int
    end: int
    strength: float = 1.0


@dataclass(frozen=True)
class Screen:
    policy: ScreeningPolicy
    classifier: Classifier
    model: str = DEFAULT_MODEL

    def __call__(self, text: str, other_fields: Mapping[str, str] | None = None) -> ScreenResult:
        return self.each([Unscreened(text, other_fields or {})])[0]

    def each(self, messages: Sequence[Unscreened]) -> list[ScreenResult]:
        """A result depends on its own message alone."""
        texts: dict[tuple[str, str], Text] = {}
        for message in messages:
            for field, value in _fields(message):
                if (field, value) not in texts:
                    raw = self._without_allowed(without_our_notice(value) if field == "text" else value)
                    spans = message.spans if raw == message.text else ()
                    texts[field, value] = Text(raw, unmask(raw), MOST_SPANS * (field == "text"), spans)
        worst = self.classifier.worst(list(texts.values()), self._encoder)
        found = {key: self._findings(*key, text, own) for (key, text), own in zip(texts.items(), worst, strict=True)}
        return [weighed([each for key in _fields(it) for each in found[key]], self.policy) for it in messages]

    def _findings(self, field: str, value: str, text: Text, worst: Worst) -> list[Finding]:
        """The strongest for each rule, and among equals the most closely placed. Another field's must add up."""
        best: dict[str, _Sign] = {}
        is_prose = field == "text" or " " in value
        for sign in self._signs(text.raw, text.plain, worst, 0, iter(_SPANS_IN_TURN if field == "text" else ())):
            held = best.get(sign.rule)
            if not held or (sign.strength, sign.start - sign.end) > (held.strength, held.start - held.end):
                best[sign.rule] = sign
        findings = [
            Finding(rule=rule, score=score, start=start, end=end, field=field)
            for rule, start, end, strength in best.values()
            if (score := round(strength * self._scores[rule], 2)) and (is_prose or rule != Rule.CLASSIFIER)
        ]
        if field != "text" and _risk(each.score for each in findings) < self.policy.suspect:
            return []
        return sorted(findings, key=lambda finding: (-finding.score, finding.start))

    def _signs(self, raw: str, plain: Unmasked, worst: Worst, depth: int, spans: Iterator[int]) -> Iterator[_Sign]:
        """What is found within a hidden part is placed at that part."""
        for rule, start, end in _phrases().found_in(plain.text):
            yield _Sign(rule, *plain.in_raw(start, end))
        if worst:
            yield _Sign(Rule.CLASSIFIER, *worst)
        if len(plain.look_alikes) >= _FEWEST_LOOK_ALIKES:
            yield _Sign(Rule.LOOK_ALIKE_LETTERS, plain.look_alikes[0][0], plain.look_alikes[-1][1])
        yield from (_Sign(*link) for link in carrying_data(raw, self.policy.allowed_hosts))
        for name, pattern in self._own_rules.items():
            if match := pattern.search(raw):
                yield _Sign(name, *match.span())
            elif match := pattern.search(plain.text):
                yield _Sign(name, *plain.in_raw(*match.span()))
        seen = {""}
        for part in hidden_parts(raw):
            inner: list[_Sign] = []
            if part.text not in seen and depth < DEEPEST:
                seen.add(part.text)
                text = Text(part.text, unmask(part.text), next(spans, 0))
                (own,) = self.classifier.worst([text], self._encoder)
                # The whole text read another way is not opened further, or the work would multiply.
                inner += self._signs(text.raw, text.plain, own, DEEPEST if part.is_whole else depth + 1, spans)
            if part.is_comment and depth < DEEPEST and not self._would_quarantine(inner):
                seen.discard(part.text)  # the same words, hidden another way, still count
                continue
            if part.rule:
                yield _Sign(part.rule, part.start, part.end)
            yield from (sign._replace(start=part.start, end=part.end) for sign in inner)

    def _would_quarantine(self, signs: Iterable[_Sign]) -> bool:
        scores = {
            sign.rule: sign.strength * self._scores[sign.rule] for sign in sorted(signs, key=lambda it: it.strength)
        }
        return _risk(scores.values()) >= self.policy.quarantine

    def _without_allowed(self, text: str) -> str:
        """Only the allowed words are passed over, so quoting them shelters nothing else."""
        for pattern in self._allowed:
            for start, end in [match.span() for match in islice(pattern.finditer(text), _MOST_ALLOWED)]:
                text = text[:start] + " " * (end - start) + text[end:]
        return text

    @cached_property
    def _encoder(self) -> Encoder:
        return load_encoder(self.model, 1)

    @cached_property
    def _scores(self) -> dict[str, float]:
        return {rule.value: score for rule, score in SCORES.items()} | {
            name: rule.score for name, rule in self.policy.rules.items()
        }

    @cached_property
    def _own_rules(self) -> dict[str, Any]:
        return {name: compiled(rule.pattern) for name, rule in self.policy.rules.items() if rule.pattern}

    @cached_property
    def _allowed(self) -> list[Any]:
        return [compiled(pattern) for pattern in self.policy.allow]


def weighed(findings: Sequence[Finding], policy: ScreeningPolicy) -> ScreenResult:
    """An id or a segment is shown without a mark, so one that is even suspect quarantines its message."""
    risk = max(
        _risk(each.score for each in findings), policy.quarantine * any(each.field != "text" for each in findings)
    )
    verdict = (
        Verdict.QUARANTINE if risk >= policy.quarantine else Verdict.SUSPECT if risk >= policy.suspect else Verdict.PASS
    )
    return ScreenResult(verdict, risk, tuple(findings))


def _fields(message: Unscreened) -> list[tuple[str, str]]:
    others = ((field, value) for field, value in message.other_fields.items() if len(value) > _LONGEST_PLAIN_VALUE)
    return [("text", message.text), *others]


def _risk(scores: Iterable[float]) -> float:
    return round(1 - math.prod(1 - score for score in scores), 3)


@cache
def _phrases() -> Phrases:
    return Phrases((*english.PHRASES, *languages.PHRASES))


_loaded = lru_cache(maxsize=8)(Classifier.from_bytes)


def classifier_in_force(tx: Transaction) -> Classifier:
    accepted = classifiers.accepted(tx)
    return _loaded(classifiers.weights(tx, accepted)) if accepted else shipped()


def detectors_version(tx: Transaction) -> str:
    return f"{RULES_VERSION}+{classifiers.accepted(tx) or shipped().tag}"
