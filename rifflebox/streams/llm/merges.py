"""The LLM judges which neighbouring concepts are one."""

from collections.abc import Iterator, Sequence
from functools import cache, partial

import numpy as np

from rifflebox.consolidation.maintenance import judgements
from rifflebox.consolidation.maintenance.maintainer import space_of
from rifflebox.consolidation.space import Space
from rifflebox.ledger.queries.judged import SIZES
from rifflebox.ledger.rows import Evidence, ProposalRow
from rifflebox.ledger.transaction import Transaction
from rifflebox.schemas.base import Record
from rifflebox.schemas.llm import Answered, Prompt, Request
from rifflebox.streams.llm.judging import larger_concepts, stage, unjudged
from rifflebox.streams.llm.samples import ON_MESSAGES, events_of, quoted, said_in, sample
from rifflebox.streams.llm.task import Task, Work
from rifflebox.text.vectors import Vectors

_ONE_IN, _FEWEST_VOICES = 800, 2
_IN_A_REQUEST, _SHOWN_OF_EACH = 24, 5
# A concept is settled once it has been shown with this many of its nearest.
_NEIGHBOURS = 4


class Same(Record):
    change: str
    groups: list[int]


class Merges(Record):
    same: list[Same]


PROMPT = Prompt(
    "merges",
    f"""\
You get numbered groups of customer feedback on one product, each as a sample of its messages. {ON_MESSAGES}

Find the groups that make the same point. Two groups are the same if one change to the product would satisfy most \
writers in both, or if both praise or ask about the same thing. The wording does not matter, and a complaint that \
something is missing is the same as a request for it. Groups that share only a subject are different: two faults in \
one feature, or praise and complaint. A vague group is not the same as a specific one. Judge a group by most of its \
messages, never by one.

For each set of two or more groups that are the same, give in `change` a few words for what would satisfy them, or \
for what they praise, and in `groups` their numbers. A group is in at most one set, and many are in none.""",
    Merges,
)


def requests(work: Work, tx: Transaction) -> Iterator[Request]:
    concepts = larger_concepts(tx, _ONE_IN, _FEWEST_VOICES)
    if not (due := unjudged(work, tx, PROMPT, concepts)):
        return
    space, sides = space_of(tx), np.array([each.side for each in concepts])
    centres = space.centres(concepts)
    similarity = centres @ centres.T * (np.outer(sides, sides) >= 0)

    @cache
    def shown(row: int) -> list[Evidence]:
        return sample(tx, space, said_in(tx, concepts[row]), _SHOWN_OF_EACH)

    for rows, settled in _neighbourhoods(similarity, [row for row, each in enumerate(concepts) if each.id in due]):
        if len(rows := [row for row in rows if len(shown(row)) >= _FEWEST_VOICES]) > 1:
            yield Request(
                PROMPT,
                {number: quoted(shown(row)) for number, row in enumerate(rows, 1)},
                events_of(map(shown, rows)),
                {
                    "concepts": [concepts[row].id for row in rows],
                    SIZES: [(concepts[row].id, concepts[row].messages) for row in settled],
                },
            )


def use(work: Work, answered: Sequence[Answered[Merges]]) -> bool:
    return stage(work, PROMPT.task, (partial(_proposals, each) for each in answered))


def _neighbourhoods(similarity: Vectors, due: Sequence[int]) -> Iterator[tuple[list[int], list[int]]]:
    """The rows of each request, and those of `due` that have all their nearest in it."""
    nearest = {
        row: {row, *(at for at in order if similarity[row, at] >= judgements.LEAST_SIMILARITY)}
        for row in due
        for order in [np.argsort(-similarity[row], kind="stable")[: _NEIGHBOURS + 1].tolist()]
    }
    waiting = [row for row in due if len(nearest[row]) > 1]
    while waiting:
        rows, settled = set(nearest[waiting[0]]), [waiting.pop(0)]
        while waiting:
            best = max(waiting, key=lambda row: (len(nearest[row] & rows), similarity[row, settled[0]]))
            if len(rows | nearest[best]) > _IN_A_REQUEST:
                break
            rows |= nearest[best]
            settled.append(best)
            waiting.remove(best)
        yield sorted(rows, key=lambda row: (-similarity[row, settled[0]], row)), settled


def _proposals(answer: Answered[Merges], tx: Transaction, space: Space) -> Iterator[ProposalRow]:
    shown = dict(enumerate(answer.about["concepts"], 1))
    unused = dict(shown)
    for same in answer.reply.same:
        group = [unused.pop(number) for number in same.groups if number in unused]
        yield from judgements.merges(tx, space, group, set(shown.values()).difference(group))


MERGES = Task(PROMPT, requests, use, lambda request: 6 * len(request.about["concepts"]))
