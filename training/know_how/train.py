"""Train the weights that find know-how: python -m training.know_how.train DATA. See training/README.md."""

import argparse
import csv
import random
import re
import zlib
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rifflebox.schemas.vocabulary import WAYS_OF_WORKING
from rifflebox.text.clean import mask_markup, readable
from rifflebox.text.embed import load_encoder
from rifflebox.text.know_how import SURE_OF_A_STEP, SURE_OF_A_WAY
from rifflebox.text.learned import know_how
from rifflebox.text.learned.heads import Head, hashes_of
from rifflebox.text.learned.know_how import LABELS
from rifflebox.text.learned.weights import Floats, Linear, softmax
from rifflebox.text.learned.wording import Wordings, phrases, tokens_in
from rifflebox.text.models import DEFAULT_MODEL
from rifflebox.text.spans import sentences
from rifflebox.text.vectors import unit
from training.reading import examples, fit

HERE, WEIGHTS = Path(__file__).parent, Path(know_how.__file__).with_name(know_how.FILE)
ORDINARY_WRITTEN, ORDINARY_REAL, WATCHED = 5_000, 5_000, 500
MAY_BE_KNOW_HOW = {"context", "fixed"}


class Example(NamedTuple):
    raw: str
    label: str
    steps: Sequence[tuple[int, int]]
    origin: str
    fold: int


def written() -> Iterator[Example]:
    for path in sorted((HERE / "written").glob("*.txt")):
        for line in filter(None, path.read_text(encoding="utf-8").splitlines()):
            label, _, marked = line.partition(" ")
            ends = [each.start() - at for at, each in enumerate(re.finditer("[{}]", marked))]
            if label not in LABELS or len(ends) % 2:
                raise ValueError(f"Unknown label, or an odd brace, in: {line}")
            raw, origin = re.sub("[{}]", "", marked), "written" if path.stem[:2] == "en" else "other languages"
            yield Example(raw, label, _pairs(ends), origin, zlib.crc32(raw.encode()) % examples.FOLDS)


def public(data: Path) -> Iterator[Example]:
    """A line of `labels/` names a message by its CRC-32, and gives a sentence's offsets, its label and its steps'."""
    with (data / "screen_train.csv").open(newline="", encoding="utf-8") as file:
        texts = {zlib.crc32(row["text"].encode()): row["text"] for row in csv.DictReader(file)}
    for path in sorted((HERE / "labels").glob("*.txt")):
        for key, start, stop, label, *ends in map(str.split, path.read_text(encoding="utf-8").splitlines()):
            raw, steps = texts[int(key, 16)][int(start) : int(stop)], _pairs([int(it) - int(start) for it in ends])
            yield Example(raw, label, steps, "posts", int(key, 16) % examples.FOLDS)


def ordinary(data: Path) -> list[Example]:
    """Sentences of the reader's examples, without the background, fixes and support posts that hold know-how."""
    found = [
        Example(message.raw[start:stop], "none", (), "ordinary", message.fold)
        for message in examples.written()
        if not any(tag.labels & MAY_BE_KNOW_HOW for tag in message.tags)
        for start, stop in sentences(message.raw)
    ]
    real = [each for each in examples.public(data) if "reviews" in each.origin and not each.labels & MAY_BE_KNOW_HOW]
    return random.Random(0).sample(found, ORDINARY_WRITTEN) + [
        Example(each.text, "none", (), "ordinary", each.fold) for each in random.Random(0).sample(real, ORDINARY_REAL)
    ]


def vectors_of(given: Sequence[Example]) -> list[Floats]:
    """As the reader has them: each sentence's is the mean of its spans'."""
    spans = load_encoder(DEFAULT_MODEL).spans([each.raw for each in given])
    return [unit(np.sum([each.embedding.common for each in own], axis=0)) for own in spans]


def sentence_model(given: Sequence[Example]) -> tuple[Head, list[str]]:
    """With the phrases that it watches for: the commonest in know-how."""
    uses = Counter(phrase for each in given if each.label != "none" for phrase in sorted(phrases(readable(each.raw))))
    watched = [phrase for phrase, _ in uses.most_common(WATCHED)]
    wordings = Wordings([readable(each.raw) for each in given])
    parts = np.array(vectors_of(given)), wordings.present(hashes_of(watched)), wordings.scores()
    rows = fit.given_to_a_head(*parts)
    labels, origins = np.array([LABELS.index(it.label) for it in given]), np.array([it.origin for it in given])
    is_test = np.array([each.fold == 0 for each in given])
    chances = softmax(_network(rows[~is_test], labels[~is_test])(*parts))
    for origin in np.unique(origins):
        for at, label in enumerate(LABELS[1:], 1):
            least = SURE_OF_A_WAY if label in WAYS_OF_WORKING else SURE_OF_A_STEP
            found, right = (each[is_test & (origins == origin)] for each in (chances[:, at] >= least, labels == at))
            if found.any() or right.any():
                print(f"{origin}, {label}: {(found & right).sum()} of {found.sum()} are right, of {right.sum()} in all")
    return _network(rows, labels), watched


def _network(rows: Floats, labels: NDArray[np.intp]) -> Head:
    wanted = np.eye(len(LABELS), dtype=np.float32)[labels]
    head = fit.head(rows, np.zeros_like(wanted), wanted, len(LABELS), 20)
    return replace(head, trust=np.zeros_like(head.trust))


def step_model(given: Sequence[Example]) -> Linear:
    """It is also given some look-alikes, so that it finds no step in a sentence that only seemed to have one."""
    features, wanted, folds = [], [], []
    for each in given:
        tokens, words = tokens_in(mask_markup(each.raw), 0, len(each.raw))
        inside = [any(start <= token.start() < stop for start, stop in each.steps) for token in tokens]
        features += know_how.of_tokens(words)
        wanted += [(np.nan, now) if was else (now, np.nan) for was, now in zip([False, *inside], inside, strict=False)]
        folds += [each.fold] * len(tokens)
    rows, targets, is_test = fit.matrix(features, 2**16), np.array(wanted, np.float32), np.array(folds) == 0
    trial = fit.linear(rows[~is_test], targets[~is_test], 0, 10, 0.7)
    for origin in sorted({each.origin for each in given}):
        tests = [each for each in given if each.fold == 0 and each.origin == origin and each.steps]
        found = [know_how.steps(it.raw, 0, len(it.raw), trial) for it in tests]
        exact = sum(len(set(own) & set(each.steps)) for own, each in zip(found, tests, strict=True))
        print(f"{origin}, steps: {exact} of {sum(map(len, found))} are exact, of {sum(len(it.steps) for it in tests)}")
    return fit.linear(rows, targets, 0, 10, 0.7)


def _pairs(ends: Sequence[int]) -> list[tuple[int, int]]:
    return list(zip(ends[::2], ends[1::2], strict=True))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds screen_train.csv and reading/")
    data = parser.parse_args().data
    labelled = [*written(), *public(data)]
    known = {readable(each.raw) for each in labelled} | {""}
    given = labelled + [each for each in ordinary(data) if readable(each.raw) not in known]
    network, watched = sentence_model(given)
    parts = {
        "sentences": {key: each.astype(np.float16) for key, each in asdict(network).items()},
        "words": {"watched": watched},
        "steps": asdict(
            step_model([it for at, it in enumerate(labelled) if it.steps or (it.label == "none" and at % 2)])
        ),
    }
    np.savez_compressed(WEIGHTS, **{f"{part}.{key}": it for part, each in parts.items() for key, it in each.items()})
    print(f"Wrote {WEIGHTS.name}, {WEIGHTS.stat().st_size:,} bytes, from {len(given):,} sentences.")


if __name__ == "__main__":
    main()
