"""Putting what was typed, and why it was refused, back into a page's form.

It works on the finished HTML, so no template has to know of it.
"""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

from lxml import html
from lxml.html import HtmlElement
from lxml.html.builder import E
from starlette.datastructures import ImmutableMultiDict

from rifflebox.console.wording import for_a_page
from rifflebox.sinks.render.terminal import visible

Typed = ImmutableMultiDict[str, str]
_NEVER_REFILLED = ("hidden", "password", "file", "submit")
_UNWRITABLE = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")  # lxml refuses these


@dataclass(frozen=True)
class Refusal:
    message: str
    field: str | None = None
    changed: Collection[str] = ()
    """Ids that someone else has decided on meanwhile, which are no longer ticked."""
    is_stale: bool = False
    offers: Sequence[tuple[str, str, str]] = ()
    """Buttons that go ahead all the same: the words, name and value of each."""


class Sheet:
    """A page, open to changes."""

    def __init__(self, text: str, address: str) -> None:
        self._root, self._address = html.document_fromstring(text), address
        for form in self._root.iter("form"):  # it may be served at another address than its own
            form.set("action", form.get("action") or address.partition("?")[0])

    def __str__(self) -> str:
        return str(html.tostring(self._root, encoding="unicode", doctype="<!doctype html>"))

    def posted(self, key: str) -> HtmlElement | None:
        return next(iter(self._root.xpath("//form[input[@name='_form' and @value=$key]]", key=key)), None)

    def asking(self, names: Collection[str]) -> HtmlElement | None:
        """The form that puts most of these in the address."""
        shared = {form: len(self.names(form) & set(names)) for form in self._root.forms if form.method == "GET"}
        return max(shared, key=shared.__getitem__) if any(shared.values()) else None

    def names(self, form: HtmlElement) -> set[str]:
        return {each.name for each in self._controls(form)}

    def refill(self, form: HtmlElement, typed: Typed, refusal: Refusal) -> None:
        left, message = {name: typed.getlist(name) for name in typed}, refusal.message
        # Ticks and menus take their values first, so that a box of the same name gets what none of them offers.
        for control in sorted(self._controls(form), key=_takes_text):
            _fill(control, left.get(control.name, []), refusal.changed)
            if control.name == refusal.field:
                control.attrib.update({"aria-invalid": "true", "aria-describedby": "refusal"})
                message = message.replace(f"`{control.name}`", f"“{_label(control)}”")
                _unfold(control)
        if not refusal.is_stale and typed.get("seen"):  # what was typed still rests on the earlier look
            for seen in form.xpath("input[@name='seen']"):
                seen.value = typed["seen"]
        problem = _problem(message)
        if refusal.is_stale and not refusal.offers:
            again = E.a("see it as it is now", href=self._address, target="_blank")
            problem.append(E.p("Yours was not saved. Send it again if it still holds, or ", again, "."))
        for words, name, value in refusal.offers:
            problem.append(E.button(words, {"class": "danger"}, name=name, value=value))
        form.append(problem)
        _unfold(form)

    def tell(self, message: str, kept: Sequence[str]) -> None:
        """At the top, for a form that the page no longer has."""
        problem = _problem(message)
        if kept:
            problem.append(E.p("Nothing was saved. This is what you typed:"))
            problem.extend(E.pre(_shown(each), dir="auto") for each in kept)
        self._root.get_element_by_id("main").insert(0, problem)

    def _controls(self, form: HtmlElement) -> Iterator[HtmlElement]:
        """Those that a person fills in, wherever on the page they stand."""
        for each in self._root.iter("input", "select", "textarea"):
            is_its = each.get("form") == form.get("id") if each.get("form") else form in each.iterancestors("form")
            if is_its and each.name and each.get("type") not in _NEVER_REFILLED:
                yield each


def _takes_text(control: HtmlElement) -> bool:
    return control.tag != "select" and control.get("type") not in ("checkbox", "radio")


def _fill(control: HtmlElement, values: list[str], changed: Collection[str]) -> None:
    """It takes the values that it uses out of the list."""
    if _takes_text(control):
        text = _UNWRITABLE.sub("\ufffd", values.pop(0)) if values else ""
        control.value = "\n" + text if control.tag == "textarea" else text  # a browser drops the first line break
    elif control.tag == "select":
        # Several menus can share a name and an empty choice, so a value of its own comes first.
        offered = sorted((each for each in values if each in control.value_options), key=lambda each: not each)
        control.value = offered if control.multiple else next(iter(offered), None)
    else:
        value = control.get("value", "on")
        control.checked = value in values and value not in changed
        values[:] = [each for each in values if each != value]


def _label(control: HtmlElement) -> str:
    return str(control.xpath("normalize-space(ancestor::label/span)") or control.get("aria-label", control.name))


def _unfold(element: HtmlElement) -> None:
    for folded in element.iterancestors("details"):
        folded.set("open", "")


def _problem(message: str) -> HtmlElement:
    """A browser scrolls to what has `autofocus`, with or without scripts."""
    marks = {"class": "refusal", "id": "refusal", "role": "alert", "tabindex": "-1", "autofocus": ""}
    return E.div(marks, E.p(_shown(for_a_page(message))))


def _shown(text: str) -> str:
    return _UNWRITABLE.sub("\ufffd", visible(text))
