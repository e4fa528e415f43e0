"""A small network on a sentence's vector. What it gives is added to the margin of the sentence's words."""

from typing import NamedTuple

import numpy as np

from rifflebox.text.vectors import Vectors, each_times

Marks = tuple[float, float]
"""The margins from which the classifier alone makes a message suspect, and quarantines it."""


class Head(NamedTuple):
    hidden: Vectors
    """A column for each unit. The last row holds their biases."""
    output: Vectors
    """A weight for each unit, and then the bias."""
    marks: Marks
    """For its margin and that of the words together."""

    def margins(self, vectors: Vectors) -> Vectors:
        units = np.maximum(each_times(vectors, self.hidden[:-1]) + self.hidden[-1], 0)
        return np.asarray(np.vecdot(units, self.output[:-1]) + self.output[-1])
