"""The map of the code, for the terminal."""

from collections.abc import Sequence

from rich.console import Console

from rifflebox.schemas.code import Dependent, EdgeType, Location, Mapped, Repository, Spread
from rifflebox.sinks.render.records import print_facts
from rifflebox.sinks.render.terminal import moment, one_line, table, visible
from rifflebox.text.prose import counted, listed

NO_SPREAD = "Nothing is spread over areas that otherwise share little."
NO_DEPENDENTS = "Nothing in the map depends on it. Calls that cannot be resolved are not in the map."
DEPENDS_BY = {
    EdgeType.CALLS: "calls",
    EdgeType.EXTENDS: "extends",
    EdgeType.IMPORTS: "imports",
    EdgeType.PASSES_DATA_TO: "is given the result of",
}
CLUES_SHOWN = CHANGES_SHOWN = 3


def left_out(repository: Repository) -> str:
    return ", ".join(f"{count:,} {reason}" for reason, count in repository.skipped.items())


def mapped_sentence(mapped: Mapped) -> str:
    it = mapped.repository
    size = f"{counted(it.files, 'file')}, {counted(it.symbols, 'symbol')} and {counted(it.edges, 'edge')}"
    change = f"{mapped.opened:,} new, {mapped.closed:,} ended" if mapped.opened or mapped.closed else "no change"
    return f"{it.name} at {it.revision[:10]}: {size} ({change})." + f" Files left out: {left_out(it)}." * bool(
        it.skipped
    )


def coverage(location: Location) -> str:
    if not location.messages:
        return "No message here counts, so nothing leads to the code."
    read = f"the latest {location.read:,} of " * (location.read < location.messages)
    whole = read + counted(location.messages, "message")
    if not location.located:
        return f"No text or stack frame of the code is quoted in {whole}."
    return f"The code is quoted in {location.located:,} of {whole}. These are suggestions, not causes."


def print_repositories(console: Console, repositories: Sequence[Repository]) -> None:
    grid = table("name", "git commit", "of", "recorded", ">files", ">symbols", ">edges", "left out*")
    for it in repositories:
        sizes = (f"{each:,}" for each in (it.files, it.symbols, it.edges))
        grid.add_row(visible(it.name), it.revision[:10], moment(it.committed)[:10], it.commit, *sizes, left_out(it))
    console.print(grid if repositories else "No code is mapped. Run `rifflebox code map FOLDER`.")


def print_location(console: Console, location: Location) -> None:
    console.print(coverage(location))
    for place in location.places:
        console.print(f"\n{visible(place.symbol.id)}, line {place.symbol.line}", style="bold", soft_wrap=True)
        print_facts(
            console,
            owners=" ".join(place.symbol.owners),
            basis="\n".join(
                f"{it.why} ({listed(it.events, 3)})" + (f"\n“{one_line(it.text, 200)}”" if it.text else "")
                for it in place.basis[:CLUES_SHOWN]
            ),
            changed_before="\n".join(
                f"{it.revision[:10]}  {moment(it.time)}  {it.subject}" for it in place.changes[:CHANGES_SHOWN]
            ),
        )


def print_dependents(console: Console, dependents: Sequence[Dependent]) -> None:
    grid = table(">steps", "symbol*", "how*", "owners*")
    for it in dependents:
        how = f"{DEPENDS_BY[it.type]} {it.on.rpartition(':')[2]}"
        grid.add_row(str(it.distance), *map(visible, (it.symbol.id, how, " ".join(it.symbol.owners))))
    console.print(grid if dependents else NO_DEPENDENTS)


def print_spread(console: Console, found: Sequence[Spread]) -> None:
    for at, it in enumerate(found):
        about = f" ({it.about})" * (it.about != it.label)
        console.print("\n" * bool(at) + f"{it.kind}  {one_line(it.label, 200)}{visible(about)}", style="bold")
        console.print(it.why)
        grid = table("*", "*", header=False)
        for area, symbols in it.areas.items():
            grid.add_row(visible(area), visible(listed(symbols, 3)))
        console.print(grid)
    if not found:
        console.print(NO_SPREAD)
