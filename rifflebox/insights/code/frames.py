"""The symbols that a message's stack frames name."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import takewhile
from typing import NamedTuple

from rifflebox.ledger.code import SymbolRow

_PYTHON = re.compile(r"""File ["“”']{0,2}([^"“”]{1,400}?\.py)["“”']{0,2}, line (\d{1,7})(?:, in (\w+))?""", re.I)
# "at Cart.total (/app/cart.js:12:3)" as V8 writes it, or "total@https://example.com/cart.js:12:3".
_OTHERS = re.compile(
    r"(?:(?<![\w$.])([\w$.]{1,100})(?: \[as \w+\])?(?: \(|[/<*]{0,9}@)|(?<![^\s(\"'`]))"
    r"([^\s()\"'`]{1,400}?\.(?:py|[cm]?[jt]sx?))(?:\?[^\s:]{0,100})?:(\d{1,7})"
)
_FRAMES_READ = 200
_OF_A_LIBRARY = re.compile(r"site-packages|dist-packages|node_modules|python\d|^node:", re.I)
_MOVED_BY_A_BUILD = re.compile(r"src|lib|dist(?:-\w+)?|build|out|esm|cjs|\.?")


class Frame(NamedTuple):
    path: str
    line: int
    function: str


def frames_in(message: str) -> list[Frame]:
    """The innermost first."""
    found = [Frame(path, int(line), function) for path, line, function in _PYTHON.findall(message)][::-1]
    if re.search(r"\.\w{2,3}[:?]\w", message):
        found += [Frame(path, int(line), function) for function, path, line in _OTHERS.findall(message)]
    return found[:_FRAMES_READ]


class Files:
    def __init__(self, symbols: Iterable[SymbolRow]) -> None:
        own = defaultdict(list)
        for each in symbols:
            own[each.repository, each.path].append(each)
        self._by_name: dict[str, list[tuple[list[str], list[SymbolRow]]]] = defaultdict(list)
        for (repository, path), held in own.items():
            parts = _parts(f"{repository}/{path}")
            self._by_name[parts[0]].append((parts, held))

    def named_by(self, frame: Frame) -> list[SymbolRow]:
        """A file's name is not enough, since any library has a utils.py: its folder or its function must agree too."""
        found = list(self._candidates(frame))
        best = max((fit for fit, _ in found), default=None)
        return [symbol for fit, symbol in found if fit == best]

    def _candidates(self, frame: Frame) -> Iterator[tuple[tuple[int, bool], SymbolRow]]:
        parts, function = _parts(frame.path), frame.function.rpartition(".")[2]
        for own, held in self._by_name.get(parts[0], ()):
            shared = len(list(takewhile(lambda pair: pair[0] == pair[1], zip(parts, own, strict=False))))
            named = [each for each in held if function and each.name.rpartition(".")[2] == function]
            is_whole = shared == len(own) - 1
            if shared == 1 and (_OF_A_LIBRARY.search(frame.path) or not (named or (is_whole and not function))):
                continue
            # Lines move between releases, and mean nothing once the file has been compiled.
            is_source = frame.path.rpartition(".")[2] == held[0].path.rpartition(".")[2]
            around = [it for it in held if not it.name or (is_source and it.line <= frame.line <= it.last_line)]
            ranked = [(it in around, frame.function.endswith(it.name), it.line, it.name, it) for it in named]
            symbol = max(ranked)[-1] if named else max(around, key=lambda each: (each.line, each.name))
            yield (shared, bool(named)), symbol


def _parts(path: str) -> list[str]:
    """From its name backwards. The name keeps only its language, since a build turns .tsx into .js."""
    *folders, name = re.split(r"[/\\]", path.lower())
    return [
        re.sub(r"\.[cm]?[jt]sx?$", ".js", name),
        *(it for it in folders[::-1] if not _MOVED_BY_A_BUILD.fullmatch(it)),
    ]
