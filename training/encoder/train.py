"""Tune the default model to feedback: python -m training.encoder.train DATA. See training/README.md."""

import argparse
import random
from collections.abc import Iterator, Sequence
from itertools import cycle, islice
from pathlib import Path

import numpy as np
import torch
from huggingface_hub import snapshot_download
from torch import Tensor
from torch.nn import functional

from rifflebox.text.learned.heads import JUDGED
from rifflebox.text.learned.wording import CLASSES, OUTPUTS
from rifflebox.text.models import BASE_MODEL, TUNING
from training.encoder import examples
from training.encoder.examples import Matter
from training.encoder.network import WIDTH, Network
from training.reading import examples as reading

EPOCHS, RATE, WARM_UP, TEMPERATURE = 3, 0.002, 20, 0.07
WEIGHT_OF_THEMES, WEIGHT_OF_READING = 0.2, 1.0
# A large scale lets the labels be read from faint directions, so that they bend the space little.
SCALE_OF_READING, READ_IN_A_STEP = 20, 40
POINTS_IN_A_PART, MOST_OF_A_MATTER, PARTS_IN_A_BATCH = 3, 30, 44
ONE_PRODUCT_IN = 20
# Going part of the way back to the base model keeps more of what it knew of real people's writing.
SHARE_KEPT = 0.6


def batches(
    products: Sequence[list[Matter]], origins: Sequence[list[Matter]], rng: random.Random
) -> list[list[Matter]]:
    """Each is about one product, so that a point's rivals share its words."""
    found = []
    for matters in products:
        shuffled = [each._replace(points=rng.sample(each.points, len(each.points))) for each in matters]
        found += [[each._replace(points=each.points[half::2]) for each in shuffled] for half in (0, 1)]
    for matters in origins:
        parts = [part for each in matters for part in _parts(each, rng)]
        places = {theme: [rng.random() for _ in range(3)] for theme in sorted({each.theme for each in parts})}
        parts.sort(key=lambda each: rng.choice(places[each.theme]))
        found += [parts[at : at + PARTS_IN_A_BATCH] for at in range(0, len(parts), PARTS_IN_A_BATCH)]
    rng.shuffle(found)
    return found


def _parts(matter: Matter, rng: random.Random) -> Iterator[Matter]:
    points = rng.sample(matter.points, min(len(matter.points), MOST_OF_A_MATTER))
    for at in range(0, len(points), POINTS_IN_A_PART):
        yield matter._replace(points=points[at : at + POINTS_IN_A_PART])


def grouping_loss(network: Network, batch: Sequence[Matter]) -> Tensor:
    """A point is to be nearest its matter's other points and title, and next nearest its theme's and their name."""
    themes, titles = (list(dict.fromkeys(getattr(each, name) for each in batch)) for name in ("theme", "title"))
    members = {(text, it.title): it.theme for it in batch for text in (it.title, *it.points)}
    vectors, names = network([*(text for text, _ in members), *themes]).split([len(members), len(themes)])
    matter = torch.tensor([titles.index(title) for _, title in members])
    theme = torch.tensor([themes.index(each) for each in members.values()])
    scores, same_matter, same_theme = (
        vectors @ vectors.T / TEMPERATURE,
        matter[:, None] == matter,
        theme[:, None] == theme,
    )
    by_matter = _ranking_loss(scores, same_matter & ~torch.eye(len(members), dtype=torch.bool), ~same_matter)
    by_theme = _ranking_loss(scores, same_theme & ~same_matter, ~same_theme & ~same_matter)
    return by_matter + WEIGHT_OF_THEMES * (by_theme + functional.cross_entropy(vectors @ names.T / TEMPERATURE, theme))


def _ranking_loss(scores: Tensor, near: Tensor, far: Tensor) -> Tensor:
    rivals = scores.masked_fill(~far, -1e4).logsumexp(dim=1, keepdim=True)
    return ((functional.softplus(rivals - scores) * near).sum(dim=1) / near.sum(dim=1).clamp(min=1)).mean()


def reading_loss(network: Network, head: torch.nn.Linear, points: Sequence[reading.Point]) -> Tensor:
    """So that the vectors hold what the reader's heads must find in them. This head is thrown away."""
    scores = head(SCALE_OF_READING * network([each.text for each in points]))
    wanted, count = (
        torch.tensor([[float(it in each.labels) for it in OUTPUTS[:JUDGED]] for each in points]),
        len(CLASSES),
    )
    flags = functional.binary_cross_entropy_with_logits(scores[:, count:], wanted[:, count:], reduction="sum")
    return functional.cross_entropy(scores[:, :count], wanted[:, :count]) + flags / len(points)


def report(network: Network, products: Sequence[list[Matter]]) -> None:
    right = []
    for matters in products:
        with torch.no_grad():
            vectors = network([text for each in matters for text in each.points])
        matter = torch.tensor([at for at, each in enumerate(matters) for _ in each.points])
        right += (matter[(vectors @ vectors.T).fill_diagonal_(-1).argmax(dim=1)] == matter).tolist()
    print(f"{np.mean(right):.1%} of {len(right):,} held-out points are nearest to one of their own matter.", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds screen_train.csv and reading/")
    data, rng, products = parser.parse_args().data, random.Random(0), examples.written()
    torch.manual_seed(0)
    network = Network(Path(snapshot_download(BASE_MODEL, allow_patterns=["model.safetensors", "tokenizer.json"])))
    held_out, origins = products[::ONE_PRODUCT_IN], examples.public(data)
    taught = [each for each in products if each not in held_out]
    steps = [batch for _ in range(EPOCHS) for batch in batches(taught, origins, rng)]
    # The reader's first fold is its test, so the model must not have seen it.
    points = [each for each in reading.all_points(data) if each.language == "en" and each.fold]
    to_read, head = cycle(rng.sample(points, len(points))), torch.nn.Linear(WIDTH, JUDGED)
    weights = [*network.tuning.values(), *head.parameters()]
    optimiser = torch.optim.AdamW(weights, RATE)
    report(network, held_out)
    for number, batch in enumerate(steps):
        optimiser.param_groups[0]["lr"] = RATE * min((number + 1) / WARM_UP, 1 - number / len(steps))
        optimiser.zero_grad()
        losses = grouping_loss(network, batch), reading_loss(network, head, list(islice(to_read, READ_IN_A_STEP)))
        (losses[0] + WEIGHT_OF_READING * losses[1]).backward()
        torch.nn.utils.clip_grad_norm_(weights, 1)
        optimiser.step()
        if not number % 50:
            print(f"Step {number} of {len(steps)}: grouping {losses[0].item():.2f}, reading {losses[1].item():.2f}")
    for name in (name for name in network.tuning if name.endswith(".up")):
        network.tuning[name] = network.tuning[name] * SHARE_KEPT
    report(network, held_out)
    np.savez_compressed(TUNING, **{name: each.detach().half().numpy() for name, each in network.tuning.items()})
    print(f"Wrote {TUNING.name}, {TUNING.stat().st_size:,} bytes.")


if __name__ == "__main__":
    main()
