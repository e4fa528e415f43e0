"""Beliefs, relations and strata for the terminal."""

from collections.abc import Mapping, Sequence

from rich.console import Console

from rifflebox.schemas.beliefs import RECORDED, Belief, BeliefChange, BeliefDetail, Relation, Stratum
from rifflebox.schemas.vocabulary import Basis, BeliefState, Lapse, RelationType
from rifflebox.sinks.render.proposals import print_sentences
from rifflebox.sinks.render.records import named_producer, print_facts
from rifflebox.sinks.render.terminal import moment, one_line, table, visible
from rifflebox.text.prose import counted, day, listed, titled

_STATEMENT, _CHANGES = 300, 15
_NONE = (
    'No beliefs. They come from a source whose tier is "authority" when its messages are admitted, '
    "or from `rifflebox beliefs record` or `promote`. If a file was run before its tier was set, roll it back and run "
    "it under a new authority source. For those not in force, pass --all."
)


def held_for(belief: Belief) -> str:
    start = day(belief.valid_from) + " (when it was received)" * (not belief.dated)
    if belief.valid_until and not belief.lapse:
        return f"{start} to {day(belief.valid_until)}"
    return f"{'since' if belief.state == BeliefState.CURRENT else 'from'} {start}"


def standing(belief: Belief) -> str:
    age = f" ({counted(int(belief.age_days or 0), 'day')})" * (
        belief.state == BeliefState.CURRENT and not belief.valid_until
    )
    return f"{_state(belief)}, {held_for(belief)}{age}; {_origin(belief)}"


def disputes(belief: Belief) -> str:
    """Empty if nobody says otherwise."""
    counts = {"customers": belief.disputed_by_customers, "staff": belief.disputed_by_staff}
    parts = [f"{who} in {counted(count, 'message')}" for who, count in counts.items() if count]
    return f"disputed by {' and by '.join(parts)}" if parts else ""


def why_not_in_force(belief: Belief) -> str:
    """Empty if it is."""
    why = {
        BeliefState.OUTRANKED: f"{belief.outranked_by} has higher authority on that subject",
        BeliefState.SUPERSEDED: f"{belief.superseded_by} is newer, and has taken its place",
        BeliefState.UPCOMING: f"it starts to hold on {day(belief.valid_from)}",
        BeliefState.WITHHELD: "screening has doubts about its words, so a reviewer must release its message",
    }.get(belief.state)
    return f"It is not in force: {why}." if why else ""


def print_beliefs(console: Console, beliefs: Sequence[Belief]) -> None:
    grid = table("id", "state", "since", "age", "authority", "subject and statement*")
    for each in beliefs:
        marks = [
            each.lapse != Lapse.RETRACTED and each.lapse,
            each.state == BeliefState.SUPERSEDED and f"by {each.superseded_by}",
            each.outranked_by and f"by {each.outranked_by}",
            each.conflicts_with and f"in conflict with {listed(each.conflicts_with, 3)}",
            disputes(each),
        ]
        age = "" if each.age_days is None else f"{each.age_days:,.0f} d"
        words = _words(each) + "".join(f" ({mark})" for mark in marks if mark)
        grid.add_row(each.id, each.state, moment(each.valid_from)[:10], age, each.authority, words)
    console.print(grid if beliefs else _NONE)


def print_belief(console: Console, detail: BeliefDetail) -> None:
    belief = detail.belief
    console.print(f"{belief.id}  {_words(belief)}", style="bold")
    print_facts(
        console,
        state=standing(belief),
        statement=belief.statement if len(belief.statement or "") > _STATEMENT else None,
        basis=listed(belief.basis, 8),
        supersedes=", ".join(belief.supersedes),
        in_conflict_with=", ".join(belief.conflicts_with),
        retracted_if=belief.retract_if,
        added=f"in {detail.added_by.id}, {moment(detail.added_by.time)}",
        producer=named_producer(detail.producer),
    )
    evidence = table("event", "said", "basis (untrusted)*")
    for quote in detail.evidence:
        evidence.add_row(quote.ref, moment(quote.time)[:10], one_line(quote.text, _STATEMENT))
    history = table("belief", "state", "held", "on the same matter*")
    for other in detail.history:
        history.add_row(other.id, other.state, held_for(other), _words(other))
    drift = table("event", "said", "source", "differs in", "drift (untrusted)*")
    for each in detail.drift:
        said = (each.quote.ref, moment(each.quote.time)[:10], one_line(each.source, 20), each.difference)
        drift.add_row(*said, one_line(each.quote.text, _STATEMENT))
    for grid in (evidence, history, drift):
        if grid.row_count:
            console.print()
            console.print(grid)
    if detail.proposals:
        console.print()
        print_sentences(console, detail.proposals)


def print_belief_changes(console: Console, changes: Sequence[BeliefChange]) -> None:
    grid = table("belief", "state", "statement*")
    for each in changes[:_CHANGES]:
        grid.add_row(each.id, " → ".join(dict.fromkeys(filter(None, (each.before, each.after)))), _words(each))
    if changes:
        console.print()
        console.print(grid)
    if len(changes) > _CHANGES:
        console.print(f"And {len(changes) - _CHANGES:,} more: pass --format json.", style="dim")


def print_relations(console: Console, relations: Sequence[Relation]) -> None:
    grid = table("id", "this*", "type", "that*", "basis", ">voices", "evidence")
    for each in relations:
        phrase = f"“{one_line(each.phrase, 100)}”" if each.phrase else None
        source = " ".join(filter(None, (each.source and _named(each.source, each.labels), phrase)))
        target = _named(each.target, each.labels)
        grid.add_row(each.id, source, each.type, target, each.basis, f"{each.voices:,}", " ".join(each.evidence[:2]))
    console.print(grid if relations else "No relations. Appearing together is none: one must be stated.")
    if any((each.type, each.basis) == (RelationType.CAUSES, Basis.TEMPORAL) for each in relations):
        console.print("\nA temporal basis shows only that people say one followed the other.", style="dim")


def print_strata(console: Console, strata: Sequence[Stratum]) -> None:
    for each in strata:
        console.print(visible(named_producer(each.producer)), style="bold")
        print_facts(
            console,
            time=f"{moment(each.first)} to {moment(each.last)}",
            commits=f"{each.commits:,}, {each.first_commit} to {each.last_commit}" if each.commits else None,
            wrote=_rows(each.written),
            in_force=_rows(each.in_force),
        )
        console.print()
    if not strata:
        console.print("Nothing was written.")


def _rows(counts: Mapping[str, int]) -> str:
    return ", ".join(counted(count, name.removesuffix("s")) for name, count in counts.items() if count)


def _named(ref: str, labels: Mapping[str, str]) -> str:
    return one_line(f"{ref} {labels.get(ref, '')}", 100)


def _words(belief: Belief | BeliefChange) -> str:
    return one_line(titled(belief.subject, belief.statement), _STATEMENT) or "[its words are withheld, or erased]"


def _state(belief: Belief) -> str:
    if belief.lapse:
        return belief.state + f" ({belief.lapse})" * (belief.lapse != Lapse.RETRACTED)
    other = belief.superseded_by if belief.state == BeliefState.SUPERSEDED else belief.outranked_by
    return belief.state + f" by {other}" * bool(other)


def _origin(belief: Belief) -> str:
    if belief.source == RECORDED:
        return f"recorded by {belief.promoted_by} ({belief.authority})"
    made = f"inferred from {belief.concept}" if belief.concept else f"stated in {belief.source}"
    return made + f", promoted by {belief.promoted_by}" * bool(belief.promoted_by) + f" ({belief.authority})"
