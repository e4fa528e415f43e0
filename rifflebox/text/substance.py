"""Whether a span says something that could be a topic, and if not, what it is."""

import re
import unicodedata
from difflib import get_close_matches
from functools import lru_cache

from rifflebox.schemas.vocabulary import Substance
from rifflebox.text.courtesy import is_courtesy
from rifflebox.text.language import is_surely_not_english
from rifflebox.text.lexicon import ABUSE, COURTESY, FUNCTION_WORDS, NEGATIONS, PRAISE
from rifflebox.text.words import term, words

_VERDICT_WORDS = sorted(word for word in PRAISE | ABUSE | {"application", "experience", "thanks"} if len(word) > 3)
_GOOD_WORK = re.compile(r"\b(?:good|great|nice|excellent|amazing|awesome) work\b")
_ENGLISH_ENDING = re.compile(r"(?:s|es|ed|ing|y|ly|er|al)$")
_FEWEST_WORDS_IN_A_SENTENCE = 4
_SHORTEST_PART = 4


def substance(text: str, english_words: frozenset[str] | None) -> Substance:
    """Judged by content, not length: "No search" is a topic and "Really very good app" is not."""
    found = words(text)
    if not found:
        return Substance.SYMBOLS
    if is_courtesy(text):
        return Substance.COURTESY
    if english_words is not None:
        if _is_foreign(found, english_words) or is_surely_not_english(text):
            return Substance.OTHER_LANGUAGE
        found = tuple(word if _is_known(word, english_words) else _respelled(word) for word in found)
    if any(term(word) for word in _GOOD_WORK.sub("", " ".join(found)).split()):
        return Substance.TOPIC
    praise, abuse = PRAISE.intersection(found), ABUSE.intersection(found)
    if praise or abuse:
        negated = bool(NEGATIONS.intersection(found))
        return Substance.ABUSE if bool(abuse) != negated else Substance.PRAISE
    return Substance.COURTESY if COURTESY.intersection(found) else Substance.FILLER


def says_something(filler: str) -> bool:
    """A whole sentence can have a point and no telling word: "The app doesn't know it's me"."""
    return len(set(words(filler))) >= _FEWEST_WORDS_IN_A_SENTENCE


def _is_foreign(found: tuple[str, ...], english_words: frozenset[str]) -> bool:
    lettered = [word for word in found if word[0].isalpha()]
    if sum("LATIN" not in unicodedata.name(word[0], "") for word in lettered) * 2 > len(lettered):
        return True
    long = [word for word in lettered if len(word) > 2]
    unknown = sum(not _is_known(word, english_words) and _respelled(word) == word for word in long)
    # Jargon is unknown to the model too, but it comes with English grammar around it.
    grammar = sum(word in FUNCTION_WORDS for word in lettered if word not in {"a", "no", "me", "so", "to", "do"})
    return len(lettered) >= 3 and unknown >= 2 and unknown >= 0.4 * len(long) and grammar * 5 < len(lettered)


def _is_known(word: str, english_words: frozenset[str]) -> bool:
    if word in english_words or term(word) is None or term(word) in english_words:
        return True
    if _ENGLISH_ENDING.sub("", word).removeprefix("un").removeprefix("re") in english_words:
        return True
    cuts = range(_SHORTEST_PART, min(len(word), 20) - _SHORTEST_PART + 1)
    return any(word[:cut] in english_words and word[cut:] in english_words for cut in cuts)


@lru_cache(maxsize=20_000)
def _respelled(word: str) -> str:
    """Read "excelent" and "awsome" as the verdicts that they are."""
    if not 3 < len(word) < 14:
        return word
    alike = get_close_matches(word, [known for known in _VERDICT_WORDS if known[0] == word[0]], n=1, cutoff=0.8)
    return alike[0] if alike else word
