"""Words, and the terms among them that carry a topic."""

import re
import unicodedata
from collections.abc import Iterator
from functools import cache, lru_cache
from itertools import accumulate, pairwise

from py_rust_stemmers import SnowballStemmer

from rifflebox.text.clean import readable
from rifflebox.text.learned.weights import shipped
from rifflebox.text.lexicon import ABUSE, COURTESY, EMPTY_WORDS, PRAISE
from rifflebox.text.personal.marks import ANY_MARK

# Scripts written without spaces: each character stands as a word.
UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"
_MARKS = "\u0300-\u036f\u0900-\u0963\u0980-\u0dff"
WORD = re.compile(rf"[{UNSPACED}]|(?:[^\W{UNSPACED}]|[{_MARKS}])+(?:['’][^\W\d_]+)?")
_ASCII_WORD = re.compile(r"\w+(?:'[A-Za-z]+)?", re.ASCII)  # the same, for such text, and quicker
NOT_WORDS = re.compile(rf"https?://\S+|(?<!\w)@\w+|{ANY_MARK}", re.IGNORECASE)
_HAN = re.compile("[\u3400-\u9fff]+")
_TOKEN = re.compile(
    rf"(?i:{NOT_WORDS.pattern})|[^\W{UNSPACED}]++(?:\.[^\W{UNSPACED}]++)+"
    rf"|(?P<han>{_HAN.pattern})|(?P<word>{WORD.pattern})"
)
# Jieba's parts of speech: conjunctions, adverbs, particles, prepositions, numbers, measure words and pronouns.
_NAMING_NOTHING = "cdefmpqruyz"
# Alone, a Thai, katakana or Hangul character may be part of a term. Hiragana spell grammar.
_SYLLABLE = re.compile("[\u0e00-\u0e7f\u30a0-\u30ff\uac00-\ud7af]")
_STRETCHED = re.compile(r"(.)\1+")
_ACCENTS = re.compile("[\u0300-\u036f]")
_UNDECOMPOSED = str.maketrans({"æ": "ae", "œ": "oe", "ø": "o", "ł": "l", "đ": "d", "ı": "i"})
# A word ("c++" is one), an emoji, a redaction mark, or the end of a clause, which no phrase runs across unawares.
_INDEXED = re.compile(
    rf"{ANY_MARK}|(?:{WORD.pattern})(?:\+\+|#(?!\w))?|[\u2600-\u2bff\U0001f000-\U0001faff]|[.!?,;:]+ "
)
_NOT_IN_A_TERM = re.compile(r"[^\w+#\x80-\U0010ffff]|\s")
# The stemmer leaves the plural on a word that has no vowel, or ends in "u": "DMs", "menus".
_PLURAL_LEFT = re.compile(r"(?:^[b-df-hj-np-tv-z]+[b-df-hj-np-rtv-z]|.u)s$")
_OR = re.compile(r"(?<!\S)OR(?!\S)")
# The signs that paths and shells need, a dotted name or a scheme, and an option.
_NOT_PROSE = re.compile(r"[`|/\\~<>=;{}^*&@]|[.:$][^\W\d]|(?<!\S)--?[^\W\d]")
_BREAK, _LONGEST_TERM = "_", 64
REMEMBERED = 50_000
_stemmer = SnowballStemmer("english")
_UNSTRETCHED = {_STRETCHED.sub(r"\1", word): word for word in sorted(PRAISE | ABUSE | COURTESY | {"very", "so", "ok"})}


@lru_cache(maxsize=REMEMBERED)
def words(text: str) -> tuple[str, ...]:
    """Lower-case words without apostrophes. Links, handles and redaction marks are not words."""
    text = NOT_WORDS.sub(" ", text) if "/" in text or "@" in text or "[" in text else text
    return tuple(map(plain, (_ASCII_WORD if text.isascii() else WORD).findall(text)))


@lru_cache(maxsize=REMEMBERED)
def whole_words(text: str) -> tuple[str, ...]:
    """As `words`, but a Chinese word of several characters is one."""
    if not _HAN.search(text):
        return words(text)
    return tuple(plain(text[start:stop]) for start, stop, is_a_word in tokens(text) if is_a_word)


def is_prose(text: str) -> bool:
    """It has nothing that is written as an address or as code is."""
    return not _NOT_PROSE.search(text)


@lru_cache(maxsize=10_000)
def tokens(text: str) -> tuple[tuple[int, int, bool], ...]:
    """Where each whole word is. A link, handle, redaction mark or dotted name is one token, and no word."""
    return tuple(_tokens(text))


def _tokens(text: str) -> Iterator[tuple[int, int, bool]]:
    for match in _TOKEN.finditer(text):
        if match["han"]:
            import rjieba  # here, since its dictionary takes time and memory

            ends = list(accumulate(map(len, rjieba.cut(match[0])), initial=match.start()))
            yield from ((start, stop, True) for start, stop in pairwise(ends))
        else:
            yield match.start(), match.end(), bool(match["word"])


@lru_cache(maxsize=REMEMBERED)
def plain(word: str) -> str:
    lowered = word.lower().replace("'", "").replace("’", "")
    if lowered in EMPTY_WORDS:
        return lowered
    # "niceee" and "goooood"; the length check keeps "god" from becoming "good".
    known = _UNSTRETCHED.get(_STRETCHED.sub(r"\1", lowered))
    return known if known and len(lowered) > len(known) else lowered


@lru_cache(maxsize=REMEMBERED)
def unaccented(word: str) -> str:
    """A plain word as it is typed on a keyboard that lacks its accents."""
    bare = _ACCENTS.sub("", unicodedata.normalize("NFKD", word)).casefold().translate(_UNDECOMPOSED)
    return unicodedata.normalize("NFC", bare)


@lru_cache(maxsize=REMEMBERED)
def term(word: str) -> str | None:
    """The stem of a plain word, or None when the word carries no topic."""
    if _HAN.match(word):
        import rjieba

        return None if all(tag[0] in _NAMING_NOTHING for _, tag in rjieba.tag(word)) else word
    if word in EMPTY_WORDS or (word.isdigit() and len(word) != 3) or (len(word) == 1 and not _SYLLABLE.match(word)):
        return None
    return str(_stemmer.stem_word(word))


@cache
def foreign_stop_words() -> frozenset[str]:
    return frozenset(shipped("words")["stop"].tolist())


@lru_cache(maxsize=REMEMBERED)
def terms(text: str) -> frozenset[str]:
    """Other languages' stop words count as terms in English, where "soy" and "war" name something."""
    found = whole_words(text)
    foreign = foreign_stop_words().intersection(found)
    passed_over = foreign if len(foreign) > len(EMPTY_WORDS.intersection(found)) else ()
    return frozenset(stem for word in found if word not in passed_over and (stem := term(word)))


def index_terms(raw: str) -> list[str]:
    """Every word of a text in order, as search knows it. Stores hold these, so a change here needs a migration."""
    return [each for word in _INDEXED.findall(readable(raw)) if (each := index_term(word))]


@lru_cache(maxsize=REMEMBERED)
def index_term(word: str) -> str:
    if word.endswith(" "):
        return _BREAK
    if word.startswith("["):  # or "phone" would find every number that was redacted
        return _BREAK + word[1:-1]
    bare = _NOT_IN_A_TERM.sub("", unaccented(plain(word)))[:_LONGEST_TERM]
    stem = str(_stemmer.stem_word(bare))
    return stem[:-1] if _PLURAL_LEFT.search(stem) else stem


def alternatives(phrase: str) -> list[str]:
    """The phrases that "a OR b" stands for. In small letters, "or" is a word like any other."""
    return list(dict.fromkeys(filter(None, map(str.strip, _OR.split(phrase))))) or [phrase]


def find_phrase(text: str, phrase: str) -> tuple[int, int] | None:
    """Where a readable text first has the terms of one of the phrase's alternatives."""
    wanted = [terms for each in alternatives(phrase) if (terms := index_terms(each))]
    found = [each for each in _INDEXED.finditer(text) if index_term(each[0])]
    own = [index_term(each[0]) for each in found]
    places = ((at, at + len(each)) for at in range(len(own)) for each in wanted if own[at : at + len(each)] == each)
    return next(((found[start].start(), found[stop - 1].end()) for start, stop in places), None)
