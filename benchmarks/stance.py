"""Stance against labelled sentences: a CSV file with `text`, and a `label` such as FOOD#QUALITY:positive|…"""

import csv
import sys
from collections import Counter
from pathlib import Path

from rifflebox.text.embed import load_encoder
from rifflebox.text.models import DEFAULT_MODEL
from rifflebox.text.reader import LearnedReader, Unread

SIDES = {"for": 1, "against": -1}
POLARITIES = {"positive": 1, "neutral": 0, "negative": -1}


def main() -> None:
    polarities, messages = [], []
    with Path(sys.argv[1]).open(encoding="utf-8", newline="") as file:
        for row in csv.DictReader(file):
            if len(labelled := {part.partition(":")[2] for part in row["label"].split("|")}) == 1:
                polarities.append(POLARITIES[labelled.pop()])
                # The set has spaces around apostrophes.
                messages.append(Unread(row["text"].replace(" ' ", "'").replace(" n't", "n't")))
    readings = LearnedReader(load_encoder(DEFAULT_MODEL)).read(messages)
    pairs = Counter(zip(polarities, (SIDES.get(each.stance, 0) for each in readings), strict=True))
    right, opposite = pairs[1, 1] + pairs[-1, -1], pairs[1, -1] + pairs[-1, 1]
    sided = sum(count for (labelled, _), count in pairs.items() if labelled)
    print(f"{pairs.total():,} sentences with one polarity: {(right + pairs[0, 0]) / pairs.total():.1%} right.")
    print(
        f"Of {sided:,} that take a side: {right / sided:.1%} right, {opposite / sided:.1%} opposite, the rest neither."
    )


if __name__ == "__main__":
    main()
