"""The pure cores of grouping, on made-up vectors and words."""

import numpy as np
import pytest

from rifflebox.consolidation.batch.match import match
from rifflebox.consolidation.batch.pool import Pool
from rifflebox.consolidation.maintenance import communities
from rifflebox.consolidation.maintenance.initials import Spelling
from rifflebox.consolidation.space import Space
from rifflebox.consolidation.teaching.lessons import Lessons
from rifflebox.ledger.rows import ConceptRow, Evidence, SpanKey
from rifflebox.schemas.policy import ConceptPolicy
from rifflebox.schemas.vocabulary import Kind, Stance
from rifflebox.text.vectors import pack, unit

WIDTH, WORDS = 96, ("zorble", "quintal", "marlow")
CENTRES = unit(np.random.default_rng(0).normal(size=(12, WIDTH)))


def around(matters, noise, seed=1):
    return unit(CENTRES[matters] + noise * unit(np.random.default_rng(seed).normal(size=(len(matters), WIDTH))))


def spans(matters, first=1, voice=None):
    return [
        Evidence(
            SpanKey(n, 0), voice or f"v{n}", None, True, True, Kind.REMARK, Stance.NEUTRAL, WORDS[it], pack(vector)
        )
        for n, (it, vector) in enumerate(zip(matters, around(matters, 0.3, first), strict=True), first)
    ]


def matched(batch, pool=(), concepts=(), refused=()):
    known = {each.id: each for each in concepts}
    found = match(
        Pool.of(batch),
        Pool.of(pool),
        known,
        refused,
        Lessons(Space.of([]), [], np.zeros((0, 0)), []),
        7,
        ConceptPolicy(),
    )
    return {span.key.event_id: placement.concept_id for span, placement in found}


def test_a_span_joins_the_concept_that_it_fits_and_no_other():
    concept = ConceptRow(3, around([0] * 10, 0.3).sum(axis=0), spans=10)
    assert matched(spans([0, 1]), concepts=[concept]) == {1: 3, 2: None}


def test_enough_voices_that_agree_make_a_concept_with_those_that_waited():
    assert matched(spans([0, 0, 1], first=5), pool=spans([0, 2])) == {1: 8, 5: 8, 6: 8, 7: None}


@pytest.mark.parametrize("batch", [spans([0, 0]), spans([0] * 6, voice="one")], ids=["too few", "one voice"])
def test_too_few_voices_make_none(batch):
    assert set(matched(batch).values()) == {None}


def test_a_group_that_a_person_refused_is_not_made_again():
    waiting = spans([0, 0, 0])
    assert set(matched(spans([0, 0, 0], 5), waiting, refused=[{each.key for each in waiting}]).values()) == {None}


def grouped(vectors, current=None, sides=0):
    start = np.full(len(vectors), communities.NONE) if current is None else current
    ones = np.ones(len(vectors), np.float32)
    return communities.find(vectors, np.arange(len(vectors)), ones * sides, start, ones, 1).groups


@pytest.mark.parametrize("noise", [0.4, 1.1], ids=["tight", "loose"])
def test_communities_are_the_matters_whatever_their_density_and_strays_are_left_out(noise):
    matters = np.repeat(np.arange(12), [20, 30, 60] * 4)
    strays = unit(np.random.default_rng(2).normal(size=(20, WIDTH)))
    groups = grouped(np.vstack([around(matters, noise), strays]))
    pairs = set(zip(matters.tolist(), groups[:-20].tolist(), strict=True))
    assert len(pairs) == len({group for _, group in pairs} - {communities.NONE}) == 12
    assert (groups[-20:] == communities.NONE).sum() >= 18


def test_a_group_that_holds_two_matters_is_parted_and_two_of_one_are_joined():
    matters = np.repeat(np.arange(4), 30)
    groups = grouped(around(matters, 0.6), np.repeat([0, 0, 0, 0, 1, 2, 3, 3], 15))
    assert len(set(groups)) == len(set(zip(matters, groups, strict=True))) == 4


def test_those_who_take_opposite_sides_share_no_community_however_alike_their_words():
    matters, sides = np.repeat(np.arange(4), 40), np.tile([1, -1], 80)
    groups = grouped(around(matters, 0.6), matters, sides)
    assert len(set(groups)) == len(set(zip(matters, sides, groups, strict=True))) == 8


@pytest.mark.parametrize(
    ("texts", "is_the_same"),
    [(["No DMs", "Add a DM tab", "need dm"], True), (["No ads", "Add a DM tab", "need gifs"], False)],
)
def test_initials_that_a_group_mostly_uses_are_taken_for_the_words_of_another(texts, is_the_same):
    def spelling(some):
        return Spelling.of([span._replace(text=text) for span, text in zip(spans([0] * 3), some, strict=True)])

    spelt_out = spelling(["Add direct messages", "No direct messaging", "I miss private chat"])
    assert spelling(texts).matches(spelt_out) == spelt_out.matches(spelling(texts)) == is_the_same


def test_many_different_spans_that_lie_close_together_are_spread_out():
    matters = np.repeat(np.arange(1, 5), 50)
    crowded = unit(around(matters, 0.6) + 2 * CENTRES[0])
    placed = Space.around(crowded).place(crowded)
    assert crowded[0] @ crowded[-1] > 0.6 and placed[0] @ placed[-1] < 0.1 and placed[0] @ placed[1] > 0.5
