"""Trying each thing that Rifflebox needs. It makes no message, topic or store."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import Literal, NamedTuple

from rifflebox.api.arguments import checked_name, load_policy
from rifflebox.clock import now
from rifflebox.consolidation.index.factory import open_index
from rifflebox.extras import needing
from rifflebox.insights import routing
from rifflebox.ledger import journal, rejects
from rifflebox.ledger.ledger import Ledger, NoStoreError
from rifflebox.ledger.queries import overview
from rifflebox.schemas.errors import DeliveryError, RiffleboxError
from rifflebox.schemas.policy import Policy
from rifflebox.sinks import deliveries
from rifflebox.sinks.kafka.broker import Broker
from rifflebox.sinks.webhooks import Webhook
from rifflebox.streams.model import settle_model
from rifflebox.streams.recovery import open_store
from rifflebox.streams.routes import default_group, routes, workers_policy
from rifflebox.text.embed import load_encoder
from rifflebox.text.models import DEFAULT_MODEL
from rifflebox.text.prose import counted


class Check(NamedTuple):
    name: str
    outcome: Literal["ok", "failed", "skipped"]
    finding: str


class _NotTriedError(Exception):
    """The text says why."""


class Doctor:
    def __init__(
        self, store: str, scope: str, policy_file: Path | None, qdrant: str | None, broker: Broker, group: str | None
    ) -> None:
        self._store, self._scope, self._policy_file = store, checked_name("scope", scope), policy_file
        self._qdrant, self._broker, self._group = qdrant, broker, group
        self._ledger: Ledger | None = None
        self._policy = Policy()
        self._reached_kafka = False

    def checks(self) -> Iterator[Check]:
        """One that fails does not stop the rest."""
        with ExitStack() as opened:
            steps: dict[str, Callable[[], str]] = {
                "database": lambda: self._database(opened),
                "policy": self._policy_and_secrets,
                "model": self._model,
                "index": self._index,
                "broker": self._kafka,
                "topics": self._topics,
                "webhooks": self._webhooks,
                "backlog": self._backlog,
            }
            for name, step in steps.items():
                try:
                    yield Check(name, "ok", step())
                except _NotTriedError as reason:
                    yield Check(name, "skipped", str(reason))
                except RiffleboxError as error:
                    yield Check(name, "failed", str(error))

    def _database(self, opened: ExitStack) -> str:
        try:
            ledger = opened.enter_context(closing(open_store(self._store, create=False)))
        except NoStoreError:
            return "There is no store there yet. The first run or worker makes it."
        self._ledger = ledger
        ledger.try_writing()
        journal.publish(ledger)
        return f"{ledger.name} can be read and written, and has {counted(len(ledger.scopes()), 'scope')}."

    def _policy_and_secrets(self) -> str:
        name = "The default policy"
        if self._policy_file:
            self._policy, name = load_policy(self._policy_file), str(self._policy_file)
        elif self._ledger and (stored := workers_policy(self._ledger, self._scope)):
            self._policy, name = stored, "The stored policy"
        signed = [route for route in routes(self._policy, self._scope, self._broker) if route.keys]
        webhooks = [Webhook(each, settings, now) for each, settings in self._policy.webhooks.items()]
        has_key = False
        if (llm := self._policy.llm) and llm.base_url:
            from rifflebox.streams.llm.client import key_of

            has_key = bool(key_of(llm))
        return f"{name} is valid" + (", and its secrets are set." if signed or webhooks or has_key else ".")

    def _model(self) -> str:
        if self._ledger and self._ledger.model():
            return f"{settle_model(self._ledger, self._policy.model)[0]} loads, and is the store's."
        load_encoder(name := self._policy.model or DEFAULT_MODEL)
        return f"{name} loads."

    def _index(self) -> str:
        if self._qdrant:
            with needing("qdrant", "A Qdrant server"):
                from rifflebox.consolidation.index.server import connect
            with connect(self._qdrant):
                return f"The Qdrant server at {self._qdrant} answers."
        if not self._ledger:
            raise _NotTriedError("Qdrant Edge is opened with the store.")
        with open_index(self._ledger) as index:
            return "Qdrant Edge opens" + (", as a temporary copy: another process has it." if index.temporary else ".")

    def _kafka(self) -> str:
        if not (self._broker.was_named or self._policy.topics):
            raise _NotTriedError("None is named. To check Kafka, pass --broker.")
        with needing("kafka", "Kafka"):
            from rifflebox.sinks.kafka.admin import Admin
            from rifflebox.streams.worker.security import security_settings
        self._admin = Admin(self._broker)
        protocol = security_settings(self._broker)["security_protocol"]
        self._admin.topics()
        self._reached_kafka = True
        return f"Kafka at {self._broker.address} answers over {protocol}."

    def _topics(self) -> str:
        if not self._reached_kafka:
            raise _NotTriedError("They need the broker.")
        inputs = [route.topic for route in routes(self._policy, self._scope, self._broker)]
        self._admin.require([*inputs, *self._broker.outputs])
        if faults := list(self._admin.misconfigured()):
            raise DeliveryError(" ".join(faults))
        found = f"{', '.join(inputs)} and the output topics exist."
        with suppress(DeliveryError):  # an input may be another team's, whose settings this user cannot read
            for name, has in self._admin.settings(inputs).items():
                if has["retention.ms"] == "-1" or "delete" not in has["cleanup.policy"]:
                    found += f" {name} keeps raw text for ever, where erasure does not reach it."
        if group := self._group or (self._ledger and default_group(self._ledger)):
            unread = sum(self._admin.lag(group, inputs).values())
            found += f" The group {group} has {counted(unread, 'record')} to read."
        return found

    def _webhooks(self) -> str:
        if not (self._ledger and self._policy.webhooks):
            raise _NotTriedError("They need the store." if self._policy.webhooks else "The policy has none.")
        ledger, named = self._ledger, self._policy.webhooks.items()
        if found := [line for each in named for line in deliveries.troubles(ledger, Webhook(*each, now), now())]:
            raise DeliveryError(" ".join(found))
        unused = [line for each in named for line in routing.unused_names(ledger, *each)]
        return " ".join(
            ["No alert was dropped in the last day.", *unused, "To post a test, run `rifflebox webhooks test`."]
        )

    def _backlog(self) -> str:
        if not self._ledger:
            raise _NotTriedError("It needs the store.")
        with self._ledger.read_across() as tx:
            backlogs = overview.backlogs(tx, overview.all_scopes(tx))
        rejected = 0
        for scope in backlogs:
            with self._ledger.read(scope) as tx:
                rejected += rejects.count(tx)
        oldest = min((each.oldest for each in backlogs.values() if each.oldest), default=None)
        waited = f", the oldest for {(now() - oldest).total_seconds():,.0f} s" if oldest else ""
        pending = sum(each.events for each in backlogs.values())
        advice = ": see `rifflebox export rejects`" * bool(rejected)
        return f"{counted(pending, 'event')} pending{waited}; {counted(rejected, 'reject')}{advice}."
