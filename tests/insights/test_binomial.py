import pytest
from scipy.special import betainc

from rifflebox.insights.binomial import at_least, at_most


def _at_most(hits, total, share):
    return betainc(total - hits, hits + 1, 1 - share) if hits < total else 1


@pytest.mark.parametrize("total", [1, 7, 500, 1_000_000])
def test_the_tails_are_those_that_scipy_gives(total):
    for share in (0, 0.001, 0.3, 0.5, 0.99, 1):
        usual = round(total * share)
        for hits in {min(max(each, 0), total) for each in (0, 1, usual - 30, usual, usual + 1, usual + 900, total)}:
            assert at_most(hits, total, share) == pytest.approx(_at_most(hits, total, share), rel=1e-6, abs=1e-300)
            assert at_least(hits, total, share) == pytest.approx(
                _at_most(total - hits, total, 1 - share), rel=1e-6, abs=1e-300
            )


def test_more_hits_than_there_are_messages_cannot_happen():
    assert (at_least(6, 5, 0.9), at_most(6, 5, 0.9), at_least(0, 0, 0.5), at_most(-1, 5, 0.1)) == (0, 1, 1, 0)
