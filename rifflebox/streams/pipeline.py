"""A scope that is ready to admit, by any transport: its policy is in force and its model is loaded."""

from dataclasses import dataclass

from rifflebox.clock import Clock
from rifflebox.consolidation.amendments.upkeep import lacking, with_accepted
from rifflebox.consolidation.policy_change import put_in_force
from rifflebox.consolidation.review.retention import newly_overdue
from rifflebox.detectors.injection.screen import classifier_in_force
from rifflebox.detectors.provenance import Keyring
from rifflebox.ledger import commits
from rifflebox.ledger.ledger import Ledger
from rifflebox.logs import log
from rifflebox.schemas.base import proposal_ref
from rifflebox.schemas.errors import RetentionError
from rifflebox.schemas.policy import Policy, SourcePolicy
from rifflebox.schemas.policy_text import changed_keys, replacing
from rifflebox.schemas.records import Producer
from rifflebox.streams.admit.admitter import Admitter
from rifflebox.streams.admit.prepare import Preparer
from rifflebox.streams.model import settle_model
from rifflebox.streams.producer import producer_for
from rifflebox.text.embed import Encoder
from rifflebox.text.prose import listed

_KEYS_IN_THE_LOG = 12
_KEPT = "The given policy lacks what an admin accepted in {}, which stays in force. Add it to the file, or undo it."


def _what_changed(old: Policy | None, new: Policy) -> str:
    keys = list(changed_keys((old or Policy()).model_dump(), new.model_dump()))
    changed = "only comments or layout" if old == new else listed(keys, _KEYS_IN_THE_LOG)
    return f"version {new.version}" + f": {changed}" * bool(keys or old == new)


@dataclass(frozen=True)
class Pipeline:
    ledger: Ledger
    scope: str
    policy: Policy
    producer: Producer
    encoder: Encoder
    clock: Clock
    qdrant: str | None

    @classmethod
    def start(
        cls,
        ledger: Ledger,
        scope: str,
        given: Policy | None,
        clock: Clock,
        qdrant: str | None = None,
        by: str = "operator",
        note: str | None = None,
        *,
        erase: bool = False,
        exactly: bool = False,
    ) -> "Pipeline":
        """Put the given policy in force, if it is not already; with none, go on with the stored one.

        A retention limit that would destroy what the stored policy keeps needs `erase`. Unless it is meant `exactly`,
        it gains the amendments that were accepted since it was written.
        """
        with ledger.read(scope) as tx:
            setting = (given or commits.stored_policy(tx) or Policy()).model
        model, encoder = settle_model(ledger, setting)
        with ledger.write(scope) as tx:
            commits.open_scope(tx)
            stored = commits.stored_policy(tx)
            if stored is None or (given and replacing(stored, given)):
                stored = commits.stored_policy(tx, lock=True)
            if given and not exactly and (kept := [proposal_ref(each.id) for each in lacking(tx, given)]):
                log(_KEPT.format(", ".join(kept)), "warning", scope=scope)
                given = with_accepted(tx, given)
            policy = given or stored or Policy()
            producer = producer_for(tx, model, policy)
            if new := replacing(stored, policy):
                if not erase and (overdue := newly_overdue(tx, policy, clock())):
                    raise RetentionError(overdue, scope)
                about = _what_changed(stored, policy)
                put_in_force(tx, stored, new, commits.Signature(by, "policy", producer, clock(), about, note))
        return cls(ledger, scope, policy, producer, encoder, clock, qdrant)

    def admitter(self, source: str, source_policy: SourcePolicy) -> Admitter:
        """With the classifier that is in force now, so that a worker takes up new weights without a restart."""
        with self.ledger.read(self.scope) as tx:
            classifier, producer = classifier_in_force(tx), producer_for(tx, self.producer.model, self.policy)
        keyring, model = Keyring(self.ledger.key, self.scope), self.policy.model or self.producer.model
        tier = self.policy.sources.get(source, source_policy).tier  # it may have been demoted
        preparer = Preparer(source, tier, self.policy, keyring, classifier, model)
        return Admitter(self.ledger, self.scope, producer, preparer, self.clock)
