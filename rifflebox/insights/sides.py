"""A matter's minority side, and its corrections."""

import numpy as np
import polars as pl

from rifflebox.insights.dissent import judging_the_matter
from rifflebox.insights.view import QUOTABLE, View, grouped, own_ids, quote, refs_of
from rifflebox.insights.wording import counted
from rifflebox.ledger.rows import opposite_of
from rifflebox.schemas.base import concept_ref
from rifflebox.schemas.digest import DigestException, Side
from rifflebox.schemas.vocabulary import Kind, Stance
from rifflebox.text.clean import readable

_FIXED = (
    r"(?:(?:it'?s|it is|is|are|was|has been|have been|seems|now|problem|issue|bug) (?:now |finally |all )?"
    r"(?:fixed|resolved|solved)"
    r"|(?:fixed|resolved|solved) (?:now|itself|it for me)|correction: \w+|false alarm"
    r"|thanks? (?:you )?for fixing|(?:update|version) (?:has )?fixed"
    r"|(?:works?|working) (?:(?:fine|great|well|perfectly) (?:now|again)|again|now)"
    r"|no longer (?:crash|freez|happen|an issue)\w*)"
)
_NARROWED = (
    r"(?:(?:only (?:happens|occurs)|(?:happens|occurs|happening) only) (?:on|in|with|when)"
    r"|only on (?:my |the )?(?:android|ios|iphone|ipad|windows|mac|linux|wi-?fi|mobile|desktop|tablet|web))"
)
_CORRECTION = (
    rf"(?i)(?P<before>[^.!?\n]{{0,80}}?)\b(?P<cue>(?P<fixed>{_FIXED})|{_NARROWED})\b(?P<after>[^.!?\n]{{0,80}}[.!?]?)"
)
# Far quicker than taking the groups, and few messages have one.
_ANY_CUE = f"(?i){_FIXED}|{_NARROWED}"
# "Once it is fixed" and "not working again" correct nothing.
_NOT_SO = (
    r"(?i)\b(?:not|no|never|nothing|none|if|once|until|till|when|unless|hop(?:e\w*|ing)|wish|please|pls|how|can|could|will"
    r"|would|should"
    r"|needs?|want|get|make|stop\w*|quit|supposed\w*|said|says?|claims?|told|thought|whether|after|before|to|hardly|barely|only"
    r"|but)\b|n['’]?t\b"
)
# In "the crash when scanning is fixed", "when" sets no condition.
_NAMES_THE_FAULT = r"(?i)\b(crash\w*|bugs?|errors?|issues?|problems?|glitch\w*|freez\w*) (?:when|after|before)\b"
_TAKEN_BACK = r"(?i)\b(?:but|until|till|then|and then|for a (?:while|bit|day|few))\b|\?"
# Stance is misread about this often, so a smaller share is no side.
_MISREAD = 0.025
_FEWEST_FOR_AN_ITEM, _SHARE_FOR_AN_ITEM = 3, 0.05


def corrections_in(view: View) -> pl.DataFrame:
    """The messages in the range that say a thing is fixed, or narrow it down, each with that sentence."""
    found = (
        view.texts.filter("shown", pl.col("text").str.contains(_ANY_CUE))
        .select("event", parts=pl.col("text").str.extract_groups(_CORRECTION))
        .unnest("parts")
    )
    clause = pl.col("before").str.replace(r"(?i)^.*(?:\bbut\b|[:;,-])", "")
    stands = ~clause.str.replace_all(_NAMES_THE_FAULT, "${1}").str.contains(_NOT_SO)
    found = found.filter(pl.col("cue").is_not_null(), stands, ~pl.col("after").str.contains(_TAKEN_BACK))
    return found.select(
        "event", fixed=pl.col("fixed").is_not_null(), said=pl.concat_str("before", "cue", "after")
    ).rename({"said": "sentence"})


def corrections(messages: pl.DataFrame, corrected: pl.DataFrame) -> Side | None:
    if not np.isin(messages["event"], corrected["event"]).any():
        return None
    own = messages.join(corrected, on="event").sort("event", descending=True).unique("voice", maintain_order=True)
    quotes = (quote(row, readable(row["sentence"])) for row in own.filter(QUOTABLE).head(3).to_dicts())
    return Side(voices=len(own), quotes=tuple(quotes)) if len(own) else None


def minority(view: View, spans: pl.DataFrame, key: int, kind: Kind) -> Side | None:
    """Those who take the other side of a complaint or of praise, in the part that their message is mainly about."""
    if not (other := opposite_of(kind)) or not (spans["stance"] == other.value).any():
        return None
    is_other, agreeing = pl.col("stance") == other.value, ~pl.col("stance").is_in([other.value, Stance.NEUTRAL.value])
    own = spans.filter(is_other, "leads", ~agreeing.any().over("event"), view.rating_agrees(other == Stance.FOR))
    own = judging_the_matter(view, own, key)
    if (voices := own["voice"].n_unique()) <= _MISREAD * spans["voice"].n_unique():
        return None
    return Side(voices=voices, quotes=view.quotes(own, key, 2))


def correction_items(view: View, corrected: pl.DataFrame) -> list[DigestException]:
    """Problems that several voices now call fixed, or confined to one place."""
    items = []
    is_corrected = pl.col("event").is_in(corrected["event"].implode()).sum().over("concept") >= _FEWEST_FOR_AN_ITEM
    for spans in grouped(view.links, "concept", pl.col("leads") & is_corrected):
        key, messages = spans["concept"][0], spans.unique("event")
        side, voices = corrections(messages, corrected), messages["voice"].n_unique()
        if side and side.voices >= max(_FEWEST_FOR_AN_ITEM, _SHARE_FOR_AN_ITEM * voices) and side.voices < voices:
            own = messages.join(corrected, on="event").sort("event")
            fixed = own.filter("fixed")["voice"].n_unique()
            says = [(fixed, "that it is fixed"), (side.voices - fixed, "that it happens only in some cases")]
            what = " and ".join(
                f"{count:,} {'says' if count == 1 else 'say'} {that}" for count, that in says if count > 0
            )
            items.append(
                DigestException(
                    kind="dissent",
                    ref=concept_ref(key),
                    title=view.labels[key],
                    why=f"Of {counted(voices, 'voice')} that raise it, {what}.",
                    alert=False,
                    events=own_ids(own),
                    refs=refs_of(own),
                    concepts=(concept_ref(key),),
                    quotes=side.quotes,
                )
            )
    return sorted(items, key=lambda each: (-len(each.events), each.title))
