"""Train the reader's shipped weights: python -m training.reading.train DATA. See training/README.md."""

import argparse
import os
import random
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from rifflebox.text.learned import cuts, wording
from rifflebox.text.learned.heads import JUDGED, Head, hashes_of, probabilities
from rifflebox.text.learned.weights import Floats, Linear, softmax
from rifflebox.text.models import DEFAULT_MODEL, MULTILINGUAL_MODEL, load_model
from rifflebox.text.spans import sentences
from rifflebox.text.vectors import PROBE, pack, ridge
from rifflebox.text.words import NOT_WORDS, words
from training.encoder import examples as sorted_points
from training.reading import examples, fit
from training.reading.examples import FOLDS, Message, Point
from training.reading.titles import title_model

WEIGHTS = Path(wording.__file__).with_name("weights.npz")
CLASSES, WATCHED, ANCHORS, CLAIMS = len(wording.CLASSES), 500, 2_500, 100


def targets(points: Sequence[Point]) -> Floats:
    def row(point: Point) -> list[bool]:
        labels = [name in point.labels for name in wording.OUTPUTS[:JUDGED]]
        return [*labels, point.language != "en", point.language == "hi_latin"]

    return np.array(list(map(row, points)), np.float32)


def wording_models(points: Sequence[Point]) -> tuple[Linear, list[Linear], Floats]:
    """The model, one without each fold, and each point's scores from the one that has not seen it.

    What is built on the wording's scores must learn how far to trust them on new text.
    """
    rows = fit.matrix([wording.features(each.text) for each in points], 2**17)
    wanted, folds = targets(points), np.array([each.fold for each in points])
    *without, whole = (fit.linear(rows[folds != at], wanted[folds != at], CLASSES, 5, 0.6) for at in range(FOLDS + 1))
    unseen = np.zeros_like(wanted)
    for at, model in enumerate(without):
        unseen[folds == at] = rows[folds == at] @ (model.steps * model.step) + model.bias
    return whole, without, unseen


def head_for(name: str, points: Sequence[Point], vectors: Floats, unseen: Floats) -> tuple[Head, list[str]]:
    """With the phrases that it watches for: the commonest, on which the meaning of the rest so often turns."""
    phrases = [wording.phrases(each.text) for each in points]
    uses = Counter(chain.from_iterable(map(sorted, phrases)))
    watched = [phrase for phrase, _ in uses.most_common(WATCHED)]
    marks = wording.Wordings([each.text for each in points]).present(hashes_of(watched))
    given = fit.given_to_a_head(vectors, marks, unseen)
    wanted, is_test = targets(points)[:, :JUDGED], np.array([each.fold == 0 for each in points])
    trial = fit.head(given[~is_test], unseen[~is_test], wanted[~is_test], CLASSES, 16)
    for judge, scores in (("wording alone", unseen), (f"{name} head", trial(vectors, marks, unseen))):
        chances, labels = probabilities(scores[is_test]), wanted[is_test] > 0
        chosen = np.hstack(
            [np.eye(CLASSES, dtype=bool)[chances[:, :CLASSES].argmax(axis=1)], chances[:, CLASSES:] > 0.5]
        )
        f1 = 2 * (chosen & labels).sum(axis=0) / (chosen.sum(axis=0) + labels.sum(axis=0))
        right = (chosen & labels)[:, :CLASSES].sum() / len(labels)
        each = ", ".join(f"{label} {score:.2f}" for label, score in zip(wording.OUTPUTS, f1, strict=False))
        print(f"{judge}: {right:.1%} of {len(labels):,} held-out points get their class. F1: {each}", flush=True)
    return fit.head(given, unseen, wanted, CLASSES, 16), watched


def stop_words(points: Sequence[Point]) -> list[str]:
    """Each other language's commonest words, and its short ones that are fairly common, unless English has them."""
    uses, sizes = defaultdict[str, Counter[str]](Counter), Counter[str]()
    for point in (each for each in points if each.origin == "written"):
        uses[point.language].update(set(words(point.text)))
        sizes[point.language] += 1
    english = uses.pop("en")
    return sorted(
        {
            word
            for language, own in uses.items()
            for word, count in own.items()
            if count >= max(4, sizes[language] * (0.005 if len(word) <= 3 else 0.01 if len(word) == 4 else 0.035))
            and len(word) > 1
            and english[word] < min(count, 5)
        }
    )


def openers_in(messages: Sequence[Message]) -> list[str]:
    """The words that open several points with no comma or conjunction before them."""
    uses = Counter[str]()
    for message, sentence in _sentences(messages, ()):
        starts = {tag.start for tag in message.tags}
        joined = {at for gap in sentence.gaps for at in range(gap.before, gap.after + 1)}
        uses.update(
            it
            for at, it in enumerate(sentence.words)
            if at and sentence.tokens[at].start() in starts and at not in joined
        )
    return sorted(word for word, count in uses.items() if count >= 3)


def cutter_for(messages: Sequence[Message], without: Sequence[Linear]) -> cuts.Cutter:
    gaps, kinds, folds, stems, is_stem, openers = [], [], [], [], [], frozenset(openers_in(messages))
    for message, sentence in _sentences(messages, openers):
        tokens, first, stem, model = sentence.tokens, 0, None, without[message.fold]
        for number, (before, after) in enumerate(sentence.gaps):
            tag = next(
                (it for it in message.tags if tokens[before - 1].end() <= it.start <= tokens[after].start()), None
            )
            gaps += cuts.of_gaps(
                [(sentence, number, first)], lambda sides, model=model: model.each(list(map(wording.features, sides)))
            )
            kinds.append(cuts.UNCUT if not tag else cuts.ITEM if tag.stem else cuts.CLAUSE)
            folds.append(message.fold)
            if tag and tag.stem and tag.stem != stem:
                stems += [sentence.of_stem(first, end, before, after) for end in range(first + 1, before)]
                is_stem += [[tokens[end - 1].end() == tag.stem[1]] for end in range(first + 1, before)]
            if tag:
                first, stem = after, tag.stem
    rows, wanted, is_test = fit.matrix(gaps, 2**16), np.eye(3, dtype=np.float32)[kinds], np.array(folds) == 0
    trial = fit.linear(rows[~is_test], wanted[~is_test], 3, 6, 0.15)
    is_cut = softmax(rows[is_test] @ (trial.steps * trial.step) + trial.bias)[:, 0] < 0.5
    right = wanted[is_test, cuts.UNCUT] == 0
    print(f"cuts: {right[is_cut].mean():.0%} are right, and {is_cut[right].mean():.0%} of {right.sum()} are made")
    of_stems = fit.linear(fit.matrix(stems, 2**15), np.array(is_stem, np.float32), 0, 20, 0.5)
    return cuts.Cutter(fit.linear(rows, wanted, 3, 6, 0.15), of_stems, openers)


def _sentences(messages: Sequence[Message], openers: Any) -> Iterator[tuple[Message, cuts.Sentence]]:
    for message in messages:
        yield from ((message, cuts.Sentence.of(message.raw, *each, openers)) for each in sentences(message.raw))


def claim_directions(products: Sequence[Sequence[sorted_points.Matter]]) -> dict[str, Floats]:
    """Those in which the matters of one theme differ most, and the share of each to take off to even them out."""
    within = []
    for matters in products:
        vectors, themes = embedded(DEFAULT_MODEL, [it.title for it in matters]), np.array([it.theme for it in matters])
        within += [vectors[themes == each] - vectors[themes == each].mean(axis=0) for each in np.unique(themes)]
    spreads, directions = np.linalg.eigh(np.cov(np.vstack(within).T))
    damping = 1 - np.sqrt(spreads[-CLAIMS] / spreads[-CLAIMS:])
    return {"claims": directions[:, -CLAIMS:].astype(np.float16), "damping": damping.astype(np.float32)}


def embedded(model: str, texts: Sequence[str]) -> Floats:
    return load_model(model).embed(texts, os.cpu_count() or 1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds screen_train.csv and reading/")
    data = parser.parse_args().data
    messages, points = list(examples.written()), examples.all_points(data)
    titles = title_model(list(chain(*sorted_points.written(), *sorted_points.public(data))))
    whole, without, unseen = wording_models(points)
    cutter, is_english = cutter_for(messages, without), np.array([each.language == "en" for each in points])
    in_english = [each for each in points if each.language == "en"]
    english = embedded(DEFAULT_MODEL, [each.text for each in in_english])
    multilingual = embedded(MULTILINGUAL_MODEL, [each.text for each in points])
    heads = {
        "english": head_for("English", in_english, english, unseen[is_english]),
        "multilingual": head_for("multilingual", points, multilingual, unseen),
    }
    ours = {each.text: at for at, each in enumerate(points) if each.origin == "written" and each.language == "en"}
    ours = {text: at for text, at in ours.items() if not NOT_WORDS.search(text)}
    anchors = random.Random(0).sample(sorted(ours), ANCHORS)
    parts: dict[str, dict[str, Any]] = {
        **{name: asdict(each) for name, each in (("wording", whole), ("gaps", cutter.gaps), ("stems", cutter.stems))},
        **{name: {key: it.astype(np.float16) for key, it in asdict(each).items()} for name, (each, _) in heads.items()},
        "titles": asdict(titles),
        "words": {
            "openers": sorted(cutter.openers),
            "stop": stop_words(points),
            **{name: each[1] for name, each in heads.items()},
        },
        "spaces": {
            **claim_directions(sorted_points.written()),
            "bridge": ridge(multilingual[is_english], english).astype(np.float16),
            "probe": _bytes(pack(embedded(DEFAULT_MODEL, [PROBE])[0])),
            "anchors": _bytes("\n".join(anchors).encode()),
            "anchored": np.array([_bytes(pack(multilingual[ours[text]])) for text in anchors]),
            "crowding": np.square(embedded(DEFAULT_MODEL, anchors).mean(axis=0)).sum(),
        },
    }
    np.savez_compressed(WEIGHTS, **{f"{part}.{key}": it for part, each in parts.items() for key, it in each.items()})
    print(f"Wrote {WEIGHTS.name}, {WEIGHTS.stat().st_size:,} bytes, from {len(points):,} points.")


def _bytes(data: bytes) -> Any:
    return np.frombuffer(data, np.int8)


if __name__ == "__main__":
    main()
