"""The links across the top, in a section for each kind of user. A new page is one more line in `SECTIONS`."""

from dataclasses import dataclass, replace
from typing import NamedTuple

from rifflebox.schemas.access import Right, Token


@dataclass(frozen=True)
class Tab:
    path: str
    name: str
    right: Right = Right.READ
    also: tuple[str, ...] = ()
    """How the addresses of its other pages start."""
    count: str | None = None
    """The field of the scope's `Summary` that says how many things wait there."""
    narrows: bool = False
    """Its link keeps the selection of the page that it is on."""

    def holds(self, path: str) -> bool:
        return path == self.path or path.startswith((f"{self.path}/", *self.also))


class Section(NamedTuple):
    name: str
    right: Right
    tabs: list[Tab]


SECTIONS = [
    Section(
        "Findings",
        Right.READ,
        [
            Tab("/", "Digest", also=("/exceptions",), narrows=True),
            Tab("/inbox", "Inbox", also=("/work/",)),
            Tab("/messages", "Explore", also=("/compare", "/themes"), narrows=True),
            Tab("/incidents", "Incidents", narrows=True),
            Tab("/concepts", "Concepts", also=("/define",), narrows=True),
            Tab("/workarounds", "Workarounds", narrows=True),
            Tab("/ask", "Ask", narrows=True),
            Tab("/code", "Code", Right.SEE_CODE),
        ],
    ),
    Section(
        "Curate",
        Right.CURATE,
        [
            Tab("/proposals", "Proposals", count="proposals"),
            Tab("/residuals", "Set aside", narrows=True),
            Tab("/beliefs", "Beliefs"),
            Tab("/playbook", "Playbook"),
            Tab("/upload", "Upload", Right.SEND, also=("/uploads",)),
        ],
    ),
    Section(
        "Security",
        Right.GUARD,
        [
            Tab("/quarantine", "Quarantine", Right.GUARD, also=("/campaigns",), count="held"),
            Tab("/sources", "Sources", Right.GUARD, also=("/rejects", "/do/rollback", "/do/erase")),
            Tab("/log", "Audit log", also=("/commits",)),
        ],
    ),
    Section(
        "Admin",
        Right.ADMINISTER,
        [
            Tab("/tokens", "Tokens", Right.ADMINISTER),
            Tab("/policy", "Policy", Right.GUARD),
            Tab("/reference", "API reference"),
        ],
    ),
]


def sections_for(token: Token) -> list[Section]:
    """The role's own sections. What it may only look at in the others is gathered under "More", with no counts."""
    own = [each for each in SECTIONS if token.may(each.right)]
    rest = [replace(tab, count=None) for each in SECTIONS if each not in own for tab in each.tabs]
    allowed = (
        each._replace(tabs=[tab for tab in each.tabs if token.may(tab.right)])
        for each in (*own, Section("More", Right.READ, rest))
    )
    return [each for each in allowed if each.tabs]
