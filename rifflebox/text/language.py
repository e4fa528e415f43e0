"""Which language a text is in."""

import math
from functools import cache, lru_cache
from typing import Any

from rifflebox.text.learned import wording
from rifflebox.text.learned.weights import softmax
from rifflebox.text.words import NOT_WORDS

_LANGUAGES = """
af am ar az bg bn ca cs da de el en es et fa fi fr gu he hi hr hu hy id it ja ka km kn ko lt lv ml mr my ne nl no pa pl
pt ro ru si sk sl sq sr sv sw ta te th tl tr uk ur vi zh
"""
_NOTHING, _FOREIGN, _ROMANISED_HINDI = map(wording.OUTPUTS.index, ("nothing", "foreign", "romanised_hindi"))
# In logits. A name or a typo in an English stream should not fetch a second model, so it takes more than even odds.
CLEARLY = 1.5
# The identifier counts overlapping n-grams as independent, so it is about this many times too sure of itself.
_OVERCOUNT = 4
_LONGEST_SAMPLE = 600


def foreignness(text: str) -> float:
    """The log-odds that it is not English. The wording knows feedback, and the identifier knows more languages."""
    return _foreignness(sample) if (sample := _sample(text)) else 0


@lru_cache(maxsize=10_000)
def _foreignness(sample: str) -> float:
    scores = wording.scores(sample)
    is_in_a_language = 1.001 - softmax(scores[: len(wording.CLASSES)])[_NOTHING]  # a bare name or gibberish is in none
    return float(scores[_FOREIGN] + _likeliest_other(sample)[1] / _OVERCOUNT + math.log(is_in_a_language))


def other_language(text: str) -> str:
    """The ISO 639-1 code of a text that is not English. The identifier knows Hindi only in its own script."""
    sample = _sample(text)
    return "hi" if wording.scores(sample)[_ROMANISED_HINDI] > 0 else _likeliest_other(sample)[0]


def _sample(text: str) -> str:
    sample = NOT_WORDS.sub("", text[:_LONGEST_SAMPLE]).strip()
    return sample if any(map(str.isalpha, sample)) else ""


@lru_cache(maxsize=10_000)
def _likeliest_other(text: str) -> tuple[str, float]:
    """With its lead over English."""
    scores = dict(load_identifier().rank(text.lower()))
    english = scores.pop("en")
    return (best := next(iter(scores))), scores[best] - english


@cache
def load_identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    identifier = LanguageIdentifier.from_model_file(MODEL_FILE)
    identifier.set_languages(_LANGUAGES.split())
    return identifier
