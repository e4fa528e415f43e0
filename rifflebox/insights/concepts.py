"""Concepts within a selection, a concept's trend, finding a concept, and what a selection can be narrowed to."""

from collections import Counter
from collections.abc import Sequence

from rifflebox.consolidation.maintenance.decay import aged_concepts
from rifflebox.insights import periods
from rifflebox.insights.view import segments_of, usual_spellings
from rifflebox.ledger.projections.counts import Counts
from rifflebox.ledger.queries import browse, evidence, frames, reads
from rifflebox.ledger.queries.selection import plausible_times, resolved
from rifflebox.ledger.rows import support_of
from rifflebox.ledger.transaction import Transaction
from rifflebox.schemas.base import concept_ref, ref_number
from rifflebox.schemas.console import SegmentValue, TrendPoint
from rifflebox.schemas.policy import Policy
from rifflebox.schemas.printable import is_printable
from rifflebox.schemas.records import Concept
from rifflebox.schemas.selection import EVERYTHING, Selection
from rifflebox.text.embed import Encoder
from rifflebox.text.vectors import unit

_LIKE_ENOUGH, _BELOW_THE_BEST = 0.4, 0.2
_VALUES_OF_A_SEGMENT, _LONGEST_VALUE = 50, 60  # what a menu can show
_NO_COUNTS = Counts()._asdict() | {"first_seen": None, "last_seen": None}


def concepts_in(
    tx: Transaction, policy: Policy, selection: Selection, ids: Sequence[int] | None = None
) -> list[Concept]:
    """The best supported first. Narrowed, their counts are the selection's, and only those asked for may be empty."""
    found = aged_concepts(tx, policy, ids)
    if selection == EVERYTHING:
        return found
    counted = browse.concept_counts(tx, selection.but(concepts=tuple(map(concept_ref, ids))) if ids else selection)
    narrowed = []
    for each in found:
        if counts := counted.get(ref_number(each.id), _NO_COUNTS if ids else None):
            support = support_of(each.kind, counts["voices"], counts["in_favour"], counts["against"])
            narrowed.append(each.model_copy(update=counts | {"support": support, "age_days": None, "weight": None}))
    return sorted(narrowed, key=lambda each: -each.support)


def trend(tx: Transaction, selection: Selection, part: Selection) -> list[TrendPoint]:
    """A part of a selection, in the slices of that selection's digest."""
    selection = resolved(tx, selection)
    events = periods.without_stray_dates(frames.time_frame(tx, selection), selection, plausible_times(tx))
    starts = periods.slices_of(events["said"])
    own = frames.time_frame(tx, part)["event"]
    slices = periods.slice_of(events["said"], starts)
    hits, totals = (
        periods.in_each_slice(some, starts) for some in (slices.filter(events["event"].is_in(own.implode())), slices)
    )
    return [TrendPoint(start=at, messages=n, total=total) for at, n, total in zip(starts, hits, totals, strict=True)]


def matching(tx: Transaction, concepts: Sequence[Concept], words: str, encoder: Encoder) -> list[Concept]:
    """Those that are named with all the words, and then those near in meaning."""
    wanted = words.casefold().split()

    def is_named(concept: Concept) -> bool:
        names = " ".join((concept.label, *concept.key_phrases, *concept.aliases)).casefold()
        return wanted == [concept.id] or all(word in names for word in wanted)

    vector, rows = encoder.encode([words])[0], evidence.live_concepts(tx)
    cosines = {each.id: float(unit(row.mean) @ vector) for each in concepts if (row := rows.get(ref_number(each.id)))}
    enough = max(_LIKE_ENOUGH, max(cosines.values(), default=0) - _BELOW_THE_BEST)
    near = [each for each in concepts if not is_named(each) and cosines.get(each.id, 0) >= enough]
    return [*filter(is_named, concepts), *sorted(near, key=lambda each: -cosines[each.id])]


def titles(tx: Transaction, like: int | None) -> dict[str, str]:
    rows = evidence.live_concepts(tx)
    labels = reads.labels(tx, (key for key, each in rows.items() if not each.dormant))
    order = sorted(labels, key=lambda key: labels[key].casefold())
    if own := rows.get(like or 0):
        order.sort(key=lambda key: -float(unit(rows[key].mean) @ own.mean))
    return {concept_ref(key): labels[key] for key in order}


def segment_values(tx: Transaction, selection: Selection) -> list[SegmentValue]:
    """By name, the most common first. Each is counted as if it took the place of the value that is selected now."""
    free = selection.but(segments={}, sources=(), ratings=())
    kinds = []
    for spelt, source, rating, count in browse.segment_counts(tx, free):
        values = segments_of(spelt, source)
        unmet = {name for name, it in selection.segments.items() if values.get(name, "").lower() != it.lower()}
        unmet |= {"source"} if selection.sources and source not in selection.sources else set()
        unmet |= {"rating"} if selection.ratings and rating not in selection.ratings else set()
        values |= {} if rating is None else {"rating": repr(rating).removesuffix(".0")}
        kinds.append(({name: value for name, value in values.items() if unmet <= {name}}, count))
    menus = _menus(kinds)
    return [each for name in sorted(menus) for each in menus[name][:_VALUES_OF_A_SEGMENT]]


def _menus(kinds: Sequence[tuple[dict[str, str], int]]) -> dict[str, list[SegmentValue]]:
    spelling, counts = usual_spellings(kinds), Counter[tuple[str, str]]()
    for values, count in kinds:
        counts.update({(name, spelling[name, value]): count for name, value in values.items()})
    found: dict[str, list[SegmentValue]] = {}
    for (name, value), count in sorted(counts.items(), key=lambda pair: (-pair[1], pair[0])):
        if name == "source" or (len(value) <= _LONGEST_VALUE and is_printable(value) and "=" not in name):
            found.setdefault(name, []).append(SegmentValue(name=name, value=value, messages=count))
    return found
