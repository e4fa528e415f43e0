"""Edges between outlines. A name that cannot be followed to one definition gives no edge."""

from collections.abc import Iterator, Mapping, Set
from typing import NamedTuple

from rifflebox.schemas.code import EdgeType, SymbolKind
from rifflebox.streams.code.files import is_test
from rifflebox.streams.code.modules import Modules
from rifflebox.streams.code.outline import DEFAULT, Definition, Import, Name, Outline

_OWN_INSTANCE = ("self", "cls", "this")
_MOST_STEPS = 12  # so that a circle of imports or of base classes ends


class Target(NamedTuple):
    path: str
    name: str = ""
    rest: Name = ()
    """The attributes that follow, which lead to no definition."""


Edge = tuple[Target, EdgeType, Target | str]


class Linker:
    """`locales` holds the wordings of each key, in every language."""

    def __init__(self, outlines: Mapping[str, Outline], modules: Modules, locales: Mapping[str, Set[str]]) -> None:
        self._outlines, self._modules, self._locales = outlines, modules, locales
        self._members: dict[tuple[str, str], Target | None] = {}

    def edges(self, path: str) -> Iterator[Edge]:
        own = self._outlines[path]
        for each in (it for bound in own.imports.values() for it in bound):
            if found := self._imported(path, each, 0) or self._imported(path, Import(each.module), 0):
                yield Target(path), EdgeType.IMPORTS, found._replace(rest=())
        for name, definition in own.definitions.items():
            source, holder = Target(path, name), name.rpartition(".")[0]
            if name:
                yield Target(path, holder if holder in own.definitions else ""), EdgeType.DEFINES, source
            yield from self._links(source, definition)
            # A test repeats the product's messages, and its fixtures are where secrets are left.
            yield from ((source, EdgeType.SHOWS, text) for text in self._texts(source, definition) if not is_test(path))

    def _links(self, source: Target, definition: Definition) -> Iterator[Edge]:
        def whole(name: Name | None) -> Target | None:
            found = self._in_scope(source, name, 0) if name else None
            found = self._member(found.path, DEFAULT, 0) if found and not (found.name or found.rest) else found
            return found if found and found.name and not found.rest else None

        yield from ((source, EdgeType.EXTENDS, base) for base in map(whole, definition.bases) if base)
        # An object that a variable holds is not what is called.
        callees = {name: whole(name) for name in definition.calls if name[1:] or name[0] not in definition.variables}
        yield from ((source, EdgeType.CALLS, each) for each in callees.values() if each)
        for first, second, is_held in definition.flows:
            origin = _only(definition.variables.get(first[0], [])) if is_held else first
            if origin and (giver := callees.get(origin)) and (taker := callees.get(second)):
                yield giver, EdgeType.PASSES_DATA_TO, taker

    def _texts(self, source: Target, definition: Definition) -> Iterator[str]:
        yield from (text for _, text in definition.texts)
        for key in definition.keys:
            yield from self._locales.get(key) or self._locales.get(key.partition(":")[2]) or ()
        for name in definition.uses - definition.calls:
            found = self._in_scope(source, name, 0) if name[0] not in definition.variables else None
            if found and (table := self._definition(found)).kind == SymbolKind.VARIABLE and not table.calls:
                yield from (text for keys, text in table.texts if keys == found.rest and not is_test(found.path))

    def _in_scope(self, source: Target, name: Name, steps: int) -> Target | None:
        """What a name means inside a definition."""
        own, holder = self._outlines[source.path], source.name.rpartition(".")[0]
        if name[0] in _OWN_INSTANCE:
            is_a_method = holder and holder in own.definitions
            return self._follow(Target(source.path, holder), name[1:], steps) if is_a_method else None
        if source.name and (bound := self._definition(source).variables.get(name[0])):
            return self._follow(self._class_named(source.path, _only(bound), steps), name[1:], steps)
        return self._in_file(source.path, name, steps)

    def _in_file(self, path: str, name: Name, steps: int) -> Target | None:
        imports = self._outlines[path].imports  # `import a.b` binds a dotted name
        length = next((n for n in range(len(name), 1, -1) if ".".join(name[:n]) in imports), 1)
        return self._follow(self._bound(path, ".".join(name[:length]), steps), name[length:], steps)

    def _bound(self, path: str, name: str, steps: int) -> Target | None:
        own = self._outlines[path]
        if steps > _MOST_STEPS:
            return None
        if name in own.definitions:
            return None if name in own.imports else Target(path, name)
        if name in own.imports:
            return self._imported(path, next(iter(own.imports[name])), steps) if len(own.imports[name]) == 1 else None
        starred = (self._imported(path, Import(each.module, name), steps) for each in sorted(own.imports.get("*", ())))
        return next(filter(None, starred), None)

    def _imported(self, importer: str, what: Import, steps: int) -> Target | None:
        path = self._modules.find(importer, what.module)
        if not what.name:
            return Target(path) if path else None
        inner = f"{what.module}{'.' * (not what.module.endswith('.'))}{what.name}"
        if importer.endswith(".py") and (module := self._modules.find(importer, inner)):
            return Target(module)
        return self._member(path, what.name, steps + 1) if path else None

    def _member(self, path: str, name: str, steps: int) -> Target | None:
        if (path, name) not in self._members:
            self._members[path, name] = None  # meanwhile, for an import that comes back here
            exported = self._outlines[path].exports.get(name, (name,))
            self._members[path, name] = self._in_file(path, exported, 0)
        return self._members[path, name]

    def _follow(self, start: Target | None, attributes: Name, steps: int) -> Target | None:
        if not (start and attributes) or steps > _MOST_STEPS:
            return None if attributes else start
        definition = self._definition(start)
        if start.rest or definition.kind == SymbolKind.FUNCTION:
            found = None
        elif definition.kind == SymbolKind.FILE:
            found = self._member(start.path, attributes[0], steps + 1)
        elif definition.kind == SymbolKind.CLASS:
            found = self._method(start, attributes[0], set())
        else:
            kind = self._class_named(start.path, _only(definition.variables.get(start.name, [])), steps + 1)
            found = kind and self._method(kind, attributes[0], set())
        return self._follow(found, attributes[1:], steps + 1) or start._replace(rest=start.rest + attributes)

    def _method(self, kind: Target, name: str, seen: set[Target]) -> Target | None:
        if f"{kind.name}.{name}" in self._outlines[kind.path].definitions:
            return Target(kind.path, f"{kind.name}.{name}")
        seen.add(kind)
        bases = (self._class_named(kind.path, each, _MOST_STEPS - 2) for each in self._definition(kind).bases)
        return next(filter(None, (self._method(it, name, seen) for it in bases if it and it not in seen)), None)

    def _class_named(self, path: str, name: Name | None, steps: int) -> Target | None:
        found = self._in_file(path, name, steps + 1) if name else None
        return found if found and not found.rest and self._definition(found).kind == SymbolKind.CLASS else None

    def _definition(self, target: Target) -> Definition:
        return self._outlines[target.path].definitions[target.name]


def _only(bound: list[Name | None]) -> Name | None:
    return bound[0] if len(set(bound)) == 1 else None
