"""What an amendment would change, tried on a bounded number of the latest messages. It writes nothing."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from rifflebox.consolidation.amendments.phrases import COUNTING, LATEST_MESSAGES, voices
from rifflebox.consolidation.amendments.settings import SHOWN
from rifflebox.consolidation.maintenance import communities
from rifflebox.consolidation.maintenance.neighbours import Graph, Points
from rifflebox.consolidation.space import SAMPLE, Space
from rifflebox.detectors.injection.screen import Screen
from rifflebox.ledger import decisions, relations, versions
from rifflebox.ledger.queries import evidence
from rifflebox.ledger.rows import Version
from rifflebox.ledger.transaction import Transaction
from rifflebox.schemas.amendments import Amendment, Setting
from rifflebox.schemas.base import event_ref, ref_number
from rifflebox.schemas.policy import Policy
from rifflebox.schemas.policy_values import compiled
from rifflebox.text.prose import counted

_MOST_SCREENED, _MOST_GROUPED = 50, 1_000


def rehearsed(
    tx: Transaction, amendment: Amendment, phrase: str | None, policy: Policy, screen: Screen
) -> Amendment | None:
    """None for a phrase that would not have changed the verdicts which people changed."""
    affected: Sequence[Version] = ()
    if phrase:
        new = replace(screen, policy=amendment.made_in(policy, phrase).screening)

        def changed(messages: Sequence[Version]) -> list[Version]:
            return [each for each in messages if screen(each.text).verdict != new(each.text).verdict]

        decided = versions.among(tx, map(ref_number, amendment.evidence[:SHOWN]))
        if 2 * len(settled := changed(decided)) <= len(decided):
            return None
        latest, pattern = decisions.latest(tx, COUNTING, LATEST_MESSAGES), compiled(amendment.pattern(phrase))
        others = [each for each in latest if not each.judgement.review and pattern.search(each.text)]
        affected = changed(others[:_MOST_SCREENED])
        effect = "held" if amendment.setting == Setting.RULE else "lowered the verdict of"
        said = (
            f"It would have {effect} {len(settled)} of the last {len(decided)} messages in its evidence, and "
            f"{'at least ' * (len(others) > _MOST_SCREENED)}{counted(len(affected), 'other')} among the latest "
            f"{counted(len(latest), 'message')} that count."
        )
    elif amendment.setting == Setting.GRANULARITY:
        said = _regrouped(tx, policy.concepts.granularity, amendment.made_in(policy, None).concepts.granularity)
    elif amendment.setting == Setting.RELATION:
        said = f"It would remove {counted(relations.count(tx, amendment.name), 'relation')}, and no more would be made."
    else:
        affected = decisions.latest(tx, COUNTING, LATEST_MESSAGES, amendment.name)
        fate = "be held" if amendment.setting == Setting.BLOCK else "count as anonymous"
        honest = f"{counted(len(affected), 'message')} from {counted(voices(affected), 'voice')}"
        said = (
            f"All its new messages would {fate}. It has sent {'at least ' * (len(affected) == LATEST_MESSAGES)}"
            f"{honest if affected else 'nothing'} that nobody refused."
        )
    refs = tuple(event_ref(each.id) for each in affected[:SHOWN])
    return amendment.model_copy(update={"rehearsal": said, "affected": refs})


def _regrouped(tx: Transaction, *granularities: float) -> str:
    latest = evidence.latest_main(tx, SAMPLE)
    spans = list({span.text.lower(): span for span in latest}.values())[:_MOST_GROUPED]
    if len(spans) < communities.FEWEST:
        return "There are too few messages to rehearse it on."
    space = Space.of(latest)
    graph, nowhere = Graph.of(Points.of(spans, space)), np.full(len(spans), communities.NONE)
    found = (communities.find(graph, nowhere, each * space.fineness).groups for each in granularities)
    before, after = (len(set(groups.tolist()) - {communities.NONE}) for groups in found)
    return (
        f"Sorted afresh, the latest {len(spans):,} different points make {after} groups where they now make {before}."
    )
