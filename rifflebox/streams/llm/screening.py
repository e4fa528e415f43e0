"""Text that an LLM wrote is screened as a customer's is, and is refused where theirs would only be marked."""

import re

from rifflebox.detectors.injection.screen import Screen, classifier_in_force
from rifflebox.ledger.transaction import Transaction
from rifflebox.schemas.vocabulary import Verdict
from rifflebox.streams.llm.task import Work
from rifflebox.text.clean import readable, storable
from rifflebox.text.redact import details
from rifflebox.text.words import words

_MARKUP_OR_LINK = re.compile(r"[<>\[\]{}`]|://|\bwww\.", re.IGNORECASE)
_HOST = re.compile(r"[\w-]+(?:\.[^\W\d_]{2,})+")


class Screener:
    def __init__(self, work: Work, tx: Transaction) -> None:
        self._kept = work.policy.redaction.kept
        self._screen = Screen(work.policy.screening, classifier_in_force(tx), work.policy.model or work.producer.model)

    def __call__(self, text: str, source: str = "") -> str | None:
        """One plain line, or None.

        Out of its context, a product or a file may look like a person or a host. It passes if the `source` has it.
        """
        line, known = readable(storable(text)), source.casefold()
        named = [*_HOST.findall(line), *(line[each.start : each.stop] for each in details(line, self._kept))]
        if not words(line) or _MARKUP_OR_LINK.search(line) or any(each.casefold() not in known for each in named):
            return None
        return line if self._screen(storable(text)).verdict == Verdict.PASS else None
