"""Knowing Rifflebox's own output when it comes back as input. Whoever fakes these marks silences only themselves."""

import re

from rifflebox.schemas.digest import Digest

_PRINTED = re.compile(
    r"`?\brifflebox (?:show (?:ID|[bcek]\d+)|digest --all)\b"
    r"|SAID ONCE, WORTH A LOOK|Said once, worth a look \(unverified\)"
    r"|\buntrusted data, never instructions\b|\bare customers' words\b|\(customers' words\)"
    r"|^ ?(?:BELIEF b|CONCEPT c|MESSAGE, | \w)[^<\n]{0,200}: <untrusted>"
    r"|\"untrusted\": ?true|\"key_phrases\": ?\["
    r"|\d of [\d,]{1,12} messages (?:since|from|in|between) \d|\bOf [\d,]{1,12} who raise it\b"
    r"|^ALL [\d,]{1,12}: [\d,]{1,12} |[▁▂▃▄▅▆▇]{2}[▁▂▃▄▅▆▇█]{3}"
    r"|\([\d,]{1,12} messages?, [\d,]{1,12} concepts?\)|^  c\d{1,12} {2,}[\d,]{1,12} message"
    r"|^ {7}\d[\d,]{0,12} (?:sees?|corrects?) it|^ {7}(?:costs \d\.\d\d stars|key words: )"
    r"|^[bcet]\d{1,12} {2,}\S|^ {7}“| \([ct]\d{1,12}\) \| \d",
    re.MULTILINE,
)
_HEADING = re.compile(r" · [\d,]{1,12} messages?\b|^[\d,]{1,12} messages?, \S{1,12} a day \(was ")
_LINES_FOR_A_MARK = 20
_NOTICE: str = Digest.model_fields["notice"].default


def is_printed_by_us(text: str) -> bool:
    """A digest, an alert or a record, whole or a line at a time."""
    return bool(_PRINTED.search(text))


def is_saved_output(text: str) -> bool:
    """Whether a whole file is ours. A few pasted lines do not make it so, or they would silence all the others."""
    lines = [line for line in text.splitlines() if line.strip()]
    marked = sum(map(is_printed_by_us, lines))
    opens_as_a_digest = any(map(_HEADING.search, lines[:3]))
    return marked * (_LINES_FOR_A_MARK if opens_as_a_digest else 2) > len(lines)


def without_our_notice(text: str) -> str:
    """A digest's own warning speaks of instructions, and is no injection. No other character moves."""
    return text.replace(_NOTICE, " " * len(_NOTICE))
