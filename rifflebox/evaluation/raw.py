"""The arm to beat: the same hybrid search and screening over every message, with no concepts or beliefs."""

from itertools import islice

import polars as pl

from rifflebox.insights.quoting import Quoting
from rifflebox.insights.search import Corpus, least_score
from rifflebox.insights.view import STANDS, View
from rifflebox.ledger import frames
from rifflebox.schemas.answers import Answer
from rifflebox.schemas.vocabulary import Reason
from rifflebox.text.clean import readable
from rifflebox.text.embed import Encoder
from rifflebox.text.vectors import pack


class RawSearch:
    def __init__(self, view: View, encoder: Encoder) -> None:
        self._corpus = Corpus(view, encoder)
        self._quoting = Quoting(self._corpus)
        texts = frames.event_frame(view.tx, None).filter(STANDS).select("event", "text")
        spans = frames.set_aside_frame(view.tx, Reason.BELIEF, Reason.OWNED_FACT).join(texts, on="event")
        spans = spans.sort("event", "position")
        if words := [readable(text[at : at + length]) for text, at, length in spans["text", "start", "length"].rows()]:
            self._corpus.include(spans, [pack(each) for each in encoder.encode(words)])

    def answer(self, question: str, limit: int) -> Answer:
        hits = self._corpus.search(question)[1].unique("event", keep="first", maintain_order=True)
        top = max(hits["score"].head(1), default=0)
        hits = hits.filter(pl.col("score") >= least_score(top))
        return Answer(
            question=question,
            valid_at=self._corpus.view.tx.valid_at,
            clock=self._corpus.view.now,
            messages=tuple(islice(self._quoting.messages(hits), limit)),
            matching=len(hits),
        )
