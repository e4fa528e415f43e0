"""The LLM judges whether a large concept holds two claims."""

from collections.abc import Iterator, Sequence
from functools import partial

from rifflebox.consolidation.maintenance import judgements
from rifflebox.consolidation.maintenance.maintainer import space_of
from rifflebox.consolidation.space import Space
from rifflebox.ledger.queries.judged import SIZES
from rifflebox.ledger.rows import ProposalRow, SpanKey
from rifflebox.ledger.transaction import Transaction
from rifflebox.schemas.base import Record
from rifflebox.schemas.llm import Answered, Prompt, Request
from rifflebox.streams.llm.judging import larger_concepts, stage, unjudged
from rifflebox.streams.llm.samples import ON_MESSAGES, events_of, numbered, said_in, sample
from rifflebox.streams.llm.task import Task, Work

_ONE_IN, _FEWEST_VOICES, _SHOWN = 100, 8, 30


class Claim(Record):
    claim: str
    messages: list[int]


class Claims(Record):
    claims: list[Claim]


PROMPT = Prompt(
    "splits",
    f"""\
You get numbered customer messages on one product, which are counted as making one point. {ON_MESSAGES}

Say which claims they really make. Messages make the same claim if one change to the product would satisfy their \
writers, or if they praise or ask about the same thing. Other wording, more detail or a stronger tone is not another \
claim, and a complaint that something is missing is the same as a request for it. Most such sets make one claim.

Give the commonest claim in a few words, with the numbers of its messages. Give a second only if at least three \
messages clearly make it. Leave out the messages that make neither.""",
    Claims,
)


def requests(work: Work, tx: Transaction) -> Iterator[Request]:
    concepts = larger_concepts(tx, _ONE_IN, _FEWEST_VOICES)
    if not (due := unjudged(work, tx, PROMPT, concepts)):
        return
    space = space_of(tx)
    for concept in (each for each in concepts if each.id in due):
        if len(spans := sample(tx, space, said_in(tx, concept), _SHOWN)) >= _FEWEST_VOICES:
            about = {SIZES: [(concept.id, concept.messages)], "spans": [span.key for span in spans]}
            yield Request(PROMPT, numbered(spans), events_of([spans]), about)


def use(work: Work, answered: Sequence[Answered[Claims]]) -> bool:
    divided = (each for each in answered if len(each.reply.claims) > 1)
    return stage(work, PROMPT.task, (partial(_proposals, work, each) for each in divided))


def _proposals(work: Work, answer: Answered[Claims], tx: Transaction, space: Space) -> list[ProposalRow | None]:
    ((key, _),), keys = answer.about[SIZES], dict(enumerate(answer.about["spans"], 1))
    first, second = ({SpanKey(*keys[n]) for n in each.messages if n in keys} for each in answer.reply.claims[:2])
    return [judgements.split(tx, space, key, (first - second, second - first), work.policy.concepts.voices_to_add)]


SPLITS = Task(PROMPT, requests, use, lambda request: 20 + 2 * len(request.events))
