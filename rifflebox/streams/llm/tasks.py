"""The uses of the LLM, in the order in which they are asked."""

from typing import Any

from rifflebox.streams.llm.task import Task

AFTER_CONSOLIDATION: tuple[Task[Any], ...] = ()
