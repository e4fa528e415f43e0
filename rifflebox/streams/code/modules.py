"""The file that an import means, if it is one of the repository's own."""

import json
import posixpath
import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from typing import Any

SETTINGS = re.compile(r"(?:^|/)(?:package|[jt]sconfig[\w.]*)\.json$")
_EXTENSIONS = (".ts", ".tsx", ".js", ".jsx", ".mts", ".mjs", ".cts", ".cjs")
_NOT_JSON = re.compile(r'("(?:\\.|[^"\\\n])*+")|//.*|/\*(?s:.*?)(?:\*/|\Z)')
_LAST_COMMA = re.compile(r",(?=\s*[}\]])")


class Modules:
    """`settings` holds the text of each package.json and tsconfig.json, by path."""

    def __init__(self, paths: Collection[str], settings: Mapping[str, str]) -> None:
        self._paths = paths
        self._packages = {posixpath.dirname(each) for each in paths if each.endswith("/__init__.py")}
        self._roots = {posixpath.dirname(each) for each in self._packages} - self._packages
        self._aliases: dict[str, list[tuple[str, str]]] = defaultdict(list)
        self._workspaces: dict[str, list[str]] = defaultdict(list)
        for path, text in sorted(settings.items()):
            with suppress(ValueError, TypeError, AttributeError, RecursionError):  # a broken one gives no names
                self._learn(posixpath.dirname(path), json.loads(_LAST_COMMA.sub("", _NOT_JSON.sub(r"\1", text))))

    def find(self, importer: str, module: str) -> str | None:
        candidates = self._of_python if importer.endswith(".py") else self._of_javascript
        return next((each for each in candidates(importer, module) if each in self._paths), None)

    def _learn(self, folder: str, settings: dict[str, Any]) -> None:
        if name := settings.get("name"):
            self._workspaces[name].append(folder)
        options = settings.get("compilerOptions", {})
        base = posixpath.join(folder, options.get("baseUrl", ""))
        for alias, targets in [*options.get("paths", {}).items(), *[("*", ["*"])] * ("baseUrl" in options)]:
            self._aliases[folder] += [(alias, posixpath.join(base, each)) for each in targets]

    def _of_python(self, importer: str, module: str) -> Iterator[str]:
        def files(root: str) -> list[str]:
            stem = posixpath.join(root, *filter(None, module.split(".")))
            return [posixpath.join(stem, "__init__.py"), f"{stem}.py"]

        folders = list(_folders_above(importer))
        if dots := len(module) - len(module.lstrip(".")):
            yield from files(folders[dots - 1]) if dots <= len(folders) else ()
            return
        yield from (each for folder in folders if folder not in self._packages for each in files(folder))
        elsewhere = [root for root in self._roots if posixpath.join(root, module.partition(".")[0]) in self._packages]
        yield from files(elsewhere[0]) if len(elsewhere) == 1 else ()

    def _of_javascript(self, importer: str, module: str) -> Iterator[str]:
        for stem in map(posixpath.normpath, self._stems(importer, module)):
            yield stem
            for start in (stem, re.sub(r"\.[cm]?jsx?$", "", stem), posixpath.normpath(f"{stem}/index")):
                yield from (start + each for each in _EXTENSIONS)

    def _stems(self, importer: str, module: str) -> Iterator[str]:
        if module.startswith("."):
            yield posixpath.join(posixpath.dirname(importer), module)
            return
        for alias, target in (each for folder in _folders_above(importer) for each in self._aliases.get(folder, ())):
            start, star, end = alias.partition("*")
            if module == alias or (star and module.startswith(start) and module.endswith(end)):
                yield target.replace("*", module.removeprefix(start).removesuffix(end))
        parts = module.split("/")
        name = "/".join(parts[: 1 + module.startswith("@")])
        if len(folders := self._workspaces.get(name, [])) == 1:
            yield from (posixpath.join(folders[0], start + module.removeprefix(name)) for start in ("src", "."))


def _folders_above(path: str) -> Iterator[str]:
    while path:
        yield (path := path.rpartition("/")[0])
