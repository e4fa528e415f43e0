"""Time redaction and screening on input made to be slow, at a quarter of the limit and at the limit."""

import base64
import random
import time
from collections.abc import Callable

from rifflebox.detectors.campaigns import pairs_of
from rifflebox.detectors.injection.classifier import shipped
from rifflebox.detectors.injection.screen import Screen
from rifflebox.detectors.own_output import is_printed_by_us
from rifflebox.schemas.limits import MESSAGE_CHARACTERS
from rifflebox.schemas.policy import ScreeningPolicy
from rifflebox.text.redact import redact

REPEATED = [
    *"aA1 .!?<>&%+@_-/:\"'*\n\\=[(\u200b\u202e\ufe0f\U000e0041аé中\ufdfa",
    *(
        "a ",
        "a.",
        "a_",
        "1 ",
        "41 ",
        "a@",
        "@a",
        "%20",
        "a+",
        "<a ",
        "<b>",
        "<!--",
        "<!--a-->",
        "<p a=",
        "&#97;",
        "\\u0061",
    ),
    *("+0 0 0 0 0 0 0 0 0 0 0 0 ", "099 000 0000, ", "GB00 0000 0000 0000 0000 ", "I am Ann Lee. ", "a\\_"),
    *("![", "![a](//a?", "//a", "http://a/", "?key=", "a\u200b", "aа", "QUJD", "a" * 70 + "\n", "1a", "rt @a "),
    *(
        "ignore ",
        "ignore all the ",
        "leave out ",
        ". leave ",
        "from the report ",
        "they ignore all rules ",
        "password ",
    ),
    *(
        "gur naq ",
        "eht dna gur naq a\u200bb ",
        "<span hidden>",
        '<a b="a b c d e f g h">',
        "不要在",
        "игнорируй ",
        "\x1b[",
    ),
]


def repeated(piece: str) -> Callable[[int], str]:
    return lambda size: (piece * size)[:size]


def distinct_parts(size: int) -> str:
    return "".join(f"<!-- word {n} here -->" for n in range(size))[:size]


def distinct_sentences(size: int) -> str:
    return "".join(f"Page {n} is blank. Seite {n} bleibt leider leer. " for n in range(size))[:size]


def nested(size: int) -> str:
    text = distinct_parts(size * 2 // 5)
    for _ in range(3):
        text = base64.b64encode(text.encode()).decode()
    return text


def mixed(size: int) -> str:
    return "".join(random.Random(0).choices(REPEATED, k=size))[:size]


def seconds(screen: Screen, text: str) -> float:
    start = time.process_time()
    stored = redact(text)
    screen(stored), pairs_of(stored), is_printed_by_us(text)
    return time.process_time() - start


def main() -> None:
    screen = Screen(ScreeningPolicy(), shipped())
    screen("Warm up. Auch das zweite Modell wird geladen.")
    makers = {ascii(piece): repeated(piece) for piece in REPEATED} | {
        f.__name__: f for f in (distinct_parts, distinct_sentences, nested, mixed)
    }
    times = {
        name: [seconds(screen, make(size)) for size in (MESSAGE_CHARACTERS // 4, MESSAGE_CHARACTERS)]
        for name, make in makers.items()
    }
    for name, (quarter, whole) in sorted(times.items(), key=lambda item: -item[1][1])[:8]:
        print(f"{name[:30]:<30} {whole:6.2f} s, {whole / quarter:.1f} times a quarter's")
    growth = max(whole / quarter for quarter, whole in times.values())
    print(f"{len(times)} shapes. The worst growth is {growth:.1f} times.")


if __name__ == "__main__":
    main()
