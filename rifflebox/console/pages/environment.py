"""The templates, with the filters and names that all of them can use."""

from datetime import datetime

from rifflebox.console.pages import highlights, navigation, words
from rifflebox.console.wording import for_a_page
from rifflebox.ledger.proposals import OWN_STEPS
from rifflebox.schemas.selection import EVERYTHING, Selection
from rifflebox.schemas.vocabulary import ON_THEMES
from rifflebox.sinks.render import beliefs, code, findings, know_how, outline, proposals, records, review, work
from rifflebox.sinks.render.html import environment
from rifflebox.text import prose


def _moment(time: datetime | None) -> str:
    return prose.day(time, hour=True) if time else "no time given"


TEMPLATES = environment("rifflebox.console", "rifflebox.sinks.render")
TEMPLATES.filters |= {
    "moment": _moment,
    "sentence": prose.capitalised,
    "for_a_page": for_a_page,
    "called": words.called,
    "meaning": words.meaning,
    "tally": words.tally,
    "spelt_out": words.spelt_out,
    "explained": findings.explained,
}
TEMPLATES.globals |= {
    "options_of": Selection.by_option,
    "sections_for": navigation.sections_for,
    "described": outline.described,
    "size": prose.size,
    "pieces": highlights.pieces,
    "field_of": records.field_of,
    "what_it_does": proposals.sentence,
    "standing": beliefs.standing,
    "held_for": beliefs.held_for,
    "disputes": beliefs.disputes,
    "remarks_on": review.remarks_on,
    "headline": review.headline,
    "work_words": work,
    "code_words": code,
    "know_how_words": know_how,
    "EVERYTHING": EVERYTHING,
    "ON_THEMES": ON_THEMES,
    "OWN_STEPS": OWN_STEPS,
    "PLACED_BY": records.PLACED_BY,
}
