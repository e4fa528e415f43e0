"""Themes and their concepts as rectangles whose areas follow their messages. Places are in percent."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from rifflebox.schemas.digest import Theme, ThemePart

# In pixels, as the style sheet draws them: a theme's heading, and the least that can hold a title and a count.
_HEADING, _READABLE_THEME, _READABLE_CONCEPT = 26, 12_000, 3_200
_FOR_TEXT = 1.6  # words need a rectangle that is this much wider than it is tall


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
    fitting = [n for n in range(1, len(sizes) + 1) if sizes[n - 1] / sum(sizes[:n]) * width * height >= _READABLE_THEME]

    def in_percent(box: Box) -> Box:
        return Box(*(round(100 * it / whole, 3) for it, whole in zip(box, (width, height) * 2, strict=True)))

    plots = []
    for theme, box in zip(themes, _squarified(sizes[: len(fitting)], Box(0, 0, width, height)), strict=False):
        body = box._replace(y=box.y + _HEADING, height=max(box.height - _HEADING, 1))
        whole = sum(each.messages for each in theme.concepts) + theme.other
        least = _READABLE_CONCEPT / (body.width * body.height) * whole
        shown = [each for at, each in enumerate(theme.concepts) if not at or each.messages >= least]
        parts = [each.messages for each in shown]
        boxes = _squarified([*parts, *filter(None, [whole - sum(parts)])], body)
        plots.append(Plot(theme, in_percent(box), list(zip([*shown, None], map(in_percent, boxes), strict=False))))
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
