"""Which language a text is in."""

from functools import cache, lru_cache
from typing import Any

from rifflebox.text.lexicon import EMPTY_WORDS, ENGLISH_ONLY, ROMANISED_HINDI
from rifflebox.text.words import words

_LANGUAGES = """
af am ar az bg bn ca cs da de el en es et fa fi fr gu he hi hr hu hy id it ja ka km kn ko lt lv ml mr my ne nl no pa pl
pt ro ru si sk sl sq sr sv sw ta te th tl tr uk ur vi zh
"""
# In nats. A few words look a little like many languages, so another must beat English by this much.
_LIKELIER, _FAR_LIKELIER = 6, 15
_LONGEST_SAMPLE = 600


def language(text: str) -> str | None:
    """An ISO 639-1 code, or None when the text does not show one."""
    found = _lettered(text)
    if not found:
        return None
    if _is_romanised_hindi(found):
        return "hi"
    if len(common := ENGLISH_ONLY.intersection(found)) >= 2 and len(common) * 8 >= len(found):
        return "en"
    best, lead = _best(found)
    if lead >= _LIKELIER:
        return best
    return "en" if best == "en" or not EMPTY_WORDS.isdisjoint(found) else None


def is_surely_not_english(text: str) -> bool:
    found = _lettered(text)
    return _is_romanised_hindi(found) or (
        len(found) >= 3
        and sum(word in EMPTY_WORDS for word in found) * 3 < len(found)
        and (_best(found)[1] >= _FAR_LIKELIER)
    )


def _is_romanised_hindi(found: list[str]) -> bool:
    """The identifier knows Hindi only in its own script."""
    return bool(found) and sum(word in ROMANISED_HINDI for word in found) * 4 >= len(found)


def _lettered(text: str) -> list[str]:
    return [word for word in words(text[:_LONGEST_SAMPLE]) if word[0].isalpha()]


def _best(found: list[str]) -> tuple[str, float]:
    """The likeliest language, and its lead over English."""
    unspaced = sum(map(len, found)) < 1.5 * len(found)
    return _likeliest(("" if unspaced else " ").join(found))


@lru_cache(maxsize=4_096)
def _likeliest(line: str) -> tuple[str, float]:
    ranked = load_identifier().rank(line)
    return ranked[0][0], ranked[0][1] - dict(ranked)["en"]


@cache
def load_identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    identifier = LanguageIdentifier.from_model_file(MODEL_FILE)
    identifier.set_languages(_LANGUAGES.split())
    return identifier
