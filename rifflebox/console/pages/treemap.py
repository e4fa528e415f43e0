"""Themes as rectangles whose areas follow their messages. Places are in percent.

A theme's concepts are bands of its whole width, since a title needs a line and not a square.
"""

from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

from rifflebox.schemas.digest import Theme, ThemePart

# In pixels, as the style sheet draws them: a theme's heading, a line of text, and the least area that is of use.
_HEADING, _LINE, _READABLE = 28, 20, 26_000
_FOR_TEXT = 1.3  # words need a rectangle that is this much wider than it is tall


class Box(NamedTuple):
    x: float
    y: float
    width: float
    height: float


class Plot(NamedTuple):
    theme: Theme
    box: Box
    tiles: list[tuple[ThemePart | None, Box]]
    """None stands for the concepts that are too small to read, and the messages in no concept."""


def treemap(themes: Sequence[Theme], width: int, height: int) -> list[Plot]:
    """As many of the largest as can be read at about this size."""
    sizes = [each.messages for each in themes if each.messages]
    fitting = [n for n in range(1, len(sizes) + 1) if sizes[n - 1] / sum(sizes[:n]) * width * height >= _READABLE]

    def in_percent(box: Box) -> Box:
        return Box(*(round(100 * it / whole, 3) for it, whole in zip(box, (width, height) * 2, strict=True)))

    plots = []
    for theme, box in zip(themes, _squarified(sizes[: len(fitting)], Box(0, 0, width, height)), strict=False):
        room, whole = max(box.height - _HEADING, _LINE), sum(each.messages for each in theme.concepts) + theme.other
        shown = [each for at, each in enumerate(theme.concepts) if not at or each.messages / whole * room >= _LINE]
        cuts = [0, *accumulate(max(each.messages / whole * room, _LINE) for each in shown), room]
        bands = [box._replace(y=box.y + _HEADING + a, height=b - a) for a, b in pairwise(cuts) if b - a >= 1]
        plots.append(Plot(theme, in_percent(box), list(zip([*shown, None], map(in_percent, bands), strict=False))))
    return plots


def _squarified(sizes: Sequence[int], room: Box) -> Iterator[Box]:
    """Strips along the shorter side, each grown while that makes its worst rectangle better."""
    while sizes:
        count = 1
        while count < len(sizes) and _worst(_strip(sizes, count + 1, room)[0]) <= _worst(_strip(sizes, count, room)[0]):
            count += 1
        boxes, room = _strip(sizes, count, room)
        sizes = sizes[count:]
        yield from boxes


def _strip(sizes: Sequence[int], count: int, room: Box) -> tuple[list[Box], Box]:
    """The first `count` side by side, and the room that they leave."""
    own = sum(sizes[:count])
    depth, cuts = own / sum(sizes), [(sum(sizes[:at]) / own, sizes[at] / own) for at in range(count)]
    x, y, width, height = room
    if width >= _FOR_TEXT * height:
        boxes = [Box(x, y + start * height, depth * width, part * height) for start, part in cuts]
        return boxes, Box(x + depth * width, y, (1 - depth) * width, height)
    boxes = [Box(x + start * width, y, part * width, depth * height) for start, part in cuts]
    return boxes, Box(x, y + depth * height, width, (1 - depth) * height)


def _worst(boxes: Sequence[Box]) -> float:
    shapes = (each.width / each.height / _FOR_TEXT for each in boxes)
    return max(max(shape, 1 / shape) for shape in shapes)
