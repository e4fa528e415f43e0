import hashlib
import secrets
import shutil
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock

from rifflebox.folders import cache_folder
from tests.services import MissingError, detached, free_ports

POM = Path(__file__).with_name("pom.xml")
SETTINGS = """
process.roles=broker,controller
node.id={node}
log.dirs={folder}/data
controller.quorum.voters={voters}
controller.listener.names=CONTROLLER
inter.broker.listener.name=PLAINTEXT
listeners=PLAINTEXT://127.0.0.1:{plain},CONTROLLER://127.0.0.1:{controller},\
SASL_SSL://127.0.0.1:{sasl},SSL://127.0.0.1:{tls}
listener.security.protocol.map=PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,SASL_SSL:SASL_SSL,SSL:SSL
ssl.keystore.type=PEM
ssl.keystore.location={folder}/both.pem
ssl.truststore.type=PEM
ssl.truststore.location={folder}/certificate.pem
listener.name.ssl.ssl.client.auth=required
sasl.enabled.mechanisms=PLAIN,SCRAM-SHA-512,OAUTHBEARER
listener.name.sasl_ssl.oauthbearer.connections.max.reauth.ms=3600000
listener.name.sasl_ssl.oauthbearer.sasl.jaas.config=\
org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginModule required \
unsecuredLoginStringClaim_sub="broker" unsecuredValidatorRequiredScope="kafka";
listener.name.sasl_ssl.plain.sasl.jaas.config=\
org.apache.kafka.common.security.plain.PlainLoginModule required user_tester="{password}";
listener.name.sasl_ssl.scram-sha-512.sasl.jaas.config=org.apache.kafka.common.security.scram.ScramLoginModule required;
default.replication.factor={replicas}
min.insync.replicas={majority}
offsets.topic.replication.factor={replicas}
offsets.topic.num.partitions=1
transaction.state.log.replication.factor=1
transaction.state.log.min.isr=1
transaction.state.log.num.partitions=1
group.initial.rebalance.delay.ms=0
group.min.session.timeout.ms=1000
broker.session.timeout.ms=4000
broker.heartbeat.interval.ms=500
auto.create.topics.enable=false
message.max.bytes=5000000
log.cleaner.backoff.ms=1000
log.cleaner.dedupe.buffer.size=8000000
"""


@dataclass(frozen=True)
class Kafka:
    """One node in KRaft mode. Beside the plain listener it has one with SASL over TLS, and one with mutual TLS."""

    folder: str
    plain: int
    controller: int
    sasl: int
    tls: int
    password: str

    @classmethod
    def create(cls):
        return cls.cluster(1)[0]

    @classmethod
    def cluster(cls, size):
        """Each node keeps a copy of every topic, and a write needs most of them."""
        jars()
        ports, password, name = free_ports(4 * size), secrets.token_hex(16), "A" + secrets.token_urlsafe(16)[1:]
        nodes = [cls(tempfile.mkdtemp(prefix="rifflebox-kafka-"), *ports[at::size], password) for at in range(size)]
        voters = ",".join(f"{number}@127.0.0.1:{each.controller}" for number, each in enumerate(nodes, 1))
        shared = {"voters": voters, "replicas": size, "majority": size // 2 + 1}

        def set_up(number, node):
            folder = Path(node.folder)
            certify = "req -x509 -newkey rsa:2048 -nodes -days 365 -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
            node._run("openssl", *certify.split(), "-keyout", "key.pem", "-out", "certificate.pem")
            both = (folder / "key.pem").read_text() + (folder / "certificate.pem").read_text()
            (folder / "both.pem").write_text(both)
            (folder / "server.properties").write_text(SETTINGS.format(node=number, **shared, **vars(node)))
            user = f"SCRAM-SHA-512=[name=tester,password={password}]"
            node._run(*_java("kafka.tools.StorageTool"), "format", "-t", name, "-c", "server.properties", "-S", user)
            node.start()

        with ExitStack() as unless_started:
            for node in nodes:
                unless_started.callback(node.remove)
            with ThreadPoolExecutor(size) as pool:  # none has started until most have
                list(pool.map(set_up, range(1, size + 1), nodes))
            unless_started.pop_all()
        return nodes

    @property
    def address(self):
        return f"127.0.0.1:{self.plain}"

    def start(self):
        command = [*_java("kafka.Kafka"), f"{self.folder}/server.properties"]
        detached.start("Kafka", self.folder, command, "Kafka Server started")

    def send_signal(self, number):
        detached.send_signal(self.folder, number)

    def crash(self):
        detached.kill("Kafka", self.folder)

    def remove(self):
        self.crash()
        shutil.rmtree(self.folder, ignore_errors=True)

    def _run(self, *command):
        done = subprocess.run(command, cwd=self.folder, capture_output=True, text=True)
        if done.returncode:
            raise RuntimeError(f"{command[0]} failed:\n{done.stdout[-2000:]}{done.stderr[-2000:]}")


def jars():
    """Apache's own, fetched by Maven the first time."""
    folder = cache_folder() / f"kafka-{hashlib.sha256(POM.read_bytes()).hexdigest()[:8]}"
    if missing := [
        each for each in ("java", "openssl", "ps", "mvn")[: 3 if folder.exists() else 4] if not shutil.which(each)
    ]:
        raise MissingError(f"Apache Kafka needs Java 17, Maven, OpenSSL and ps. Not found: {', '.join(missing)}.")
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{folder}.lock"), tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        if not folder.exists():
            shutil.copy(POM, scratch)
            fetch = ["mvn", "-q", "-B", "dependency:copy-dependencies", "-DoutputDirectory=jars"]
            done = subprocess.run(fetch, cwd=scratch, capture_output=True, text=True)
            if done.returncode:
                raise MissingError(f"Maven could not fetch Apache Kafka's jars:\n{done.stdout[-1500:]}")
            Path(scratch, "jars").rename(folder)
    return folder


def _java(main):
    # The quick compiler alone, since these brokers are short-lived and share their cores.
    return ["java", "-Xmx512m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-cp", f"{jars()}/*", main]
