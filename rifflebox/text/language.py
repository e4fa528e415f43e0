"""Which language a text is in."""

import unicodedata
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
import scipy  # which loads each of its parts on first use
from numpy.typing import NDArray

from rifflebox.text.learned import wording
from rifflebox.text.learned.weights import Floats, softmax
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


class Identifier(NamedTuple):
    """py3langid's model: an automaton that finds n-grams of bytes, and each n-gram's weight in each language."""

    languages: list[str]
    moves: NDArray[np.uint32]
    """A column for each byte."""
    row_of: NDArray[np.uint32]
    """Each state's row of `moves`."""
    n_gram_of: NDArray[np.int32]
    """The one that ends at each state, or -1."""
    weights: NDArray[np.float16]
    prior: Floats

    def leads(self, texts: Sequence[str]) -> Floats:
        """Each language's over English. The library takes a text at a time, and a step of Python for each byte."""
        spelt = [b"\0" + unicodedata.normalize("NFC", it.lower()).encode(errors="surrogatepass") for it in texts]
        letters, owners = np.frombuffer(b"".join(spelt), np.uint8), np.repeat(range(len(texts)), list(map(len, spelt)))
        states, is_within = np.zeros(len(letters), np.intp), np.diff(owners, prepend=-1) == 0
        # A state depends only on the last few bytes, so all move at once, until none changes.
        places = np.flatnonzero(is_within)
        while len(places):
            moved = self.moves[self.row_of[states[places - 1]], letters[places]]
            changed, states[places] = places[moved != states[places]], moved
            places = changed[np.append(is_within, False)[changed + 1]] + 1
        is_found = is_within & (self.n_gram_of[states] >= 0)
        n_grams, columns = np.unique(self.n_gram_of[states[is_found]], return_inverse=True)
        found = np.ones(len(columns), np.float32), (owners[is_found], columns)
        counts = scipy.sparse.csr_array(found, (len(texts), len(n_grams)))
        scores = counts.log1p() @ self.weights[n_grams].astype(np.float32) + self.prior
        leads: Floats = (scores - scores[:, [self.languages.index("en")]]) * (np.diff(counts.indptr) > 0)[:, None]
        leads[:, self.languages.index("en")] = -np.inf
        return leads


def foreignness(texts: Sequence[str]) -> list[float]:
    """The log-odds that each is not English. The wording knows feedback, and the identifier knows more languages."""
    samples = list(map(_sample, texts))
    if not (distinct := list(dict.fromkeys(filter(None, samples)))):
        return [0] * len(texts)
    scores, leads = wording.Wordings(distinct).scores(), load_identifier().leads(distinct).max(axis=1)
    # A bare name or gibberish is in no language.
    is_in_one = 1.001 - softmax(scores[:, : len(wording.CLASSES)])[:, _NOTHING]
    odds = dict(zip(distinct, (scores[:, _FOREIGN] + leads / _OVERCOUNT + np.log(is_in_one)).tolist(), strict=True))
    return [odds.get(each, 0) for each in samples]


def are_foreign(phrases: Sequence[str]) -> list[bool]:
    """For questions and names. Plain English is taken on its wording, since the identifier is slow to load."""
    is_english = wording.Wordings(phrases).scores()[:, _FOREIGN] < -CLEARLY if phrases else ()
    doubtful = [each for each, seems in zip(phrases, is_english, strict=True) if not (seems and each.isascii())]
    odds = dict(zip(doubtful, foreignness(doubtful), strict=True))
    return [odds.get(each, 0) > CLEARLY for each in phrases]


def other_languages(texts: Sequence[str]) -> list[str]:
    """The ISO 639-1 codes of texts that are not English. The identifier knows Hindi only in its own script."""
    if not (samples := list(map(_sample, texts))):
        return []
    identifier, is_hindi = load_identifier(), wording.Wordings(samples).scores()[:, _ROMANISED_HINDI] > 0
    likeliest = np.take(identifier.languages, identifier.leads(samples).argmax(axis=1))
    return list(np.where(is_hindi, "hi", likeliest).tolist())


def _sample(text: str) -> str:
    sample = text[:_LONGEST_SAMPLE]
    sample = (NOT_WORDS.sub("", sample) if "/" in sample or "@" in sample or "[" in sample else sample).strip()
    return sample if any(map(str.isalpha, sample)) else ""


@cache
def load_identifier() -> Identifier:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    own = LanguageIdentifier.from_model_file(MODEL_FILE)
    own.set_languages(_LANGUAGES.split())
    moves, weights = np.asarray(own.tk_nextmove).reshape(-1, 256), np.ascontiguousarray(own.nb_ptc)
    return Identifier(own.nb_classes, moves, np.asarray(own.tk_row), np.array(own.tk_output), weights, own.nb_pc)
