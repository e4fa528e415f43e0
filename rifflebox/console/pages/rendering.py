"""What every page shares: who is looking, links that keep the scope, and the template."""

import re
from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, Any
from urllib.parse import urlencode

from fastapi import Depends, Request
from fastapi.responses import HTMLResponse, RedirectResponse, Response
from markupsafe import Markup

from rifflebox.console.callers import Caller, person_with
from rifflebox.console.pages import highlighting
from rifflebox.console.pages.wording import for_a_page
from rifflebox.insights import wording
from rifflebox.ledger.proposals import OWN_STEPS
from rifflebox.schemas.access import Right
from rifflebox.schemas.browsing import Summary
from rifflebox.sinks import belief_text, proposal_text, record_text, review_text
from rifflebox.sinks.digest_html import environment
from rifflebox.sinks.terminal import visible

PLACES = {"b": "beliefs", "c": "concepts", "e": "events", "g": "campaigns", "k": "commits", "p": "proposals"}
_ID = re.compile(f"[{''.join(PLACES)}][1-9][0-9]*")
_TIMES = ("valid_at", "known_at")


def _moment(time: datetime | None) -> str:
    return wording.day(time, hour=True) if time else "no time given"


def _sentence(text: str) -> str:
    return text[:1].upper() + text[1:]


TEMPLATES = environment("rifflebox.console", "rifflebox.sinks")
TEMPLATES.filters |= {"moment": _moment, "counted": wording.counted, "sentence": _sentence, "for_a_page": for_a_page}
TEMPLATES.globals |= {
    "pieces": highlighting.pieces,
    "field_of": record_text.field_of,
    "what_it_does": proposal_text.sentence,
    "standing": belief_text.standing,
    "held_for": belief_text.held_for,
    "headline": review_text.headline,
    "OWN_STEPS": OWN_STEPS,
    "HELD_FOR": record_text.HELD_FOR,
    "PLACED_BY": record_text.PLACED_BY,
}


@dataclass(frozen=True)
class Visit:
    request: Request
    caller: Caller
    summary: Summary
    """Read before the page's own data, so that a form never claims to have seen more than the page shows."""

    def may(self, right: str) -> bool:
        return self.caller.token.may(Right[right.upper()])

    @property
    def is_past(self) -> bool:
        return any(map(self.asked, _TIMES))

    @property
    def here(self) -> str:
        return f"{self.request.url.path}?{self.request.url.query}".removesuffix("?")

    def asked(self, name: str) -> str:
        return self.request.query_params.get(name, "")

    def url(self, path: str, **query: Any) -> str:
        query = {"scope": self.caller.scope if self.caller.scopes != ["default"] or self.asked("scope") else ""} | query
        return f"{path}?{urlencode({name: it for name, it in query.items() if it}, doseq=True)}".removesuffix("?")

    def changed(self, **query: Any) -> str:
        """This page, from its first item, with these parameters in place of its own."""
        own = self.request.query_params
        return self.url(self.request.url.path, **{name: own.getlist(name) for name in own if name != "cursor"} | query)

    def ref(self, ref: str, words: str | None = None) -> Markup:
        """In a view of the past, a link stays in the past."""
        times = {name: self.asked(name) for name in _TIMES if ref[0] in "bce"}
        return Markup('<a href="{}">{}</a>').format(
            self.url(f"/{PLACES[ref[0]]}/{ref}", **times), visible(words or ref)
        )

    def linked(self, text: str) -> Markup:
        """With our own ids in it as links."""
        words = text.split(" ")
        return Markup(" ").join(self.ref(it) if _ID.fullmatch(it) else visible(it) for it in words)

    def page(self, template: str, status: int = 200, /, **context: Any) -> Response:
        if self.asked("cursor") and "page" in context and not context["page"].items:  # a decision has emptied it
            return RedirectResponse(self.changed(), 303)
        notice = self.caller.site.notices.pop(self.caller.session, None) if self.request.method == "GET" else None
        shared = {"visit": self, "url": self.url, "ref": self.ref, "may": self.may, "notice": notice}
        return HTMLResponse(TEMPLATES.get_template(f"{template}.html").render(shared | context), status)


def visit_with(right: Right) -> Any:
    def visit(request: Request, caller: Annotated[Caller, Depends(person_with(right))]) -> Visit:
        return Visit(request, caller, caller.box.summary())

    return Depends(visit)


def bare_page(template: str, status: int = 200, /, **context: Any) -> HTMLResponse:
    """For someone who is not signed in, or when the store is out of reach."""
    return HTMLResponse(TEMPLATES.get_template(f"{template}.html").render(visit=None, notice=None, **context), status)


Reading = Annotated[Visit, visit_with(Right.READ)]
Sending = Annotated[Visit, visit_with(Right.SEND)]
Guarding = Annotated[Visit, visit_with(Right.GUARD)]
Administering = Annotated[Visit, visit_with(Right.ADMINISTER)]
