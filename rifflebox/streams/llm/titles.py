"""The LLM writes titles and descriptions for concepts, themes and incidents."""

from collections.abc import Iterator, Sequence
from functools import cache

import numpy as np

from rifflebox.consolidation.maintenance.apply import spans_at
from rifflebox.consolidation.maintenance.maintainer import space_of
from rifflebox.consolidation.space import Space
from rifflebox.ledger import commits, themes, written
from rifflebox.ledger.queries import evidence, reads
from rifflebox.ledger.replies import sendable
from rifflebox.ledger.rows import Evidence, SpanKey
from rifflebox.ledger.transaction import Transaction
from rifflebox.ledger.written import NewTitle, Role, Writing
from rifflebox.schemas.base import Record
from rifflebox.schemas.llm import Answered, Prompt, Request
from rifflebox.streams.llm import untitled
from rifflebox.streams.llm.samples import ON_MESSAGES, events_of, numbered, quoted, sample
from rifflebox.streams.llm.screening import Screener
from rifflebox.streams.llm.task import Task, Work
from rifflebox.streams.llm.title_checks import borrows, is_about
from rifflebox.streams.llm.untitled import FEWEST_VOICES, Owner

_KINDS = {Role.INCIDENT: "incident", Role.CONCEPT: "point", Role.THEME: "subject"}
_SHOWN = {Role.INCIDENT: 20, Role.CONCEPT: 10, Role.THEME: 16}
# Siblings are titled together, and beside the nearest others, so that their titles can differ.
_TOGETHER, _BESIDE, _SHOWN_BESIDE, _NEAR = 6, 3, 3, 0.4
_LONGEST_TITLE, _LONGEST_DESCRIPTION = 72, 200
_BORROWED_IN_A_TITLE, _BORROWED_IN_A_DESCRIPTION = 1, 2


class Titled(Record):
    group: int
    title: str
    true_of: list[int]
    description: str


class Titles(Record):
    titles: list[Titled]


PROMPT = Prompt(
    "titles",
    f"""\
You title groups of customer feedback on one product, for its product team. Each of `groups` is a sample of numbered \
messages. {ON_MESSAGES}

What a title is depends on `kind`:
- point: what is wrong, wanted, liked or asked, in 3 to 8 words, such as "Exports lose their formatting".
- subject: what is talked about, as a noun phrase of 1 to 3 words with no opinion in it, such as "Exports".
- incident: what has started to happen, in 3 to 8 words.

A title claims only what most of its group say. Leave out any cause, detail, name or word that only one message has. \
Prefer the words that many of them use. It must tell its group from the others, and from those in `nearby`, which \
get no title. In `true_of`, give the numbers of the messages that it is true of. The `description` is one sentence of \
at most 20 words on what the group's writers have in common, under the same rules.

Write in `language`, in sentence case, as plain text with no links, quotation marks or advice, and with no full stop \
after a title.""",
    Titles,
)


def requests(work: Work, tx: Transaction) -> Iterator[Request]:
    for role in _KINDS:
        every = untitled.owners(tx, role)
        if due := untitled.due(tx, role, every, work.producer.llm):
            yield from _requests(tx, role, every, due)


def use(work: Work, answered: Sequence[Answered[Titles]]) -> bool:
    while True:
        with work.ledger.read(work.scope) as tx:
            base, new = commits.head(tx), _Editor(work, tx).accepted(answered)
        if not new:
            return False
        counts = {"titles": sum(bool(each.text) for each in new), "refused": sum(not each.text for each in new)}
        try:
            with (
                work.ledger.write(work.scope) as tx,
                commits.committing(tx, base, work.signature(PROMPT.task), counts) as number,
            ):
                written.write(tx, number, new)
        except commits.HeadMovedError:  # which may have been an erasure
            continue
        return True


def _requests(tx: Transaction, role: Role, every: Sequence[Owner], due: Sequence[Owner]) -> Iterator[Request]:
    space, by_id = space_of(tx), {each.id: each for each in every}
    centres = {each.id: space.place(each.mean) for each in every if each.mean is not None}

    @cache
    def shown(key: int) -> list[Evidence]:
        return sample(tx, space, by_id[key].spans(), _SHOWN[role])

    waiting = [each.id for each in due]
    while waiting:
        first = waiting.pop(0)
        siblings = sorted(waiting, key=lambda key: -centres[key] @ centres[first]) if centres else []
        keys = [first, *siblings[: _TOGETHER - 1]]
        waiting = [key for key in waiting if key not in keys]
        if not (keys := [key for key in keys if len(shown(key)) >= FEWEST_VOICES]):
            continue
        closeness = {key: np.max([it @ centres[own] for own in keys]) for key, it in centres.items() if key not in keys}
        near = sorted((key for key in closeness if closeness[key] >= _NEAR), key=lambda key: -closeness[key])
        nearby = [shown(key)[:_SHOWN_BESIDE] for key in near[:_BESIDE]]
        content = {
            "kind": _KINDS[role],
            "language": space.language or "en",
            "groups": {number: numbered(shown(key)) for number, key in enumerate(keys, 1)},
            "nearby": list(map(quoted, nearby)),
        }
        about = {
            "role": role,
            "groups": [(key, by_id[key].messages, [span.key for span in shown(key)]) for key in keys],
            "nearby": [span.key for some in nearby for span in some],
        }
        yield Request(PROMPT, content, events_of([*map(shown, keys), *nearby]), about)


class _Editor:
    """Decides what of the replies may stand."""

    def __init__(self, work: Work, tx: Transaction) -> None:
        self._work, self._tx, self._screened = work, tx, Screener(work, tx)
        self._space: Space = space_of(tx)
        self._due = {
            role: {each.id for each in untitled.due(tx, role, untitled.owners(tx, role), work.producer.llm)}
            for role in Role
        }
        live, titles = evidence.live_concepts(tx), themes.titles(tx)
        in_use = {each.theme_id for each in themes.filed(tx, live).values()}
        self._taken: dict[Role, dict[int, str]] = {
            Role.CONCEPT: reads.labels(tx, live),
            Role.THEME: {key: each.text for key, each in titles.items() if key in in_use},
        }

    def accepted(self, answered: Sequence[Answered[Titles]]) -> list[NewTitle]:
        return [new for answer in answered for new in self._of(answer)]

    def _of(self, answer: Answered[Titles]) -> Iterator[NewTitle]:
        role, groups = Role(answer.about["role"]), answer.about["groups"]
        keys = {SpanKey(*key) for some in (answer.about["nearby"], *(own for *_, own in groups)) for key in some}
        shown, replies = spans_at(self._tx, keys), {each.group: each for each in answer.reply.titles}
        if shown.keys() != keys or sendable(self._tx, answer.events) != set(answer.events):
            return
        for number, (key, size, own_keys) in enumerate(groups, 1):
            if key in self._due[role]:
                self._due[role].remove(key)
                own, reply = [shown[SpanKey(*each)] for each in own_keys], replies.get(number)
                title = self._title(role, key, reply, own, [*shown.values()]) if reply else ""
                description = self._description(reply, [*shown.values()]) if reply and title else ""
                writing = Writing(size, frozenset(span.key.event_id for span in own), self._work.producer.llm)
                yield NewTitle(role, key, writing, answer.events, title, description)

    def _title(self, role: Role, key: int, reply: Titled, own: Sequence[Evidence], shown: Sequence[Evidence]) -> str:
        title, taken = self._line(reply.title, own).rstrip("."), self._taken.get(role, {})
        is_sound = (
            0 < len(title) <= _LONGEST_TITLE
            and 2 * len(set(reply.true_of).intersection(range(1, len(own) + 1))) > len(own)
            and not any(text.casefold() == title.casefold() for other, text in taken.items() if other != key)
            # A label that a written title hides will show again when that lapses.
            and (role != Role.CONCEPT or reads.owners_of_labels(self._tx, [title]).get(title.lower(), key) == key)
            and not borrows(self._tx, title, shown, _BORROWED_IN_A_TITLE)
            and is_about(title, own, self._space, self._work.encoder)
        )
        if is_sound:
            taken[key] = title
        return title * is_sound

    def _description(self, reply: Titled, shown: Sequence[Evidence]) -> str:
        text = self._line(reply.description, shown)
        is_sound = len(text) <= _LONGEST_DESCRIPTION and not borrows(self._tx, text, shown, _BORROWED_IN_A_DESCRIPTION)
        return text * is_sound

    def _line(self, text: str, spans: Sequence[Evidence]) -> str:
        """The messages vouch for a name in it, but not for a host, which a chat tool would make a link of."""
        return self._screened(text, " ".join(quoted(spans)).replace(".", " ")) or ""


TITLES = Task(PROMPT, requests, use, lambda request: 70 * len(request.about["groups"]))
