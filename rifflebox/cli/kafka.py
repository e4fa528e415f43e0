"""Commands that use Kafka."""

import json
import sys
from itertools import islice
from typing import TYPE_CHECKING, Annotated

import typer

from rifflebox.cli.commands import Shared, command
from rifflebox.cli.options import (
    SCOPE,
    STORE,
    Files,
    Format,
    Group,
    Kafka,
    Limit,
    Output,
    PolicyFile,
    Qdrant,
    Reading,
    Scope,
    Store,
)
from rifflebox.schemas.errors import DeliveryError
from rifflebox.schemas.topics import Topic
from rifflebox.sinks.kafka.broker import Broker
from rifflebox.sinks.render.inputs import reading_lines
from rifflebox.sinks.render.terminal import make_console, visible
from rifflebox.text.prose import counted

if TYPE_CHECKING:
    from rifflebox.api.cluster import Cluster

_UNSENT_NAMED = 10
InputTopic = Annotated[
    str | None, typer.Option("--topic", metavar="NAME", help="One of the topics that the policy reads.")
]


def _cluster(kafka: Kafka, store: Store = STORE, scope: Scope = SCOPE, policy: PolicyFile = None) -> "Cluster":
    from rifflebox.api.cluster import Cluster

    return Cluster(kafka, store, scope, policy)


InCluster = Annotated["Cluster", Shared(_cluster)]


@command("worker")
def worker(
    cluster: InCluster,
    group: Group = None,
    listen: Annotated[
        str, typer.Option(envvar="RIFFLEBOX_LISTEN", metavar="HOST:PORT", help="For /metrics, /healthz and /readyz.")
    ] = "127.0.0.1:9464",
    qdrant: Qdrant = None,
) -> None:
    """Read feedback from Kafka, and publish what comes of it, until stopped."""
    cluster.work(group, listen, qdrant)


@command("topics create")
def create(
    cluster: InCluster,
    partitions: Annotated[int, typer.Option(min=1, max=10_000, metavar="N", help="For each new topic.")] = 6,
    replication: Annotated[
        int | None, typer.Option(min=1, max=100, metavar="N", help="Copies of each. By default the broker's setting.")
    ] = None,
) -> None:
    """Make the input and output topics that are missing, and have the compacted ones drop erased text in time."""
    made = cluster.create_topics(partitions, replication)
    for name, was_made in made.items():
        print(f"{name}: {'made' if was_made else 'already there'}")
    try:
        for name in () if all(made.values()) else cluster.shorten_compaction_lags():
            print(f"{name}: its compaction lag is shortened")
    except DeliveryError as error:  # the topics are there, which is what a script waits for
        print(visible(str(error)), file=sys.stderr)


@command("webhooks test")
def test(
    name: Annotated[str | None, typer.Argument(help="A webhook in the policy. Without one, all.")] = None,
    store: Store = STORE,
    scope: Scope = SCOPE,
    policy: PolicyFile = None,
) -> None:
    """Post a test alert, signed as a real one is. A webhook that accepts it is switched back on."""
    failed = False
    for webhook, error in _cluster(Broker({}), store, scope, policy).test_webhooks(name):
        print(visible(str(error or f"The webhook `{webhook}` accepted the test.")), flush=True)
        failed |= bool(error)
    raise typer.Exit(1 if failed else 0)


@command("topics resend", without=["scope"])
def resend(cluster: InCluster) -> None:
    """Rebuild the output topics from the ledger, for every scope, as after a restore."""
    scopes = cluster.resend()
    print(f"The workers will send the output topics again, from the start of: {', '.join(scopes)}.")


@command("send")
def send(cluster: InCluster, options: Reading, files: Files, topic: InputTopic = None) -> None:
    """Put files of feedback on an input topic."""
    unsent = 0

    def on_unsent(why: str) -> None:
        nonlocal unsent
        if (unsent := unsent + 1) <= _UNSENT_NAMED:
            print(visible(f"Not sent: {why}."), file=sys.stderr)

    name, sent = cluster.send(
        files, topic, options, lambda how: print(*reading_lines(how), sep="\n", file=sys.stderr), on_unsent
    )
    print(
        f"Sent {counted(sent, 'message')} to {name}." + (f" {counted(unsent, 'row')} could not be read." * bool(unsent))
    )
    raise typer.Exit(1 if unsent else 0)


@command("tail")
def tail(
    kafka: Kafka,
    topic: Annotated[str, typer.Argument(help=f"One of {', '.join(Topic)}, or any topic's full name.")],
    follow: Annotated[bool, typer.Option("--follow", "-f", help="Wait for more, until Ctrl-C or --limit.")] = False,
    only_new: Annotated[bool, typer.Option("--new", help="Follow, leaving out what is already there.")] = False,
    limit: Limit = None,
    output: Output = Format.TEXT,
) -> None:
    """Print what a topic holds."""
    from rifflebox.sinks.render.topics import print_record, record_as_json

    console, shown = make_console(), 0
    for record in islice(_cluster(kafka).tail(topic, follow=follow or only_new, only_new=only_new), limit or None):
        shown += 1
        if output == Format.JSON:
            print(record_as_json(record), flush=True)
        else:
            print_record(console, record, kafka.outputs.get(record.topic))
    if not shown:
        print(f"{kafka.full_name(topic)} is empty. To wait for records, pass --follow.", file=sys.stderr)


@command("replay")
def replay(cluster: InCluster, topic: InputTopic = None) -> None:
    """Admit rejected records again, once the policy or a key has been mended."""
    remaining = 0
    for done in cluster.replay(topic):
        gone = f", {done.gone:,} no longer on the topic" if done.gone else ""
        held = f"{done.duplicates:,} already stored, " if done.duplicates else ""
        print(f"{done.topic}: {done.admitted:,} admitted, {held}{done.rejected:,} still rejected{gone}.")
        for line in done.first_rejects:
            print(visible(f"  {line}."))
        remaining += done.rejected + done.gone
    raise typer.Exit(1 if remaining else 0)


@command("schema")
def schema(topic: Annotated[Topic | None, typer.Argument(help="Without one, all, by topic.")] = None) -> None:
    """Print the JSON Schema of an output topic's messages."""
    from rifflebox.schemas.messages import json_schema

    print(json.dumps(json_schema(topic) if topic else {each: json_schema(each) for each in Topic}, indent=2))
