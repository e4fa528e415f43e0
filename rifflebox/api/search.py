"""Asking a scope a question."""

from collections.abc import Iterator
from contextlib import contextmanager

from rifflebox.api.arguments import Time, checked_budget, checked_words
from rifflebox.api.scope import Scope
from rifflebox.insights.search.answers import Answerer
from rifflebox.schemas.answers import Answer
from rifflebox.schemas.errors import InputError
from rifflebox.schemas.limits import FINDINGS, QUESTION_CHARACTERS
from rifflebox.schemas.selection import EVERYTHING, Selection
from rifflebox.sinks.render.context import findings_for, fitted, to_context
from rifflebox.streams.model import settle_model


class Questions(Scope):
    def ask(
        self,
        question: str,
        *,
        limit: int = 5,
        selection: Selection = EVERYTHING,
        valid_at: Time = None,
        known_at: Time = None,
    ) -> Answer:
        """The beliefs in force, concepts and single messages that answer it: up to `limit` of each, or none.

        It counts the concept or theme that is meant, within any period or version that the question names.
        Of a `selection`, the range, segments, sources and ratings narrow it. A sender's id finds that message.
        """
        question = checked_words("question", question, QUESTION_CHARACTERS)
        if limit not in FINDINGS:
            raise InputError(f"Give a limit of {FINDINGS[0]} to {FINDINGS[-1]:,}.")
        with self._answerer(known_at, valid_at) as answerer:
            return answerer.answer(question, limit, selection)

    def context(self, question: str, *, budget: int = 1_000, valid_at: Time = None, known_at: Time = None) -> str:
        """The answer as text for a language model, in at most about `budget` tokens. Empty if nothing is relevant."""
        limit = findings_for(checked_budget(budget))
        answer = self.ask(question, limit=limit, valid_at=valid_at, known_at=known_at)
        return to_context(fitted(answer, budget), is_cut=not answer.is_empty)

    @contextmanager
    def _answerer(self, known_at: Time, valid_at: Time) -> Iterator[Answerer]:
        self._producer()
        _, encoder = settle_model(self._open(), self._policy_in_force().model)
        with self._read(known_at, valid_at) as tx:
            yield Answerer(self._open(), tx, self._policy_for(tx), encoder)
