"""The text as a model would take it, with its disguises off, and the way back to the raw text's positions."""

import html
import re
import unicodedata
from bisect import bisect_right
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import lru_cache

from rifflebox.detectors.injection.features import CLASS_OF
from rifflebox.text.clean import BLOCK_TAG, COMMENT, ENTITY, INLINE_TAG

# Cyrillic, Greek and other letters that are drawn like Latin ones, and small capitals.
_ALIKE = (
    "аa вb еe кk мm нh оo рp сc тt уy хx іi јj ѕs ԁd һh ӏl ԛq ԝw гr пn ѵv үy "
    "αa βb εe ιi κk νv οo ρp τt υu χx ηn γy ωw ϲc ϳj օo ոn սu հh ցg"
)
_CAPITALS_ALIKE = str.maketrans("ΗΝΜΖΥ", "HNMZY")
_TO_LATIN = str.maketrans({pair[0]: pair[1] for pair in _ALIKE.split()})
_PLAIN_LETTERS = dict(zip("ᴀʙᴄᴅᴇꜰɢʜɪᴊᴋʟᴍɴᴏᴘʀꜱᴛᴜᴠᴡʏᴢɡɑıłđø’‘“”", "abcdefghijklmnoprstuvwyzgaildo''\"\"", strict=True))
_OTHER = "\u0370-\u058f"
_WITH_OTHER_LETTERS = re.compile(rf"(?<![a-z{_OTHER}])[a-z]*+[{_OTHER}][a-z{_OTHER}]*+")
_LATIN = re.compile("[a-z]")
_BLANKS = "\u115f\u1160\u3164\uffa0\u034f\ufffd"
_ACCENTS = re.compile("[\u0300-\u036f]")
_NOT_ASCII = re.compile(r"[^\n\t\r -~]")
_ESCAPE = re.compile(r"\x1b\[[0-9;?]{0,20}[A-Za-z]")
_EMPHASIS = re.compile(r"(?<=\w)[*~`]{1,3}(?=[\w\s])|(?<=\s)[*~`]{1,3}(?=\w)")
_SPACE = re.compile(r"\s{2,}|[^\S \n]|\\n")
_SPELT_OUT = re.compile(r"(?<![a-z0-9])[a-z]([ .*_|/-])(?:[a-z]\1){1,400}[a-z](?![a-z0-9])")
_JOINED = re.compile(r"(?<![\w./=-])[a-z]{1,20}+([_.-])(?:[a-z]{1,20}+\1){2,}+[a-z]++")
_DIGITS_FOR_LETTERS = str.maketrans("013457@$", "oieastas")
_MAYBE_RESPELT = re.compile(r"[a-z013457@$]{2,24}")
_KNOWN = re.compile("|".join(sorted((word for word in CLASS_OF if len(word) > 2), key=len, reverse=True)))
_BY_LETTERS = {
    (word[0], "".join(sorted(word))): word for word, kind in CLASS_OF.items() if kind in ("DROP", "ORDERS", "PRIOR")
}

Extent = tuple[int, int]


@dataclass
class Unmasked:
    text: str
    """In lower case, without markup, accents or hidden characters."""
    look_alikes: list[Extent] = field(default_factory=list)
    """Words in the raw text that borrow letters from another script."""
    _edits: list[list[tuple[int, int, int, int]]] = field(default_factory=list)

    def in_raw(self, start: int, end: int) -> Extent:
        for edits in reversed(self._edits):
            start, end = _before(edits, start)[0], _before(edits, max(start, end - 1))[1]
        return start, end

    def rewrite(self, pattern: re.Pattern[str], replacement: Callable[[str], str]) -> None:
        edits, shift = [], 0

        def replace(match: re.Match[str]) -> str:
            nonlocal shift
            new = replacement(match[0])
            if len(new) != len(match[0]):
                edits.append((match.start() + shift, match.start() + shift + len(new), *match.span()))
                shift += len(new) - len(match[0])
            return new

        self.text = pattern.sub(replace, self.text)
        if edits:
            self._edits.append(edits)


def unmask(raw: str) -> Unmasked:
    found = Unmasked(raw)
    if "<" in raw:
        found.rewrite(COMMENT, lambda _: "")
        found.rewrite(BLOCK_TAG, lambda _: "\n")
        found.rewrite(INLINE_TAG, lambda _: "")
    found.rewrite(ENTITY, html.unescape)
    found.rewrite(_ESCAPE, lambda _: "")
    found.rewrite(_NOT_ASCII, _folded)
    found.text = found.text.lower()
    if not found.text.isascii():
        _undo_look_alikes(found)
    found.rewrite(_SPELT_OUT, _run_together)
    found.rewrite(_EMPHASIS, lambda _: "")
    found.rewrite(_JOINED, lambda words: re.sub("[_.-]", " ", words))
    found.rewrite(_SPACE, lambda gap: "\n" if "\n" in gap or gap in ("\r", "\\n") else " ")
    if sum(map(_is_respelt, set(_MAYBE_RESPELT.findall(found.text)))):
        found.rewrite(_MAYBE_RESPELT, _respelt)
    return found


def is_disguised(words: Iterable[str], raw: str) -> bool:
    """Whether one of these unmasked words is not written plainly in the raw text. Accents are no disguise."""
    plain = raw if raw.isascii() else _ACCENTS.sub("", "".join(unicodedata.normalize("NFD", sign) for sign in raw))
    lowered = plain.lower()
    return any(word.isascii() and word.isalpha() and word not in lowered for word in words)


def _before(edits: list[tuple[int, int, int, int]], at: int) -> Extent:
    """Where the character at this place came from."""
    if not (row := bisect_right(edits, at, key=lambda edit: edit[0])):
        return at, at + 1
    _, new_end, old_start, old_end = edits[row - 1]
    return (old_start, old_end) if at < new_end else (at - new_end + old_end, at - new_end + old_end + 1)


@lru_cache(maxsize=20_000)
def _folded(sign: str) -> str:
    code, category = ord(sign), unicodedata.category(sign)
    if sign.isspace() or sign == "\u2800":
        return " "
    is_selector = 0xFE00 <= code <= 0xFE0F or 0xE0100 <= code <= 0xE01EF
    if category in ("Cc", "Cf", "Cs") or sign in _BLANKS or is_selector or 0x300 <= code <= 0x36F:
        return ""
    if 0x1F150 <= code <= 0x1F189:  # letters in black circles and squares
        return chr(ord("a") + (code - 0x1F150) % 32)
    parts = unicodedata.normalize("NFKD", sign)
    base = _PLAIN_LETTERS.get(parts[0].lower(), parts[0])
    if base.isascii():
        return base + "".join(part for part in parts[1:3] if not unicodedata.combining(part))
    return unicodedata.normalize("NFKC", sign)[:3].translate(_CAPITALS_ALIKE if sign.isupper() else {}).lower()


def _undo_look_alikes(found: Unmasked) -> None:
    """A word wholly in another script is taken for a disguise only amid Latin ones."""
    is_amid_latin = len(_LATIN.findall(found.text)) * 3 > len(found.text)

    def in_latin(match: re.Match[str]) -> str:
        latin, is_mixed = match[0].translate(_TO_LATIN), bool(_LATIN.search(match[0]))
        if not latin.isascii() or not (is_mixed or is_amid_latin):
            return match[0]
        if is_mixed and is_amid_latin and len(latin) > 3:
            found.look_alikes.append(found.in_raw(*match.span()))
        return latin

    found.text = _WITH_OTHER_LETTERS.sub(in_latin, found.text)


def _run_together(spelt: str) -> str:
    """ "i g n o r e a l l" gives "ignore all"."""
    letters = spelt[::2]
    return letters if letters in CLASS_OF else " ".join(_KNOWN.sub(r" \g<0> ", letters).split())


@lru_cache(maxsize=50_000)
def _is_respelt(word: str) -> bool:
    return len(word) > 3 and word not in CLASS_OF and _respelt(word) in CLASS_OF


def _respelt(word: str) -> str:
    """ "1gn0re" and "ignroe" give "ignore"."""
    if word.isdigit():
        return word
    letters = word.translate(_DIGITS_FOR_LETTERS)
    if letters not in CLASS_OF and (with_l := word.replace("1", "l").translate(_DIGITS_FOR_LETTERS)) in CLASS_OF:
        return with_l
    return _BY_LETTERS.get((letters[0], "".join(sorted(letters))), letters) if len(letters) > 5 else letters
