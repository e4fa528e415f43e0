"""Put the same tasks, with the same budget, to raw search, to the consolidated store, and to `ask`."""

import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import islice
from typing import Literal, get_args

import polars as pl

from rifflebox.consolidation.beliefs.records import all_beliefs
from rifflebox.evaluation.tasks import fault_in, holds_the_answer
from rifflebox.insights.search.answers import Answerer
from rifflebox.insights.search.corpus import Corpus, best_first, best_of_each, least_score
from rifflebox.ledger.queries import evidence, search
from rifflebox.schemas.answers import Answer
from rifflebox.schemas.base import concept_ref, ref_number
from rifflebox.schemas.evaluation import Arm, Attempt, Consequence, Evaluation, QuestionClass, Score, Task
from rifflebox.schemas.vocabulary import Reason
from rifflebox.sinks.render.context import findings_for, fitted, to_context, tokens
from rifflebox.text.clean import readable
from rifflebox.text.vectors import pack


def attempts(answerer: Answerer, tasks: Sequence[Task], budget: int) -> Iterator[Attempt]:
    """The tasks must share the answerer's valid time."""
    tx, members = answerer.corpus.tx, defaultdict[str, set[str]](set)
    own_ids = search.standing(tx, (each for task in tasks for each in task.evidence))
    topics = {key for key, concept in evidence.live_concepts(tx).items() if not concept.boilerplate}
    for placed in evidence.placements_of(tx, own_ids):
        if placed.concept_id in topics:
            members[concept_ref(placed.concept_id)].add(own_ids[placed.key.event_id])
    stored = set(own_ids.values())
    believed = (own_ids.get(ref_number(ref)) for each in all_beliefs(tx) if not each.lapse for ref in each.basis)
    arms: dict[Arm, tuple[Callable[[str, int], Answer], set[str]]] = {
        "raw": (RawSearch(answerer.corpus).answer, stored),
        "store": (partial(answerer.answer, with_messages=False), set(filter(None, believed)).union(*members.values())),
        "ask": (answerer.answer, stored),
    }
    for task in tasks:
        for arm, (ask, held) in arms.items():
            started = time.perf_counter()
            whole = ask(task.question, findings_for(budget))
            answer = fitted(whole, budget)
            seconds, fault = time.perf_counter() - started, fault_in(answer, task)
            is_in_a_concept = any(members[each.concept.id].intersection(task.evidence) for each in whole.concepts)
            yield Attempt(
                task=task.id,
                kind=task.kind,
                arm=arm,
                held=not held.isdisjoint(task.evidence) if task.evidence else None,
                found=is_in_a_concept or holds_the_answer(whole, task) if task.evidence else None,
                passed=not fault,
                wrong=task.consequence if fault and fault.is_a_claim else None,
                why=fault and fault.why,
                tokens=tokens(to_context(answer)),
                seconds=round(seconds, 3),
            )


def summed(made: Sequence[Attempt], budget: int, unknown: Sequence[str]) -> Evaluation:
    kinds: list[QuestionClass] = [kind for kind in get_args(QuestionClass) if any(each.kind == kind for each in made)]
    rows: list[QuestionClass | Literal["all"]] = [*kinds, "all"]
    scores = {
        (kind, arm): _score(kind, arm, [each for each in made if each.arm == arm and kind in (each.kind, "all")])
        for kind in rows
        for arm in get_args(Arm)
    }
    return Evaluation(
        budget=budget,
        scores=tuple(scores.values()),
        store_loses=tuple(kind for kind in kinds if scores[kind, "store"].passed < scores[kind, "raw"].passed),
        attempts=tuple(made),
        unknown=tuple(unknown),
    )


def _score(kind: QuestionClass | Literal["all"], arm: Arm, made: Sequence[Attempt]) -> Score:
    wrong = Counter(each.wrong for each in made)
    return Score(
        kind=kind,
        arm=arm,
        tasks=len(made),
        with_evidence=sum(each.held is not None for each in made),
        held=sum(bool(each.held) for each in made),
        found=sum(bool(each.found) for each in made),
        passed=sum(each.passed for each in made),
        wrong={each: wrong[each] for each in get_args(Consequence)},
        tokens=round(sum(each.tokens for each in made) / len(made)),
        seconds=round(sum(each.seconds for each in made) / len(made), 3),
    )


class RawSearch:
    """Over every message that stands, with those that consolidation keeps out of concepts."""

    def __init__(self, corpus: Corpus) -> None:
        self._corpus, spans = corpus, search.set_aside(corpus.tx, Reason.BELIEF, Reason.OWNED_FACT, Reason.KNOW_HOW)
        vectors = list(corpus.encoder.encode(list(map(readable, spans["text"])))) if len(spans) else []
        self._set_aside = spans.with_columns(vector=pl.Series([pack(each) for each in vectors], dtype=pl.Binary))

    def answer(self, question: str, limit: int) -> Answer:
        query, spans = self._corpus.search(question)
        hits = best_of_each(best_first(pl.concat([spans, query.scored(self._set_aside)])))
        hits = hits.filter(pl.col("score") >= least_score(max(hits["score"].head(1), default=0)))
        return Answer(
            question=question,
            valid_at=self._corpus.tx.valid_at,
            clock=self._corpus.now,
            messages=tuple(islice(self._corpus.messages(hits), limit)),
            matching=len(hits),
        )
