"""What all terminal output shares."""

import os
import re
import unicodedata
from collections.abc import Sequence
from datetime import datetime

from rich.console import Console
from rich.table import Table
from rich.text import Text

from rifflebox.schemas.printable import JOINERS

_BARS = "▁▂▃▄▅▆▇█"
_PIPED_WIDTH = 110
_SELECTOR = re.compile("[\ufe00-\ufe0f\U000e0100-\U000e01ef]")
_FILLERS = "\u115f\u1160\u3164\uffa0"


def make_console(*, stderr: bool = False) -> Console:
    """Markup and emoji codes are off, so that no string can be taken for either."""
    console = Console(stderr=stderr, markup=False, emoji=False, highlight=False)
    if not console.is_terminal and "COLUMNS" not in os.environ:
        console.width = _PIPED_WIDTH
    return console


def visible(text: str) -> str:
    """Spell out controls and hidden characters, which a terminal would obey or not show."""
    if text.isascii() and text.isprintable():
        return text
    text = text.replace("\r\n", "\n")
    return "".join(
        f"<U+{ord(sign):04X}>" if is_hidden(sign, text[at - 1 : at]) else sign for at, sign in enumerate(text)
    )


def one_line(text: str, width: int) -> str:
    line = Text(visible(" ".join(text.split())))
    line.truncate(width, overflow="ellipsis")
    return line.plain


def table(*columns: str, header: bool = True) -> Table:
    """A column whose name starts with ">" is set right, and one that ends with "*" takes the spare width."""
    grid = Table(box=None, pad_edge=False, show_header=header, header_style="bold")
    for column in columns:
        wide = column.endswith("*")
        grid.add_column(
            column.strip(">*"), justify="right" if column[:1] == ">" else "left", no_wrap=not wide, overflow="fold"
        )
    return grid


def sparkline(shares: Sequence[float]) -> str:
    top = max(shares, default=0)
    return "".join(_BARS[round(share / top * (len(_BARS) - 1))] if top else _BARS[0] for share in shares)


def moment(time: datetime | None) -> str:
    return f"{time:%Y-%m-%dT%H:%M:%SZ}" if time else "unknown"


def is_hidden(sign: str, before: str) -> bool:
    if sign in JOINERS:
        return before.isascii() or before in JOINERS
    if _SELECTOR.match(sign):  # one picks how an emoji or ideograph is drawn; a run of them can spell text
        return bool(_SELECTOR.match(before)) or (before.isascii() and sign != "\ufe0f")
    return sign in _FILLERS or (sign not in "\n\t" and unicodedata.category(sign) in ("Cc", "Cf", "Cs", "Zl", "Zp"))
