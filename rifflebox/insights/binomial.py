"""The tails of a binomial. scipy has them too, but loading it takes longer than a small digest does."""

from math import exp, lgamma, log, log1p


def at_least(hits: int, total: int, share: float) -> float:
    """The chance of this many hits or more."""
    if hits <= 0 or hits > total or not 0 < share < 1:
        return float(hits <= (total if share > 0 else 0))
    if hits <= total * share:  # the other tail is the short one
        return 1 - at_most(hits - 1, total, share)
    ways = lgamma(total + 1) - lgamma(hits + 1) - lgamma(total - hits + 1)
    chance, term = 0.0, exp(ways + hits * log(share) + (total - hits) * log1p(-share))
    while chance + term > chance:
        chance += term
        term *= (total - hits) / (hits + 1) * share / (1 - share)
        hits += 1
    return chance


def at_most(hits: int, total: int, share: float) -> float:
    return at_least(total - hits, total, 1 - share)
