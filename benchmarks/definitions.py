"""How well a defined concept finds its matter, with and without marks: python -m benchmarks.definitions DATA STREAM.

The stream's keyed messages are run. Each common matter is defined by its title in the codebook, and the key then
answers the borderline cases that Rifflebox shows.
"""

import argparse
import csv
from collections import defaultdict
from pathlib import Path
from statistics import mean
from tempfile import TemporaryDirectory

from rifflebox import Rifflebox
from rifflebox.schemas import Selection

FEWEST, ROUNDS, GOOD = 15, 2, 0.8


def read(path: Path) -> list[dict[str, str]]:
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def taught(box: Rifflebox, title: str, wanted: set[str]) -> list[tuple[float, float]]:
    """Its precision and recall before any mark, and after all. The store is left as it was."""

    def figures() -> tuple[float, float]:
        found = {each.id for each in box.messages(selection=Selection(concepts=(defined.id,)))}
        return len(found & wanted) / max(len(found), 1), len(found & wanted) / len(wanted)

    defined = shown = box.define(title)
    before = figures()
    for _ in range(ROUNDS):
        marks = {each.quote.ref: each.quote.event in wanted for each in shown.borderline}
        shown = box.teach(
            defined.id, right=[it for it in marks if marks[it]], wrong=[it for it in marks if not marks[it]]
        )
    after = figures()
    if defined.change:
        box.undo(defined.change.id)
    return [before, after]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds streams/ and matters/")
    parser.add_argument("stream", help="such as threads_reviews")
    given, members = parser.parse_args(), defaultdict(set)
    key = {row["id"]: row["matters"].split("|") for row in read(given.data / f"matters/{given.stream}.key.csv")}
    for message, names in key.items():
        for name in names:
            members[name].add(message)
    book = read(given.data / f"matters/{given.stream}.codebook.csv")
    with TemporaryDirectory() as folder, Rifflebox(folder) as box:
        box.admit(row for row in read(given.data / f"streams/{given.stream}.csv") if row["id"] in key)
        box.consolidate(flush=True)
        found = [taught(box, it["title"], members[it["matter"]]) for it in book if len(members[it["matter"]]) >= FEWEST]
    for when, figures in zip(("With no marks", f"With {10 * ROUNDS} marks"), zip(*found, strict=True), strict=True):
        precision, recall = map(mean, zip(*figures, strict=True))
        good = sum(min(each) >= GOOD for each in figures)
        print(
            f"{when}: precision {precision:.0%}, recall {recall:.0%}; {good} of {len(figures)} reach {GOOD:.0%} in both"
        )


if __name__ == "__main__":
    main()
