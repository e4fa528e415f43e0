"""Single messages that say something specific and are unlike the rest."""

import re
from typing import Any

import numpy as np
import polars as pl

from rifflebox.insights.view import QUOTABLE, View, quote
from rifflebox.ledger import frames
from rifflebox.ledger.rows import SpanKey
from rifflebox.schemas.digest import DigestException
from rifflebox.schemas.vocabulary import Kind
from rifflebox.text.lexicon import FUNCTION_WORDS
from rifflebox.text.vectors import Vectors, unpack
from rifflebox.text.words import terms, words

# These bound the work: the latest spans are considered, the most promising compared, and with a sample of the rest.
_MOST_CONSIDERED = 30_000
_MOST_COMPARED = 2_500
_MOST_COMPARED_WITH = 25_000
_NEIGHBOURS = 3
_FEWEST_MESSAGES = 30
_LEAST_NOVELTY = 0.35

_CUES = {
    "harm to a person": r"allerg\w+|anaphyla\w+|injur(?:y|ies|ed)|hospital\w*|ambulance|seizures?|epilep\w+|overdos\w+"
    r"|poison\w+|chok(?:ed|ing)|caught fire|burn(?:ed|t) my|overheat\w*|electric shock|self.harm|stalk\w+|harass\w+"
    r"|death threats?|underage|minors|predators?|migraines?|nause\w+",
    "legal action": r"lawyers?|attorney|solicitor|lawsuit|legal action|regulator|ombudsman|police|gdpr|ccpa|hipaa",
    "privacy or fraud": r"leak(?:ed|s|ing)? (?:my|our)|breach\w*|hacked|fraud\w*|unauthori[sz]ed|impersonat\w+|exposed"
    r"|someone else'?s|another (?:user|customer|person)'?s|stranger'?s|without (?:my )?(?:consent|permission)",
    "accessibility": r"screen ?readers?|talkback|voice ?over|(?:am|i'?m) (?:legally )?(?:blind|deaf)|visually impaired",
}
_CUE_PATTERNS = {name: re.compile(rf"\b(?:{pattern})\b", re.IGNORECASE) for name, pattern in _CUES.items()}


def outliers(view: View) -> list[DigestException]:
    """The most telling first. A cue adds weight, but a message needs none to get in."""
    if view.spans["event"].n_unique() < _FEWEST_MESSAGES:
        return []
    rows = view.spans.filter("shown", QUOTABLE, pl.col("concept").is_null(), pl.col("length") >= 40)
    by_key = {SpanKey(row["event"], row["position"]): row for row in rows.tail(_MOST_CONSIDERED).to_dicts()}
    texts = {key: text for key, text in frames.span_texts(view.tx, by_key).items() if _is_statement(text)}
    cues = {key: _cue(text) for key, text in texts.items()}
    weights = {key: _weight(by_key[key], text, cues[key]) for key, text in texts.items()}
    keys = sorted(texts, key=lambda key: ((by_key[key]["score"] or 0) - weights[key], key))[:_MOST_COMPARED]
    if not keys:
        return []

    vectors, novelty = _novelty(view, keys)
    items: list[DigestException] = []
    chosen: list[int] = []
    for at in np.argsort(-(novelty + [weights[key] for key in keys]), kind="stable").tolist():
        if len(items) >= view.policy.outliers:
            break
        key = keys[at]
        same_voice = any(by_key[keys[other]]["voice"] == by_key[key]["voice"] for other in chosen)
        if novelty[at] < _LEAST_NOVELTY or same_voice or (vectors[chosen] @ vectors[at] > 0.7).any():
            continue
        chosen.append(at)
        items.append(
            DigestException(
                kind="outlier",
                title=texts[key],
                why="One message, unverified, that few or none resemble."
                + (f" It speaks of {cues[key]}." * bool(cues[key])),
                alert=False,
                events=(by_key[key]["own_id"],),
                quotes=(quote(by_key[key], texts[key]),),
            )
        )
    return items


def _is_statement(text: str) -> bool:
    """Prose, not gibberish, a list of names or a pasted log."""
    found = words(text)
    grammar = sum(word in FUNCTION_WORDS for word in found)
    prose = sum(sign.isalpha() or sign in " ,'’" for sign in text)
    return len(found) >= 8 and len(terms(text)) >= 4 and grammar * 4 >= len(found) and prose >= 0.9 * len(text)


def _cue(text: str) -> str | None:
    return next((name for name, pattern in _CUE_PATTERNS.items() if pattern.search(text)), None)


def _weight(row: dict[str, Any], text: str, cue: str | None) -> float:
    own_experience = bool({"i", "my", "me", "our", "we"}.intersection(words(text)))
    specific = min(len(terms(text)), 10) / 10
    trouble = {Kind.PROBLEM: 0.08, Kind.PRAISE: -0.1}.get(row["kind"], 0)
    return 0.15 * bool(cue) + 0.05 * own_experience + 0.1 * specific + trouble + 0.06 * row["leads"]


def _novelty(view: View, keys: list[SpanKey]) -> tuple[Vectors, Vectors]:
    """The spans' vectors, and how far each is from its nearest neighbours in other messages."""
    sample = view.spans.select("event", "position").gather_every(len(view.spans) // _MOST_COMPARED_WITH + 1)
    packed = frames.span_vectors(view.tx, [*keys, *(SpanKey(*row) for row in sample.iter_rows())])
    vectors, others = unpack([packed[key] for key in keys]), unpack(list(packed.values()))
    own_events, other_events = (np.array([key.event_id for key in some]) for some in (keys, packed))
    novelty = np.zeros(len(keys), dtype=np.float32)
    for start in range(0, len(keys), 250):
        block = slice(start, start + 250)
        likeness = vectors[block] @ others.T
        likeness[own_events[block, None] == other_events] = 0
        novelty[block] = 1 - np.partition(likeness, -_NEIGHBOURS, axis=1)[:, -_NEIGHBOURS:].mean(axis=1)
    return vectors, novelty
