"""How often a complaint leads to the right file.

    python -m benchmarks.code sample FOLDER            # messages to write complaints about
    python -m benchmarks.code score FOLDER COMPLAINTS  # JSON Lines of `text`, `style` and `path`, which may be null
    python -m benchmarks.code stray FOLDER FILE        # a CSV of feedback about another product

The sample is drawn from the files' lines with a pattern, so it owes nothing to the map. The complaints go through
admission, with its redaction and screening, as any feedback does.
"""

import argparse
import csv
import json
import random
import re
import tempfile
from collections import Counter
from pathlib import Path

from rifflebox import Rifflebox
from rifflebox.insights.code.quotes import Texts
from rifflebox.text.clean import readable

REPORTS = re.compile(r"\b(?:raise|throw new) [\w.]+\(|(?:[eE]rror|[wW]arn(?:ing)?|reject)\(")
WORDS = re.compile(r"""["'`][^"'`\n]*[A-Za-z]+ [A-Za-z]+""")
NOT_THE_PRODUCT = {"tests", "benchmarks", "training", "docs", "templates", "node_modules"}


def sample(folder: Path, count: int, seed: int) -> None:
    found = []
    for file in sorted(each for each in folder.rglob("*") if each.suffix in (".py", ".js", ".ts", ".tsx")):
        path = file.relative_to(folder)
        if NOT_THE_PRODUCT.isdisjoint(path.parts) and not path.parts[0].startswith("."):
            lines = file.read_text(encoding="utf-8").splitlines()
            starts = (at for at, line in enumerate(lines) if REPORTS.search(line))
            found += [(path, at + 1, lines[at : at + 4]) for at in starts if WORDS.search(" ".join(lines[at : at + 2]))]
    for path, number, lines in random.Random(seed).sample(found, min(count, len(found))):
        print(f"{path}:{number}  {' '.join(' '.join(lines).split())[:330]}")


def score(folder: Path, file: Path, commit: str) -> None:
    complaints = [json.loads(line) for line in file.read_text(encoding="utf-8").splitlines()]
    asked, first, among_three = Counter(), Counter(), Counter()
    with tempfile.TemporaryDirectory() as store, Rifflebox(store) as box:
        box.map_code(str(folder), commit=commit)
        box.admit([{"id": f"m{at}", "author": f"a{at}", "text": it["text"]} for at, it in enumerate(complaints)])
        box.consolidate(flush=True)
        for at, it in enumerate(complaints):
            paths = list(dict.fromkeys(each.symbol.id.split(":")[1] for each in box.locate(f"m{at}").places)) or [None]
            for group in (it["style"], *["ALL THAT QUOTE"] * bool(it["path"])):
                asked[group] += 1
                first[group] += paths[0] == it["path"]
                among_three[group] += it["path"] in paths[:3]
            if paths[0] != it["path"]:
                print(f"Wanted {it['path']}, got {paths[:3]}: {it['text'][:160]!r}")
    for group in sorted(asked):
        print(f"{group:16} {asked[group]:3} asked, {first[group]:3} first, {among_three[group]:3} in the first three")


def stray(folder: Path, file: Path, count: int, seed: int) -> None:
    with file.open(encoding="utf-8") as rows:
        messages = random.Random(seed).sample([row["text"] for row in csv.DictReader(rows)], count)
    with tempfile.TemporaryDirectory() as store, Rifflebox(store) as box:
        box.map_code(str(folder))
        texts = Texts({each.target for each in box.code() if each.type == "shows"})
    print(f"{sum(bool(texts.quoted_in(readable(each))) for each in messages)} of {count} lead to the code.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("step", choices=["sample", "score", "stray"])
    parser.add_argument("folder", type=Path)
    parser.add_argument("complaints", type=Path, nargs="?")
    parser.add_argument("--count", type=int, default=30)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--commit", default="HEAD")
    given = parser.parse_args()
    if given.step == "sample":
        sample(given.folder, given.count, given.seed)
    elif given.step == "stray":
        stray(given.folder, given.complaints, given.count, given.seed)
    else:
        score(given.folder, given.complaints, given.commit)
