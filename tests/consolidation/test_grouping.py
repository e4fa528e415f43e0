"""The pure cores of grouping, on made-up vectors and words."""

import numpy as np
import pytest

from rifflebox.consolidation.batch.match import match
from rifflebox.consolidation.batch.pool import Pool
from rifflebox.consolidation.maintenance import communities
from rifflebox.consolidation.maintenance.homes import Home, Homes
from rifflebox.consolidation.maintenance.initials import Initials
from rifflebox.consolidation.maintenance.neighbours import Graph, Points, links
from rifflebox.consolidation.maintenance.regroup import regroup
from rifflebox.consolidation.space import LEAST_FIT, Space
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


def points(vectors, sides=0, weights=1, first_voice=0):
    ones = np.ones(len(vectors), np.float32)
    return Points(vectors, first_voice + np.arange(len(vectors)), ones * sides, ones * weights)


def grouped(vectors, current=None, sides=0):
    start = np.full(len(vectors), communities.NONE) if current is None else current
    return communities.find(Graph.of(points(vectors, sides)), start, 1).groups


@pytest.mark.parametrize("noise", [0.4, 1.1], ids=["tight", "loose"])
def test_communities_are_the_matters_whatever_their_density_and_strays_are_left_out(noise):
    matters = np.repeat(np.arange(12), [20, 30, 60] * 4)
    strays = unit(np.random.default_rng(2).normal(size=(20, WIDTH)))
    groups = 1 + grouped(vectors := np.vstack([around(matters, noise), strays]))
    homes = {key: Home(unit(vectors[groups == key].sum(axis=0)), 0, True) for key in set(groups.tolist()) - {0}}
    least = np.full(len(vectors), LEAST_FIT)
    choose, now = Homes(homes, Graph.of(points(vectors)), groups).choose, [None] * len(vectors)
    chosen = choose(points(vectors), np.arange(len(vectors)), least, now)
    assert chosen == choose(points(vectors), np.full(len(vectors), communities.NONE), least, now)
    pairs = set(zip(matters.tolist(), chosen[:-20], strict=True))
    assert len(pairs) == len({key for _, key in pairs} - {None}) == 12 and chosen[-20:] == [None] * 20


def test_a_group_that_holds_two_matters_is_parted_and_two_of_one_are_joined():
    matters = np.repeat(np.arange(4), 30)
    groups = grouped(around(matters, 0.6), np.repeat([0, 0, 0, 0, 1, 2, 3, 3], 15))
    assert len(set(groups)) == len(set(zip(matters, groups, strict=True))) == 4


def test_those_who_take_opposite_sides_share_no_community_however_alike_their_words():
    matters, sides = np.repeat(np.arange(4), 40), np.tile([1, -1], 80)
    groups = grouped(around(matters, 0.6), matters, sides)
    assert len(set(groups)) == len(set(zip(matters, sides, groups, strict=True))) == 8


def test_spans_of_a_minority_language_are_neighbours_for_what_they_say_and_not_for_their_language():
    matters, is_foreign = np.repeat(np.arange(8), 20), np.tile([True] + [False] * 19, 8)
    vectors = unit(around(matters, 0.6) + np.outer(is_foreign, 1.05 * CENTRES[11]))
    written = [
        span._replace(vector=pack(vector), language="es" if foreign else "en")
        for span, vector, foreign in zip(spans([0] * 160), vectors, is_foreign, strict=True)
    ]
    sample = Points.of(written, Space(np.zeros(WIDTH, np.float32), written))

    def share_right(some):
        found = links(some, some).tocoo()
        return np.mean((matters[found.row] == matters[found.col])[is_foreign[found.row]])

    assert share_right(sample._replace(weights=np.ones(160, np.float32))) < 0.6 < 0.9 < share_right(sample)


def test_a_span_between_two_centres_goes_with_its_neighbours_and_one_far_from_all_to_the_pool():
    between = unit(0.95 * CENTRES[0] + CENTRES[1])
    arm = unit(between + 0.2 * around([2] * 10, 9))
    sample, outside = Graph.of(points(np.vstack([around([0] * 20 + [1] * 20, 0.3), arm]))), np.full(2, communities.NONE)
    homes = {key: Home(CENTRES[key - 1], 0, is_sampled=True) for key in (1, 2)}
    new, least = points(np.array([between, CENTRES[5]]), first_voice=100), np.full(2, 0.5)
    assert Homes(homes, None, []).choose(new, outside, least, [None, 1]) == [2, None]
    assert Homes(homes, sample, [1] * 20 + [2] * 20 + [1] * 10).choose(new, outside, least, [None, 1]) == [1, None]


def test_a_loose_concept_is_not_merged_into_one_that_a_few_of_its_spans_are_like():
    matters = np.repeat(np.arange(1, 9), 30)
    vectors = np.vstack([around(matters, 0.3), around([0] * 60, 1.7), around([0] * 6, 0.3, 2), around([0] * 6, 0.3, 3)])
    held_by = [*matters.tolist(), *[9] * 66, *[10] * 6]
    some = [
        span._replace(text=str(span.key), vector=pack(vector))
        for span, vector in zip(spans([0] * len(vectors)), vectors, strict=True)
    ]
    rows = {key: ConceptRow(key, CENTRES[0], spans=held_by.count(key)) for key in held_by}
    assert 9 not in regroup(some, held_by, rows, Space.of([]), set(), ConceptPolicy(), 1).merges


@pytest.mark.parametrize(
    ("texts", "is_the_same"),
    [(["No DMs", "Add a DM tab", "need dm"], True), (["No ads", "Add a DM tab", "need gifs"], False)],
)
def test_initials_that_a_group_mostly_uses_are_taken_for_the_words_of_another(texts, is_the_same):
    def spelling(some):
        return Initials.of([span._replace(text=text) for span, text in zip(spans([0] * 3), some, strict=True)])

    spelt_out = spelling(["Add direct messages", "No direct messaging", "I miss private chat"])
    assert spelling(texts).matches(spelt_out) == spelt_out.matches(spelling(texts)) == is_the_same


def test_many_different_spans_that_lie_close_together_are_spread_out():
    matters = np.repeat(np.arange(1, 5), 50)
    crowded = unit(around(matters, 0.6) + 2 * CENTRES[0])
    placed = Space.around(crowded).place(crowded)
    assert crowded[0] @ crowded[-1] > 0.6 and placed[0] @ placed[-1] < 0.1 and placed[0] @ placed[1] > 0.5
