"""What one file defines, imports, calls and shows, by the names that it uses. Nothing is resolved yet."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple

import tree_sitter_javascript
import tree_sitter_python
import tree_sitter_typescript
from tree_sitter import Language, Node, Parser

from rifflebox.schemas.code import SymbolKind
from rifflebox.streams.code.wording import GAP, unescaped, wording

Name = tuple[str, ...]
"""Such as `cards.charge`, in parts."""

# Node types. The grammars' names do not clash, so one table serves Python, JavaScript and TypeScript.
_CLASSES = {"class_definition", "class_declaration", "abstract_class_declaration", "class"}
_FUNCTIONS = {"function_definition", "function_declaration", "generator_function_declaration", "method_definition"}
_LAMBDAS = {"lambda", "arrow_function", "function_expression", "generator_function"}
_CODE = _CLASSES | _FUNCTIONS | _LAMBDAS
_NO_NEW_VALUE = {"identifier", "unary_expression", "assignment_expression"}  # as in `exports.a = exports.b = void 0`
_CALLS = {"call", "call_expression", "new_expression", "jsx_opening_element", "jsx_self_closing_element"}
_MEMBERS = {"attribute": "attribute", "member_expression": "property", "nested_type_identifier": "name"}
_NAMES = {"identifier", "type_identifier", "this", "shorthand_property_identifier"}
_STRINGS = {"string", "template_string", "concatenated_string"}
_SUMS = {"binary_operator", "binary_expression"}
_WRAPPERS = {"await", "await_expression", "parenthesized_expression", "as_expression", "satisfies_expression"}
_WRAPPERS |= {"non_null_expression", "type", "type_annotation", "generic_type"}
_PARAMETERS = {"parameters", "lambda_parameters", "formal_parameters"}
# The fields that hold a name and its value.
_GIVING = {
    "assignment": ("left", "right"),
    "assignment_expression": ("left", "right"),
    "variable_declarator": ("name", "value"),
    "field_definition": ("property", "value"),
    "public_field_definition": ("name", "value"),
}
_PASSING = {"pair": "key", "keyword_argument": "name", "default_parameter": "name", "typed_default_parameter": "name"}
_BINDING = {"for_statement": "left", "for_in_statement": "left", "for_in_clause": "left", "named_expression": "name"}
_BINDING |= {"as_pattern": "alias", "catch_clause": "parameter"}
_IMPORTS = {"import_statement", "import_from_statement"}
_TRANSLATES = re.compile(r"\$?t|_|n?gettext|translate|getMessage")
DEFAULT = "default"


class Import(NamedTuple):
    module: str
    name: str | None = None
    """None for the module itself."""


@dataclass
class Definition:
    """A file, or a class, method, function or variable at its top. What is nested deeper is part of it."""

    name: str
    kind: SymbolKind
    line: int
    last_line: int
    bases: list[Name] = field(default_factory=list)
    calls: set[Name] = field(default_factory=set)
    flows: set[tuple[Name, Name, bool]] = field(default_factory=set)
    """A callee, the callee that is given its result, and whether the first is only a variable that holds one."""
    uses: set[Name] = field(default_factory=set)
    texts: set[tuple[Name, str]] = field(default_factory=set)
    """Each under the keys that lead to it, in a table of texts."""
    keys: set[str] = field(default_factory=set)
    """Strings that may be a locale file's keys."""
    variables: dict[str, list[Name | None]] = field(default_factory=lambda: defaultdict(list))
    """For each time that one is bound, the type that it is declared with or the callee whose result it is given."""


@dataclass
class Outline:
    definitions: dict[str, Definition]
    imports: dict[str, set[Import]] = field(default_factory=lambda: defaultdict(set))
    """By the name that they bind. Those that bind none are under "", and those that bind every name under "*"."""
    exports: dict[str, Name] = field(default_factory=dict)


def outline(path: str, source: bytes) -> Outline:
    """Raises RecursionError if it is nested too deeply. What can be parsed of a broken file is kept."""
    root = _parsed(path, source)
    found = Outline({"": Definition("", SymbolKind.FILE, 1, source.count(b"\n") + 1)})
    tops = {}
    for name, kind, node in _definitions(root, ""):
        lines = node.start_point[0] + 1, node.end_point[0] + 1
        tops[node.id] = own = found.definitions.setdefault(name, Definition(name, kind, *lines))
        own.last_line = lines[1] if kind == SymbolKind.FUNCTION else own.last_line  # after its overloads
    _Reader(found, tops, is_python=path.endswith(".py")).read(root, found.definitions[""])
    return found


def fingerprints(path: str, source: bytes) -> dict[str, bytes]:
    """Of each definition's text. The file's own is that of what lies between them."""
    found, rest, done = defaultdict[str, bytes](bytes), b"", 0
    for name, _, node in _definitions(_parsed(path, source), ""):
        found[name] += hashlib.sha256(node.text or b"").digest()
        rest, done = rest + source[done : node.start_byte], max(done, node.end_byte)
    return found | {"": hashlib.sha256(b"".join((rest + source[done:]).split())).digest()}


def _parsed(path: str, source: bytes) -> Node:
    return Parser(_language(path.rpartition(".")[2])).parse(source).root_node


@cache
def _language(extension: str) -> Language:
    typed = tree_sitter_typescript.language_tsx if extension == "tsx" else tree_sitter_typescript.language_typescript
    grammar = tree_sitter_python.language if extension == "py" else typed
    return Language(tree_sitter_javascript.language() if "js" in extension else grammar())


def _definitions(parent: Node, owner: str) -> Iterator[tuple[str, SymbolKind, Node]]:
    for node in parent.named_children:
        target, value = _fields(node, *_GIVING[node.type]) if node.type in _GIVING else (None, node)
        if not (value := _unwrapped(value)):
            continue
        name, is_code = _name_given(node, target, value), value.type in _CODE
        is_named = bool(re.fullmatch(r"[\w$#.]{1,100}", name))
        if is_named and is_code:
            yield owner + name, SymbolKind.CLASS if value.type in _CLASSES else SymbolKind.FUNCTION, node
            if value.type in _CLASSES and (body := value.child_by_field_name("body")):
                yield from _definitions(body, f"{owner}{name}.")
        elif target and name:
            is_only_exported = target.type in _MEMBERS and value.type in _NO_NEW_VALUE
            if is_named and not (owner or "." in name or is_only_exported or _required(value)):
                yield name, SymbolKind.VARIABLE, node
        elif not (is_code or node.type in _CALLS or node.type in _STRINGS):
            yield from _definitions(node, owner)


def _name_given(node: Node, target: Node | None, value: Node) -> str:
    own = _text(value.child_by_field_name("name"))
    if not target:
        return own or DEFAULT * bool(node.parent and node.parent.type == "export_statement")
    if (name := _text(target)) == "module.exports":
        return (own or DEFAULT) * (value.type in _CODE)
    return re.sub(r"^(?:module\.)?exports\.|prototype\.", "", name)


class _Reader:
    def __init__(self, found: Outline, tops: dict[int, Definition], *, is_python: bool) -> None:
        self._found, self._tops, self._is_python = found, tops, is_python

    def read(self, node: Node, within: Definition, keys: Name = (), given_to: str = "") -> None:
        """`keys` lead to the node in a table, and `given_to` is the nearest name that its value goes to."""
        kind, is_top = node.type, node.id in self._tops
        within = self._tops.get(node.id, within)
        if kind in _IMPORTS:
            self._import(node)
            return
        if kind in _NAMES or kind in _MEMBERS:
            if name := _name(node):
                within.uses.add(name)
                return
        elif kind in _STRINGS or kind in _SUMS or kind in ("jsx_element", "jsx_fragment"):
            if self._read_text(node, within, keys, given_to):
                return
        elif kind in _CALLS:
            self._call(node, within)
        elif kind in _GIVING:
            target, value, declared = _fields(node, *_GIVING[kind], "type")
            if self._require(target, value):
                return
            self._export_by_assigning(target, value)
            self._bind(None if is_top and within.kind != SymbolKind.VARIABLE else target, within, declared, value)
            keys, given_to = (), _text(target)
        elif kind in _PASSING:
            given_to = _text(node.child_by_field_name(_PASSING[kind])).strip("\"'")
            keys = (*keys, given_to) if kind == "pair" else keys
        elif kind in _PARAMETERS:
            for each in node.named_children:
                target = each.child_by_field_name("pattern") or each.child_by_field_name("name") or _first(each)
                self._bind(target if each.type.endswith("parameter") else each, within, *_fields(each, "type"))
        elif kind in _CODE:
            self._bind(None if is_top else node.child_by_field_name("name"), within)
            self._bind(node.child_by_field_name("parameter"), within)
            within.bases += _bases(node) if kind in _CLASSES and within.kind == SymbolKind.CLASS else []
            given_to = ""
        elif kind == "export_statement":
            self._export(node)
        elif kind in _BINDING:
            self._bind(node.child_by_field_name(_BINDING[kind]), within)
        elif kind == "jsx_attribute" and _text(_first(node)) in ("class", "className"):
            return
        elif kind == "expression_statement" and node.named_child_count == 1 and node.named_children[0].type == "string":
            return  # a docstring or a directive
        for child in node.named_children:
            self.read(child, within, keys, given_to)

    def _read_text(self, node: Node, within: Definition, keys: Name, given_to: str) -> bool:
        """False if it is a sum with no string in it."""
        values: list[Node] = []
        if (text := "".join(_pieces(node, values))) == GAP and values == [node]:
            return False
        if re.fullmatch(r"(?:[\w-]+:)?[\w-]+(?:\.[\w-]+)+", text):
            within.keys.add(text)
        elif kept := wording(text, given_to):
            within.texts.add((keys, kept))
        for each in values:
            self.read(each, within, (), given_to)
        return True

    def _call(self, node: Node, within: Definition) -> None:
        if module := _required(node):
            self._found.imports[""].add(module)
        if not (callee := _callee(node)):
            return
        if node.type.startswith("jsx") and not callee[-1][0].isupper():  # a tag of HTML
            return
        within.calls.add(callee)
        listed = node.child_by_field_name("arguments")
        for at, each in enumerate(listed.named_children if listed else ()):
            argument = _unwrapped(each.child_by_field_name("value") if each.type == "keyword_argument" else each)
            if source := _callee(argument) or (argument and argument.type == "identifier" and _name(argument)):
                within.flows.add((source, callee, not _callee(argument)))
            elif not at and each.type == "string" and _TRANSLATES.fullmatch(callee[-1]):
                within.keys.add("".join(_pieces(each, [])))

    def _bind(
        self, target: Node | None, within: Definition, kind: Node | None = None, value: Node | None = None
    ) -> None:
        if not target:
            return
        if (name := _name(target)) and len(name) == 1:
            within.variables[name[0]].append(_name(_unwrapped(kind)) or _callee(_unwrapped(value)))
        elif target.type == "shorthand_property_identifier_pattern":
            within.variables[_text(target)].append(None)
        elif not name:
            for each in target.named_children:
                self._bind(each, within)

    def _import(self, node: Node) -> None:
        imports, module = self._found.imports, _text(node.child_by_field_name("module_name"))
        if not self._is_python:
            self._import_from(_text(node.child_by_field_name("source"))[1:-1], node)
        elif any(each.type == "wildcard_import" for each in node.named_children):
            imports["*"].add(Import(module))
        for each in node.children_by_field_name("name"):
            name, alias = _text(each.child_by_field_name("name") or each), _text(each.child_by_field_name("alias"))
            imports[alias or name].add(Import(module, name) if module else Import(name))

    def _import_from(self, module: str, node: Node) -> None:
        imports = self._found.imports
        imports[""].add(Import(module))
        for each in node.named_children:
            if each.type in ("import_specifier", "export_specifier"):
                name, alias = map(_text, _fields(each, "name", "alias"))
                imports[alias or name].add(Import(module, name))
            elif each.type == "identifier":
                imports[_text(each)].add(Import(module, DEFAULT if node.type == "import_clause" else None))
            else:
                self._import_from(module, each)

    def _require(self, target: Node | None, value: Node | None) -> bool:
        if not (target and (found := _required(_unwrapped(value)))):
            return False
        self._found.imports[_text(target) if target.type == "identifier" else ""].add(found)
        for each in target.named_children if target.type == "object_pattern" and not found.name else ():
            name, alias = (_text(it or each) for it in _fields(each, "key", "value"))
            self._found.imports[alias].add(Import(found.module, name))
        return True

    def _export(self, node: Node) -> None:
        source, value, declared = _fields(node, "source", "value", "declaration")
        if source:
            self._import_from(module := _text(source)[1:-1], node)
            if any(each.type == "*" for each in node.children):
                self._found.imports["*"].add(Import(module))
        elif any(each.type == DEFAULT for each in node.children):
            own = value or declared
            if name := own and _name(own.child_by_field_name("name") or own):
                self._found.exports[DEFAULT] = name
        else:
            for each in (it for clause in node.named_children for it in clause.named_children):
                local, alias = map(_text, _fields(each, "name", "alias"))
                if each.type == "export_specifier" and alias:
                    self._found.exports[alias] = (local,)

    def _export_by_assigning(self, target: Node | None, value: Node | None) -> None:
        if (exported := re.fullmatch(r"(?:module\.)?exports\.(\w+)", _text(target))) and (name := _name(value)):
            self._found.exports[exported[1]] = name
        elif value and _name(target) == ("module", "exports"):
            if name := _name(value.child_by_field_name("name") or value):
                self._found.exports[DEFAULT] = name
            for key, own in (_fields(each, "key", "value") for each in value.named_children if each.type == "pair"):
                if name := _name(own):
                    self._found.exports[_text(key)] = name


def _pieces(node: Node, values: list[Node]) -> Iterator[str]:
    """Its text, with a gap for each part that is computed. Those parts are added to `values`."""
    kind = node.type
    is_a_sum = kind in _SUMS and _text(node.child_by_field_name("operator")) == "+"
    if kind in ("string_content", "string_fragment", "escape_sequence"):
        yield unescaped(_text(node))
    elif kind in ("jsx_text", "html_character_reference"):
        yield _text(node)
    elif kind in _STRINGS or is_a_sum or (kind == "jsx_element" and not values):
        for each in node.named_children:
            if each.type in ("jsx_opening_element", "jsx_closing_element"):
                values += [each] * (each.type == "jsx_opening_element")
            elif each.type not in ("string_start", "string_end", "comment"):
                yield from _pieces(each, values)
    else:
        values.append(node)
        yield GAP


def _bases(node: Node) -> list[Name]:
    heritage = [it for each in node.named_children if each.type == "class_heritage" for it in each.named_children]
    listed = node.child_by_field_name("superclasses")
    found = listed.named_children if listed else [each.child_by_field_name("value") or each for each in heritage]
    return [name for each in found if (name := _name(_first(each) if each.type == "subscript" else each))]


def _required(node: Node | None) -> Import | None:
    """What `require("./a")`, `require("./a").b` or `import("./a")` gives."""
    if node and node.type == "member_expression":
        module = _required(node.child_by_field_name("object"))
        return (
            Import(module.module, _text(node.child_by_field_name("property"))) if module and not module.name else None
        )
    function, listed = (
        _fields(node, "function", "arguments") if node and node.type == "call_expression" else (None,) * 2
    )
    if function and function.type in ("identifier", "import") and _text(function) in ("require", "import") and listed:
        return next((Import(_text(each)[1:-1]) for each in listed.named_children if each.type == "string"), None)
    return None


def _callee(node: Node | None) -> Name | None:
    if not node or node.type not in _CALLS:
        return None
    return _name(next(filter(None, _fields(node, "function", "constructor", "name")), None))


def _name(node: Node | None) -> Name | None:
    if node and node.type in _MEMBERS:
        start = _name(_first(node))
        return start and (*start, _text(node.child_by_field_name(_MEMBERS[node.type])))
    return (_text(node),) if node and node.type in _NAMES and node.text else None


def _unwrapped(node: Node | None) -> Node | None:
    while node and node.type in _WRAPPERS:
        node = _first(node)
    return node


def _first(node: Node) -> Node | None:
    return node.named_child(0) if node.named_child_count else None


def _fields(node: Node, *names: str) -> list[Node | None]:
    return [node.child_by_field_name(name) for name in names]


def _text(node: Node | None) -> str:
    return (node.text or b"").decode(errors="replace") if node else ""
