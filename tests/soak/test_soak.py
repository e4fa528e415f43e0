import pytest

from rifflebox.api.demo import example_file
from tests.cluster.inputs import feedback
from tests.cluster.rig import rig_on_servers_of_its_own
from tests.services import MissingError
from tests.services.running import kafka_server
from tests.soak.plan import OUTAGE, Step, plan
from tests.soak.run import Soak, messages_in

SHORT = [
    [Step("worker", "kill", at=0.5), Step("broker", "kill", at=1), Step("database", "kill", at=1)],
    OUTAGE,
    [Step("erasure", None), Step("rollback", "kill", pick=15), Step("worker", "kill", 1, at=1)],
]


def test_a_seed_gives_one_plan_with_as_many_faults_as_were_asked_for():
    assert plan(1, 200) == plan(1, 200) != plan(2, 200)
    assert [sum(bool(step.fault) for steps in plan(1, count) for step in steps) for count in (1, 200)] == [1, 200]


def test_through_kills_and_crashes_every_message_is_in_the_ledger_once_and_the_topics_agree(postgres_url, tmp_path):
    if not kafka_server():
        pytest.skip("needs Apache Kafka, not the mock broker: run `make services`")
    try:
        with rig_on_servers_of_its_own(tmp_path) as parts:
            Soak(*parts, feedback(example_file(), messages_in(SHORT))).run(SHORT)
    except MissingError as error:
        pytest.skip(str(error))
