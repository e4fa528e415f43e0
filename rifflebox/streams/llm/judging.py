"""What judging merges and judging splits share: which concepts to ask about, and staging what was decided."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import replace

from rifflebox.consolidation.maintenance.maintainer import Maintainer, space_of
from rifflebox.consolidation.space import Space, one_blas_thread
from rifflebox.ledger import commits, proposals
from rifflebox.ledger.changes import commit_change
from rifflebox.ledger.queries import evidence
from rifflebox.ledger.queries.judged import sizes_when_judged
from rifflebox.ledger.rows import Change, ConceptRow, ProposalRow
from rifflebox.ledger.transaction import Transaction
from rifflebox.schemas.llm import Prompt, R
from rifflebox.schemas.vocabulary import Action
from rifflebox.streams.llm.samples import has_changed
from rifflebox.streams.llm.task import Work

Draft = Callable[[Transaction, Space], Iterable[ProposalRow | None]]


def larger_concepts(tx: Transaction, one_in: int, fewest_voices: int) -> list[ConceptRow]:
    """Those with a share of at least one in so many, which bounds their number. The largest first."""
    found = [each for each in evidence.live_concepts(tx).values() if not each.boilerplate and each.seed is None]
    least = sum(each.messages for each in found) / one_in
    found = [each for each in found if each.messages >= least and each.voices >= fewest_voices and not each.dormant]
    return sorted(found, key=lambda each: (-each.messages, each.id))


def unjudged(work: Work, tx: Transaction, prompt: Prompt[R], concepts: Iterable[ConceptRow]) -> set[int]:
    """Never, or at another size. The LLM's own merges and splits are no news to it, so that a round comes to an end."""
    sizes = Counter(sizes_when_judged(tx, prompt.producer(work.llm.model)))
    own = (each for action in (Action.MERGE, Action.SPLIT) for each in proposals.judged(tx, action))
    carried = Counter(sizes)
    for each in sorted(own, key=lambda each: each.opened):
        source, target = each.concept_id or 0, each.target_id or 0
        moved = min(each.spans, carried[source]) if each.action == Action.SPLIT else carried[source]
        carried[source], carried[target] = carried[source] - moved, carried[target] + moved
    return {it.id for it in concepts if all(has_changed(known[it.id], it.messages) for known in (sizes, carried))}


def stage(work: Work, cause: str, drafts: Iterable[Draft]) -> bool:
    """Commit each draft's proposals, and apply those that the policy allows before the next is drafted."""
    maintainer = Maintainer(work.ledger, work.scope, work.policy, work.producer, work.clock, lambda: work.encoder)
    with work.ledger.read(work.scope) as tx:
        space = space_of(tx)
    proposed = applied = 0
    for draft in drafts:
        with work.ledger.write(work.scope) as tx, one_blas_thread():
            base, found = commits.lock_head(tx), filter(None, draft(tx, space))
            if staged := [replace(each, id=number) for number, each in enumerate(found, proposals.last_id(tx) + 1)]:
                commit_change(tx, base, Change(proposals=staged), work.signature(cause))
        proposed += len(staged)
        applied += len(maintainer.apply(most=None)) if staged else 0
    if applied:  # a new concept needs a theme, and a theme may have lost its last concept
        local = replace(maintainer, producer=work.producer.model_copy(update={"llm": None}))
        local.arrange()
        local.apply(most=None)
    return bool(proposed)
