"""Which characters a name or a label may have."""

import unicodedata

JOINERS = "\u200c\u200d"
"""Persian, Indic scripts and emoji need these to be drawn at all."""
_JOINED = ("Lo", "Mn", "Mc", "Nd", "So", "Sk")  # letters without case, their marks and digits, and emoji
_EMOJI = range(0x1F000, 0x1FB00)  # Python takes those that are newer than itself for unassigned


def is_printable(text: str) -> bool:
    """As `str.isprintable`, but a joiner is allowed where it changes how its neighbours are drawn."""
    return text.isprintable() or all(
        _joins(text[at - 1 : at], text[at + 1 : at + 2]) if sign in JOINERS else sign.isprintable() or _is_emoji(sign)
        for at, sign in enumerate(text)
    )


def _joins(before: str, after: str) -> bool:
    """A word can end with one only after a virama, as in Malayalam."""
    if before.isascii() or not (_is_emoji(before) or unicodedata.category(before) in _JOINED):
        return False
    return not after.isascii() or unicodedata.combining(before) == 9


def _is_emoji(sign: str) -> bool:
    return ord(sign) in _EMOJI
