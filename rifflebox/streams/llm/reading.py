"""The task that has the LLM read messages, in the place of the local reader.

Messages share a request, to share the cost of its prompt. One whose reading is not borne out by its own words may have
been swayed by another, so it is asked about again, alone.
"""

from collections.abc import Iterable, Iterator, Sequence
from datetime import timedelta
from functools import cache, partial
from itertools import islice

from rifflebox.consolidation.reread import reread
from rifflebox.ledger import commits, fulltext, readings, remodel, replies
from rifflebox.ledger.readings import State
from rifflebox.ledger.rows import NewSpan
from rifflebox.ledger.transaction import Transaction, chunks
from rifflebox.schemas.errors import InvalidReplyError
from rifflebox.schemas.llm import Answered, Request, compact
from rifflebox.streams.llm.choice import most_telling
from rifflebox.streams.llm.grounding import Grounder
from rifflebox.streams.llm.points import READ, Entries
from rifflebox.streams.llm.screening import Screener
from rifflebox.streams.llm.task import Task, Work
from rifflebox.text.clean import readable_lines
from rifflebox.text.learned import weights
from rifflebox.text.prose import counted
from rifflebox.text.words import term, terms

_DAY = timedelta(days=1)
_COMPARED_WITH = 10_000
# In characters. A request then fits a context of 8,000 tokens, with its reply.
_LONGEST_MESSAGE, _LONGEST_REQUEST = 4_000, 12_000
_TOKENS_FOR_A_MESSAGE, _CHARACTERS_FOR_A_TOKEN = 30, 20


def _requests(work: Work, tx: Transaction) -> Iterator[Request]:
    reader, yesterday = READ.producer(work.llm.model), work.clock() - _DAY
    room = max(0, work.llm.budget - readings.asked_since(tx, yesterday))
    unread = readings.unread(tx, reader) if room else []
    chosen: Iterable[int] = unread
    if len(unread) > room:
        read = readings.in_state(tx, reader, State.READ)[-_COMPARED_WITH:]
        chosen = islice(most_telling(readings.candidates(tx, unread), readings.candidates(tx, read)), room)
    for some in chunks(chosen, work.llm.messages_per_request):
        yield from _packed(tx, some)
    failed = readings.in_state(tx, reader, State.FAILED, yesterday)[: max(0, room - len(unread))]
    alone = readings.in_state(tx, reader, State.DOUBTED) if work.llm.budget else []
    for event_id in sorted(readings.readable_among(tx, [*alone, *failed])):
        yield from _packed(tx, [event_id])


def _packed(tx: Transaction, event_ids: Sequence[int]) -> Iterator[Request]:
    groups, size = [dict[int, str]()], 0
    for event in remodel.among(tx, event_ids):
        text = readable_lines(event.text)[:_LONGEST_MESSAGE]
        if (size := size + len(text)) > _LONGEST_REQUEST:
            groups, size = [*groups, {}], len(text)
        groups[-1][event.id] = text
    for group in groups:
        content = [{"n": n, "text": text} for n, text in enumerate(group.values(), 1)]
        yield Request(READ, content, tuple(group), {"events": list(group)})


def _use(work: Work, answered: Sequence[Answered[Entries]]) -> bool:
    reader, new, states, invalid = READ.producer(work.llm.model), dict[int, list[NewSpan]](), dict[int, State](), 0
    encoder = work.encoder
    with work.ledger.read(work.scope) as tx:
        ground = Grounder(encoder, Screener(work, tx), cache(partial(_is_ordinary, tx)))
        for about, _, reply in answered:
            asked, before = about["events"], readings.states(tx, reader, about["events"])
            is_alone, events = len(asked) == 1, remodel.among(tx, asked)
            beside = frozenset[str]().union(*(terms(readable_lines(each.text)) for each in events))
            settled = {key for key, state in before.items() if state == State.READ or not is_alone}
            due = readings.readable_among(tx, asked) - settled - new.keys()
            for event in (each for each in events if each.id in due):
                own = [each for each in reply.messages if each.n == asked.index(event.id) + 1]
                found = ground(event, own[0].points, beside) if len(own) == 1 else None
                invalid += not found
                if found and (is_alone or found.is_borne_out):
                    new[event.id], states[event.id] = found.spans, State.READ
                else:
                    states[event.id] = State.FAILED if is_alone else State.DOUBTED
    _write(work, new, states)
    if 2 * invalid > len(states):
        raise InvalidReplyError(
            f"The LLM's reading of {counted(invalid, 'message')} was not valid. The local reader serves meanwhile."
        )
    return bool(states)


def _is_ordinary(tx: Transaction, word: str) -> bool:
    return term(word) in _usual_terms() or fulltext.has_voices(tx, word, 2)


@cache
def _usual_terms() -> frozenset[str]:
    """Those of the shipped sentences of feedback, and of the prompt."""
    return terms(weights.shipped("spaces")["anchors"].tobytes().decode()) | terms(READ.instructions)


def _write(work: Work, new: dict[int, list[NewSpan]], states: dict[int, State]) -> None:
    reader = READ.producer(work.llm.model)
    with work.ledger.write(work.scope) as tx:
        commits.lock_head(tx)
        still = readings.readable_among(tx, states)
        readings.mark(tx, reader, {key: state for key, state in states.items() if key in still}, work.clock())
        for event_id in (key for key in still if states[key] == State.FAILED):
            replies.discard(tx, [each.key(work.llm.model) for each in _packed(tx, [event_id])])
        if new := {key: spans for key, spans in new.items() if key in still}:
            reread(tx, new, reader, work.policy, work.signature("read", counted(len(new), "message")))
            readings.learn_again_if_grown(tx, work.clock())


def _split(work: Work, failed: Sequence[Request]) -> None:
    """So that a message which a provider refuses holds up no other."""
    _write(work, {}, {key: State.DOUBTED if it.events[1:] else State.FAILED for it in failed for key in it.events})


def _reply_tokens(request: Request) -> int:
    return _TOKENS_FOR_A_MESSAGE * len(request.events) + len(compact(request.content)) // _CHARACTERS_FOR_A_TOKEN


READING = Task(READ, _requests, _use, _reply_tokens, _split)
