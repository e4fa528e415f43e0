"""The earlier mail that a reply quotes, which is not what its sender came to say."""

import re
from collections.abc import Sequence

import quotequail

from rifflebox.text.clean import mask_markup

_LINE = re.compile(r"[^\s\x00][^\n]*+")
_MAY_OPEN_A_QUOTE = re.compile(r"^>|:$|^[^:]{1,10}:(?!/)")
_FORWARDED = re.compile(r"\s*fwd?:", re.IGNORECASE)
# quotequail takes quadratic time in both.
_MOST_LINES, _LONGEST_LINE = 200, 200


def quoted(raw: str) -> bytearray:
    """For each character, whether it is in quoted mail."""
    marks = bytearray(len(raw))
    lines = list(_LINE.finditer(mask_markup(raw)))
    if len(lines) > 1 and len(found := _quoted(lines)) < len(lines):
        for each in found:
            marks[each.start() : each.end()] = b"\1" * len(each[0])
    return marks


def _quoted(lines: Sequence[re.Match[str]]) -> Sequence[re.Match[str]]:
    """A mail that is only passed on is the feedback itself."""
    shown = [line[0].replace("\x00", "").strip()[:_LONGEST_LINE] for line in lines[:_MOST_LINES]]
    if not any(map(_MAY_OPEN_A_QUOTE.search, shown)) or _FORWARDED.match(shown[0]):
        return ()
    # Only a line with an address is joined to the next, as a header that was wrapped.
    parts = quotequail.unwrap("".join(line + ("\n" if "<" in line else "\n\n") for line in shown)) or {}
    above, below = (len(_LINE.findall(parts.get(name, ""))) for name in ("text_top", "text_bottom"))
    marked = [line for line in lines[above:] if line[0].startswith(">")]
    if parts.get("type") == "forward":
        return lines[above:] if above and {"from", "subject"} <= parts.keys() else ()
    if marked and parts:  # its sender may answer between the quoted lines, or below them
        return [*lines[above : lines.index(marked[0])], *marked]
    return lines[above:] if "from" in parts and not below else ()
