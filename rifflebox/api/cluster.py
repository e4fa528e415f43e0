"""Running on Kafka. It is not exported: the commands are its interface."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from rifflebox.api.arguments import checked_name, load_policy, with_overrides
from rifflebox.clock import now
from rifflebox.extras import needing
from rifflebox.ledger.ledger import Ledger, NoStoreError
from rifflebox.schemas.errors import DeliveryError, InputError, PolicyError
from rifflebox.schemas.policy import Policy, ReadOptions
from rifflebox.schemas.records import Reading
from rifflebox.schemas.topics import INPUT_SETTINGS, SETTINGS
from rifflebox.sinks.deliveries import send_test
from rifflebox.sinks.kafka.broker import Broker, KafkaRecord
from rifflebox.sinks.webhooks import Webhook
from rifflebox.streams.formats.inputs import opened
from rifflebox.streams.pipeline import Pipeline
from rifflebox.streams.recovery import open_store
from rifflebox.streams.routes import Route, routes, workers_policy

with needing("kafka", "This command"):
    from rifflebox.sinks.kafka.admin import Admin
    from rifflebox.sinks.kafka.compaction import is_filler
    from rifflebox.sinks.kafka.reader import read_topic
    from rifflebox.sinks.kafka.sender import Sender
    from rifflebox.sinks.resend import resend
    from rifflebox.streams.replay import Replayed, replay
    from rifflebox.streams.send import records_of


@dataclass(frozen=True)
class Cluster:
    broker: Broker
    store: str = ".rifflebox"
    scope: str = "default"
    """That of a topic which names none. With no policy file, its stored policy names the topics."""
    policy_file: Path | None = None

    @cached_property
    def policy(self) -> Policy:
        checked_name("scope", self.scope)
        if self.policy_file:
            return load_policy(self.policy_file)
        with suppress(NoStoreError), closing(Ledger(self.store, create=False)) as ledger:
            return workers_policy(ledger, self.scope) or Policy()
        return Policy()

    @cached_property
    def routes(self) -> list[Route]:
        return routes(self.policy, self.scope, self.broker)

    def work(self, group: str | None, listen: str, qdrant: str | None) -> None:
        with needing("kafka", "A worker"):
            from rifflebox.streams.worker.serve import Worker

        worker = Worker(self.store, self.policy, bool(self.policy_file), self.routes, self.broker, qdrant, now)
        worker.serve(group and checked_name("group", group), listen)

    def create_topics(self, partitions: int, replication: int | None) -> dict[str, bool]:
        """Whether each input and output topic was made."""
        wanted = {route.topic: INPUT_SETTINGS for route in self.routes}
        wanted |= {name: SETTINGS[topic] for name, topic in self.broker.outputs.items()}
        made = Admin(self.broker).create(wanted, partitions, replication)
        return {name: name in made for name in wanted}

    def shorten_compaction_lags(self) -> list[str]:
        return Admin(self.broker).shorten_compaction_lags()

    def test_webhooks(self, name: str | None) -> Iterator[tuple[str, DeliveryError | PolicyError | None]]:
        """Each of the policy's, or the one with that name, and why it did not accept a test."""
        known = self.policy.webhooks
        if not (chosen := [each for each in known if name in (None, each)]):
            named, others = f" `{name}`" if name else "", f", or name one of: {', '.join(known)}" if known else ""
            raise InputError(f"The policy has no webhook{named}. Pass the workers' --policy{others}.")
        with ExitStack() as held:
            ledger = None
            with suppress(NoStoreError):
                ledger = held.enter_context(closing(open_store(self.store, create=False)))
            for each in chosen:
                try:
                    webhook = Webhook(each, known[each], now)
                    send_test(webhook, ledger, (*webhook.policy.scopes, self.scope)[0], now())
                    yield each, None
                except (DeliveryError, PolicyError) as error:
                    yield each, error

    def resend(self) -> list[str]:
        """Have the workers send the output topics again, for all the store's scopes."""
        with closing(open_store(self.store, create=False)) as ledger:
            scopes = ledger.scopes()
            resend(ledger, scopes, self.broker)
        return scopes

    def send(
        self,
        files: Sequence[Path],
        topic: str | None,
        options: ReadOptions,
        on_reading: Callable[[Reading], None],
        on_unsent: Callable[[str], None],
    ) -> tuple[str, int]:
        """The topic, and how many records it took."""
        route = self._route(topic)
        with opened(files, with_overrides(route.policy, options)) as inputs:
            for each in inputs:
                on_reading(each.reading)
            Admin(self.broker).require([route.topic])
            records = (
                record for each in inputs for part in each.parts for record in records_of(part, route, on_unsent)
            )
            return route.topic, Sender(self.broker).send(route.topic, records)

    def tail(self, topic: str, *, follow: bool, only_new: bool) -> Iterator[KafkaRecord]:
        records = read_topic(self.broker, self.broker.full_name(topic), follow=follow, only_new=only_new)
        return (each for each in records if not (each.topic in self.broker.outputs and is_filler(each)))

    def replay(self, topic: str | None) -> Iterator[Replayed]:
        chosen = [self._route(topic)] if topic else self.routes
        with closing(open_store(self.store, create=False)) as ledger:
            scopes = ledger.scopes()
            if not any(route.scope in scopes for route in chosen):
                raise InputError(
                    f"No worker has written to `{chosen[0].scope}`. Pass the workers' --policy or --scope."
                )
            for route in (route for route in chosen if route.scope in scopes):
                pipeline = Pipeline.start(ledger, route.scope, self.policy if self.policy_file else None, now)
                yield replay(pipeline, route, self.broker)

    def _route(self, topic: str | None) -> Route:
        found = [route for route in self.routes if not topic or route.topic in (topic, self.broker.full_name(topic))]
        if len(found) != 1:
            names = ", ".join(route.topic for route in self.routes)
            problem = f"The policy does not read {topic}" if topic else "The policy reads several topics"
            raise InputError(f"{problem}. Pass the workers' --policy, and with --topic one of: {names}.")
        return found[0]
