"""One problem, one piece of logic or one text that lies in several areas which otherwise share little.

An area is what one set of owners has, or else a folder. Two areas' coupling is the number of links between them.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from itertools import combinations

from rifflebox.insights.code.places import MESSAGES_READ, Finder, finder_for
from rifflebox.ledger import code
from rifflebox.ledger.code import SymbolRow
from rifflebox.ledger.queries import reads
from rifflebox.ledger.transaction import Transaction
from rifflebox.schemas.base import concept_ref
from rifflebox.schemas.code import EdgeType, Spread, SpreadKind, SymbolKind
from rifflebox.schemas.selection import Selection
from rifflebox.text.prose import counted
from rifflebox.text.words import terms

Link = tuple[str, str]
_FEW_LINKS = 3
# What this many other areas or files call is a helper, such as the logger. It is in one place, and ties nothing.
_AREAS_OF_A_HELPER, _FILES_OF_A_HELPER = 3, 6
_AREAS_OF_LOGIC = 3  # any call between two areas lies in two
_VOICES = 2
_TERMS_OF_A_RULE = 5  # with fewer, "Something went wrong, please try again" is one
_OF_A_KIND = 10


def spread(tx: Transaction, selection: Selection) -> list[Spread]:
    finder = finder_for(tx)
    links = code.edges(tx, (EdgeType.CALLS, EdgeType.EXTENDS, EdgeType.PASSES_DATA_TO))
    areas = _Areas(finder.symbols, [(each.source, each.target) for each in links if each.type == EdgeType.CALLS])
    areas.tie((each.source, each.target) for each in links)
    kinds = (_problems(tx, selection, finder, areas), _logic(areas, finder), _texts(areas, finder))
    return [each for found in kinds for _, each in sorted(found, key=lambda it: (-it[0], it[1].about))[:_OF_A_KIND]]


class _Areas:
    def __init__(self, symbols: Mapping[str, SymbolRow], calls: Iterable[Link]) -> None:
        own = {id: each for id, each in symbols.items() if not each.is_test}
        folders = _folders([each for each in own.values() if each.kind == SymbolKind.FILE])
        self.of = {id: each.owners or folders[each.repository, each.path] for id, each in own.items()}
        callers = defaultdict(set)
        for source, target in calls:
            if source in own and target in own and own[source].path != own[target].path:
                callers[target].add((self.of[source], own[source].path))
        self._helpers = {
            id
            for id, found in callers.items()
            if len(found) >= _FILES_OF_A_HELPER or len({it for it, _ in found} - {self.of[id]}) >= _AREAS_OF_A_HELPER
        }
        self.between: dict[frozenset[str], set[Link]] = defaultdict(set)

    def tie(self, links: Iterable[Link]) -> None:
        for link in links:
            if all(each in self.of and each not in self._helpers for each in link):
                self.between[frozenset(self.of[each] for each in link)].add(link)

    def holding(self, symbols: Iterable[str]) -> dict[str, tuple[str, ...]]:
        found = defaultdict(list)
        for each in sorted(symbols):
            found[self.of[each]].append(each)
        return {area: tuple(found[area]) for area in sorted(found)}

    def coupling(self, areas: Collection[str], but: Collection[Link] = ()) -> list[int]:
        """For each two of them."""
        return [len(self.between[frozenset(pair)].difference(but)) for pair in combinations(areas, 2)]


def _folders(files: Collection[SymbolRow]) -> dict[tuple[str, str], str]:
    """For each file, the topmost folder that holds at most half of its repository."""
    above = {it: [it.path.rsplit("/", n)[0] for n in range(it.path.count("/"), 0, -1)] for it in files}
    sizes = Counter((file.repository, folder) for file, folders in above.items() for folder in ("", *folders))
    found = {}
    for (repository, path, *_), folders in above.items():
        small = (each for each in folders if 2 * sizes[repository, each] <= sizes[repository, ""])
        found[repository, path] = f"{repository}:{next(small, folders[-1] if folders else '.')}/"
    return found


def _problems(tx: Transaction, selection: Selection, finder: Finder, areas: _Areas) -> Iterator[tuple[int, Spread]]:
    """Only a clue that fits one symbol counts, or a text that is shown everywhere would spread any problem."""
    read = {each.id: each for each in code.messages(tx, selection, MESSAGES_READ)}
    leads = {id: {it.symbol for it in finder.leads(each.text) if it.is_the_only_one} for id, each in read.items()}
    found = defaultdict[int, set[tuple[str, str]]](set)
    for concept, event in code.in_concepts(tx, (id for id in leads if leads[id])):
        found[concept] |= {(symbol, read[event].voice) for symbol in leads[event]}
    labels = reads.labels(tx, found)
    for concept, said in found.items():
        voices = Counter(area for area, _ in {(areas.of[symbol], voice) for symbol, voice in said})
        held = areas.holding({symbol for symbol, _ in said if voices[areas.of[symbol]] >= _VOICES})
        if (coupling := areas.coupling(held)) and min(coupling) <= _FEW_LINKS:
            why = (
                f"Its messages lead to {len(held)} areas, each from at least {_VOICES} voices. "
                f"{'They' if len(held) == 2 else 'Two of them'} share {counted(min(coupling), 'link')}."
            )
            ref, label = concept_ref(concept), labels.get(concept, concept_ref(concept))
            yield voices.total(), Spread(kind=SpreadKind.PROBLEM, about=ref, label=label, why=why, areas=held)


def _logic(areas: _Areas, finder: Finder) -> Iterator[tuple[int, Spread]]:
    """A symbol with those before and after it, over links between areas that have few.

    Its centrality is the number of ways from one area to another that pass through it. So what is only called, as a
    logger is, and what only calls, as `main` does, have none.
    """
    before, after = defaultdict[str, set[str]](set), defaultdict[str, set[str]](set)
    for pair, links in list(areas.between.items()):
        for source, target in links if len(pair) == 2 and len(links) <= _FEW_LINKS else ():
            before[target].add(source)
            after[source].add(target)
    ways = {id: sum(areas.of[a] != areas.of[b] for a in before[id] for b in after[id]) for id in before.keys() & after}
    taken = set[str]()
    for centre in sorted(filter(ways.get, ways), key=lambda id: (-ways[id], id)):
        members = {centre} | before[centre] | after[centre]
        held = areas.holding(members)
        coupling = areas.coupling(held, but=[(one, other) for one in members for other in after[one] & members])
        if centre not in taken and len(held) >= _AREAS_OF_LOGIC and max(coupling) <= _FEW_LINKS:
            taken |= members
            why = (
                f"Calls or data run through it across {len(held)} areas, "
                f"which have {counted(sum(coupling), 'other link')} between them."
            )
            label = finder.symbols[centre].name or finder.symbols[centre].path
            yield ways[centre], Spread(kind=SpreadKind.LOGIC, about=centre, label=label, why=why, areas=held)


def _texts(areas: _Areas, finder: Finder) -> Iterator[tuple[int, Spread]]:
    for text, symbols in finder.shown_by.items():
        held = areas.holding(symbols)
        is_one_constant = sum(finder.symbols[each].kind == SymbolKind.VARIABLE for each in symbols) == 1
        if len(held) < 2 or is_one_constant or len(terms(text)) < _TERMS_OF_A_RULE:
            continue
        if max(links := areas.coupling(held)) <= _FEW_LINKS:
            why = (
                f"{len(held)} areas show this text, so each may hold its own copy of the rule behind it. "
                f"They have {counted(sum(links), 'link')} between them."
            )
            yield len(held), Spread(kind=SpreadKind.TEXT, about=text, label=text, why=why, areas=held)
