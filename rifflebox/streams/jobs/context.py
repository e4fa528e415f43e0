"""What every job works with."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace

from rifflebox.clock import Clock
from rifflebox.consolidation.schedule import Pace
from rifflebox.ledger import commits, cursors
from rifflebox.ledger.ledger import Ledger
from rifflebox.ledger.queries import overview
from rifflebox.schemas.policy import Policy
from rifflebox.schemas.records import Producer
from rifflebox.streams.producer import producer_for
from rifflebox.streams.progress import Progress
from rifflebox.text.models import DEFAULT_MODEL

Policies = Callable[[], Mapping[str, Policy]]


@dataclass
class Context:
    ledger: Ledger
    policies: Policies
    """The scopes to work in, each with its policy."""
    clock: Clock
    qdrant: str | None = None
    pace: Pace = Pace.TIMERS
    is_hosted: bool = True
    """If not, the caller holds the scope's lock, and a person waits for the jobs to end."""
    progress: Progress = field(default_factory=Progress)
    console: str | None = None
    """Its address, if the host serves it."""

    def producer(self, scope: str, policy: Policy) -> Producer:
        model = self.ledger.model()
        with self.ledger.read(scope) as tx:
            return producer_for(tx, model.name if model else DEFAULT_MODEL, policy)

    def webhook_cursors(self, prefix: str) -> Iterator[tuple[str, Policy, str, cursors.Cursor]]:
        """The scope, policy and name of each webhook that has a cursor with this prefix, and that cursor."""
        for scope, policy in self.policies().items():
            for name in policy.webhooks_in(scope):
                with self.ledger.read(scope) as tx:
                    seen = cursors.read_if_present(tx, prefix + name)
                if seen:
                    yield scope, policy, name, seen


def stored_policies(ledger: Ledger) -> Policies:
    """Every scope, with the policy that is in force at the time of asking."""
    known: dict[str, Policy] = {}

    def policies() -> dict[str, Policy]:
        with ledger.read_across() as tx:
            versions = overview.policy_versions(tx)
            for scope, version in versions.items():
                if version not in known:
                    known[version] = commits.stored_policy(replace(tx, scope=scope)) or Policy()
        return {scope: known[version] for scope, version in versions.items()}

    return policies
