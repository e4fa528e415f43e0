"""Proposals for the terminal."""

from collections.abc import Mapping, Sequence

from rich.console import Console

from rifflebox.schemas.amendments import Amendment, Setting
from rifflebox.schemas.records import Proposal, ProposalDetail
from rifflebox.schemas.vocabulary import Action
from rifflebox.sinks.render.records import print_evidence, print_facts
from rifflebox.sinks.render.terminal import one_line, table, visible
from rifflebox.text.prose import counted

_STATEMENT = 160


def print_proposals(console: Console, proposals: Sequence[Proposal]) -> None:
    grid = table("id", "state", "change, and why*")
    for each in proposals:
        example = f", such as “{one_line(each.example.text or '', _STATEMENT)}”" if each.example else ""
        change = (*each.amendment.diff, each.amendment.rehearsal) if each.amendment else ()
        grid.add_row(each.id, each.state, visible("\n".join((f"{sentence(each)}{example}", each.rationale, *change))))
    console.print(grid if proposals else "No such proposals. For those in any state, pass --all.")


def print_sentences(console: Console, proposals: Sequence[Proposal]) -> None:
    for each in proposals:
        console.print(visible(f"{each.id} {each.state}: {sentence(each)}"))


def print_proposal(console: Console, detail: ProposalDetail) -> None:
    proposal = detail.proposal
    console.print(visible(f"{proposal.id}  {sentence(proposal)}"), style="bold")
    print_facts(
        console,
        state=f"{proposal.state} in {proposal.commit}" + (f", by {proposal.decided_by}" if proposal.decided_by else ""),
        proposed_by=proposal.author,
        why=proposal.rationale,
        note=proposal.note,
    )
    if it := proposal.amendment:
        console.print(visible("\n".join(("", *it.diff, ""))), soft_wrap=True)
        print_facts(console, evidence=" ".join(it.evidence), rehearsal=it.rehearsal, affected=" ".join(it.affected))
    else:
        print_evidence(console, detail.evidence, "evidence")


def sentence(proposal: Proposal) -> str:
    if proposal.amendment:
        return _amending(proposal.amendment)
    concept, target = (ref and f"{ref} “{proposal.labels.get(ref, '')}”" for ref in (proposal.concept, proposal.target))
    belief, successor = (ref and _named(ref, proposal.labels) for ref in (proposal.belief, proposal.successor))
    theme, gaining = (ref and _named(ref, proposal.labels) for ref in (proposal.theme, proposal.target_theme))
    new_theme = gaining or "a new theme" + f" “{proposal.label}”" * bool(proposal.label)
    retitled = f"from “{proposal.replaced}” " * bool(proposal.replaced) + f"to “{proposal.label}”"
    spans = counted(proposal.spans, "point")
    new = target or "a new concept" + (f" “{proposal.label}”" if proposal.label else "")
    return {
        Action.MERGE: f"merge {concept} into {target}",
        Action.SPLIT: f"split {concept}, to make {new} of {spans}",
        Action.DRIFTED: f"{concept} has drifted: split {spans} from it as {new}",
        Action.UNMERGE: f"take {concept} out of {target} again",
        Action.PROMOTE: f"make {new} of {spans}",
        Action.MOVE: f"move {spans}" + f" from {concept}" * bool(concept) + f" to {target}" * bool(target),
        Action.BOILERPLATE: f"treat {concept} as boilerplate",
        Action.TOPICAL: f"treat {concept} as a topic again",
        Action.BELIEVE: f"believe {belief}",
        Action.RETRACT: f"retract {belief}",
        Action.SUPERSEDE: f"supersede {belief} by {successor}",
        Action.RENAME: f"rename {proposal.concept} {retitled}",
        Action.UNNAME: f"give {concept} a title in customers' words",
        Action.DEFINE: f"define {new}",
        Action.TEACH: f"teach {concept} from marked messages",
        Action.RENAME_THEME: f"rename {proposal.theme} {retitled}",
        Action.MERGE_THEMES: f"merge {theme} into {gaining}",
        Action.MOVE_TO_THEME: f"move {concept}" + f" from {theme}" * bool(theme) + f" to {new_theme}",
    }.get(proposal.action, f"{proposal.action} {concept or target}")


def _amending(it: Amendment) -> str:
    """Never with its phrase, since agents read this."""
    return {
        Setting.RULE: "hold messages that say a phrase",
        Setting.ALLOW: "let screening pass over a sentence",
        Setting.BLOCK: f"block the source “{it.name}”",
        Setting.TIER: f"demote the source “{it.name}” to {it.after}",
        Setting.GRANULARITY: f"change the granularity from {it.before} to {it.after}",
        Setting.RELATION: f"retire the relation “{it.name}”",
    }[it.setting]


def _named(ref: str, labels: Mapping[str, str]) -> str:
    return f"{ref} “{one_line(labels[ref], _STATEMENT)}”" if labels.get(ref) else ref
