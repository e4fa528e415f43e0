"""Reading a rating."""

import re
import unicodedata

_WRITTEN = re.compile(
    r"(?:rated )?(\d{1,3}(?:[.,]\d+)?(?:e[-+]?\d{1,2})?)"
    r"(?: ?(?:/|out of|of|von|sur|de) ?\d{1,3})?(?: ?(?:stars?|sterne?|étoiles?|estrellas?|[★⭐*%星]\ufe0f?)"
    r"| ?[-–=:(] ?[^\W\d].{0,40})?"
)
_SPELT = ("one", "two", "three", "four", "five")
_DRAWN = re.compile("(?:[★⭐]\ufe0f? ?){1,10}[☆ ]{0,18}")


def parse_rating(text: str) -> float | None:
    """4, 4,5, 4/5, 4 stars, 4 - Good or ★★★★☆, from 0 to 100."""
    if len(text) == 1 and "0" <= text <= "9":
        return float(text)
    text = unicodedata.normalize("NFKC", text[:80]).strip().lower()
    if _DRAWN.fullmatch(text):
        return float(text.count("★") + text.count("⭐"))
    if text in _SPELT:
        return _SPELT.index(text) + 1.0
    found = _WRITTEN.fullmatch(text)
    return value if found and (value := float(found[1].replace(",", "."))) <= 100 else None
