"""From an incident's reports to its alert, on a quiet stream with the default policy: python -m benchmarks.alert_delay

A server holds the model-written example. Then reports of a new fault arrive, each beside an ordinary message.
"""

import tempfile
import time
from datetime import timedelta

from benchmarks.stream import INCIDENT
from rifflebox import Rifflebox
from rifflebox.api.demo import example_file
from rifflebox.clock import now
from rifflebox.schemas import Policy
from tests.cluster.inputs import ending_at, feedback
from tests.console.world import serving
from tests.services.receiver import Receiver

_SECONDS_APART, _MOST_REPORTS = 20, 12


def main() -> None:
    history = ending_at(now() - timedelta(hours=1), feedback(example_file(), 584))
    with tempfile.TemporaryDirectory() as store, Receiver() as receiver:
        with Rifflebox(store, policy=Policy(webhooks={"team": {"url": receiver.url}})) as box:
            box.admit(history)
            box.consolidate(flush=True)
        with serving(store) as site:
            api, sent = site.api("ingest", source="feedback"), list[float]()
            while not any(b"locker" in each.body for each in receiver.requests):
                if not sent or time.monotonic() - sent[-1] >= _SECONDS_APART:
                    assert len(sent) < _MOST_REPORTS, "No alert came."
                    texts = INCIDENT[len(sent) % len(INCIDENT)], "Good app"
                    rows = [{"text": it, "author": f"{len(sent)} {it}", "time": now().isoformat()} for it in texts]
                    sent.append(time.monotonic())
                    api.post("/events", json=rows).raise_for_status()
                time.sleep(0.1)
            delay = time.monotonic() - sent[4]
    print(f"The alert came {delay:.0f} s after the fifth report, when {len(sent)} had been sent.")


if __name__ == "__main__":
    main()
