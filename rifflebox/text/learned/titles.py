"""Whether English words read as a title, from their wording alone."""

from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np

from rifflebox.text.learned.weights import Linear, shipped
from rifflebox.text.learned.wording import features


class Chances(NamedTuple):
    whole: float
    """That they are not broken off at either end."""
    statement: float
    """That they are worded as a concept's title is, and not as a customer talks."""
    subject: float
    """That they are a plain noun phrase, as a theme's title is."""


@lru_cache(maxsize=20_000)
def chances(text: str) -> Chances:
    return Chances(*(1 / (1 + np.exp(-_model()(features(text.lower()))))).tolist())


@cache
def _model() -> Linear:
    return Linear(**shipped("titles"))
