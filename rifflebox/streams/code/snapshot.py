"""A repository's symbols, edges and latest changes, at one git commit."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Set
from contextlib import suppress

from rifflebox.ledger.code import ChangeRow, EdgeRow, Snapshot, SymbolRow
from rifflebox.schemas.code import symbol_id
from rifflebox.schemas.errors import InputError
from rifflebox.schemas.limits import CODE_FILE_BYTES, CODE_FILES, GIT_COMMITS, RECORDS_OF_A_FILE
from rifflebox.streams.code import files
from rifflebox.streams.code.git import Blob, Commit, Git
from rifflebox.streams.code.linking import Linker, Target
from rifflebox.streams.code.modules import SETTINGS, Modules
from rifflebox.streams.code.outline import Outline, fingerprints, outline
from rifflebox.streams.code.wording import of_locale
from rifflebox.text.redact import redact

_FILES_OF_A_SWEEP = 200  # a commit that changes more reformats or imports, and would be blamed for everything
_LONGEST_SUBJECT = 200


def snapshot(git: Git, name: str, revision: str, known: Set[ChangeRow]) -> Snapshot:
    """`known` are the changes that are recorded already, which are not read again."""
    tree = git.files(revision)
    rules = files.Rules(_texts(git, tree, (files.ATTRIBUTES, *files.OWNER_FILES)))
    wanted = [path for path in tree if files.SOURCE.search(path) or files.LOCALE.search(path) or SETTINGS.search(path)]
    skipped = {path: reason for path in wanted if (reason := rules.reason_to_skip(path, tree[path].size))}
    if len(wanted := [path for path in wanted if path not in skipped]) > CODE_FILES:
        raise InputError(
            f"It has {len(wanted):,} source files, and the limit is {CODE_FILES:,}. "
            "Mark those that are not the product's as linguist-vendored in .gitattributes."
        )
    outlines, locales = dict[str, Outline](), defaultdict[str, set[str]](set)
    for path, source in zip(wanted, git.contents([tree[each] for each in wanted]), strict=True):
        try:
            if not files.SOURCE.search(path):
                for key, text in of_locale(source) if files.LOCALE.search(path) and not files.is_test(path) else ():
                    locales[key].add(text)
            elif reason := files.fault_of(source) or _flood_of(found := outline(path, source)):
                skipped[path] = reason
            else:
                outlines[path] = found
        except (ValueError, RecursionError):
            skipped[path] = "unreadable"
    if not outlines:
        raise InputError(f"The commit {revision[:10]} has no Python, JavaScript or TypeScript of its own to map.")
    linker = Linker(outlines, Modules(outlines, _texts(git, tree, filter(SETTINGS.search, wanted))), locales)
    history = git.history(revision, GIT_COMMITS)
    # What is older than this history stays, so a shallow clone loses nothing. What is newer is no longer its ancestor.
    listed = {each.id for each in history}
    changes = {each for each in known if each.revision in listed or each.time < history[-1].time}
    unread = listed - {each.revision for each in known}
    changes.update(_changes(git, name, [each for each in history if each.id in unread and each.has_a_parent], outlines))
    symbols = {
        SymbolRow(name, path, it.name, it.kind.value, it.line, it.last_line, owners, files.is_test(path))
        for path, owners in zip(outlines, map(rules.owners, outlines), strict=True)
        for it in outlines[path].definitions.values()
    }
    edges = {edge for path in outlines for edge in _edges(linker, name, path)}
    return Snapshot(name, revision, history[0].time, dict(Counter(sorted(skipped.values()))), symbols, edges, changes)


def _texts(git: Git, tree: Mapping[str, Blob], paths: Iterable[str]) -> dict[str, str]:
    found = [path for path in paths if path in tree and tree[path].size <= CODE_FILE_BYTES]
    contents = git.contents([tree[path] for path in found])
    return {path: text.decode("utf-8-sig", errors="replace") for path, text in zip(found, contents, strict=True)}


def _flood_of(found: Outline) -> str | None:
    return "too large" if sum(1 + len(each.texts) for each in found.definitions.values()) > RECORDS_OF_A_FILE else None


def _edges(linker: Linker, name: str, path: str) -> Iterator[EdgeRow]:
    with suppress(RecursionError):  # a chain of hundreds of imports or base classes
        for source, type, target in linker.edges(path):
            if target != source:
                end = symbol_id(name, *target[:2]) if isinstance(target, Target) else target
                yield EdgeRow(name, symbol_id(name, *source[:2]), type.value, end)


def _changes(git: Git, name: str, commits: list[Commit], outlines: Mapping[str, Outline]) -> Iterator[ChangeRow]:
    changed = {it: [each for each in git.changed_by(it.id) if each[0] in outlines] for it in commits}
    changed = {commit: own if len(own) <= _FILES_OF_A_SWEEP else [] for commit, own in changed.items()}
    paths = {blob: path for own in changed.values() for path, *blobs in own for blob in blobs}
    blobs = [each for each in git.blobs(set(paths)) if each.size <= CODE_FILE_BYTES]
    # A new file's old blob is all zeros. One that a partial clone lacks stays unknown, and shows no change.
    versions: dict[str, dict[str, bytes]] = {blob: {} for blob in paths if not blob.strip("0")}
    for blob, source in zip(blobs, git.contents(blobs), strict=True):
        with suppress(RecursionError):
            versions[blob.id] = {} if files.fault_of(source) else fingerprints(paths[blob.id], source)
    for commit, own in changed.items():
        touched = [
            symbol_id(name, path, symbol)
            for path, old, new in own
            if old in versions and new in versions
            for symbol, text in versions[new].items()
            if text != versions[old].get(symbol) and symbol in outlines[path].definitions
        ]
        subject = redact(commit.subject[: 10 * _LONGEST_SUBJECT])[:_LONGEST_SUBJECT] if touched else ""
        yield ChangeRow(name, commit.id, commit.time, subject, "\n".join(sorted(touched)))
