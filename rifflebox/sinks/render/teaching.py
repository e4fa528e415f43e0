"""A concept's definition, and its audit, for the terminal. `where` is the options that name the store and scope."""

from collections.abc import Sequence

from rich.console import Console

from rifflebox.schemas.audit import Audit, Case, Definition
from rifflebox.sinks.render.terminal import one_line, table, visible
from rifflebox.text.prose import counted

_QUOTE = 420


def print_definition(console: Console, found: Definition, where: str) -> None:
    theme = f", in the theme {found.theme}" * bool(found.theme)
    console.print(visible(f"{found.id}  {found.label}: {counted(found.messages, 'message')}{theme}"), style="bold")
    if change := found.change:
        _say(console, f"{change.rationale} To take it back: rifflebox undo {change.id}{where}")
    _print_cases(console, found.matches, "clearest matches")
    _print_cases(console, found.borderline, "borderline cases")
    if found.matches or found.borderline:
        _say(console, "\nMark a few, and their look-alikes follow. Each option may be repeated:")
        _say(console, f"  rifflebox concepts teach {found.id} --right EVENT --wrong EVENT{where}")
    if found.messages:
        _say(console, f"\nTo check the count: rifflebox concepts audit {found.id}{where}")


def print_audit(console: Console, audit: Audit, where: str) -> None:
    print_audit_title(console, audit)
    if unanswered := [each for each in audit.cases if each.answer is None]:
        _print_cases(console, unanswered, "does it belong? A random sample")
        _say(console, "\nAnswer them in a terminal, one by one, or with these options. Each may be repeated:")
        size = sum(each.is_counted for each in audit.cases)
        options = f" --size {size}" * (size < audit.messages)
        _say(console, f"  rifflebox concepts audit {audit.id} --right EVENT --wrong EVENT{options}{where}")
    print_estimate(console, audit)


def print_audit_title(console: Console, audit: Audit) -> None:
    console.print(visible(f"{audit.id}  {audit.label}"), style="bold")


def print_question(console: Console, case: Case, number: int, total: int) -> None:
    """It does not say whether the message is counted, which would sway the answer."""
    console.print(f"\n{number} of {total}  {case.quote.ref}", style="dim")
    console.print(f"“{one_line(case.quote.text, _QUOTE)}”")


def print_estimate(console: Console, audit: Audit) -> None:
    count = f"\n{counted(audit.messages, 'message')} counted."
    if not (found := audit.estimate):
        console.print(count + " None has been judged yet, so there is no estimate." * bool(audit.messages))
        return
    least, most = (f"{each:.0%}" for each in found.precision_range)
    fewest, greatest = (f"{each:,}" for each in found.messages_range)
    precision, really = _within(f"{found.precision:.0%}", least, most), _within(f"{found.messages:,}", fewest, greatest)
    console.print(f"{count} From the {found.judged:,} judged, the share that belongs here is {precision}.")
    if found.near_misses_judged:
        judged = f"{found.near_misses_judged:,} of its {audit.near_misses:,} near misses judged"
        console.print(f"With {judged}, the number that really say it is {really}.")
        console.print("Any that lie beyond the near misses are not in that number.")
    else:
        console.print(f"The number that belong is {really}. No near miss was judged, so more may say it.")
    if (least, fewest) != (most, greatest):
        console.print("A range allows for the luck of the draw, 19 times in 20. More answers narrow it.", style="dim")


def _within(figure: str, low: str, high: str) -> str:
    return figure if low == high else f"about {figure} (between {low} and {high})"


def _print_cases(console: Console, cases: Sequence[Case], heading: str) -> None:
    grid = table("event", "counted", f"{heading} (customers' words)*")
    for each in cases:
        grid.add_row(each.quote.ref, "yes" if each.is_counted else "no", one_line(each.quote.text, _QUOTE))
    if cases:
        console.print()
        console.print(grid)


def _say(console: Console, line: str) -> None:
    """Unbroken, so that a command in it can be copied."""
    console.print(visible(line), soft_wrap=True)
