"""Mutates valid input for the parsers, and prints each distinct fault with an input that reproduces it.

A fault is an exception other than a RiffleboxError, a hang, or a broken invariant. A case depends only on
its seed, its target and its number. The one in hand is kept in the folder, in case it ends the process.
"""

import argparse
import ast
import copy
import csv
import gzip
import io
import json
import re
import signal
import sys
import tempfile
import time
import traceback
import zipfile
from collections import Counter
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from pathlib import Path
from random import Random
from urllib.parse import quote
from zoneinfo import ZoneInfo

import polars as pl

from rifflebox import Rifflebox
from rifflebox.schemas import RiffleboxError
from rifflebox.schemas.limits import MESSAGE_CHARACTERS
from rifflebox.schemas.policy import SourcePolicy
from rifflebox.streams import times
from rifflebox.streams.inputs.opening import opened
from rifflebox.streams.ratings import parse_rating
from rifflebox.streams.rows import Read, Unreadable
from rifflebox.text import clean, decoding, spans
from tests import test_exports as exports
from tests import test_formats as formats
from tests.support import write_workbook

HANG_SECONDS = 2  # of CPU time, on input of at most a few hundred kB
MOST_LINES = 1_900
PIECES = [
    *"\"',;\t|\n\r\0 \\{}[]<>&=+-:./#%_()\x1c\x85\xa0\u2028\ufeff\uffff\u200b\u0301\ud800\udcff²①٣İßſ\u212aﷺ。★😀",
    *("\r\n", '""', "sep=;\n", "# ", "null", "NaN", "1e999", "-1", "0", "9" * 20, "9" * 5_000, "\\ud800", "\\u0000"),
    *("<p>", "</b>", "<a href=", "<!--", "-->", "<script>", "<img src='", "&#0;", "&#xd800;", "&amp;", "&lt;", "<b>"),
    *(" and I ", " but ", "e.g.", "...", "0x", "\\x", "%00", "==", " pm", " UTC", "+99:99", "(UTC+14:99)", "(a/b)"),
    *("text", "id", "time", "Total", "_x0000_", "_xD800_", "24:00", "0001-01-01", "9999-12-31T23:59:59.9"),
    *('a","b\n', "\u0316\u0301", "; ", "a ", "41", "%41"),
]
DATES = [
    *("2026-03-01T12:00:00+05:30", "2026-W09-7", "1772346600000", "20260301063000", "46082,27", "13/03/26 1:30 pm"),
    *("Sun Mar 01 2026 07:30:00 GMT+0100 (CET)", "1. März 2026 um 06:30 Uhr", "2026. 3. 1. 오후 6:30", "01/02/2026"),
    *("Date (America/Denver)", "Date [UTC+05:30]", "Date (PST)", "10.30", "4,5", "4/5", "4 stars", "★★☆", "1e1"),
]
SAYINGS = [
    "Login fails. I tried twice, e.g. on Monday; it broke and I lost my list but you never wrote back!",
    '<p>The <b>list</b> is <a href="x">gone</a></p><!-- note --><style>p {}</style> &amp; a<b',
    "更新之后无法打开。请修复！\nTitle\nwithout a stop",
]
SAYINGS += [spell(SAYINGS[0]) for spell in (decoding._to_base64, decoding._to_hex, quote)]
SAYINGS += ["".join(f"\\u{ord(sign):04x}" for sign in SAYINGS[0][:20])]
NAMES = [*formats.HEADER, *DATES[10:13], "", "subject", "Date", "Time", "sender_type", "What went wrong?", "column 1"]
NAMES += ["reviews", "data", "columns", "entry", "comments", "type", "ts", "ref", "verdict", "1", "a.b"]
DOCUMENTS = [
    formats.records(),
    {"tickets": [exports.ZENDESK], "users": [{"name": "Ann"}]},
    {"conversations": [exports.INTERCOM]},
    [{"type": "message", "user": "U1", "ts": "1772357400.0001", "text": "See <#C1|help> &amp; <@U2>"}],
    [{"reviewId": "1", "authorName": "a", "comments": [{"userComment": {"text": exports.CRASH, "starRating": 1}}]}],
    {"feed": {"entry": [{"im:rating": {"label": "1"}, "content": {"label": exports.CRASH}}]}},
    [{"number": 1, "title": "Crash", "body": exports.CRASH, "user": {"login": "a", "type": "User"}}],
    [{"description": "A kettle", "time": exports.T1, "reviews": [{"text": exports.CRASH}]}],
    {"columns": formats.HEADER, "data": formats.rows()[1:]},
    {"text": {"0": exports.CRASH, "1": exports.WISH}, "id": {"0": 1, "1": 2}},
    {"app": {"k1": {"text": exports.CRASH}, "k2": {"text": exports.WISH}}},
]
TABLES = [
    formats.rows(),
    formats.rows("%d/%m/%y")[1:],
    [["Date", "Time", "Comment"], ["13/03/2026", "10.30", exports.CRASH]],
    [exports.PLAY, exports.play_row(exports.T1, exports.T2, 1, exports.CRASH)],
    [
        ["StartDate", "ResponseId", "Q1"],
        ["Start Date", "Response ID", "What went wrong?"],
        ['{"ImportId":"startDate","timeZone":"America/Denver"}', '{"ImportId":"_id"}', '{"ImportId":"QID1_TEXT"}'],
        [exports.PLAIN_TIMES[0], "R_1", exports.CRASH],
    ],
    [
        ["Respondent ID", "Collector ID", "End Date", "What went wrong?", ""],
        ["", "", "", "Open-Ended Response", "Other (please specify)"],
        ["1", "5", "03/01/2026 09:30:00 AM", exports.CRASH, exports.WISH],
    ],
]
COLUMNS = [
    *([value, None] for value in (b"\xff", Decimal("4.5"), float("inf"), 1e308, True, date.min, timedelta(1), [1])),
    [{"text": "a", "at": date.max}, None],
    *(
        pl.Series([number, 0]).cast(kind, strict=False)
        for number in (2**31 - 1, 2**62, -(2**62))
        for kind in (pl.Date, pl.Datetime("ms"), pl.Datetime("us", "Asia/Tokyo"), pl.Duration("ms"))
    ),
]
OPTIONS = [
    *({"format": each} for each in ("csv", "json", "jsonl", "lines", "paragraphs", "document")),
    *({"encoding": each} for each in ("utf-8", "utf-16", "utf-7", "cp932", "iso2022_jp", "unicode_escape", "idna")),
    *({"dates": each} for each in ("day-first", "month-first", "year-first")),
    *({"columns": each} for each in ({"text": ["text", "id"]}, {"text": ""}, {"time": ""}, {"id": "text"})),
    {"timezone": "Asia/Tokyo"},
    {"segments": ["text"]},
]


class BrokenInvariantError(Exception):
    pass


class Hang(BaseException):
    """No Exception, so that no parser's handler takes it."""


def require(holds, invariant):
    if not holds:
        raise BrokenInvariantError(invariant)


def mutated(rng, data):
    """Text or bytes, with pieces put in, cut out and repeated."""
    for _ in range(rng.choice((1, 1, 2, 4))):
        start = rng.randint(0, len(data))
        end = start + rng.choice((0, 0, 1, 1, 4, 40))
        piece = rng.choice(PIECES)
        if isinstance(data, bytes):
            piece = rng.choice((piece.encode(errors="surrogatepass"), rng.randbytes(end - start)))
        times_over = rng.choice((2, 100, 1_500)) if rng.random() < 0.15 else 1
        piece = rng.choice((piece, piece, piece, data[start:end] * 2, data[:0]))
        lines_after = len(data.splitlines()) + times_over * (len((piece * 2).splitlines()) - len(piece.splitlines()))
        piece = (piece * times_over)[:50_000] if lines_after < MOST_LINES else data[:0]
        data = data[:start] + piece + (data[end:] if rng.random() < 0.95 else data[:0])
    return data


def cell(rng):
    text = rng.choice(rng.choice((DATES, NAMES, PIECES, SAYINGS)))
    return mutated(rng, text) if rng.random() < 0.4 else text


def table(rng):
    rows = [list(map(str, row)) for row in rng.choice(TABLES)]
    for _ in range(rng.randint(1, 4)):
        row, how = rng.choice(rows), rng.random()
        at = rng.randint(0, len(row))
        if how < 0.7:
            row[at : at + 1] = [cell(rng)]
        elif how < 0.8:
            del row[at:]
        else:
            rows.insert(rng.randint(0, len(rows)), rng.choice(([], [cell(rng)], list(row))))
    return rows


def reshaped(rng, value):
    """JSON, with one value or name changed somewhere inside."""
    if not (value and isinstance(value, dict | list)) or rng.random() < 0.15:
        deep = value
        for _ in range(rng.choice((1, 70))):
            deep = rng.choice(([deep], {rng.choice(NAMES): deep}))
        return rng.choice((None, True, 7, 1e308, [], {}, deep, cell(rng), cell(rng), [value, value]))
    value, at = copy.copy(value), rng.choice(list(value) if isinstance(value, dict) else range(len(value)))
    if isinstance(value, dict) and rng.random() < 0.2:
        value[cell(rng)] = value.pop(at)
    else:
        value[at] = reshaped(rng, value[at])
    return value


def csv_file(rng):
    out = io.StringIO(newline="")
    csv.writer(out, delimiter=rng.choice(",,;\t|"), escapechar="\\").writerows(table(rng))
    text = mutated(rng, out.getvalue()) if rng.random() < 0.3 else out.getvalue()
    return rng.choice(("in.csv", "in.txt")), text.encode(rng.choice(("utf-8", "utf-8", "utf-16", "cp1251")), "replace")


def json_file(rng):
    value = rng.choice(DOCUMENTS)
    for _ in range(rng.randint(1, 3)):
        value = reshaped(rng, value)
    if rng.random() < 0.3:
        return "in.jsonl", "\n".join(map(json.dumps, value if isinstance(value, list) else [value])).encode()
    return "in.json", json.dumps(value).encode()


def damaged_file(rng):
    saved = rng.choice([*formats.SAVED.values(), *[formats.SAVED["zip"]] * 5, SAYINGS[2].encode("gb18030")])
    saved = saved if isinstance(saved, bytes) else saved.encode()
    return rng.choice(("in", "in.csv", "in.jsonl")), mutated(rng, saved)


def overwritten_file(rng):
    """The offsets in a binary format survive only if its length does."""
    name, data = rng.choice((archive, archive, archive, workbook, parquet_file))(rng)
    data = bytearray(data)
    for _ in range(rng.randint(1, 6)):
        data[-rng.randint(1, min(len(data), rng.choice((120, 600, 9_999))))] = rng.choice(
            (0, 1, 8, 255, *rng.randbytes(2))
        )
    return name, bytes(data)


def workbook(rng):
    rows = [*rng.choice(TABLES), [7, datetime(2026, 3, 1), 4.5, True]]  # noqa: DTZ001
    with zipfile.ZipFile(write_workbook({"a": rows, "b": []}, io.BytesIO())) as archive:
        parts = {name: archive.read(name) for name in archive.namelist() if "theme" not in name}
    name = rng.choice([*parts, *["xl/worksheets/sheet1.xml"] * 8])
    values = list(re.finditer(rb'(?<==")[^"]*|(?<=>)[^<]+', parts[name]))
    old, new = rng.choice(values), re.sub('[<&"\0-\x1f]', "", cell(rng)).encode(errors="replace")
    changed = parts[name][: old.start()] + new + parts[name][old.end() :]
    parts[name] = changed if rng.random() < 0.8 else mutated(rng, parts[name])
    return "in.xlsx", zipped(parts)


def parquet_file(rng):
    out = io.BytesIO()
    pl.DataFrame(formats.records()).with_columns(pl.Series(rng.choice(NAMES), rng.choice(COLUMNS))).write_parquet(out)
    return "in.parquet", out.getvalue()


def archive(rng):
    parts = {}
    for _ in range(rng.choice((1, 2, 6))):
        name, data = rng.choice((csv_file, json_file))(rng)
        folder = rng.choice(("", "a/", "/", "../", "./", cell(rng)[:40].encode(errors="replace").decode()))
        parts[f"{folder}{len(parts)}{rng.choice((name, '.txt', '.txt'))}"] = data
    packed = zipped(parts)
    return rng.choice((("in.zip", packed), ("in.zip.gz", gzip.compress(packed, mtime=0))))


def zipped(parts):
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w") as file:
        for name, data in parts.items():
            file.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED)
    return out.getvalue()


def any_file(rng):
    weights = {
        csv_file: 4,
        json_file: 4,
        damaged_file: 3,
        overwritten_file: 5,
        workbook: 1,
        parquet_file: 1,
        archive: 1,
    }
    (make,) = rng.choices(list(weights), weights.values())
    return (*make(rng), rng.choice(OPTIONS) if rng.random() < 0.2 else {})


def check_file(case, folder):
    name, data, options = case
    (path := folder / name).write_bytes(data)
    with Rifflebox(folder / "no store") as box:
        previews = box.preview(path, **options)
    for each in previews:
        each.model_dump_json()  # fails on a lone surrogate, as a database would
    with opened([path], SourcePolicy(**options)) as inputs:
        for part in (part for each in inputs for part in each.parts):
            check_rows(part)


def check_rows(part):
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


def check_lines(case, folder):
    """Each line has a mark, which must come out in a message or a reject."""
    (path := folder / "in.csv").write_bytes(case.encode(errors="surrogatepass"))
    with opened([path], SourcePolicy(encoding="utf-8")) as ((_, (part,)),):
        kept = "".join(row.raw for row in part.table.rows())
        if part.table.header and part.table.header.start == 1:
            require(re.findall(r"m\d+m", kept) == re.findall(r"m\d+m", case), "no line goes missing")


def marked_lines(rng):
    lines = [f'm{n}m,2026-03-0{n + 1},"It fails, {n} times"\n' for n in range(5)]
    return "id,time,text\n" + mutated(rng, "".join(lines))


def check_time(text, _):
    for order in (None, "day-first", "month-first", "year-first"):
        said = times.parse_time(text, order, ZoneInfo("Asia/Tokyo") if order else UTC)
        require(said is None or said.utcoffset() == timedelta(0), "a time is in UTC")
        require(said is None or times.parse_time(said.isoformat()) == said, "a time that is written is read back")
    for look in (times.orders_of, times.is_date, times.is_clock, times.zone_in):
        look(text)
    require(0 <= (parse_rating(text) or 0) <= 100, "a rating is from 0 to 100")


def check_decoding(text, _):
    for part in decoding.encoded_parts(text):
        require(0 <= part.start < part.end <= len(text), "an encoded part is inside the text")
        decoding.holds_words(part.text)
        if part.encode:
            part.encode(part.text)


def check_spans(text, _):
    masked, end, between = clean.mask_markup(text), 0, []
    require(len(masked) == len(text), "masking moves no character")
    for extent in spans.split(text):
        require(end <= extent.start < extent.end <= len(text), "spans are ordered, apart and inside the text")
        require(extent.end - extent.start <= spans.LONGEST_SPAN, "a span fits the model")
        between.append(masked[end : extent.start])
        end = extent.end
    require(not any(map(str.isalnum, "".join(between) + masked[end:])), "every visible word is in a span")
    for shown in (clean.readable(text), clean.readable_lines(text)):
        require(len(shown.splitlines()) <= 1 and clean.storable(shown) == shown, "readable text is one storable line")


def saying(rng):
    if rng.random() < 0.01:
        unit = "".join(rng.choices(PIECES, k=rng.randint(1, 3)))
        return clean.storable(unit * (MESSAGE_CHARACTERS // len(unit)))
    return clean.storable(mutated(rng, rng.choice(SAYINGS)))


# Each with its share of the time.
TARGETS = {
    "files": (any_file, check_file, 0.6),
    "lines": (marked_lines, check_lines, 0.1),
    "times": (lambda rng: mutated(rng, rng.choice(DATES)), check_time, 0.1),
    "decoding": (saying, check_decoding, 0.1),
    "spans": (saying, check_spans, 0.1),
}


def fault_of(check, case, folder):
    """What went wrong and where, which tells faults apart, and the error's own words."""
    signal.setitimer(signal.ITIMER_PROF, HANG_SECONDS)
    try:
        check(case, folder)
    except RiffleboxError:
        pass
    except BrokenInvariantError as error:
        return f"broken: {error}", ""
    except (Exception, Hang, pl.exceptions.PanicException) as error:  # noqa: BLE001
        frames = traceback.extract_tb(error.__traceback__)
        last = next((each for each in reversed(frames) if "rifflebox" in Path(each.filename).parts), frames[-1])
        return f"{type(error).__name__} in {Path(last.filename).name}:{last.lineno}", ascii(str(error))[:200]
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
    return None


def fuzz(target, seed, seconds, folder):
    make, check, _ = TARGETS[target]
    counts, shortest, number, end = Counter(), {}, 0, time.monotonic() + seconds
    while time.monotonic() < end:
        case = make(Random(f"{seed} {target} {(number := number + 1)}"))
        (folder / "in-hand.case").write_text(written := ascii((target, case)))
        if fault := fault_of(check, case, folder):
            counts[fault[0]] += 1
            shortest[fault[0]] = min(shortest.get(fault[0], (written, fault[1])), (written, fault[1]), key=_size)
    print(f"{target}: {number:,} cases, {len(counts)} distinct faults", flush=True)
    for at, (fault, (written, cause)) in enumerate(shortest.items(), 1):
        (path := folder / f"{target}-{at}.case").write_text(written)
        print(f"  {fault}, {counts[fault]} times. {cause}\n    {written[:300]}\n    --replay {path}", flush=True)
    return len(counts)


def _size(found):
    return len(found[0])


def _hang(*_):
    raise Hang


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=60)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", choices=TARGETS)
    parser.add_argument("--replay", type=Path, help="run one saved case, with its traceback")
    given, folder = parser.parse_args(), Path(tempfile.mkdtemp(prefix="fuzz-"))
    if given.replay:
        target, case = ast.literal_eval(given.replay.read_text())
        return TARGETS[target][1](case, folder)
    print(f"Cases are kept in {folder}", flush=True)
    signal.signal(signal.SIGPROF, _hang)
    shares = {given.only: 1} if given.only else {name: share for name, (_, _, share) in TARGETS.items()}
    return int(sum(fuzz(name, given.seed, given.seconds * share, folder) for name, share in shares.items()) > 0)


if __name__ == "__main__":
    sys.exit(main())
