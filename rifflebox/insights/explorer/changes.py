"""A selection's themes and concepts, each with the change in its share."""

from rifflebox.insights.explorer.sides import Counts, judged, two_periods
from rifflebox.insights.themes import themes_with
from rifflebox.ledger.queries import tallies
from rifflebox.ledger.queries.selection import count, resolved
from rifflebox.ledger.transaction import Transaction
from rifflebox.schemas.base import ref_number
from rifflebox.schemas.explorer import ThemeMap
from rifflebox.schemas.selection import Selection


def theme_map(tx: Transaction, selection: Selection, significance: float) -> ThemeMap:
    selection = resolved(tx, selection)
    earlier, later = two_periods(tx, selection) or (None, None)
    totals = (count(tx, earlier.population), count(tx, later.population)) if earlier and later else (0, 0)
    if not (earlier and later and all(totals)):
        found = themes_with(tx, selection, tallies.by_topic(tx, selection))
        return ThemeMap(themes=tuple(found), earlier=None, later=None, changes={})
    counts = own = tallies.by_topic(tx, selection.but(since=earlier.since), later.since)
    if later == selection:  # the earlier period was read too, and is no part of it
        own = tallies.Topics(
            *({key: tallies.Tally(it.later) for key, it in each.items() if it.later} for each in counts)
        )
    found = themes_with(tx, selection, own)
    named = [(it.id, it.label, counts.concepts[ref_number(it.id)]) for theme in found for it in theme.concepts]
    named += [(it.id, it.label, counts.themes[ref_number(it.id)]) for it in found if it.id]
    rows = [Counts(tally.earlier, tally.later, {"id": id, "label": label}) for id, label, tally in named]
    changes = {it.id: it for it in judged(rows, totals, significance) if it.id}
    return ThemeMap(themes=tuple(found), earlier=earlier, later=later, changes=changes)
