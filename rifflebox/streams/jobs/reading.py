"""The job that reads what was set aside for its language, once the model for it can be had."""

from collections.abc import Sequence
from functools import partial
from itertools import starmap

from rifflebox.consolidation.maintenance.maintainer import space_of
from rifflebox.consolidation.revision import Revision
from rifflebox.detectors.injection.screen import Screen, classifier_in_force
from rifflebox.ledger import commits, remodel, versions
from rifflebox.ledger.changes import commit_change
from rifflebox.ledger.rows import Change, Judgement, NewSpan
from rifflebox.ledger.transaction import Transaction
from rifflebox.schemas.policy import Policy
from rifflebox.schemas.vocabulary import Substance, Verdict
from rifflebox.streams.admit.prepare import other_fields
from rifflebox.streams.admit.scan import is_for_screening
from rifflebox.streams.jobs.context import Context
from rifflebox.streams.model import settle_model
from rifflebox.streams.scheduler import Step
from rifflebox.text.embed import load_multilingual
from rifflebox.text.gist import as_stored
from rifflebox.text.reader import LearnedReader, Point, Unread

_EVENTS_AT_ONCE = 200


def due_readings(context: Context) -> dict[str, Step]:
    steps: dict[str, Step] = {}
    for scope, policy in context.policies().items():
        with context.ledger.read(scope) as tx:
            if remodel.waiting(tx, 1):
                steps[scope] = partial(_read, context, scope, policy)
    return steps


def _read(context: Context, scope: str, policy: Policy) -> bool:
    """They go back to the inbox, to be consolidated as any others."""
    model, encoder = settle_model(context.ledger, policy.model)
    if not encoder.model.is_multilingual:
        load_multilingual()
    with context.ledger.read(scope) as tx:
        events, classifier = remodel.waiting(tx, _EVENTS_AT_ONCE), classifier_in_force(tx)
    unread = [Unread.rated(each.text, each.rating, each.rating_scale, each.tier) for each in events]
    readings = LearnedReader(encoder).read(unread, [[span.extent for span in each.spans] for each in events])
    signature = commits.Signature("read", "other-language", context.producer(scope, policy), context.clock())
    with context.ledger.write(scope) as tx:
        base, again = commits.lock_head(tx), {each.id for each in events}
        if not events or remodel.waiting(tx, len(events)) != events:  # another process has read or changed one
            return bool(events)
        stricter = _stricter(tx, again, Screen(policy.screening, classifier, policy.model or model))
        change = Change(withdrawn=again, requeued=again, verdicts=stricter)
        commit_change(tx, base, Revision(tx, space_of(tx), policy.concepts, change).finish(), signature)
        for event, reading in zip(events, readings, strict=True):
            remodel.reread(tx, model, event.id, _spans(event, reading.points), reading)
    return True


def _spans(event: remodel.Stored, points: Sequence[Point]) -> list[NewSpan]:
    """A span that was read stays as it was, since the scope's history points to it."""
    merged = [
        new if old.substance == Substance.OTHER_LANGUAGE else new._replace(span=old._replace(main=False))
        for old, new in zip(event.spans, points, strict=True)
    ]
    return list(starmap(NewSpan, as_stored(merged, event.text)))


def _stricter(tx: Transaction, event_ids: set[int], screen: Screen) -> dict[int, Judgement]:
    """They were screened without their vectors."""
    found, rank = {}, list(Verdict).index
    for event in filter(is_for_screening, versions.among(tx, event_ids)):
        now = screen(event.text, other_fields(event.text, event.sender_id, event.subject, event.segments))
        if not event.judgement.review and rank(now.verdict) > rank(event.judgement.verdict):
            found[event.id] = Judgement(*now)
    return found
