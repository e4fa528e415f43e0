"""Whether 01/02/2026 is in January or February, from every date in its column."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from rifflebox.ledger.reads import describe
from rifflebox.schemas.errors import InputError
from rifflebox.schemas.policy import DateOrder
from rifflebox.streams.inputs.layout import values_of
from rifflebox.streams.rows import Row, Unreadable
from rifflebox.streams.times import orders_of

_OPTION = "--dates day-first or --dates month-first"


class Evidence(NamedTuple):
    """The first date of each sort, with where it stands."""

    orders: dict[DateOrder, str]
    ambiguous: list[str]


def gather(found: Evidence, rows: Iterable[Row | Unreadable], column: str) -> None:
    for row in rows:
        if isinstance(row, Row) and isinstance(value := values_of(row.fields).get(column), str):
            orders = orders_of(value)
            if len(orders) == 1 and orders[0] not in found.orders:
                found.orders[orders[0]] = f"{value.strip()} in {describe(row.origin)}"
            elif len(orders) == 2 and not found.ambiguous:
                found.ambiguous.append(f"{value.strip()} in {describe(row.origin)}")


def settled(found: Evidence, *, is_usually_month_first: bool) -> DateOrder | None:
    if len(found.orders) > 1:
        raise InputError(
            f"Some dates have the day first, as {found.orders['day-first']}, and some the month, as "
            f"{found.orders['month-first']}. Mend them, or pass {_OPTION} to leave the others unknown."
        )
    if found.orders or not found.ambiguous:
        return next(iter(found.orders), None)
    example = found.ambiguous[0]
    if re.match(r"\d\d?\.", example):  # no country that writes dots puts the month first
        return "day-first"
    if is_usually_month_first and re.search(r"\d [AP]M in ", example):
        return "month-first"
    raise InputError(
        f"The date {example} could have the day or the month first, and no other settles it. Pass {_OPTION}."
    )
