"""What must hold of each parser, whatever it is given."""

import json
import re
from datetime import UTC, timedelta
from pathlib import Path
from zoneinfo import ZoneInfo

from benchmarks.fuzz.cases import FileWithOptions
from rifflebox import Rifflebox
from rifflebox.schemas.policy import SourcePolicy
from rifflebox.streams.formats import times
from rifflebox.streams.formats.inputs import Part, opened
from rifflebox.streams.formats.ratings import parse_rating
from rifflebox.streams.formats.rows import Read, Unreadable
from rifflebox.text import clean, decode, spans
from rifflebox.text.learned.cuts import CONJUNCTIONS


class BrokenInvariantError(Exception):
    pass


def require(holds: object, invariant: str) -> None:
    if not holds:
        raise BrokenInvariantError(invariant)


def check_file(case: FileWithOptions, folder: Path) -> None:
    name, data, options = case
    (path := folder / name).write_bytes(data)
    with Rifflebox(folder / "no store") as box:
        previews = box.preview(path, **options)
    for each in previews:
        each.model_dump_json()  # fails on a lone surrogate, as a database would
    with opened([path], SourcePolicy(**options)) as inputs:
        for part in (part for each in inputs for part in each.parts):
            check_rows(part)


def check_rows(part: Part) -> None:
    rows = list(part.table.rows())
    for row in rows:
        items = list(part.layout.read(row))
        require(items, "every row is a message, a reject or counted as left out")
        for item in items:
            if isinstance(item, Unreadable | Read):
                told = item.reason if isinstance(item, Unreadable) else item.message
                written = json.dumps([item.origin, told], ensure_ascii=False)
                require(clean.storable(written) == written and not re.search(r"(?<!\\)\\u0000", written), "storable")
    numbers = [row.origin["row"] for row in rows]
    require(numbers == sorted(numbers), "rows are in order")


def check_lines(case: str, folder: Path) -> None:
    """Each line has a mark, which must come out in a message or a reject."""
    (path := folder / "in.csv").write_bytes(case.encode(errors="surrogatepass"))
    with opened([path], SourcePolicy(encoding="utf-8")) as ((_, (part,)),):
        kept = "".join(row.raw for row in part.table.rows())
        if part.table.header and part.table.header.start == 1:
            require(re.findall(r"m\d+m", kept) == re.findall(r"m\d+m", case), "no line goes missing")


def check_time(text: str, _: Path) -> None:
    for order in (None, "day-first", "month-first", "year-first"):
        said = times.parse_time(text, order, ZoneInfo("Asia/Tokyo") if order else UTC)
        require(said is None or said.utcoffset() == timedelta(0), "a time is in UTC")
        require(said is None or times.parse_time(said.isoformat()) == said, "a time that is written is read back")
    for look in (times.orders_of, times.is_date, times.is_clock, times.zone_in):
        look(text)
    require(0 <= (parse_rating(text) or 0) <= 100, "a rating is from 0 to 100")


def check_decoding(text: str, _: Path) -> None:
    for part in decode.encoded_parts(text):
        require(0 <= part.start < part.end <= len(text), "an encoded part is inside the text")
        decode.holds_words(part.text)
        if part.encode:
            part.encode(part.text)


def check_spans(text: str, _: Path) -> None:
    masked, end, between = clean.mask_markup(text), 0, []
    require(len(masked) == len(text), "masking moves no character")
    for extent in spans.split(text):
        require(end <= extent.start < extent.stop <= len(text), "spans are ordered, apart and inside the text")
        require(extent.stop - extent.start <= spans.LONGEST_SPAN, "a span fits the model")
        between.append(masked[end : extent.start])
        end = extent.stop
    left_out = {word.lower() for word in re.findall(r"[^\W_]+", " ".join([*between, masked[end:]]))}
    require(left_out <= CONJUNCTIONS, "every visible word is in a span, or joins two")
    for shown in (clean.readable(text), clean.readable_lines(text)):
        require(len(shown.splitlines()) <= 1 and clean.storable(shown) == shown, "readable text is one storable line")
