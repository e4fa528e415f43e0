"""What says otherwise than a belief: other beliefs, and messages of lower authority. Pure."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np

from rifflebox.detectors import owned
from rifflebox.ledger.beliefs import Held
from rifflebox.ledger.relations import Said
from rifflebox.schemas.vocabulary import Stance, Tier
from rifflebox.text.claims import Claim, Difference, claim, claims, denies_outright, difference, repeats, subject_key
from rifflebox.text.clean import readable
from rifflebox.text.vectors import Vectors, unpack

# Similarity is a cosine, with a bonus for each term in common and for naming the belief's subject.
_A_TERM, _MOST_TERMS, _ITS_SUBJECT, _AN_OLD_VALUE = 0.08, 3, 0.12, 0.2
_LEAST_COSINE = 0.2
# Customers tell their own stories, with numbers of their own, so they must be closer unless they cite a rule.
_STAFF, _CITING, _CUSTOMER, _ANOTHER_BELIEF = 0.55, 0.65, 0.9, 0.7
_A_PARAPHRASE = 0.75
# A denial is far shorter than the rule that it denies, and the model sets the two apart, so a lower cosine will do.
_A_DENIAL = 0.4
_MOST_CONFLICTS, _NEAREST, _BLOCK = 3, 20, 2_000


class Contradiction(NamedTuple):
    said: Said
    belief_id: int
    difference: Difference


class Matters:
    """Beliefs, grouped by subject. One with no subject is a matter of its own."""

    def __init__(self, held: Mapping[int, Held], vectors: Mapping[int, Vectors]) -> None:
        self._held, self._vectors = held, vectors
        self._matter = {key: subject_key(each.subject) or key for key, each in held.items()}
        self._members: dict[str | int, list[int]] = defaultdict(list)
        for key, matter in self._matter.items():
            self._members[matter].append(key)
        self._ids = [key for key in held if key in vectors]
        self._matrix = np.concatenate([vectors[key] for key in self._ids]) if self._ids else None
        self._starts = np.cumsum([0, *(len(vectors[key]) for key in self._ids[:-1])])

    def contradicted_by(self, spans: Sequence[Said], facts: owned.Facts, among: set[int]) -> Iterator[Contradiction]:
        """Each message at most once for each of these beliefs. A message's spans must be next to each other."""
        subjects = {self._matter[key] for key in among}
        for _, group in groupby(zip(spans, self._nearest(spans), strict=True), lambda pair: pair[0].event_id):
            own, found = list(group), {}
            subject = subject_key(own[0][0].subject) if own[0][0].tier == Tier.STAFF else None
            if subject in self._members:
                found = self._on_its_subject(own, self._members[subject or ""])
            for said, near in own if subject not in self._members else ():
                if not subjects.isdisjoint(self._matter[key] for key in near):
                    found = self._on_any_matter(said, near) | found
            for said, near in own:
                found = self._denied_outright(said, near) | found
            yield from (each for key, each in found.items() if key in among and not owned.stated(each.said.text, facts))

    def conflicts_of(self, key: int) -> Iterator[tuple[int, Difference]]:
        """The likeliest first. Two subjects are two matters, unless one only adds words to the other."""
        own, found = self._held[key], []
        near = {}
        if key in self._vectors:
            near = dict(zip(self._ids, self._cosines(self._vectors[key]).max(axis=0).tolist(), strict=True))
        for other, cosine in (near | dict.fromkeys(self._members[self._matter[key]], 1.0)).items():
            theirs = self._held[other]
            is_one_subject = self._matter[key] == self._matter[other]
            if other == key or not (
                is_one_subject
                or (cosine >= _ANOTHER_BELIEF - _MOST_TERMS * _A_TERM and _may_be_one_matter(own, theirs))
            ):
                continue
            if is_one_subject and own.row.valid_from != theirs.row.valid_from:
                continue
            for said in claims(own.statement):
                alike = [each for each in claims(theirs.statement) if _shares_half(said, each)]
                similarity = cosine + _A_TERM * min(_MOST_TERMS, len(said.matter & _matter_of(theirs)))
                if alike and similarity >= _ANOTHER_BELIEF and (how := difference(said, alike)):
                    found.append((similarity, other, how))
                    break
        yield from ((other, how) for _, other, how in sorted(found, reverse=True)[:_MOST_CONFLICTS])

    def _on_its_subject(
        self, own: Sequence[tuple[Said, dict[int, float]]], keys: Iterable[int]
    ) -> dict[int, Contradiction]:
        found = {}
        sentences = [(said, claim(readable(said.text)), near) for said, near in own]
        for key in keys:
            held = claims(self._held[key].statement)
            differing = ((said, difference(each, held)) for said, each, _ in sentences)
            said, how = next((pair for pair in differing if pair[1]), (sentences[0][0], None))
            agrees = any(
                repeats(each, held) or each.asks or near.get(key, 0) >= _A_PARAPHRASE for _, each, near in sentences
            )
            # A belief that gives a quantity is contradicted only by another.
            if how or not (agrees or any(each.quantities for each in held)):
                found[key] = Contradiction(said, key, how or "wording")
        return found

    def _on_any_matter(self, said: Said, near: Mapping[int, float]) -> dict[int, Contradiction]:
        """Only the matter that it is most like."""
        own = claim(readable(said.text))
        enough = _STAFF if said.tier == Tier.STAFF else _CITING if own.cites_a_rule else _CUSTOMER
        similarity, best = max((self._similarity(own, key, cosine), key) for key, cosine in near.items())
        if similarity < enough or (own.wishes and not own.cites_a_rule and said.tier != Tier.STAFF):
            return {}
        differences = (
            (key, difference(own, claims(self._held[key].statement), from_staff=said.tier == Tier.STAFF))
            for key in self._members[self._matter[best]]
        )
        return {key: Contradiction(said, key, how) for key, how in differences if how}

    def _denied_outright(self, said: Said, near: Mapping[int, float]) -> dict[int, Contradiction]:
        """What the reader took for praise, as in "no trouble getting one", denies nothing."""
        close = (key for key, cosine in near.items() if cosine >= _A_DENIAL and said.stance != Stance.FOR)
        return {
            key: Contradiction(said, key, "polarity")
            for key in close
            if denies_outright(readable(said.text), self._held[key].statement, self._held[key].subject)
        }

    def _similarity(self, own: Claim, key: int, cosine: float) -> float:
        held = self._held[key]
        shared = own.matter & _matter_of(held)
        is_an_old_value = held.row.superseded_by is not None and repeats(own, claims(held.statement))
        if not shared and not is_an_old_value:
            return 0
        names_it = not own.matter.isdisjoint(claim(held.subject or "").matter)
        return (
            cosine + _A_TERM * min(_MOST_TERMS, len(shared)) + _ITS_SUBJECT * names_it + _AN_OLD_VALUE * is_an_old_value
        )

    def _nearest(self, spans: Sequence[Said]) -> Iterator[dict[int, float]]:
        for start in range(0, len(spans), _BLOCK):
            block = spans[start : start + _BLOCK]
            cosines = self._cosines(unpack([each.vector for each in block]))
            for said, row in zip(block, cosines, strict=True):
                bonus = _MOST_TERMS * _A_TERM + _ITS_SUBJECT
                least = _LEAST_COSINE if said.tier == Tier.STAFF else _CITING - bonus
                close = np.flatnonzero(row >= least)
                yield {self._ids[at]: float(row[at]) for at in close[np.argsort(-row[close], kind="stable")[:_NEAREST]]}

    def _cosines(self, vectors: Vectors) -> Vectors:
        """To the nearest sentence of each belief."""
        if self._matrix is None:
            return np.zeros((len(vectors), 0), dtype=np.float32)
        return np.maximum.reduceat(vectors @ self._matrix.T, self._starts, axis=1)


def _matter_of(held: Held) -> frozenset[str]:
    return claim(held.subject or "").matter.union(*(each.matter for each in claims(held.statement)))


def _shares_half(one: Claim, other: Claim) -> bool:
    return 2 * len(one.matter & other.matter) >= max(1, min(len(one.matter), len(other.matter)))


def _may_be_one_matter(one: Held, other: Held) -> bool:
    ours, theirs = (set((subject_key(each.subject) or "").split()) for each in (one, other))
    return ours <= theirs or theirs <= ours
