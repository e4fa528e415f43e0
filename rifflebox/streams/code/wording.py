"""What is kept of a string literal. It may hold a secret, so only the plain words of what reads as prose are."""

import json
import re
from collections.abc import Iterator
from typing import Any

from rifflebox.text.clean import readable, storable
from rifflebox.text.words import UNSPACED, WORD

GAP = "{}"
_LONGEST, _LONGEST_WORD, _SHORTEST_SECRET = 1_000, 30, 4
_PLACEHOLDER = re.compile(r"\$?\{[^{}]*\}|%(?:\(\w+\)|\d\$)?[-+0#]?[\d.]*[sdifrj]|</?\w+/?>")
_ESCAPE = re.compile(r"\\(?:u([0-9a-fA-F]{4})|x([0-9a-fA-F]{2})|([ntr\n])|(.))")
_EDGES = "\"'`“”‘’«»()[].,:;!?…*-"
_PLAIN = re.compile(r"[^\W\d_]+(?:['’-][^\W\d_]+)?")
# A key, an address or a setting has digits or signs, or keeps changing case.
_UNSAFE = re.compile(r"[^\s\d][^\s]*\d|\d[^\s\d]|\d{4}|.[@=+#$%^&!]|:/|(?:[a-z][A-Z]+){2}|[A-Z]{2}[a-z]+[A-Z]")
_NAMES_A_SECRET = re.compile(r"(secret|passw(?:or)?d|passphrase|mnemonic|credential|token|key|seed|salt)s?\W*$", re.I)
_OF_A_KEY = re.compile(r"_(?:zero|one|two|few|many|other|plural)$|\.(?:message|defaultMessage)$")


def unescaped(literal: str) -> str:
    def sign(match: re.Match[str]) -> str:
        return match[4] or chr(int(match[1] or match[2] or "20", 16))

    return _ESCAPE.sub(sign, literal)


def wording(text: str, name: str = "") -> str | None:
    """With a gap for each value and for each token that is no plain word. `name` is what the literal is given to."""
    if len(text) > _LONGEST or ((secret := _NAMES_A_SECRET.search(name)) and secret[1].lower() not in text.lower()):
        return None  # a passphrase is prose too, but unlike "Wrong password" it does not say what it is
    text = readable(storable(text))
    while text != (text := _PLACEHOLDER.sub("\0", text)):  # they nest
        pass
    tokens = [token if _is_safe(token) else "\1" for token in text.split()]
    plain = sum(len(WORD.findall(it)) if _is_unspaced(it) else bool(_PLAIN.fullmatch(_bare(it))) for it in tokens)
    if plain < 2 or 2 * plain < sum(bool(_bare(each)) for each in tokens):
        return None
    return re.sub("[\0\1](?: ?[\0\1])*", GAP, " ".join(tokens))


def of_locale(source: bytes) -> Iterator[tuple[str, str]]:
    """Each dotted key with its wording. Plural forms share their key. Raises ValueError if it is not JSON."""

    def entries(value: Any, key: str) -> Iterator[tuple[str, str]]:
        if isinstance(value, dict):
            for name, each in value.items():
                yield from entries(each, f"{key}.{name}" if key else name)
        elif isinstance(value, str) and (text := wording(value)):
            yield _OF_A_KEY.sub("", key), text

    return entries(json.loads(source), "")


def _bare(token: str) -> str:
    return token.replace("=\0", "").replace("\0", "").strip(_EDGES)


def _is_unspaced(token: str) -> bool:
    return bool(re.search(f"[{UNSPACED}]", token))


def _is_safe(token: str) -> bool:
    bare = _bare(token)
    if _is_unspaced(bare):
        return all(map(_is_safe, re.findall("[!-~]+", bare)))
    return len(bare) < _SHORTEST_SECRET or (len(bare) <= _LONGEST_WORD and not _UNSAFE.search(bare))
