"""Which column is which: what the user said, then what a known export uses, then names, then values."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from enum import IntEnum
from zoneinfo import ZoneInfo

from rifflebox.schemas.errors import InputError
from rifflebox.schemas.policy import FieldName, SourcePolicy
from rifflebox.schemas.policy_values import is_timezone
from rifflebox.streams.formats import names
from rifflebox.streams.formats.contents import Column
from rifflebox.streams.formats.exports import Export
from rifflebox.streams.formats.headers import Header
from rifflebox.streams.formats.layout import Layout
from rifflebox.streams.formats.names import folded, is_sure, rank, worded
from rifflebox.streams.formats.ratings import parse_scale, scale_of_column
from rifflebox.streams.formats.times import is_date, is_time, zone_in
from rifflebox.text.clean import readable, storable

_ENOUGH_TO_JUDGE = 20
_NOT_THE_CUSTOMERS = {
    "reply",
    "replied",
    "developer",
    "agent",
    "admin",
    "internal",
    "assignee",
    "translated",
    "translation",
    "resolution",
    "close",
    "closing",
    "staff",
    "owner",
}
_OTHER_TIMES = {
    "birth",
    "dob",
    "birthday",
    "due",
    "closed",
    "solved",
    "resolved",
    "purchase",
    "order",
    "signup",
    "joined",
    "since",
    "expiry",
    "expires",
    "renewal",
    "registered",
    "commande",
}
_MOST_NAMED = 20


class Confidence(IntEnum):
    """That a table holds feedback. Beside a surer one, a less sure one is taken for notes or a list of users."""

    BY_VALUES = 0
    BY_NAME = 1
    BESIDE_OTHER_FIELDS = 2


class NoTextError(InputError):
    """Nothing in the table looks like messages."""


class Recogniser:
    """With `by_name`, as for a single record, values are not weighed, so that all records are read alike."""

    def __init__(
        self,
        name: str,
        columns: Sequence[Column],
        source: SourcePolicy,
        export: Export | None,
        header: Header | None = None,
        *,
        by_name: bool = False,
    ) -> None:
        self._name, self._source, self._export, self._header, self._by_name = name, source, export, header, by_name
        self._all = {folded(each.name): each for each in columns}
        self._given = {field: [folded(each) for each in source.named(field)] for field in source.columns}
        usual, made = (export.columns, export.made) if export else ({}, {})
        self._usual = {field: [key] for field, key in usual.items() if not key or key in self._all or key in made}
        taken = {key for keys in (self._usual | self._given).values() for key in keys}
        self._free = {key: each for key, each in self._all.items() if key not in taken}
        self.confidence = Confidence.BY_NAME

    def layout(self) -> Layout:
        self._check_given()
        texts, is_survey = self._texts()
        self._free = {key: each for key, each in self._free.items() if key not in texts}
        checks: dict[FieldName, Callable[[Column], bool]] = {
            "id": _may_be_ids,
            "time": lambda each: not each.is_clock and (each.mostly(is_time) or is_sure("time", each.name)),
            "rating": lambda each: is_sure("rating", each.name) or each.is_ratings(10),
            "author": _may_be_authors,
            "subject": lambda each: is_sure("subject", each.name) or (each.variety > 0.5 and not each.is_plain_values),
        }
        columns = {field: self._column_for(field, fits) for field, fits in checks.items()}
        clock = next(
            (key for key, each in self._free.items() if columns["time"] in self._all and _is_the_clock(each)), ""
        )
        segments = self._segments({*texts, *columns.values()})
        used = {*texts, *columns.values(), *segments.values(), clock}
        self._check_single(used - set(texts) if is_survey else used)
        if self.confidence and (self._export or any(key in self._all for key in columns.values())):
            self.confidence = Confidence.BESIDE_OTHER_FIELDS
        zone = self._source.timezone or (self._header and self._header.timezone)
        named_zone = zone_in(self._all[columns["time"]].name) if columns["time"] in self._all else None
        role = next((key for key, each in self._free.items() if names.is_role(each.name)), "")
        rated = self._all.get(columns["rating"])
        return Layout(
            {key: self._all[key].label if key in self._all else key for key in texts},
            columns,
            segments,
            clock,
            is_survey,
            self._export,
            self._source.dates,
            ZoneInfo(zone) if zone and is_timezone(zone) else named_zone or Layout.zone,
            role if self._source.tier not in ("staff", "authority") else "",
            tuple(each.name for key, each in self._all.items() if key not in used and key != role),
            scale_of_column(rated.name, rated.values) if rated else None,
        )

    def _texts(self) -> tuple[list[str], bool]:
        """The columns, and whether they answer a survey's questions."""
        is_survey = bool(self._export and self._export.is_survey)
        if chosen := self._given.get("text") or self._usual.get("text"):
            return chosen, is_survey or len(chosen) > 1 or names.is_question(chosen[0])
        theirs = {
            key: each
            for key, each in self._free.items()
            if _NOT_THE_CUSTOMERS.isdisjoint(worded(each.name).split()) or names.is_question(each.label)
        }
        ranks = {
            key: found
            for key, each in theirs.items()
            if (found := rank("text", each.name)) is not None and self._may_be_text(each, found)
        }
        named = [key for key in ranks if ranks[key] == min(ranks.values())]
        named = self._descriptions_of_tickets(named, ranks) or named
        answers = [key for key, each in theirs.items() if self._is_an_answer(each, is_survey)]
        if answers and not (named and ranks[named[0]] == 0):
            return [key for key in theirs if key in answers or (key in named and ranks[key] == 1)], True
        prose = [key for key, each in theirs.items() if each.is_prose and not self._by_name]
        if len(named) > 1:
            named = [key for key in named if key in prose] or [key for key in named if theirs[key].values] or named
        if not named:
            titles = [key for key in theirs if rank("subject", theirs[key].name) is not None]
            others = [key for key in prose if key not in titles and not _is_about_a_person(theirs[key])]
            named = (
                others
                or [key for key in titles if key in prose]
                or (list(theirs) if len(self._all) == 1 and not self._by_name else [])
            )
            self.confidence = Confidence.BY_VALUES
        if len(named) > 1:
            error = InputError if self.confidence else NoTextError
            raise error(
                f"In {self._name}, the text could be any of: {self._listed(named)}. "
                "Name it with --column text=NAME. Repeat that to read each as a message of its own."
            )
        if not named:
            raise NoTextError(
                f"{self._name} has no column that is clearly the text; it has: {self._listed(list(self._all))}. "
                "Name it with --column text=NAME."
            )
        return named, is_survey

    def _descriptions_of_tickets(self, named: Sequence[str], texts: Iterable[str]) -> list[str]:
        """Beside a title and a description, a comment is a later one, and often an agent's."""
        is_titled = any(rank("subject", each.name) is not None for each in self._all.values())
        if not is_titled or not all(names.is_comment(self._all[key].name) for key in named):
            return []
        return [key for key in texts if names.is_description(self._all[key].name) and self._all[key].is_prose]

    def _may_be_text(self, column: Column, found: int) -> bool:
        if found == 0 or self._by_name:
            return is_sure("text", column.name)
        return column.is_prose or (is_sure("text", column.name) and not column.is_plain_values)

    def _is_an_answer(self, column: Column, is_survey: bool) -> bool:
        return self._is_open(column, is_survey) and not _is_about_a_person(column)

    def _is_open(self, column: Column, is_survey: bool) -> bool:
        if column.is_plain_values or column.is_scores:
            return False
        marked = self._header.open_ended if self._header else None
        if marked is not None and column.name in marked:
            return True
        if not names.is_question(column.label) and not (is_survey and column.is_prose and not self._by_name):
            return False
        if marked is not None:
            return column.is_prose and len(column.values) >= _ENOUGH_TO_JUDGE
        is_open = names.asks_for_words(column.label) and rank("rating", column.label) is None
        return is_open if self._by_name else column.is_prose or (is_open and not column.is_choices)

    def _column_for(self, field: FieldName, fits: Callable[[Column], bool]) -> str:
        """With none, a row that has the field's own name is still read."""
        if chosen := self._given.get(field) or self._usual.get(field):
            return chosen[0]
        ranked = {key: found for key, each in self._free.items() if (found := _rank(field, each)) is not None}
        if self._by_name:
            ranked = {key: found for key, found in ranked.items() if is_sure(field, self._free[key].name)}
        else:
            ranked = {key: found for key, found in ranked.items() if fits(self._free[key])}
        best = min(ranked, key=lambda key: (self._is_doubtful(field, self._free[key]), ranked[key], key), default=None)
        if best := best or (None if self._by_name else self._by_values(field)):
            del self._free[best]
        return best or ("" if field in self._all else field)

    def _is_doubtful(self, field: FieldName, column: Column) -> bool:
        if self._by_name:
            return False
        if field == "rating":  # a yes or no gives way to a number
            return not column.is_ratings(100) or column.is_yes_or_no
        return not (column.mostly(is_time) if field == "time" else column.values)

    def _by_values(self, field: FieldName) -> str | None:
        """The one column of dates, of e-mail addresses, of a tracker's keys, or of ratings."""
        free = {
            key: each
            for key, each in self._free.items()
            if (_NOT_THE_CUSTOMERS | _OTHER_TIMES).isdisjoint(worded(each.label).split())
        }
        found = []
        if field == "time":
            found = [
                key for key, each in free.items() if each.mostly(is_date, 0.9) and not names.is_question(each.label)
            ]
        elif field == "author":
            found = [key for key, each in free.items() if each.is_addresses and each.variety > 0.5]
        elif field == "id" and any(names.is_description(each.name) for each in self._all.values()):
            found = [key for key, each in free.items() if each.is_keys]
        elif field == "rating":
            found = [key for key, each in free.items() if _holds_ratings(each)]
        return found[0] if len(found) == 1 else None

    def _segments(self, used: set[str]) -> dict[str, str]:
        found = {name: name for name in names.SEGMENTS if name not in used}
        for key, each in sorted(self._free.items(), reverse=True):
            if (name := names.segment_named(each.name)) and name not in self._all:
                found[name] = key
        own = {folded(each): folded(each) for each in self._source.segments}
        return found | {name: key for name, key in own.items() if key not in found.values()}

    def _check_given(self) -> None:
        """A record need not have every field. A table must have what the user named."""
        wanted = {f"--column {field}=NAME": keys for field, keys in self._given.items()}
        wanted["--segment NAME"] = [folded(each) for each in self._source.segments]
        for option, keys in () if self._by_name else wanted.items():
            is_needed = self._header is not None or "text" in option
            for key in (key for key in keys if key and key not in self._all and is_needed):
                error = NoTextError if "text" in option else InputError
                raise error(
                    f"{self._name} has no `{key}` column; it has: {self._listed(list(self._all))}. "
                    f"Name the right one with {option}."
                )

    def _check_single(self, used: set[str]) -> None:
        if twice := sorted(used & self._header.repeated if self._header else ()):
            raise InputError(
                f"{self._name} has two columns named `{twice[0]}`. Rename one of them, or name another with --column."
            )

    def _listed(self, keys: Sequence[str]) -> str:
        return ", ".join(readable(storable(self._all[key].name))[:60] for key in keys[:_MOST_NAMED]) or "none"


def _rank(field: FieldName, column: Column) -> int | None:
    return (
        found
        if (found := rank(field, column.name)) is not None
        else rank(field, column.label)
        if field == "rating"
        else None
    )


def _may_be_ids(column: Column) -> bool:
    """A ticket's number on each of its replies would make them edits of each other."""
    return worded(column.name) == "id" or column.variety >= (0.5 if is_sure("id", column.name) else 1)


def _may_be_authors(column: Column) -> bool:
    """A product's or an agent's name would make many people one."""
    if worded(column.name) == "author":
        return True
    if is_sure("author", column.name):
        return len(column.values) < _ENOUGH_TO_JUDGE or column.variety >= 0.05
    return column.variety > 0.5 and not column.is_prose


def _is_about_a_person(column: Column) -> bool:
    """An age or a job has nothing to redact, so only the question shows it."""
    return names.asks_who(column.label) or column.is_personal


def _holds_ratings(column: Column) -> bool:
    """Bare numbers from 1 to 5 may be a quantity or a priority, unless they are said to be the review's."""
    if column.mostly(lambda each: parse_scale(each) in (5, 10) or "★" in each or "⭐" in each, 1):
        return column.is_scores
    is_the_reviews = worded(column.name).startswith("review ")
    return is_the_reviews and column.mostly(lambda each: each[0] in "12345", 1) and column.is_ratings(5)


def _is_the_clock(column: Column) -> bool:
    return column.is_clock and (
        rank("time", column.name) is not None or worded(column.name) in ("hour", "uhrzeit", "heure", "hora")
    )


def described(layout: Layout, columns: Sequence[Column]) -> Mapping[str, str]:
    """Each field and segment that is read, with its column as the file spells it."""
    shown = {folded(each.name): each.name for each in columns} | {
        key: f"({how})" for key, how in (layout.export.made if layout.export else {}).items()
    }
    found = {"text": " + ".join(shown.get(key, key) for key in layout.texts)}
    for name, key in (*layout.columns.items(), *layout.segments.items()):
        if key in shown:
            found[name] = shown[key] + (f" + {shown[layout.clock]}" if name == "time" and layout.clock else "")
    return {name: readable(storable(each)) for name, each in found.items()}
