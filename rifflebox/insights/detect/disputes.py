"""Concepts that contradict each other, the few who deny one, and problems that they call fixed."""

import polars as pl

from rifflebox.consolidation.states import is_divided
from rifflebox.insights.view import QUOTABLE, View, grouped, own_ids, quote, refs_of
from rifflebox.ledger import themes
from rifflebox.ledger.queries import frames
from rifflebox.ledger.rows import SpanKey
from rifflebox.schemas.base import concept_ref
from rifflebox.schemas.digest import DigestException, Side
from rifflebox.schemas.records import Quote
from rifflebox.schemas.vocabulary import Kind, Stance
from rifflebox.text.prose import counted
from rifflebox.text.words import terms

# How alike two concepts must be for one to contradict the other.
_SAME_MATTER = 0.5
_OF_ONE_MIND = 0.7  # the share of each one's voices that must clearly take its side
_COMMON = 0.2  # the share of a concept's spans that a key phrase must be in, to name its matter
_MISREAD = 0.025  # stance is misread about this often, so a smaller share is no side
_FEWEST_FOR_AN_ITEM, _SHARE_FOR_AN_ITEM = 3, 0.05  # fewer corrections are shown only under their concept
_READ_OF_A_CONCEPT = 500  # this bounds the texts that are read
_IS_FOR, _IS_AGAINST = (pl.col("stance") == side.value for side in (Stance.FOR, Stance.AGAINST))
_VOICES = pl.col("voice").n_unique()


def disputes(view: View) -> list[DigestException]:
    """Pairs of concepts of one theme that say opposite things, and each of which is the other's closest opposite."""
    sizes, filed = dict(view.members.group_by("concept").agg(_VOICES).rows()), themes.filed(view.tx)
    heard = [each for key, each in view.concepts.items() if key in sizes and not each.boilerplate]
    praised = [each for each in heard if each.kind == Kind.PRAISE and each.in_favour >= _OF_ONE_MIND * each.voices]
    faulted = [each for each in heard if each.kind == Kind.PROBLEM and each.against >= _OF_ONE_MIND * each.voices]
    if not (praised and faulted):
        return []
    alike, found = view.space.centres(praised) @ view.space.centres(faulted).T, []
    for row, column in enumerate(alike.argmax(axis=1).tolist()):
        minor, major = sorted((praised[row].id, faulted[column].id), key=lambda key: (sizes[key], key))
        is_one_matter = alike[row, column] >= max(_SAME_MATTER, alike[:, column].max())
        is_one_theme = len({filed[key].theme_id for key in (minor, major) if key in filed}) < 2
        if is_one_matter and is_one_theme and is_divided(sizes[minor], sizes[major], 0):
            found.append((-sizes[minor], _dispute(view, major, minor)))
    return [item for _, item in sorted(found, key=lambda pair: (pair[0], pair[1].title))]


def _dispute(view: View, major: int, minor: int) -> DigestException:
    own = view.members.filter(pl.col("concept").is_in((major, minor)))
    more, fewer = ((own["concept"] == key).sum() for key in (major, minor))
    spans = (view.placed.filter(pl.col("concept") == key, ~pl.col("opposite")) for key in (major, minor))
    quotes = tuple(it for key, some in zip((major, minor), spans, strict=True) for it in view.quotes(some, key, 1))
    item = _item(view, minor, own, f"{more:,} messages say the first, and {fewer:,} the second.", quotes)
    title = f"“{view.labels[major]}” against “{view.labels[minor]}”"
    both = {"concepts": (concept_ref(major), concept_ref(minor)), "written": major in view.titles or item.written}
    return item.model_copy(update={"title": title} | both)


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


def _item(view: View, key: int, messages: pl.DataFrame, why: str, quotes: tuple[Quote, ...]) -> DigestException:
    return DigestException(
        kind="dissent",
        ref=concept_ref(key),
        title=view.labels[key],
        written=key in view.titles,
        why=why,
        alert=False,
        events=own_ids(messages),
        refs=refs_of(messages),
        concepts=(concept_ref(key),),
        quotes=quotes,
    )
