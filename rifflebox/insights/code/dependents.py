"""What depends on a symbol."""

from collections import defaultdict
from collections.abc import Mapping

from rifflebox.insights.code.places import as_symbol
from rifflebox.ledger import code
from rifflebox.ledger.code import SymbolRow
from rifflebox.ledger.transaction import Transaction
from rifflebox.schemas.code import Dependent, EdgeType, SymbolKind
from rifflebox.schemas.errors import InputError, NotFoundError
from rifflebox.text.prose import listed

_USES = (EdgeType.CALLS, EdgeType.EXTENDS, EdgeType.IMPORTS, EdgeType.PASSES_DATA_TO)


def dependents(tx: Transaction, name: str, depth: int) -> list[Dependent]:
    """The nearest first. What depends on a part of a file or a class depends on it."""
    symbols = {each.id: each for each in code.symbols(tx)}
    asked, users = _named(symbols, name), defaultdict(list)
    for _, source, type, target in code.edges(tx, _USES):
        user, used = (target, source) if type == EdgeType.PASSES_DATA_TO else (source, target)
        users[used].append((_USES.index(EdgeType(type)), user))
    reached = [id for id in symbols if id == asked or id.startswith(asked + ("." if symbols[asked].name else "::"))]
    seen, found = set(reached), []
    for distance in range(1, depth + 1):
        steps, reached = sorted((type, user, used) for used in reached for type, user in users[used]), []
        for kind, user, used in steps:
            if user not in seen:
                seen.add(user)
                found.append(Dependent(symbol=as_symbol(symbols[user]), type=_USES[kind], on=used, distance=distance))
                # Nothing follows from importing a file that imports it, or from calling what is sometimes given it.
                if symbols[user].kind != SymbolKind.FILE and _USES[kind] != EdgeType.PASSES_DATA_TO:
                    reached.append(user)
    return found


def _named(symbols: Mapping[str, SymbolRow], name: str) -> str:
    """By its id, or by as much of the end of it as tells it from the others."""
    name = name.strip()
    ends = (f"::{name}", f"/{name}", f":{name}")
    found = [name] if name in symbols else [id for id in symbols if id.endswith(ends)]
    found = found or [id for id, each in symbols.items() if each.name.endswith(f".{name}")]
    if not found:
        raise NotFoundError(
            f"No symbol or file in the map is named {name[:200]!r}. "
            "Write it in the code's letter case, like charge, Cart.total, billing/cards.py or cards.py::charge."
        )
    if found[1:]:
        raise InputError(f"Several have that name. Give one of: {listed(sorted(found), 8)}.")
    return found[0]
