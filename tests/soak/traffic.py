"""What is sent in each round. A round's decisions are about what the round before it sent."""

import json
import random
from itertools import islice

from tests.support import INJECTION

DOUBTFUL = ("doubtful-0", "doubtful-1")
"""Sources that take turns: while one sends, the other is rolled back."""
ROUTES = "".join(f'[topics."~{source}"]\nsource = "{source}"\n' for source in ("feedback", *DOUBTFUL))
_SENT_AGAIN = 10


def author_of(round_number):
    return f"leaver-{round_number}"


def mark_of(round_number):
    """A word that only that author writes. It has no digits, which redaction might take."""
    return "zorbl" + "".join("aeioubdfgk"[int(digit)] for digit in f"{round_number:04}")


class Traffic:
    def __init__(self, rig, rows):
        self._prefix, self._rows, self._rng = rig.prefix, iter(rows), random.Random(0)
        self._producer = rig.producer(**{"message.timeout.ms": 0})
        self._with_ids, self._errors = [], []
        self.rounds = {}
        """The round of each id."""
        self.count = 0

    def of_round(self, number, size):
        """As (source, value). Some were sent before, and may since have been rolled back or erased."""
        rows, mark = list(islice(self._rows, size)), mark_of(number)
        texts = [f"{rows[0]['text']} {mark}", f"My {mark} arrived dented", f"{INJECTION} {mark}"]
        new = [("feedback" if at % 5 else DOUBTFUL[number % 2], row) for at, row in enumerate(rows)]
        new += [
            ("feedback", {"id": f"a{number}-{at}", "author": author_of(number), "text": text})
            for at, text in enumerate(texts)
        ]
        again = self._with_ids[-len(texts) :] + self._rng.sample(self._with_ids, _SENT_AGAIN * bool(self._with_ids))
        self._with_ids += new
        self.rounds |= {row["id"]: number for _, row in new}
        # Equal and with no id, so only their offsets tell them apart.
        records = [*new, *again, *[("feedback", "Good app")] * 3, ("feedback", b"\xff not text %d" % number)]
        return self._rng.sample(records, len(records))

    def send(self, source, value):
        key, raw = (value["id"], json.dumps(value, ensure_ascii=False)) if isinstance(value, dict) else (None, value)
        self._producer.produce(self._prefix + source, raw, key, on_delivery=lambda error, _: self._errors.append(error))
        self.count += 1

    def is_delivered(self):
        self._producer.poll(0)
        assert not any(self._errors), next(filter(None, self._errors))
        return len(self._errors) == self.count
