"""Replace personal details and secrets with a mark."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import accumulate

from rifflebox.text import personal
from rifflebox.text.decode import DEEPEST, encoded_parts, holds_words
from rifflebox.text.personal.marks import Detail, Mark

_TOO_DEEP = "encoded too deeply to be read"
_ROUNDS = 4
_DIGITS = re.compile(r"\d\d")
# Alone it names nobody and opens nothing. After "password:" or "address:", it numbers a list.
_SMALL_NUMBER = re.compile(r"\W*\d\d?\W*")


def redact(text: str, keep: Collection[str] = ()) -> str:
    """`keep` holds the handles and names that stay."""
    return replaced(text, details(text, keep))


def redact_field(name: str, value: str, keep: Collection[str] = ()) -> str:
    """Only its name shows that a lone value such as 10.2.1.4 is a version."""
    return _redacted_field(f"{name}: ", value, tuple(keep))


def details(text: str, keep: Collection[str] = ()) -> list[Detail]:
    """In order, and apart from each other."""
    return _details(text, _folded(keep), 0)


def redact_without_tagger(text: str, keep: Collection[str] = ()) -> str:
    """As the first format of the store held it."""
    return replaced(text, _certain(text, _folded(keep), 0))


def is_contact(identifier: str) -> bool:
    """Most ids look like some number or key, so only an address or an international phone number counts."""
    return bool(personal.patterns.EMAIL.search(identifier)) or (
        identifier.startswith("+") and personal.numbers.is_international_phone(identifier)
    )


@lru_cache(maxsize=1_000)
def _redacted_field(label: str, value: str, keep: tuple[str, ...]) -> str:
    found = (each for each in details(label + value, keep) if each.stop > len(label))
    return replaced(value, [Detail(max(0, start - len(label)), stop - len(label), mark) for start, stop, mark in found])


def _details(text: str, kept: Collection[str], depth: int) -> list[Detail]:
    """A mark changes how the words around it read, so what is left is read again."""
    found = _certain(text, kept, depth)
    for _ in range(_ROUNDS):
        marked = replaced(text, found)
        if not (more := _outside_encoded_words(list(_tagged(marked, kept)), marked)):
            break
        found = _joined([*found, *_placed(more, found)])
    return found


def _certain(text: str, kept: Collection[str], depth: int) -> list[Detail]:
    checked = personal.numbers.certain(text) if _DIGITS.search(text) else ()
    return _joined([*_encoded(text, kept, depth), *checked, *personal.patterns.find(text, kept)])


def _encoded(text: str, kept: Collection[str], depth: int) -> Iterator[Detail]:
    """Words in base64 or hex stay so, for screening to read, and are redacted in place."""
    for start, end, decoded, encode in encoded_parts(text):
        if encode and holds_words(decoded):
            marked = replaced(decoded, _details(decoded, kept, depth + 1)) if depth < DEEPEST else _TOO_DEEP
            if marked != decoded:
                yield Detail(start, end, encode(marked))


def _tagged(text: str, kept: Collection[str]) -> Iterator[Detail]:
    if not (tagging := personal.tagger.shipped()(text)):
        return
    # An IP address is one only if it is valid.
    found = [each for each in tagging.details() if each.mark != Mark.IP and not _is_kept(text[slice(*each[:2])], kept)]
    yield from (each for each in found if not _SMALL_NUMBER.fullmatch(text, each.start, each.stop))
    # Whoever is named once is the same person further on, where the context may say less.
    names = {word for start, stop, mark in found if mark == Mark.NAME for word in text[start:stop].split()}
    if names := {word for word in names if word.istitle() and len(word) > 2}:
        places = zip(tagging.tokens, tagging.spans, strict=True)
        yield from (Detail(*span, Mark.NAME) for (_, token), span in places if token in names)
    yield from personal.numbers.likely(text, tagging.may_be_personal)


def _outside_encoded_words(found: list[Detail], text: str) -> list[Detail]:
    """Those look like a key or a number, and screening must see them."""
    is_encoded = bytearray(len(text))
    for start, end, decoded, encode in encoded_parts(text) if found else ():
        if encode and holds_words(decoded):
            is_encoded[start:end] = b"\1" * (end - start)
    return [each for each in found if not any(is_encoded[each.start : each.stop])]


def _placed(later: Iterable[Detail], earlier: Sequence[Detail]) -> Iterator[Detail]:
    """`later` point into the text in which `earlier` are replaced. This points them into the original."""
    shifts = [0, *accumulate(stop - start - len(mark) for start, stop, mark in earlier)]
    starts = [each.start - shift for each, shift in zip(earlier, shifts, strict=False)]
    stops = [start + len(each.mark) for each, start in zip(earlier, starts, strict=True)]
    for start, stop, mark in later:
        first, after = bisect_right(stops, start), bisect_left(starts, stop)
        # One that touches a mark takes in all that the mark stands for.
        start = min(start, starts[first]) if first < after else start
        stop = max(stop, stops[after - 1]) if first < after else stop
        yield Detail(start + shifts[first], stop + shifts[after], mark)


def _folded(keep: Collection[str]) -> set[str]:
    return {each.removeprefix("@").lower() for each in keep}


def _is_kept(detail: str, kept: Collection[str]) -> bool:
    return any(f" {detail.lower()} " in f" {each} " for each in kept)


def _joined(found: Iterable[Detail]) -> list[Detail]:
    """Those that overlap become one, under the mark of the first."""
    joined: list[Detail] = []
    for each in sorted(found, key=lambda each: each.start):
        if joined and each.start < joined[-1].stop:
            joined[-1] = joined[-1]._replace(stop=max(each.stop, joined[-1].stop))
        else:
            joined.append(each)
    return joined


def replaced(text: str, found: Sequence[Detail]) -> str:
    pieces, done = [], 0
    for start, stop, mark in found:
        pieces += [text[done:start], mark]
        done = stop
    return "".join(pieces) + text[done:]
