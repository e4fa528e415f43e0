"""Which concepts the LLM has judged. Its stored replies are the record, so one that is forgotten is asked again."""

import sqlalchemy as sa

from rifflebox.ledger.tables import replies
from rifflebox.ledger.transaction import Transaction

SIZES = "judged"
"""In a request's `about`: the concepts that it settles, each with its number of messages."""


def sizes_when_judged(tx: Transaction, producer: str) -> dict[int, int]:
    query = sa.select(replies.c.about).where(tx.owns(replies), replies.c.producer == producer)
    answered = tx.rows(query.where(replies.c.reply.is_not(None)).order_by(replies.c.time, replies.c.key))
    return {key: size for (about,) in answered for key, size in about[SIZES]}
