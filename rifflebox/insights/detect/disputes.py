"""Concepts on which people take sides, and problems that they call fixed."""

import polars as pl

from rifflebox.consolidation.states import is_divided
from rifflebox.insights.view import QUOTABLE, View, grouped, own_ids, quote, refs_of
from rifflebox.ledger.queries import frames
from rifflebox.ledger.rows import SpanKey
from rifflebox.schemas.base import concept_ref
from rifflebox.schemas.digest import DigestException, Side
from rifflebox.schemas.records import Quote
from rifflebox.schemas.vocabulary import Stance
from rifflebox.text.prose import counted
from rifflebox.text.words import terms

# A dispute needs a little less than a contested concept, since only spans that judge the matter itself are heard.
_JUDGING_THE_MATTER, _A_SIDE = 0.85, 0.15
_COMMON = 0.2  # the share of a concept's spans that a key phrase must be in, to name its matter
# The product's own name is in this share of all messages, and in this many times those of its concept.
_EVERYWHERE, _BEYOND_ITS_CONCEPT = 0.04, 2
_MISREAD = 0.025  # stance is misread about this often, so a smaller share is no side
_FEWEST_FOR_AN_ITEM, _SHARE_FOR_AN_ITEM = 3, 0.05  # fewer corrections are shown only under their concept
_READ_OF_A_CONCEPT, _READ_OF_ALL = 500, 2_000  # these bound the texts that are read
_IS_FOR, _IS_AGAINST = (pl.col("stance") == side.value for side in (Stance.FOR, Stance.AGAINST))
_VOICES = pl.col("voice").n_unique()


def disputes(view: View) -> list[DigestException]:
    """The largest first. Judged on the latest spans' words, and counted as everywhere else."""
    latest = view.links.group_by("concept", maintain_order=True).tail(_READ_OF_A_CONCEPT)
    sides = {"in_favour": _voices_that(_IS_FOR), "against": _voices_that(_IS_AGAINST)}
    split = latest.group_by("concept").agg(**sides, voices=_VOICES).rows()
    voices = {key: total for key, in_favour, against, total in split if is_divided(in_favour, against, total)}
    judging = _judging_the_matter(view, latest.filter(pl.col("concept").is_in(list(voices)), _IS_FOR | _IS_AGAINST))
    texts = pl.Series(view.sample_texts(view.shown, _READ_OF_ALL) if voices else [], dtype=pl.String)
    found = []
    for spans in grouped(judging, "concept"):
        key, (in_favour, against) = spans["concept"][0], spans.select(**sides).row(0)
        own = view.members.filter(pl.col("concept") == key)
        is_even = min(in_favour, against) >= _A_SIDE * voices[key]
        is_dispute = is_even and is_divided(in_favour, against, voices[key] * _JUDGING_THE_MATTER)
        if is_dispute and not _is_the_product(view, key, len(own), texts):
            well, badly = ((own["side"] == side.value).sum() for side in (Stance.FOR, Stance.AGAINST))
            why = f"Of its {len(own):,} messages, {well:,} speak well of it and {badly:,} badly."
            quotes = view.quotes(spans.filter(_IS_FOR), key, 1) + view.quotes(spans.filter(_IS_AGAINST), key, 1)
            found.append((min(well, badly), _item(view, key, own.drop_nulls("side"), why, quotes)))
    return [item for _, item in sorted(found, key=lambda pair: (-pair[0], pair[1].title))]


def minorities(view: View) -> dict[int, Side]:
    """Those who take the other side of a complaint or of praise, where enough clearly do so in their main point."""
    agrees = ((_IS_FOR | _IS_AGAINST) & ~pl.col("opposite")).any().over("concept", "event")
    clear = view.placed.filter("opposite", "leads", ~agrees, view.rating_agrees())
    read = _judging_the_matter(view, clear.group_by("concept", maintain_order=True).tail(_READ_OF_A_CONCEPT))
    heard, quotes = dict(read.group_by("concept").agg(_VOICES).rows()), view.quotes_by_concept(read, 2)
    other = pl.col("otherwise")
    counts = view.members.group_by("concept").agg(other.sum(), _voices_that(other), total=_VOICES).rows()
    return {
        key: Side(messages=messages, voices=voices, quotes=quotes.get(key, ()))
        for key, messages, voices, total in counts
        if heard.get(key, 0) > min(_MISREAD * total, _READ_OF_A_CONCEPT / 2)
    }


def corrections(view: View) -> dict[int, Side]:
    """Those who say that a matter is fixed, or narrow it down, with the latest three such sentences."""
    own = view.members.filter("corrects").reverse()
    latest = own.filter(QUOTABLE).unique(["concept", "voice"], keep="first", maintain_order=True)
    latest = latest.group_by("concept", maintain_order=True).head(3)
    sentences, quotes = frames.corrections(view.tx, latest["event"]), dict[int, list[Quote]]()
    for row in latest.to_dicts():
        quotes.setdefault(row["concept"], []).append(quote(row, sentences[row["event"]]))
    return {
        key: Side(messages=messages, voices=voices, quotes=tuple(quotes.get(key, ())))
        for key, messages, voices in own.group_by("concept").agg(pl.len(), _VOICES).rows()
    }


def correction_items(view: View, corrected: dict[int, Side]) -> list[DigestException]:
    """Problems that several voices now call fixed, or confined to one place."""
    items = []
    keys = [key for key, side in corrected.items() if side.voices >= _FEWEST_FOR_AN_ITEM]
    for messages in grouped(view.members, "concept", pl.col("concept").is_in(keys) & ~pl.col("boilerplate")):
        key, voices = messages["concept"][0], messages.select(_voices_that(pl.col("leads"))).item()
        if _SHARE_FOR_AN_ITEM * voices <= corrected[key].voices < voices:
            own = messages.filter("corrects")
            fixed = int((own["correction"] == "fixed").sum())
            says = [(fixed, "that it is fixed"), (len(own) - fixed, "that it happens only in some cases")]
            what = " and ".join(f"{count:,} {'says' if count == 1 else 'say'} {that}" for count, that in says if count)
            why = f"Of its {counted(len(messages), 'message')}, {what}."
            items.append(_item(view, key, own, why, corrected[key].quotes))
    return sorted(items, key=lambda each: (-len(each.events), each.title))


def _voices_that(condition: pl.Expr) -> pl.Expr:
    return pl.col("voice").filter(condition).n_unique()


def _judging_the_matter(view: View, sided: pl.DataFrame) -> pl.DataFrame:
    """The spans that name what their concept is about, and are not in it only for the rest of their message."""
    keys = list(map(SpanKey, sided["event"], sided["position"]))
    texts, common = frames.span_texts(view.tx, keys), {key: _common_terms(view, key) for key in set(sided["concept"])}
    verdicts = [bool(terms(texts[key]) & common[own]) for key, own in zip(keys, sided["concept"], strict=True)]
    return sided.filter(pl.Series(verdicts, dtype=pl.Boolean))


def _common_terms(view: View, concept_id: int) -> set[str]:
    return {
        stem for each in view.key_phrases.get(concept_id, ()) if each.weight >= _COMMON for stem in terms(each.text)
    }


def _is_the_product(view: View, concept_id: int, messages: int, sample: pl.Series) -> bool:
    """That people differ on the product as a whole is no news. Its name is used far beyond its concept."""
    name = next(iter(view.key_phrases.get(concept_id, ())), None)
    uses = int(sample.str.contains_any([name.text], ascii_case_insensitive=True).sum()) if name else 0
    return uses / len(sample) >= max(_EVERYWHERE, _BEYOND_ITS_CONCEPT * messages / len(view.shown))


def _item(view: View, key: int, messages: pl.DataFrame, why: str, quotes: tuple[Quote, ...]) -> DigestException:
    return DigestException(
        kind="dissent",
        ref=concept_ref(key),
        title=view.labels[key],
        why=why,
        alert=False,
        events=own_ids(messages),
        refs=refs_of(messages),
        concepts=(concept_ref(key),),
        quotes=quotes,
    )
