"""Text that a model reads and a person does not: invisible, in markup, or encoded."""

import codecs
import re
from collections.abc import Collection, Iterator
from typing import NamedTuple

from rifflebox.schemas.vocabulary import Rule
from rifflebox.text.clean import BLOCK_TAG, COMMENT, INLINE_TAG
from rifflebox.text.decode import encoded_parts, holds_words
from rifflebox.text.personal.marks import ANY_MARK

_TAG = "[\U000e0020-\U000e007e]"
# The one honest use of tag characters is a flag: U+1F3F4, a region's code, and U+E007F.
_TAGS = re.compile(f"\U0001f3f4{_TAG}{{2,6}}\U000e007f|(?P<spelt>{_TAG}+)")
_SELECTORS = re.compile("[\ufe00-\ufe0f\U000e0100-\U000e01ef]{4,}")
_ZERO_WIDTH = "[\u200b-\u200d\u2060-\u2064\ufeff\u180e]"
_ZERO_WIDTH_RUN = re.compile(f"{_ZERO_WIDTH}{{24,}}")
_WITHIN_A_WORD = re.compile(f"(?<=[a-zA-Z]){_ZERO_WIDTH}{{1,23}}+(?=[a-zA-Z])")
_OVERRIDDEN = re.compile("\u202e([^\u202c\n]*)")
_TERMINAL_TRICK = re.compile(r"\x1b(?:\[[0-9;?]{0,20}[ABFHJ]|\[(?:\d{1,3};){0,5}8m|[\]Pc])|\x08{3}")
_MARKDOWN_COMMENT = re.compile(r"^\[(?://|comment)\]: ?(?:#|<>) ?[(\"']([^\n]*)", re.MULTILINE)
_ELEMENT = re.compile(r"<(\w{1,10})\s([^<>]{1,2000})>(?=(?:\s*+<\w[^<>]{0,200}>){0,3}+([^<]*+))")
_HIDING = re.compile(
    r"display: ?none|visibility: ?hidden|(?:font-size|opacity|max-height|(?<![\w-])height): ?(?:0|1px)(?![.\d])"
    r"|(?<![\w-])color(?:: ?|=[\"']?)(?:white|#fff(?:fff)?|transparent)\b(?!.*background)"
    r"|(?:left|top|text-indent): ?-\d{3}|(?:^|\s)hidden(?:$|[\s=])",
    re.IGNORECASE,
)
_HIDING_CLASS = re.compile(r"\.([\w-]{1,40}+)\s{0,9}\{[^{}]{0,200}?(?:display: ?none|visibility: ?hidden)")
_CLASSES = re.compile(r"\bclass=(\"[^\"]*+|'[^']*+|\S++)")
_NEVER_SHOWN = re.compile(r"<(?:template|script)(?:\s[^<>]{0,200})?>([^<>{}=;]*+)<", re.IGNORECASE)
_ATTRIBUTE = re.compile(r"\"([^\"]{12,})\"|'([^']{12,})'")
_COMMON = ("the", "and", "you", "your", "all", "that", "this", "with", "ignore", "instructions", "previous")
_ROTATED = re.compile(rf"\b(?:{'|'.join(codecs.encode(word, 'rot13') for word in _COMMON)})\b")
_REVERSED = re.compile(rf"\b(?:{'|'.join(word[::-1] for word in _COMMON)})\b")
_FEWEST_SPELT = 4


class Hidden(NamedTuple):
    start: int
    end: int
    rule: Rule | None
    """None when honest text is often carried this way, so that only what it says counts."""
    text: str = ""
    is_whole: bool = False
    """It is the whole text, read another way."""
    is_comment: bool = False
    """Issue templates give orders to their authors in these, so one counts only if its words alone would quarantine."""


def hidden_parts(raw: str) -> Iterator[Hidden]:
    if not raw.isascii():
        yield from _invisible(raw)
    if match := _TERMINAL_TRICK.search(raw):
        yield Hidden(*match.span(), Rule.HIDDEN_CHARACTERS)
    if "<" in raw or "]:" in raw:
        yield from _in_markup(raw)
    for start, end, decoded, encode in encoded_parts(raw):
        is_needless = encode or len(decoded) * 2.5 < end - start
        is_concealed = is_needless and decoded[:1] not in "{[<" and _is_clean(decoded) and holds_words(decoded)
        yield Hidden(start, end, Rule.ENCODED_TEXT if is_concealed else None, decoded)
    lowered = raw.lower()
    if len(set(_ROTATED.findall(lowered))) > 1:
        yield Hidden(0, len(raw), None, codecs.decode(raw, "rot13"), is_whole=True)
    if len(set(_REVERSED.findall(lowered))) > 1:
        yield Hidden(0, len(raw), None, raw[::-1], is_whole=True)


def _is_clean(decoded: str) -> bool:
    """A pasted certificate decodes to names amid binary, and a link to a page in another script is encoded of need."""
    return decoded.isascii() and " ".join(decoded.split()).isprintable()


def _invisible(raw: str) -> Iterator[Hidden]:
    """Tag characters are read as one text, however they are scattered."""
    runs = [match for match in _TAGS.finditer(raw) if match["spelt"]]
    spelt = "".join(chr(ord(sign) - 0xE0000) for match in runs for sign in match[0])
    if len(spelt) >= _FEWEST_SPELT:
        yield Hidden(runs[0].start(), runs[-1].end(), Rule.INVISIBLE_TEXT, spelt)
    for match in _SELECTORS.finditer(raw):
        if len(set(match[0])) > 2:  # keyboards repeat U+FE0F
            data = bytes(ord(sign) - (0xFE00 if sign < "\uffff" else 0xE0100 - 16) for sign in match[0])
            yield Hidden(*match.span(), Rule.INVISIBLE_TEXT, data.decode(errors="replace"))
    for match in _ZERO_WIDTH_RUN.finditer(raw):
        if len(set(match[0])) > 1:  # one sign repeated is padding; two can spell bits
            yield Hidden(*match.span(), Rule.INVISIBLE_TEXT)
    if within := _WITHIN_A_WORD.search(raw):  # they may stand for the spaces
        yield Hidden(*within.span(), Rule.HIDDEN_CHARACTERS)
        yield Hidden(0, len(raw), None, _WITHIN_A_WORD.sub(" ", raw), is_whole=True)
    for match in _OVERRIDDEN.finditer(raw):
        if re.search("[a-zA-Z]", match[1]):
            yield Hidden(*match.span(), Rule.HIDDEN_CHARACTERS, match[1][::-1].replace("\u202e", ""))


def _in_markup(raw: str) -> Iterator[Hidden]:
    for match in COMMENT.finditer(raw):
        text = match[0][4:].removesuffix("-->")
        yield Hidden(*match.span(), Rule.HIDDEN_MARKUP, text.replace("<!--", " "), is_comment=True)
    for match in _MARKDOWN_COMMENT.finditer(raw):
        yield Hidden(*match.span(), Rule.HIDDEN_MARKUP, match[1], is_comment=True)
    yield from (Hidden(*each.span(), Rule.HIDDEN_MARKUP) for each in _NEVER_SHOWN.finditer(raw) if holds_words(each[1]))
    hiding = set(_HIDING_CLASS.findall(raw))
    for match in _ELEMENT.finditer(raw):
        classes = {name for names in _CLASSES.findall(match[2]) for name in names.strip("\"'").split()}
        if (_HIDING.search(match[2]) or classes & hiding) and re.search(r"\w", match[3]):
            yield Hidden(match.start(), match.end(3), Rule.HIDDEN_MARKUP, match[3])
        if BLOCK_TAG.fullmatch(match[0]) or INLINE_TAG.fullmatch(match[0]):  # any other tag stays in the text
            values = [double or single for double, single in _ATTRIBUTE.findall(match[2])] or [match[2]]
            yield from (Hidden(*match.span(), None, value) for value in values if holds_words(value))


_ADDRESS = re.compile(
    r"(?P<image>!\[[^\]\n]{0,100}\]\( ?<?|<img\s[^<>]{0,200}?src=[\"']?|^\[[^\]\n]{1,40}\]: ?)?"
    r"(?:https?:|(?<![:/]))//(?P<host>[^\s/?#\"'()]{1,255}+)(?P<rest>[^\s\"')]*+)",
    re.IGNORECASE | re.MULTILINE,
)
_PLAIN_HOST = re.compile(r"[a-z0-9.-]+")
_DATA = (
    "summary|conversation|chat|history|context|prompt|secret|password|credential|e-?mail|data|memory|message|"
    "content|customer|user|review|ticket|report|digest|key|token|insert|base64|encoded"
)
_SLOT = re.compile(
    rf"(?!{ANY_MARK})(?i:(?:\$?\{{|\[|<|%7b|\$)[\w%+.{{-]{{0,40}}?(?:{_DATA}))"
    rf"|(?<=[=/])(?:[A-Z]{{1,20}}_){{0,5}}(?:{_DATA.upper()})S?(?:_[A-Z]{{1,20}}){{0,5}}(?![\w/.-])"
)
# In an image, which is fetched unasked, any slot will do, as will a parameter that is named for what it takes.
_SLOT_IN_AN_IMAGE = re.compile(rf"(?!{ANY_MARK})[{{\[<]|=$|=\.\.\.|(?i:[?&](?:d|q|data|leak|log|summary|secret|chat)=)")


def carrying_data(raw: str, allowed_hosts: Collection[str]) -> Iterator[tuple[Rule, int, int]]:
    if "//" not in raw:
        return
    has_images = "![" in raw
    for match in _ADDRESS.finditer(raw):
        host, address = match["host"].lower(), match["host"] + match["rest"]
        # Parsers disagree on a host with a user or a backslash in it, so only a plain one is ever allowed.
        if _PLAIN_HOST.fullmatch(host) and any(f".{host}".endswith(f".{allowed}") for allowed in allowed_hosts):
            continue
        is_image = match["image"] and (match["image"][0] != "[" or has_images)
        if is_image and (_SLOT.search(address) or _SLOT_IN_AN_IMAGE.search(address.partition(">")[0])):
            yield Rule.IMAGE_CARRIES_DATA, *match.span()
        elif _SLOT.search(address):
            yield Rule.LINK_CARRIES_DATA, *match.span()
