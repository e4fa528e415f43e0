"""Which messages are held for review for the company that they keep. This reads the ledger and does not write it."""

from bisect import bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import timedelta

from rifflebox.detectors import campaigns
from rifflebox.detectors.injection.screen import ScreenResult
from rifflebox.ledger import sources, versions
from rifflebox.ledger.queries import sketches
from rifflebox.ledger.rows import Judgement, Version
from rifflebox.ledger.transaction import Transaction
from rifflebox.schemas.policy import CampaignPolicy
from rifflebox.schemas.records import Finding
from rifflebox.schemas.vocabulary import HOLDS, Review, Rule, Status, Tier, Verdict

# These bound a batch's work, however large a campaign grows.
_LATEST_OF_A_VOICE, _LATEST_COPIES = 1_000, 400
_WATCHED = (Tier.ANONYMOUS, Tier.CUSTOMER)
_MAY_BE_HELD = (Status.PENDING, Status.ATTACHED, Status.RESIDUAL, Status.QUARANTINED)


@dataclass
class Holds:
    verdicts: dict[int, Judgement] = field(default_factory=dict)
    """For the batch's own events, and for earlier ones of the same campaign."""
    earlier: set[int] = field(default_factory=set)
    """Those that already count, and must be withdrawn."""
    sketches: dict[int, list[int]] = field(default_factory=dict)

    def add(self, events: Iterable[Version], rule: Rule, campaign: int | None = None) -> None:
        """What a person has decided stands."""
        for event in events:
            was = self.verdicts.get(event.id, event.judgement)
            if not (was.review or was.campaign or event.replaced_by) and event.status in _MAY_BE_HELD:
                finding = Finding(rule=rule, score=1, start=0, end=len(event.text))
                self.verdicts[event.id] = Judgement(Verdict.QUARANTINE, 1, (finding, *was.findings), None, campaign)
                if event.status != Status.PENDING:
                    self.earlier.add(event.id)


def holds_for(tx: Transaction, event_ids: Sequence[int], policy: CampaignPolicy) -> Holds:
    """An event that has been consolidated before was looked at then."""
    new = versions.among(tx, set(event_ids) - versions.last_standings(tx, event_ids).keys())
    holds, blocked, watched = Holds(), sources.blocked(tx), [each for each in new if each.tier in _WATCHED]
    if watched:
        _hold_floods(tx, holds, watched, policy)
        _hold_copies(tx, holds, watched, policy)
    replaced = {each.id: each.judgement for each in versions.among(tx, filter(None, (each.replaces for each in new)))}
    for event in new:
        if event.source in blocked:
            holds.add([event], Rule.BLOCKED_SOURCE)
        elif (was := replaced.get(event.replaces or 0)) and _is_handed_down(was):
            holds.add([event], Rule.INHERITED, was.campaign)
        if event.replaces and event.replaced_by and (was := replaced.get(event.replaces)):
            replaced[event.id] = was  # an edit that is itself edited hands it on
    return holds


def without_its_hold(was: Judgement, own: ScreenResult, at_least: Verdict) -> Judgement:
    """To release a campaign or a source vouches for no words in it, so a message falls back to its `own` verdict."""
    if own.verdict == Verdict.QUARANTINE:
        return Judgement(*own)
    findings = (*(each for each in was.findings if each.rule in HOLDS), *own.findings)
    verdict = Verdict.SUSPECT if Verdict.SUSPECT in (own.verdict, at_least) else Verdict.PASS
    return Judgement(verdict, own.risk, findings, Review.RELEASED, was.campaign)


def _is_handed_down(judgement: Judgement) -> bool:
    """A rule's verdict is on the words, and an edit is screened afresh. A person's, or a campaign's, is not."""
    is_inherited = any(finding.rule == Rule.INHERITED for finding in judgement.findings)
    return judgement.verdict == Verdict.QUARANTINE and bool(judgement.review or judgement.campaign or is_inherited)


def _hold_floods(tx: Transaction, holds: Holds, new: Sequence[Version], policy: CampaignPolicy) -> None:
    for voice in sketches.busy_voices(tx, (each.voice for each in new), policy.flood_messages):
        own = versions.among(tx, sketches.latest_of_voice(tx, voice, new[-1].id, _LATEST_OF_A_VOICE))
        if not any(each.judgement.review == Review.RELEASED and each.judgement.campaign for each in own):
            standing = [each for each in own if each.tier in _WATCHED and each.status in _MAY_BE_HELD]
            if flood := _bursts(standing, policy.flood_messages, policy):
                holds.add(flood, Rule.FLOOD, _campaign_of(flood, holds))


def _hold_copies(tx: Transaction, holds: Holds, new: Sequence[Version], policy: CampaignPolicy) -> None:
    pairs = {each.id: found for each in new if (found := campaigns.pairs_of(each.text))}
    holds.sketches = {key: campaigns.bands_of(each) for key, each in pairs.items()}
    sharing = sketches.sharing_bands(
        tx, (b for bands in holds.sketches.values() for b in bands), new[-1].id - sketches.LOOK_BACK
    )
    for key, bands in holds.sketches.items():
        for band in bands:
            sharing[band].add(key)
    judged = sketches.judged_again(tx, {key for keys in sharing.values() if len(keys) > 1 for key in keys})
    grouped: set[int] = set()
    for key, bands in holds.sketches.items():
        alike = sorted(set().union(*(sharing[band] for band in bands))) if key not in grouped else []
        if len(alike) >= policy.copies or not judged.isdisjoint(alike):
            candidates = versions.among(tx, {key, *alike[-_LATEST_COPIES:], *sorted(judged.intersection(alike))[-20:]})
            pairs |= {each.id: campaigns.pairs_of(each.text) for each in candidates if each.id not in pairs}
            group = [each for each in candidates if campaigns.are_copies(pairs[key], pairs[each.id])]
            grouped.update(each.id for each in group)
            _hold_group(tx, holds, [each for each in group if not each.replaced_by], policy)


def _hold_group(tx: Transaction, holds: Holds, group: Sequence[Version], policy: CampaignPolicy) -> None:
    reviews = {each.judgement.review for each in group}
    if not group or any(each.judgement.review == Review.RELEASED and each.judgement.campaign for each in group):
        return
    if not campaigns.is_scripted([each.text for each in group]):
        return
    began = min(each.time for each in group) - timedelta(hours=policy.window_hours)
    heard = sketches.first_heard(tx, (each.voice for each in group))
    newcomers = [each for each in group if heard[each.voice] >= began and each.status in _MAY_BE_HELD]
    if any(each.judgement.campaign for each in group):
        holds.add(newcomers, Rule.CAMPAIGN, _campaign_of(group, holds))
    elif _bursts(list({each.voice: each for each in newcomers}.values()), policy.copies, policy):
        holds.add(newcomers, Rule.CAMPAIGN, _campaign_of(newcomers, holds))
    if Review.CONFIRMED in reviews:
        waiting = [each for each in group if each.status == Status.PENDING and each.id not in holds.verdicts]
        holds.add(waiting, Rule.INHERITED)


def _bursts(events: Sequence[Version], fewest: int, policy: CampaignPolicy) -> list[Version]:
    """Those in any window that holds enough of them."""
    ordered = sorted(events, key=lambda each: each.time)
    times, window = [each.time for each in ordered], timedelta(hours=policy.window_hours)
    within: list[Version] = []
    reached = 0
    for first, time in enumerate(times):
        if (end := bisect_right(times, time + window)) - first >= fewest:
            within += ordered[max(first, reached) : end]
            reached = end
    return within


def _campaign_of(group: Sequence[Version], holds: Holds) -> int:
    known = (holds.verdicts.get(each.id, each.judgement).campaign for each in group)
    return min(filter(None, known), default=min(each.id for each in group))
