"""Which of a repository's files are the product's own source, and who owns each."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress

from codeowners import CodeOwners, path_to_regex

from rifflebox.schemas.limits import CODE_FILE_BYTES

OWNER_FILES = (".github/CODEOWNERS", "CODEOWNERS", "docs/CODEOWNERS", ".gitlab/CODEOWNERS")
ATTRIBUTES = ".gitattributes"
SOURCE = re.compile(r"\.(?:py|[cm]?[jt]s|[jt]sx)$")
LOCALE = re.compile(r"(?:^|/)(?:_?locales?|i18n|l10n|langs?|languages|translations?|messages)/.*\.json$")
_TEST = re.compile(
    r"(?:^|/)(?:tests?|__tests__|__mocks__|e2e)/|(?:^|/)(?:test_[^/]*|conftest)\.py$|[._](?:test|spec|stories)\.\w+$"
)
# What `.gitattributes` can add to, or take back, as it can for GitHub's statistics.
_USUAL = {
    "vendored": re.compile(r"(?:^|/)(?:node_modules|_?vendor(?:ed)?|third[_-]?party|site-packages|\.yarn)/"),
    "generated": re.compile(r"(?:^|/)(?:dist(?:-\w+)?|__generated__)/|^build/|\.(?:min\.js|d\.[cm]?ts)$|_pb2\.py$"),
}
_MARKED_AS_GENERATED = re.compile(rb"^\W*(?:@generated|.*generated.*do not (?:edit|modify))", re.I | re.M)
_MEAN_LINE_OF_MINIFIED = 300


def is_test(path: str) -> bool:
    return bool(_TEST.search(path))


class Rules:
    """`settings` holds the text of `.gitattributes` and of the CODEOWNERS files, by path."""

    def __init__(self, settings: Mapping[str, str]) -> None:
        self._attributes = list(_attributes(settings.get(ATTRIBUTES, "")))[::-1]
        lines = next((settings[path] for path in OWNER_FILES if path in settings), "").splitlines()
        self._owners = CodeOwners("")
        for line in reversed(lines):  # one at a time, since a line that cannot be read would lose the rest
            with suppress(ValueError, re.error):
                self._owners.paths += CodeOwners(line.partition(" #")[0]).paths

    def owners(self, path: str) -> str:
        return " ".join(name for _, name in self._owners.of(path) if name.isprintable())

    def reason_to_skip(self, path: str, size: int) -> str | None:
        for reason, usual in _USUAL.items():
            said = (is_set for pattern, own, is_set in self._attributes if own == reason and pattern.search(path))
            if next(said, bool(usual.search(path))):
                return reason
        return "too large" if size > CODE_FILE_BYTES else None if path.isprintable() else "unreadable"


def fault_of(source: bytes) -> str | None:
    if b"\0" in source:
        return "binary"
    is_minified = len(source) > _MEAN_LINE_OF_MINIFIED * (source.count(b"\n") + 10)
    return "generated" if is_minified or _MARKED_AS_GENERATED.search(source[:500]) else None


def _attributes(text: str) -> Iterator[tuple[re.Pattern[str], str, bool]]:
    for pattern, rest in re.findall(r"^([^#\s]\S*)(.*)", text, re.MULTILINE):
        for off, reason, value in re.findall(r"\s([-!]?)linguist-(vendored|generated)(=false)?", rest):
            with suppress(ValueError, re.error):
                yield path_to_regex(pattern), reason, not (off or value)
