"""Where a complaint lives. Only what messages quote leads anywhere: nearness of meaning is no basis."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

from rifflebox.insights.code.frames import Files, frames_in
from rifflebox.insights.code.quotes import Quoted, Texts
from rifflebox.ledger import code, incidents
from rifflebox.ledger.code import Message, SymbolRow
from rifflebox.ledger.queries import selection as selections
from rifflebox.ledger.transaction import Transaction
from rifflebox.schemas.base import event_ref, ref_number
from rifflebox.schemas.code import Clue, ClueKind, CodeChange, EdgeType, Location, Place, Symbol, SymbolKind
from rifflebox.schemas.selection import Selection
from rifflebox.text.clean import readable
from rifflebox.text.prose import counted

MESSAGES_READ = 2_000
JUST_BEFORE = timedelta(days=14)
_FRAMES = 3  # the outer ones are the same in every trace
_AS_SURE_AS_A_FRAME = 16  # a quotation's weight: a sentence of about ten words


class Lead(NamedTuple):
    symbol: str
    quoted: Quoted | None
    """None for a stack frame."""
    weight: float
    """Up to 1, shared out among the symbols that fit equally."""
    is_the_only_one: bool


class Finder:
    def __init__(self, tx: Transaction) -> None:
        self.symbols = {each.id: each for each in code.symbols(tx)}
        self.shown_by: dict[str, list[str]] = defaultdict(list)
        for edge in code.edges(tx, [EdgeType.SHOWS]):
            self.shown_by[edge.target].append(edge.source)
        self._files = Files(each for each in self.symbols.values() if not each.is_test)
        self._texts = Texts(self.shown_by)

    def leads(self, message: str) -> Iterator[Lead]:
        text = readable(message)
        named = [symbols for frame in frames_in(text) if (symbols := self._files.named_by(frame))]
        for depth, symbols in enumerate(named[:_FRAMES]):
            for each in symbols:
                yield Lead(each.id, None, 1 / 2**depth / len(symbols), not (depth or symbols[1:]))
        quotes = self._texts.quoted_in(text)
        for quoted in quotes:
            every = self.shown_by[quoted.text]
            # A constant only holds the text for those that use it.
            ids = [id for id in every if self.symbols[id].kind != SymbolKind.VARIABLE] or every
            rivals = len(ids) * sum(each.start == quoted.start for each in quotes)
            weight = min(quoted.weight / _AS_SURE_AS_A_FRAME, 1) / rivals
            yield from (Lead(id, quoted, weight, rivals == 1) for id in ids)
            yield from (Lead(id, quoted, weight / 2, False) for id in every if id not in ids)


_finders: dict[str, Finder] = {}


def finder_for(tx: Transaction) -> Finder:
    """The last one is kept, since a large map takes seconds to load."""
    if (found := _finders.get(version := code.version(tx))) is None:
        _finders.clear()
        found = _finders[version] = Finder(tx)
    return found


def as_symbol(row: SymbolRow) -> Symbol:
    return Symbol(id=row.id, kind=SymbolKind(row.kind), line=row.line, owners=tuple(row.owners.split()))


def locate(tx: Transaction, selection: Selection, event: int | None, limit: int | None) -> Location:
    """Each voice counts once for a symbol, however often it writes."""
    finder, read = finder_for(tx), code.messages(tx, selection, MESSAGES_READ, event)
    found = defaultdict[str, list[tuple[Message, Lead]]](list)
    for message in read:
        for lead in finder.leads(message.text):
            found[lead.symbol].append((message, lead))
    best = sorted(found, key=lambda id: (-_score(found[id]), id))[:limit]
    onsets = (
        [row.onset for row in incidents.rows(tx, ids=[ref_number(selection.incident)])] if selection.incident else []
    )
    changes = _changes_before(tx, onsets[0]) if onsets else {}
    return Location(
        places=tuple(_place(finder.symbols[id], found[id], changes.get(id, ())) for id in best),
        messages=len(read) if len(read) < MESSAGES_READ else selections.count(tx, selection.for_figures),
        read=len(read),
        located=len({message.id for leads in found.values() for message, _ in leads}),
    )


def _score(leads: Sequence[tuple[Message, Lead]]) -> float:
    best = defaultdict[tuple[str, bool], float](float)
    for message, lead in leads:
        key = message.voice, lead.quoted is None
        best[key] = max(best[key], lead.weight)
    return sum(best.values())


def _place(symbol: SymbolRow, leads: Sequence[tuple[Message, Lead]], changes: Sequence[CodeChange]) -> Place:
    clues = defaultdict[str | None, dict[str, bool]](dict)
    for message, lead in leads:
        clues[lead.quoted.text if lead.quoted else None][event_ref(message.id)] = (
            not lead.quoted or lead.quoted.is_whole
        )
    return Place(
        symbol=as_symbol(symbol),
        messages=len({message.id for message, _ in leads}),
        voices=len({message.voice for message, _ in leads}),
        basis=tuple(_clue(text, clues[text]) for text in sorted(clues, key=lambda each: -len(clues[each]))),
        changes=tuple(changes),
    )


def _clue(text: str | None, is_whole: Mapping[str, bool]) -> Clue:
    size, partial = counted(len(is_whole), "message"), sum(not each for each in is_whole.values())
    how = f"partly quoted in {size}" if partial == len(is_whole) else f"quoted in {size}"
    how += f", {partial:,} of them in part" * (0 < partial < len(is_whole))
    why = f"It shows this text, which is {how}." if text else f"A stack frame names it in {size}."
    return Clue(kind=ClueKind.TEXT if text else ClueKind.FRAME, text=text, why=why, events=tuple(is_whole))


def _changes_before(tx: Transaction, onset: datetime) -> dict[str, list[CodeChange]]:
    found = defaultdict(list)
    for row in code.changes_between(tx, onset - JUST_BEFORE, onset):
        for id in row.symbols.splitlines():
            found[id].append(CodeChange(revision=row.revision, time=row.time, subject=row.subject))
    return found
