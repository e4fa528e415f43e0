"""Where a matter is concentrated, and what is thin in each product or source and large across them."""

from collections.abc import Iterator
from typing import NamedTuple

import polars as pl

from rifflebox.insights.binomial import at_least
from rifflebox.insights.view import View, grouped, own_ids, refs_of
from rifflebox.schemas.base import concept_ref
from rifflebox.schemas.digest import DigestException
from rifflebox.schemas.vocabulary import Kind
from rifflebox.text.prose import listed, percent

_FEWEST_VOICES = 5
_MUCH_OF_IT, _TIMES_AS_USUAL, _IN_A_RISE = 0.4, 2.0, 1.4
_SPREAD_OVER = ("product", "source")
_FEWEST_PLACES, _LARGE_IN_SUM, _NOTICED_IN_ONE = 3, 3, 2
_MOST_ITEMS = 10


class Concentration(NamedTuple):
    group: int
    name: str
    value: str
    hits: int
    among: int
    """The group's voices for which that segment is known."""
    usual: float
    """The value's share of traffic on the days that they wrote."""
    messages: int
    of_messages: int
    """The test counts voices, and the sentence their messages."""
    in_all: int
    """The group's messages, with those whose segment is not known."""

    @property
    def p_value(self) -> float:
        return at_least(self.hits, self.among, self.usual)

    @property
    def sentence(self) -> str:
        where = f"from the source {self.value}" if self.name == "source" else f"on {self.name} {self.value}"
        known = f"{self.of_messages:,}"
        among = known if self.of_messages == self.in_all else f"the {known} whose {self.name} is known"
        return f"{self.messages:,} of {among} are {where}, which is {percent(self.usual)} of messages then."


def concentrations(view: View, groups: pl.DataFrame, *, period: pl.Series | None = None) -> list[Concentration]:
    """For `groups` of events, against the same days or one `period`: a version grows as its bugs do."""
    values = view.segments if period is None else view.segments.filter(pl.col("event").is_in(period.implode()))
    values = values if period is None else values.with_columns(day=0)
    return sorted(
        (each for some in grouped(values, "name") for each in _concentrations(groups, some)),
        key=lambda each: (each.p_value, each),
    )


def _concentrations(groups: pl.DataFrame, values: pl.DataFrame) -> list[Concentration]:
    if values["value"].n_unique() < 2:
        return []
    shares = values.group_by("name", "value", "day").len()
    shares = shares.with_columns(share=pl.col("len") / pl.col("len").sum().over("name", "day"))
    own = groups.select("group", "event").unique().join(values, on="event").sort("event")
    messages = own.group_by("group", "name", "value").agg(messages=pl.len())
    messages = messages.with_columns(of_messages=pl.col("messages").sum().over("group", "name"))
    own = own.unique(["group", "name", "voice"], keep="first").drop("event", "voice")
    counts = own.group_by("group", "name", "value").agg(hits=pl.len())
    counts = counts.with_columns(among=pl.col("hits").sum().over("group", "name"))
    counts = counts.filter(pl.col("hits") >= _FEWEST_VOICES, pl.col("hits") >= _MUCH_OF_IT * pl.col("among"))
    days = own.group_by("group", "name", "day").agg(wrote=pl.len())
    expected = counts.join(days, on=["group", "name"]).join(shares, on=["name", "value", "day"])
    keys = ["group", "name", "value", "hits", "among"]
    usual = expected.group_by(keys).agg(usual=(pl.col("wrote") * pl.col("share") / pl.col("among")).sum())
    sizes = groups.group_by("group").agg(in_all=pl.col("event").n_unique())
    return [Concentration(*row) for row in usual.join(messages, on=keys[:3]).join(sizes, on="group").iter_rows()]


def of_a_rise(view: View, reports: pl.DataFrame, period: pl.Series) -> list[Concentration]:
    found = concentrations(view, reports.with_columns(group=0), period=period)
    return [each for each in found if each.hits >= _IN_A_RISE * each.usual * each.among and each.p_value < 0.001][:2]


def segment_items(view: View, risen: set[int]) -> list[DigestException]:
    """A concept that is already shown as rising has its segments there."""
    links = view.members.filter(~pl.col("boilerplate"), ~pl.col("concept").is_in(list(risen)))
    links = links.select("concept", "event", "voice").filter(pl.len().over("concept") >= _FEWEST_VOICES)
    tested = max(1, links["concept"].n_unique() * view.segments.select("name", "value").n_unique())
    links = links.filter(~view.is_of_kind(Kind.PRAISE))
    best: dict[int, Concentration] = {}
    for each in concentrations(view, links.select("event", group="concept")):
        if each.hits >= _TIMES_AS_USUAL * each.usual * each.among and each.p_value < view.policy.significance / tested:
            best.setdefault(each.group, each)
    items = []
    for key, each in list(best.items())[:_MOST_ITEMS]:
        there = view.segments.filter(pl.col("name") == each.name, pl.col("value") == each.value)["event"]
        spans = _of(view, key).filter(pl.col("event").is_in(there.implode()))
        items.append(_item(view, key, spans, each.sentence, f"{each.name} {each.value}"))
    thin = _spread_thin(view, links.filter(view.is_of_kind(Kind.PROBLEM)))
    return [*(_item(view, key, _of(view, key), why, None) for key, why in thin), *items]


def _of(view: View, key: int) -> pl.DataFrame:
    return view.links.filter(pl.col("concept") == key)


def _spread_thin(view: View, problems: pl.DataFrame) -> Iterator[tuple[int, str]]:
    """Among the largest problems overall, and in no one place among the largest or enough to be confirmed."""
    voices, said = pl.col("voice").n_unique(), set[int]()
    overall = (
        problems.group_by("concept")
        .agg(total=voices, messages=pl.len())
        .sort("total", "concept", descending=[True, False])
    )
    for name in _SPREAD_OVER:
        values = view.segments.filter(pl.col("name") == name)
        if values["value"].n_unique() < _FEWEST_PLACES:
            continue
        placed = problems.select("concept", "event").join(values, on="event")
        each = placed.group_by("value", "concept").agg(voices=voices, messages=pl.len())
        each = each.with_columns(rank=pl.col("voices").rank("min", descending=True).over("value"))
        for rank, (key, total, messages) in enumerate(overall.head(_LARGE_IN_SUM).iter_rows(), 1):
            own = each.filter(pl.col("concept") == key).sort("voices", "value", descending=[True, False])
            noticed = own.filter(pl.col("rank") <= max(_NOTICED_IN_ONE, rank), pl.col("voices") >= _FEWEST_VOICES)
            is_spread = len(own) >= _FEWEST_PLACES and own["voices"][0] * 2 <= own["voices"].sum()
            if is_spread and noticed.is_empty() and total >= 3 * _FEWEST_VOICES and key not in said:
                said.add(key)
                size = "the largest problem" if rank == 1 else f"problem number {rank}"
                places = listed([f"{value} {count:,}" for value, count in own.select("value", "messages").rows()], 4)
                yield key, f"Small in each of {len(own):,} {name}s ({places}), and {size} in sum, with {messages:,}."


def _item(view: View, key: int, spans: pl.DataFrame, why: str, segment: str | None) -> DigestException:
    return DigestException(
        kind="segment",
        ref=concept_ref(key),
        title=view.labels[key],
        written=key in view.titles,
        why=why,
        alert=False,
        events=own_ids(spans),
        refs=refs_of(spans),
        concepts=(concept_ref(key),),
        quotes=view.quotes(spans.filter(~pl.col("opposite")), key, 5),
        segment=segment,
        trend=view.trend(spans),
    )
