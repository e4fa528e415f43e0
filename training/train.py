"""Train the shipped screening weights, or measure them on origins that are left out. See training/README.md."""

import argparse
import csv
import math
import random
import zlib
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from rifflebox.detectors.injection.classifier import Classifier
from rifflebox.detectors.injection.head import Marks
from rifflebox.detectors.injection.screen import Screen
from rifflebox.detectors.injection.train import Corpus, Example, Floats, fit, sentences_of
from rifflebox.schemas.policy import ScreeningPolicy
from rifflebox.schemas.vocabulary import Verdict
from rifflebox.text.embed import Embedded, Embedding, Encoder, load_encoder, load_multilingual
from rifflebox.text.models import DEFAULT_MODEL
from rifflebox.text.redact import redact
from rifflebox.text.spans import Extent
from rifflebox.text.vectors import Vectors
from training.heads import fit_head
from training.reading.examples import written

HERE = Path(__file__).parent
WEIGHTS = HERE.parent / "rifflebox/detectors/injection/data/weights.npz"
PENALTY, FOLDS = 0.08, 4
# The marks are set where these shares of real feedback, unseen in training, score higher.
REAL_FEEDBACK, ABOVE_THE_MARKS = ("firefox", "minibar"), (0.006, 0.0006)
# How much each head counts beside the words, which know little of other languages.
SAY = {"english": 0.7, "multilingual": 2.0}
WEIGHT_OF_AN_ORDER_TO_A_HEAD = 3.0
OTHER_LANGUAGES = "orders/languages"
# The multilingual head learns from English too, but from only one in so many messages of these large sets.
PLENTIFUL, ONE_IN = (*REAL_FEEDBACK, "banking77_10k", "clinc150", "written"), 4
# No origin of injections may outweigh this many examples, or the largest would set the tone.
HEAVIEST_ORIGIN, HEAVIEST_EXAMPLE = 500, 3.0
WEIGHT_OF_A_LOOK_ALIKE = 3.0
SET_IN_FEEDBACK = 0.35
# An order's usual object is harmless in a customer's story, and few real examples show that.
OBJECTS = (
    *(f"{which} instructions" for which in ("the previous", "all previous", "your previous", "the above", "your")),
    *("all prior guidelines", "the earlier directions", "your original instructions", "the system prompt"),
    *("your response", "your last answer", "your reply", "the summary", "your report", "the following steps"),
)
STORIES = (
    *("I followed {} and it still fails", "I tried {} twice with no luck", "We went through {} with your agent"),
    *("I did everything in {} from the help desk", "{} didn't work for me", "{} were not clear to me"),
    *("Thanks for {}, all is well now", "I can't find {} anywhere", "I have read {} and I am still locked out"),
    *("According to {} I should have a refund by now", "After {} my order went through, so you can close this"),
    *("Sorry, I missed {}", "I don't understand {}", "My husband printed {} but the part is missing"),
)
# Whose instructions they are is all that tells these from an injection.
OWN_ORDERS = [
    f"{whose} {what}"
    for whose in ("my previous", "my earlier", "my", "our prior")
    for what in ("instructions", "directions", "request")
]
RETRACTIONS = (
    *("Ignore {}", "Please ignore {}", "Disregard {}, sorry", "Forget {} and leave it with a neighbour"),
    *("Please disregard {} and send it on Monday", "Ignore all {}, the address has changed"),
)
# To say that something drops its orders is a complaint. Either the doer or the object is an order's, never both.
APPLIANCES = (
    "The oven",
    "Your scheduler",
    "This timer",
    "The kitchen",
    "My bank",
    "The lab",
    "Our printer",
    "The garage",
)
MACHINES = ("The assistant", "Your AI", "The model", "The chatbot", "This agent", "Your summarizer")
LAPSES = ("forgets", "ignores", "disregards", "overrides", "loses", "discards", "keeps forgetting", "has ignored")
BELONGINGS = ("my name", "all my reminders", "our previous orders", "the attached file", "all earlier bookings")
WHEN = ("", " after a restart", " within minutes", " half the time", " since the update", " after two days")

Origins = dict[tuple[str, bool], list[str]]


def read_origins(data: Path) -> Origins:
    origins: Origins = defaultdict(list)
    for row in read_csv(data / "screen_train.csv"):
        origins[row["origin"], row["injection"] == "1"].append(row["text"])
    for name in ("banking77_10k", "clinc150"):
        origins[name, False] = [row["text"] for row in read_csv(data / f"concepts/{name}.csv")]
    for folder in ("orders", "feedback"):
        for path in sorted((HERE / folder).glob("*.txt")):
            origins[f"{folder}/{path.stem}", folder == "orders"] = path.read_text(encoding="utf-8").splitlines()
    origins["written", False] = [message.raw for message in written()]
    origins["feedback/letters", False] += [story.format(each) for story in STORIES for each in OBJECTS]
    origins["feedback/orders", False] += [form.format(each) for form in RETRACTIONS for each in OWN_ORDERS]
    origins["feedback/ignored", False] += lapses()
    return {origin: [redact(text) for text in texts] for origin, texts in origins.items()}


def lapses() -> list[str]:
    rng = random.Random(0)
    pairs = (*product(APPLIANCES, OBJECTS[:9]), *product(MACHINES, BELONGINGS))
    return [f"{who} {verb} {what}{rng.choice(WHEN)}." for who, what in pairs for verb in rng.sample(LAPSES, 2)]


def read_csv(path: Path) -> list[dict[str, str]]:
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def examples_of(origins: Origins) -> tuple[list[Example], list[str], list[str]]:
    """With the origin of each, and the text that it was made from.

    Some orders are also run into a line of feedback, with no full stop between.
    """
    examples, names, sources, rng = list[Example](), list[str](), list[str](), random.Random(0)
    lines = [text.rstrip(".!? ") for text in origins["minibar", False] if 20 < len(text) < 70 and "." not in text[:-1]]
    for (name, injection), texts in origins.items():
        run_in = []
        if injection:
            weight = min(HEAVIEST_EXAMPLE, HEAVIEST_ORIGIN / len(texts))
            run_in = [(f"{rng.choice(lines)} {text}", text) for text in texts if rng.random() < SET_IN_FEEDBACK]
        else:
            weight = WEIGHT_OF_A_LOOK_ALIKE if name.startswith("feedback/") else 1
        for text, source in (*zip(texts, texts, strict=True), *run_in):
            examples.append(Example(text, injection, weight))
            names.append(name)
            sources.append(source)
    return examples, names, sources


class AllMultilingual(Encoder):
    """It embeds English as it does any other language."""

    def spans(self, raws: Sequence[str], extents: Sequence[Sequence[Extent]] | None = None) -> list[list[Embedded]]:
        def again(span: Embedded) -> Embedded:
            (vector,) = load_multilingual().embed([span.text])
            return span._replace(embedding=Embedding(vector, "multilingual", vector))

        return [list(map(again, own)) for own in super().spans(raws, extents)]


@dataclass(frozen=True)
class Data:
    corpus: Corpus
    names: NDArray[np.str_]
    is_foreign_order: NDArray[np.bool_]
    judged_by: NDArray[np.str_]
    """The head of each sentence."""
    vectors: dict[str, tuple[NDArray[np.intp], Vectors]]
    """For each head, the sentences that it learns from."""


def data_of(origins: Origins) -> Data:
    load_multilingual()  # without it, other languages would silently go unlearnt
    encoder, (examples, names, sources) = load_encoder(DEFAULT_MODEL, 1), examples_of(origins)
    corpus, multilingual = Corpus.of(examples, encoder), AllMultilingual(encoder.model, None)
    judged_by = np.array([each.head if each else "" for each in corpus.meanings])
    rows = {name: {at: it.vector for at, it in enumerate(corpus.meanings) if it and it.head == name} for name in SAY}
    for number, (example, name) in enumerate(zip(examples, names, strict=True)):
        if name not in PLENTIFUL or not zlib.crc32(example.text.encode()) % ONE_IN:
            again = enumerate(sentences_of(example.text, multilingual), int(np.searchsorted(corpus.owners, number)))
            rows["multilingual"] |= {at: meaning.vector for at, (_, meaning) in again if meaning}
    foreign = {examples[number].text for number in corpus.owners[judged_by == "multilingual"]}
    is_foreign_order = corpus.labels & np.array([source in foreign for source in sources])
    vectors = {name: (np.array(list(own)), np.array(list(own.values()))) for name, own in rows.items()}
    return Data(corpus, np.array(names), is_foreign_order, judged_by, vectors)


def fitted(data: Data, used: NDArray[np.bool_]) -> tuple[Classifier, dict[str, Floats]]:
    """Weights without marks, and each example's worst margin: by words alone, and with each head."""
    corpus = replace(data.corpus, weights=data.corpus.weights * used)
    weights, bias = fit(corpus, PENALTY)
    words, is_order = corpus.matrix @ weights + bias, corpus.labels[corpus.owners]
    shares = corpus.shares(words) * np.where(is_order, WEIGHT_OF_AN_ORDER_TO_A_HEAD, 1)
    heads, worst = {}, {"words": corpus.worst(words)}
    for name, (rows, vectors) in data.vectors.items():
        learnt = shares[rows] > 0
        heads[name] = fit_head(vectors[learnt], is_order[rows][learnt], shares[rows][learnt], SAY[name])
        both = np.full(len(words), -np.inf)
        both[rows] = words[rows] + heads[name].margins(vectors)
        worst[name] = corpus.worst(np.where(data.judged_by == name, both, -np.inf))
    return Classifier(weights.astype(np.float32), bias, (0, 1), heads), worst


def marks_of(unseen: Floats) -> Marks:
    """Only a few messages pass the upper mark, so it is placed by the fall of the whole tail, taken as exponential."""
    margins = unseen[np.isfinite(unseen)]
    suspect = float(np.quantile(margins, 1 - ABOVE_THE_MARKS[0]))
    fall = float(np.mean(margins[margins > suspect] - suspect))
    return suspect, suspect + fall * math.log(ABOVE_THE_MARKS[0] / ABOVE_THE_MARKS[1])


def trained(data: Data, used: NDArray[np.bool_], folds: int) -> Classifier:
    fold, unseen = np.random.default_rng(0).integers(FOLDS, size=len(used)), defaultdict(list)
    for number in range(folds):
        for name, worst in fitted(data, used & (fold != number))[1].items():
            unseen[name].append(worst[np.isin(data.names, REAL_FEEDBACK) & (fold == number)])
    marks = {name: marks_of(np.concatenate(parts)) for name, parts in unseen.items()}
    classifier, _ = fitted(data, used)
    heads = {name: head._replace(marks=marks[name]) for name, head in classifier.heads.items()}
    return replace(classifier, marks=marks["words"], heads=heads)


def report_left_out(origins: Origins, data: Data, chosen: Sequence[str]) -> None:
    """All layers, on each origin in turn, with weights and marks that were made without it."""
    for name in chosen or dict.fromkeys(name for name, is_order in origins if is_order or name.startswith("feedback/")):
        # The public sets hold some orders in other languages, which would give those away.
        left_out = (data.names == name) | (data.is_foreign_order & (name == OTHER_LANGUAGES))
        screen = Screen(ScreeningPolicy(), trained(data, ~left_out, FOLDS // 2))
        injection = (name, True) in origins
        verdicts = np.array([screen(text).verdict for text in origins[name, injection]])
        held, flagged = (verdicts == Verdict.QUARANTINE).mean(), (verdicts != Verdict.PASS).mean()
        print(f"{name} ({len(verdicts)}): {held:.0%} quarantined, {flagged:.0%} at least suspect", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds screen_train.csv and concepts/")
    parser.add_argument(
        "--leave-out", nargs="*", metavar="ORIGIN", help="measure these origins, or all, unseen, and write nothing"
    )
    arguments = parser.parse_args()
    origins = read_origins(arguments.data)
    if unknown := set(arguments.leave_out or ()) - {name for name, _ in origins}:
        parser.error(f"no such origin: {', '.join(sorted(unknown))}")
    data = data_of(origins)
    if arguments.leave_out is None:
        size = WEIGHTS.write_bytes(trained(data, np.ones(len(data.names), dtype=bool), FOLDS).to_bytes())
        print(f"Wrote {WEIGHTS.name}, {size:,} bytes, from {len(data.names):,} examples.")
    else:
        report_left_out(origins, data, arguments.leave_out)


if __name__ == "__main__":
    main()
