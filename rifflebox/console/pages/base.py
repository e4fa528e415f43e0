"""What every page shares: who is looking, and links that keep the scope."""

import re
import zlib
from collections import Counter
from dataclasses import dataclass, field
from functools import partial
from typing import Annotated, Any
from urllib.parse import urlencode

from fastapi import Depends, Request
from fastapi.responses import HTMLResponse, RedirectResponse, Response
from markupsafe import Markup

from rifflebox.console.callers import Caller, person_with, site_of
from rifflebox.console.pages.environment import TEMPLATES
from rifflebox.schemas.access import Right
from rifflebox.schemas.console import Summary
from rifflebox.schemas.digest import DigestException, NearMiss
from rifflebox.schemas.records import Commit
from rifflebox.schemas.selection import EVERYTHING, Selection
from rifflebox.sinks.render.terminal import visible

PLACES = {
    "b": "beliefs",
    "c": "concepts",
    "e": "events",
    "g": "campaigns",
    "i": "incidents",
    "k": "commits",
    "p": "proposals",
    "t": "themes",
}
_ID = re.compile(f"[{''.join(PLACES)}][1-9][0-9]*")
_TIMES = ("valid_at", "known_at")
_NAMED_BY_ITS_PAGE: dict[str, dict[str, Any]] = {
    "c": {"concepts": ()},
    "t": {"concepts": (), "theme": None},
    "i": {"incident": None},
}


@dataclass(frozen=True)
class Visit:
    request: Request
    caller: Caller
    summary: Summary
    """Read before the page's own data, so that a form never claims to have seen more than the page shows."""
    _forms: Counter[int] = field(default_factory=Counter)

    def may(self, right: str) -> bool:
        return self.caller.token.may(Right[right.upper()])

    @property
    def is_past(self) -> bool:
        return any(map(self.asked, _TIMES))

    @property
    def here(self) -> str:
        return f"{self.request.url.path}?{self.request.url.query}".removesuffix("?")

    def form_key(self, *about: object) -> str:
        """Finds a form again when its page is drawn anew, though others have come or gone around it."""
        self._forms[key := zlib.crc32(ascii(about).encode())] += 1
        return f"{key:x}-{self._forms[key]}"

    def asked(self, name: str) -> str:
        return self.request.query_params.get(name, "")

    def url(self, path: str, **query: Any) -> str:
        query = {"scope": self.caller.scope if self.caller.scopes != ["default"] or self.asked("scope") else ""} | query
        return f"{path}?{urlencode({name: it for name, it in query.items() if it}, doseq=True)}".removesuffix("?")

    def changed(self, **query: Any) -> str:
        """This page, from its first item, with these parameters in place of its own."""
        own = self.request.query_params
        return self.url(self.request.url.path, **{name: own.getlist(name) for name in own if name != "cursor"} | query)

    def within(self, path: str, selection: Selection, **query: Any) -> str:
        """A page that shows this selection, in the same view of the past."""
        return self.url(path, **query, **selection.by_option(), **{name: self.asked(name) for name in _TIMES})

    def ref(self, ref: str, words: str | None = None, selection: Selection = EVERYTHING) -> Markup:
        """In a view of the past, a link stays in the past. One to a message or a set of them keeps the selection."""
        path, kept = f"/{PLACES[ref[0]]}/{ref}", selection.for_figures.but(**_NAMED_BY_ITS_PAGE.get(ref[0], {}))
        url = self.within(path, kept if ref[0] in "ceit" else EVERYTHING) if ref[0] in "bceit" else self.url(path)
        return Markup('<a href="{}">{}</a>').format(url, visible(words or ref))

    def listed(self, words: str, selection: Selection, item: DigestException | NearMiss | None = None) -> Markup:
        """A count, as a link to exactly its messages."""
        # A regression counts only what came after the fix, so it is not the whole of its incident.
        is_an_incident = isinstance(item, DigestException) and item.ref[0] == "i" and not item.regressed
        if item and is_an_incident and selection.incident in (None, item.ref):
            selection, item = selection.but(incident=item.ref), None
        kind = item.kind if isinstance(item, DigestException) else "near-miss" if item else None
        url = self.within(f"/exceptions/{item.ref}" if item else "/messages", selection, kind=kind)
        return Markup('<a class="listed" href="{}">{}</a>').format(url, visible(words))

    def titles(self, selection: Selection) -> dict[str, str]:
        return self.caller.box.titles_in(selection, known_at=self.asked("known_at") or None)

    def about(self, commit: Commit) -> Markup:
        """With our own ids in it as links. An export names only its token, whose id looks like a theme's."""
        words, is_linked = (commit.about or "").split(" "), commit.cause != "export"
        return Markup(" ").join(self.ref(it) if is_linked and _ID.fullmatch(it) else visible(it) for it in words)

    def page(self, template: str, status: int = 200, /, **context: Any) -> Response:
        if self.asked("cursor") and "page" in context and not context["page"].items:  # a decision has emptied it
            return RedirectResponse(self.changed(), 303)
        notice = self.caller.site.notices.pop(self.caller.session) if self.request.method == "GET" else None
        shared: dict[str, Any] = {
            "visit": self,
            "url": self.url,
            "within": self.within,
            "may": self.may,
            "notice": notice,
            "listed": self.listed,
        }
        shared["ref"] = partial(self.ref, selection=context.setdefault("selection", EVERYTHING))
        return HTMLResponse(TEMPLATES.get_template(f"{template}.html").render(shared | context), status)


def visit_with(right: Right) -> Any:
    def visit(request: Request, caller: Annotated[Caller, Depends(person_with(right))]) -> Visit:
        return Visit(request, caller, caller.box.summary())

    return Depends(visit)


def bare_page(template: str, status: int = 200, /, **context: Any) -> HTMLResponse:
    """For someone who is not signed in, or when the store is out of reach."""
    return HTMLResponse(TEMPLATES.get_template(f"{template}.html").render(visit=None, notice=None, **context), status)


def sign_in_form(
    request: Request, status: int = 200, problem: str = "", then: str = "/", *, code: str = "", name: str = ""
) -> Response:
    has_provider = site_of(request).provider is not None
    return bare_page("sign_in", status, problem=problem, then=then, code=code, name=name, has_provider=has_provider)


Reading = Annotated[Visit, visit_with(Right.READ)]
Sending = Annotated[Visit, visit_with(Right.SEND)]
Curating = Annotated[Visit, visit_with(Right.CURATE)]
Guarding = Annotated[Visit, visit_with(Right.GUARD)]
Administering = Annotated[Visit, visit_with(Right.ADMINISTER)]
