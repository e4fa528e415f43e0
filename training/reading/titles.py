"""The model that tells a title from a customer's sentence, and both from a piece of one."""

import random
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from rifflebox.text.learned import titles
from rifflebox.text.learned.weights import Linear
from rifflebox.text.words import term, words
from training.encoder.examples import Matter
from training.reading import fit

UNKNOWN = float("nan")
LONGEST = 12
WORDINGS = Path(__file__).with_name("titles.txt")


def title_model(matters: Sequence[Matter]) -> Linear:
    texts, wanted = zip(*_examples(matters, random.Random(0)), *_wordings(), strict=True)
    rows = fit.matrix(list(map(titles.features, texts)), 2**16)
    return fit.linear(rows, np.array(wanted, np.float32), 0, 6, 0.4)


def _wordings() -> Iterator[tuple[Sequence[str], list[float]]]:
    """Each line has a good title, and then nearly the same words with a flaw."""
    for good, *flawed in (line.split(" | ") for line in WORDINGS.read_text(encoding="utf-8").splitlines()):
        yield from [(words(good), [1, 1, UNKNOWN])] * len(flawed)
        yield from ((words(each), [0, 0, UNKNOWN]) for each in flawed)


def _examples(matters: Sequence[Matter], rng: random.Random) -> Iterator[tuple[Sequence[str], list[float]]]:
    """With whether each is whole, a statement, and a subject."""
    named = {stem for each in matters for word in words(each.theme) if (stem := term(word))}
    for matter in matters:
        title, points = words(matter.title), [words(each) for each in matter.points[:6]]
        yield title, [1, 1, 0 if len(title) < 4 else UNKNOWN]
        yield words(matter.theme), [1, 0, 1]
        yield from ((each, [1, 0, UNKNOWN]) for each in points if 1 < len(each) <= LONGEST)
        for said in (each for each in (title, *points) if len(each) > 2):
            size = rng.randint(2, min(len(said) - 1, LONGEST))
            start = rng.choice([0, len(said) - size, rng.randint(0, len(said) - size)])
            yield said[start : start + size], [0, 0, UNKNOWN]
            start = rng.randrange(len(said))
            piece = said[start : start + rng.choice([1, 1, 2, 2, 3])]
            if term(piece[0]) and term(piece[-1]) and not named.issuperset(map(term, piece)):
                yield piece, [UNKNOWN, 0, 0]
