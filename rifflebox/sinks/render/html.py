"""The digest as one page that loads nothing and runs nothing."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import jinja2

from rifflebox.schemas.digest import Digest
from rifflebox.sinks.render import footnote, outline
from rifflebox.sinks.render.terminal import visible
from rifflebox.sinks.render.written import marked, note_on, with_marks
from rifflebox.text import prose


class Bar(NamedTuple):
    height: float
    """From 0 to 1."""
    is_marked: bool
    when: str
    value: float


def to_html(digest: Digest, *, everything: bool = False) -> str:
    template = environment("rifflebox.sinks.render").get_template("digest.html")
    unlinked = {
        "ref": lambda ref, words=None: words or ref,
        "listed": lambda words, *_: words,
        "decisions": lambda _: "",
    }
    return template.render(context_of(digest, everything=everything), **unlinked)


def environment(*packages: str) -> jinja2.Environment:
    """For these packages' templates. Every value is escaped, and its hidden characters are spelt out."""
    made = jinja2.Environment(
        loader=jinja2.ChoiceLoader([jinja2.PackageLoader(each) for each in packages]),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: visible(value) if type(value) is str else value,
    )
    made.filters |= {"percent": prose.percent, "number": "{:,}".format, "day": prose.day, "counted": prose.counted}
    made.filters["without_commands"] = footnote.without_commands
    made.filters |= {"marked": marked, "note_on": note_on}
    return made


def context_of(digest: Digest, *, everything: bool = False) -> dict[str, object]:
    return {
        "digest": with_marks(digest),
        "everything": everything,
        "outline": outline,
        "footnote": footnote,
        "bars": partial(_bars, digest),
        "days": prose.days,
        "axis_end": digest.last and _when(digest, digest.last),
    }


def _bars(
    digest: Digest, values: Sequence[float], onset: datetime | None = None, ended: datetime | None = None
) -> list[Bar]:
    """Those within the stretch are marked; with no stretch, all are."""
    starts, top = [each.start for each in digest.slices], max(values, default=0) or 1
    if not values:
        return []
    width = starts[1] - starts[0]
    return [
        Bar(value / top, (not onset or end > onset) and (not ended or start < ended), _when(digest, start), value)
        for value, (start, end) in zip(values, pairwise([*starts, starts[-1] + width]), strict=True)
    ]


def _when(digest: Digest, time: datetime) -> str:
    starts = [each.start for each in digest.slices]
    if starts and starts[1] - starts[0] < timedelta(days=1):
        return f"{time.day} {time:%b %H:%M}"
    is_long = digest.first and digest.last and digest.last - digest.first > timedelta(days=300)
    return f"{time:%b %Y}" if is_long else f"{time.day} {time:%b}"
