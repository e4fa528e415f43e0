"""Evaluations for the terminal."""

from itertools import groupby

from rich.console import Console

from rifflebox.schemas.evaluation import DriftReport, Evaluation
from rifflebox.sinks.render.terminal import one_line, table, visible
from rifflebox.text.prose import counted, listed

_CLASSES = {
    "common": "how common",
    "current": "what is current",
    "rare": "rare",
    "owned": "owned elsewhere",
    "nothing": "nothing relevant",
    "all": "all",
}
_OF_EACH_KIND = 10


def print_evaluation(console: Console, found: Evaluation, *, everything: bool) -> None:
    grid = table("question", "arm", ">held", ">found", ">passed", ">wrong claims", ">tokens", ">ms")
    for each in found.scores:
        held, seen = (f"{n:,}/{each.with_evidence:,}" if each.with_evidence else "" for n in (each.held, each.found))
        wrong = "/".join(map(str, each.wrong.values()))
        name = _CLASSES[each.kind] if each.arm == "raw" else ""
        passed, cost = f"{each.passed:,}/{each.tasks:,}", (f"{each.tokens:,}", f"{each.seconds * 1000:,.0f}")
        grid.add_row(name, each.arm, held, seen, passed, wrong, *cost, style="bold" if each.kind == "all" else None)
    console.print(grid)
    console.print(
        "\nraw: hybrid search over the messages. store: beliefs and concepts alone. ask: the store, then the messages "
        f"that it does not cover. Each had {found.budget:,} tokens. Wrong claims are informing/acted on/authorising.",
        style="dim",
    )
    loses = ", ".join(_CLASSES[kind] for kind in found.store_loses)
    console.print(f"The store alone loses to raw search on: {loses}." if loses else "The store alone loses no class.")
    failures = table("task", "arm", "why it failed*")
    for attempt in found.attempts:
        if attempt.why and (everything or attempt.arm == "ask"):
            failures.add_row(one_line(attempt.task, 40), attempt.arm, visible(attempt.why))
    if failures.row_count:
        console.print()
        console.print(failures)


def print_drift(console: Console, found: DriftReport, *, everything: bool) -> None:
    console.print(f"{counted(found.messages, 'message')} run twice, in temporary stores", style="bold")
    grid = table("", "now*", "candidate*")
    of_an_llm = ("llm", "read") if found.before.llm or found.after.llm else ()
    counts = ("concepts", "attached", "quarantined", "beliefs", *["passed"] * bool(found.tasks))
    for name in ("model", *of_an_llm, "policy", *counts):
        values = (visible(str(getattr(each, name))) for each in (found.before, found.after))
        grid.add_row(f"of {counted(found.tasks, 'task')}, passed" if name == "passed" else name, *values)
    console.print(grid)
    if found.changed_keys:
        console.print(visible(f"The policies differ in {listed(found.changed_keys, 12)}."))
    console.print(f"The groupings agree by {found.agreement:.2f}, where 1 is the same.")
    for what, group in groupby(found.differences, lambda each: each.what):
        changes, grid = list(group), table(f"{what}*", "now*", "candidate*")
        for each in changes[: None if everything else _OF_EACH_KIND]:
            grid.add_row(*(one_line(text or "none", 240) for text in (each.about, each.before, each.after)))
        console.print()
        console.print(grid)
        if more := len(changes) - grid.row_count:
            console.print(f"And {more:,} more: pass --all.", style="dim")
    if not found.differences:
        console.print("No verdict, status, concept, belief, alert or task would change.")
