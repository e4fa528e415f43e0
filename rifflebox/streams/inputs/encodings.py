"""Which encoding a text file is in."""

import codecs
import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TextIO

from rifflebox.schemas.errors import InputError
from rifflebox.streams.inputs.unpacking import Blob, reading

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (codecs.BOM_UTF8, "utf-8"),
)
_BLOCK, _SAMPLE = 1 << 20, 1 << 16
_UNDECODED, _DECODED = re.compile("[\udc80-\udcff]"), re.compile("[^\x00-\x7f\udc80-\udcff]")
_HIGH_BYTE, _RUN_OF_HIGH_BYTES = re.compile(rb"[\x80-\xff]"), re.compile(rb"[\x80-\xff](?:[\x40-\x7e]?[\x80-\xff]){2,}")
# In Windows-1252 these are ³, ¹ and ¿, which no word has inside it.
_POLISH = re.compile(rb"[a-z\xe0-\xfc][\xb3\xb9\xbf][a-z\xe0-\xfc]")
_OTHER_SCRIPTS = ["cp1251", "cp1253", "cp1255", "cp1256", "cp874", "gb18030", "big5", "cp932", "cp949"]


def encoding_of(blob: Blob) -> str:
    """From all of the file, since its first accent may be far in."""
    start = blob.start(4_096)
    if marked := next((name for mark, name in _MARKS if start.startswith(mark)), None):
        return marked
    even, odd = start[::2].count(0), start[1::2].count(0)
    if max(even, odd) > max(1, len(start) / 10, 10 * min(even, odd)):
        return "utf-16-le" if odd > even else "utf-16-be"
    good, bad, sample = _utf8_fit(blob)
    # A few bad bytes among good ones are damage, which costs only their rows.
    if not bad or good >= bad:
        return "utf-8"
    in_runs = sum(len(_HIGH_BYTE.findall(run)) for run in _RUN_OF_HIGH_BYTES.findall(sample))
    if in_runs < max(8, len(_HIGH_BYTE.findall(sample)) / 2):
        # Accents stand alone; a detector mistakes these for other Latin code pages.
        return "windows-1250" if len(_POLISH.findall(sample)) >= 2 else "windows-1252"
    from charset_normalizer import from_bytes

    if best := from_bytes(sample, cp_isolation=_OTHER_SCRIPTS).best():
        return best.encoding
    raise InputError(f"Cannot tell the encoding of {blob.name}. Name it with --encoding, or save the file as UTF-8.")


@contextmanager
def as_text(blob: Blob, encoding: str) -> Iterator[TextIO]:
    """A byte that cannot be decoded becomes a lone surrogate, which its row is then rejected for."""
    name = codecs.lookup(encoding).name
    errors = "replace" if name.startswith(("utf-16", "utf-32")) else "surrogateescape"
    with (
        reading(blob.name),
        io.TextIOWrapper(blob.open(), "utf-8-sig" if name == "utf-8" else name, errors, "") as file,
    ):
        try:
            yield file
        except UnicodeError as error:
            raise InputError(f"{blob.name} is not in {encoding}. Name its encoding with --encoding.") from error


def _utf8_fit(blob: Blob) -> tuple[int, int, bytes]:
    """How many characters beyond ASCII decode, how many bytes do not, and some lines with those."""
    decoder, good, bad, sample = codecs.getincrementaldecoder("utf-8")("surrogateescape"), 0, 0, b""
    with reading(blob.name), blob.open() as file:
        while block := file.read(_BLOCK):
            if not (text := decoder.decode(block, final=len(block) < _BLOCK)).isascii():
                undecoded = _UNDECODED.subn("", text)[1]
                good, bad = good + _DECODED.subn("", text)[1], bad + undecoded
                if undecoded and len(sample) < _SAMPLE:
                    lines = block.splitlines(keepends=True)[
                        bool(file.tell() > _BLOCK) : -1 if len(block) == _BLOCK else None
                    ]
                    sample += b"".join([line for line in lines if not line.isascii()][:200])
    return good, bad, sample
