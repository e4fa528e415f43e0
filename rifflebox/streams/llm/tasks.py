"""The uses of the LLM, in the order in which they are asked."""

from typing import Any

from rifflebox.streams.llm.merges import MERGES
from rifflebox.streams.llm.one_offs import ONE_OFFS
from rifflebox.streams.llm.splits import SPLITS
from rifflebox.streams.llm.task import Task
from rifflebox.streams.llm.titles import TITLES

# A part that is split off may belong with another concept, and both change what a title must say.
AFTER_CONSOLIDATION: tuple[Task[Any], ...] = (SPLITS, MERGES, TITLES, ONE_OFFS)
