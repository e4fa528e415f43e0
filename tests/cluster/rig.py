"""Real worker processes on topics of their own, and ways to feed and watch them."""

import json
import subprocess
import uuid
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from urllib.error import HTTPError
from urllib.request import urlopen

from confluent_kafka import Producer
from prometheus_client.parser import text_string_to_metric_families

from rifflebox import Rifflebox
from rifflebox.api.cluster import Cluster
from rifflebox.ledger.cursors import Log
from rifflebox.ledger.ledger import Ledger
from rifflebox.ledger.queries import overview
from rifflebox.schemas.topics import Topic
from rifflebox.sinks.kafka.admin import Admin
from rifflebox.sinks.kafka.broker import Broker
from rifflebox.sinks.kafka.reader import read_topic
from rifflebox.streams.routes import default_group
from tests.processes import Command
from tests.services import eventually
from tests.services.kafka import Kafka
from tests.services.postgres import Postgres
from tests.support import COMMAND


class Worker:
    def __init__(self, arguments, log_file, is_fresh, first=None):
        self._log_file, arguments = log_file, ["worker", "--listen", "0", *map(str, arguments)]
        if is_fresh:
            with log_file.open("w") as output:
                self.process = subprocess.Popen([*COMMAND, *arguments], stdout=output, stderr=output)
        else:
            self.process = Command(arguments, log_file, log_file, first)

    @property
    def output(self):
        return self._log_file.read_text()

    def logged(self, words):
        """Every line must be JSON."""
        assert self.process.poll() in (None, 0, -9), self.output[-3000:]
        lines = [json.loads(line) for line in self.output.split("\n")[:-1]]
        return [line for line in lines if words in line["message"]]

    def get(self, path):
        address = eventually(lambda: self.logged("has started"))[0]["listen"]
        try:
            response = urlopen(f"http://{address}{path}", timeout=30)
        except HTTPError as error:
            response = error
        with response:
            return response.status, response.read().decode()

    def problems(self):
        status, body = self.get("/readyz")
        found = json.loads(body)["problems"]
        assert status == (503 if found else 200)
        return found

    def ready(self):
        eventually(lambda: not self.problems(), what="the worker to be ready")
        return self

    def metric(self, name, **labels):
        families = text_string_to_metric_families(self.get("/metrics")[1])
        samples = [each for family in families for each in family.samples if each.name == f"rifflebox_{name}"]
        return sum(each.value for each in samples if each.labels.items() >= labels.items())

    def stop(self):
        self.process.terminate()
        return self.process.wait(60)

    def kill(self):
        self.process.kill()
        self.process.wait()


class Rig:
    def __init__(self, address, store, folder, *, is_mock=False):
        self.address, self.store, self.folder, self.is_mock = address, store, Path(folder), is_mock
        self.prefix = f"test-{uuid.uuid4().hex[:8]}."
        self.policy_file, self.config_file = self.folder / "policy.toml", self.folder / "kafka.properties"
        self.config_file.write_text("session.timeout.ms = 4000\n")
        self.broker = Broker.load(address, None, self.prefix)
        self.workers = []

    @property
    def kafka_options(self):
        return ["--broker", self.address, "--prefix", self.prefix, "--kafka-config", self.config_file]

    @property
    def options(self):
        return [*self.kafka_options, "--store", self.store, "--policy", self.policy_file]

    @property
    def cluster(self):
        return Cluster(self.broker, self.store, policy_file=self.policy_file)

    def configure(self, setting):
        self.config_file.write_text(f"{self.config_file.read_text()}{setting}\n")

    def write_policy(self, text):
        """In it, "~" stands for the prefix."""
        self.policy_file.write_text(text.replace("~", self.prefix))

    def set_up(self, policy="batch.max_wait_seconds = 0.5", partitions=2):
        self.write_policy(policy)
        if self.is_mock:  # it makes a topic when first asked about it, and in no other way
            producer = Producer({"bootstrap.servers": self.address})
            for name in (*self.broker.outputs, *(route.topic for route in self.cluster.routes)):
                producer.list_topics(name, 10)
        else:
            self.cluster.create_topics(partitions, None)

    def start_worker(self, *more, is_fresh=False, first=None):
        log_file = self.folder / f"worker-{len(self.workers)}.log"
        self.workers.append(Worker([*self.options, *more], log_file, is_fresh, first))
        return self.workers[-1]

    def producer(self, **settings):
        usual = {"bootstrap.servers": self.address, "enable.idempotence": True, "log_level": 0}
        return Producer(usual | {"message.max.bytes": 5_000_000} | settings)

    def produce(self, values, topic="feedback", headers=None, **settings):
        """In order, to one partition. A mapping is sent as JSON."""
        producer, errors = self.producer(**settings), []
        for value in values:
            raw = json.dumps(value) if isinstance(value, dict) else value
            producer.produce(
                self.prefix + topic, raw, partition=0, headers=headers or {}, on_delivery=lambda e, _: errors.append(e)
            )
        producer.flush(120)
        assert errors == [None] * len(values)

    def records(self, topic):
        return list(read_topic(self.broker, self.prefix + topic))

    def messages(self, topic):
        """As a consumer would take them: each id once."""
        values = (json.loads(record.value) for record in self.records(topic) if record.value is not None)
        return list({value["id"]: value for value in values}.values())

    def state(self, topic):
        """What a consumer holds after replaying a compacted topic."""
        latest = {record.key.decode(): record.value for record in self.records(topic)}
        return {key: json.loads(value) for key, value in latest.items() if value is not None}

    def box(self, scope="default"):
        return Rifflebox(self.store, scope=scope)

    def events(self, scope="default"):
        with self.box(scope) as box:
            return list(box.events())

    def unread(self):
        with closing(Ledger(self.store, create=False)) as ledger:
            topics = [route.topic for route in self.cluster.routes]
            return sum(Admin(self.broker).lag(default_group(ledger), topics).values())

    def unsettled(self):
        """Events that wait, and log entries that are not yet on their topics."""
        names = [f"topic {self.prefix}{topic}" for topic in Topic]
        logs = {Log.REJECTS: names[-1:], Log.INSIGHTS: names[2:3], Log.COMMITS: [*names[:2], *names[3:5]]}
        with closing(Ledger(self.store, create=False)) as ledger, ledger.read_across() as tx:
            scopes = overview.all_scopes(tx)
            pending = sum(each.events for each in overview.backlogs(tx, scopes).values())
            return pending + sum(lag.unread for log in logs for lag in overview.lags(tx, scopes, log, logs[log]))

    def settle(self, seconds=120):
        eventually(lambda: not self.unread() and not self.unsettled(), seconds, "the workers to finish")

    def close(self):
        for worker in self.workers:
            worker.kill()


@contextmanager
def rig_on_servers_of_its_own(folder, brokers=1, disk=None):
    """The database is kept in the folder `disk`."""
    with ExitStack() as running:
        postgres = Postgres.create(is_durable=True, within=disk)
        running.callback(postgres.remove)
        for node in (nodes := Kafka.cluster(brokers)):
            running.callback(node.remove)
        address = ",".join(node.address for node in nodes)
        yield running.enter_context(closing(Rig(address, postgres.url, folder))), nodes, postgres
