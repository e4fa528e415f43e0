"""Rebuilding the output topics from the ledger."""

from collections.abc import Collection

from rifflebox.ledger import commits, cursors
from rifflebox.ledger.ledger import Ledger
from rifflebox.sinks.kafka.broker import Broker
from rifflebox.sinks.kafka.reader import read_topic
from rifflebox.sinks.topics import keys_in_force, tombstone, topic_sinks


def resend(ledger: Ledger, scopes: Collection[str], broker: Broker) -> None:
    """Tombstone what a topic holds and the ledger does not, as after a restore, and rewind the topics' cursors."""
    for topic, sink in topic_sinks(broker).items():
        held: dict[str, bool] = {}
        if sink.holds_state:
            for record in read_topic(broker, broker.prefix + topic):
                held[(record.key or b"").decode(errors="replace")] = record.value is not None
        for scope in scopes:
            if theirs := {key for key, is_live in held.items() if is_live and key.rpartition("/")[0] == scope}:
                with ledger.read(scope) as tx:
                    strays, head = theirs - keys_in_force(tx, topic), commits.head(tx)
                sink.deliver([tombstone(key, f"{topic} {head.hash}") for key in sorted(strays)])
            # Afterwards, so that a key which a worker has just put to use is sent again on top of its tombstone.
            with ledger.write(scope) as tx:
                cursors.rewind(tx, sink.name, 0)
