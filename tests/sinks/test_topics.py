"""What a consumer of a topic comes to hold, with no broker between."""

import json
from contextlib import closing

from rifflebox.ledger import commits
from rifflebox.ledger.ledger import Ledger
from rifflebox.schemas.topics import Topic
from rifflebox.sinks.kafka.broker import Broker
from rifflebox.sinks.topics import topic_sinks
from tests.support import BILLING, DARK_MODE, LOGIN, as_published, feed, messages


def test_a_concept_is_sent_again_when_only_its_theme_changes(box, store):
    sink, held, sent = topic_sinks(Broker({}))[Topic.CONCEPTS], {}, 0

    def catch_up():
        with closing(Ledger(store, create=False)) as ledger, ledger.read("default") as tx:
            last = commits.head(tx).number
            held.update({each.key: json.loads(each.value)["concept"] for each in sink.render(tx, sent, last)})
        assert held == {f"default/{each.id}": as_published(each) for each in box.concepts()}
        return last

    feed(box, [*messages(LOGIN, "l", 15), *messages(BILLING, "b", 15), *messages(DARK_MODE, "d", 15)])
    sent = catch_up()
    first, second = box.concepts()[:2]
    box.move_to_theme(first.id, "Getting started")
    sent = catch_up()
    box.merge_themes(second.theme, box.show(first.id).concept.theme)
    catch_up()
