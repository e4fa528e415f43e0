"""Every metric that a worker exposes. Their labels hold only names from the policy and words of ours."""

from functools import partial

import prometheus_client as prometheus

# Of our own, so that a program which embeds Rifflebox finds nothing of it among its metrics.
REGISTRY = prometheus.CollectorRegistry()
Counter = partial(prometheus.Counter, registry=REGISTRY)
Gauge = partial(prometheus.Gauge, registry=REGISTRY)
Histogram = partial(prometheus.Histogram, registry=REGISTRY)
_SECONDS = (0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 300)

RECORDS = Counter(
    "rifflebox_records", "Records read, as admitted, duplicate, skipped or rejected", ["scope", "source", "outcome"]
)
EXPIRED = Counter("rifflebox_expired_records", "Records that Kafka deleted before they were read", ["topic"])
VERDICTS = Counter("rifflebox_verdicts", "Admitted messages by screening verdict", ["scope", "source", "verdict"])
OPERATIONS = Counter("rifflebox_operations", "Operations committed: update, add or discard", ["scope", "op"])
RELAYED = Counter("rifflebox_relayed", "Messages handed to a topic or webhook", ["scope", "sink"])
DROPPED = Counter("rifflebox_dropped_alerts", "Alerts that a webhook refused, or did not take in time", ["webhook"])
LLM_TOKENS = Counter("rifflebox_llm_tokens", "Tokens that the LLM counted, in or out", ["scope", "task", "direction"])
FAILURES = Counter("rifflebox_failures", "Attempts that failed and will be made again", ["task"])
LOCKED = Counter("rifflebox_locked_cpu_seconds", "Processor time of the thread that holds the scope's lock", ["scope"])
ADMIT_SECONDS = Histogram("rifflebox_admit_seconds", "Time to admit up to 200 records", ["scope"], buckets=_SECONDS)
BATCH_SECONDS = Histogram("rifflebox_batch_seconds", "Time to consolidate one batch", ["scope"], buckets=_SECONDS)
MAINTENANCE_SECONDS = Histogram(
    "rifflebox_maintenance_seconds", "Time that a maintenance run keeps batches waiting", ["scope"], buckets=_SECONDS
)
DIGEST_SECONDS = Histogram(
    "rifflebox_digest_seconds", "Time to look for alerts, or to make a digest", ["scope"], buckets=_SECONDS
)
READY = Gauge("rifflebox_ready", "1 while /readyz answers 200")
HELD_BACK = Gauge("rifflebox_held_back", "1 while a topic is not read because its scope's inbox is full", ["topic"])

# These are read from the broker and the ledger, so every worker reports the same: take the max.
LAG = Gauge("rifflebox_lag_records", "Records after the group's committed offset", ["topic", "partition"])
PENDING = Gauge("rifflebox_pending_events", "Events that wait in the inbox", ["scope"])
PENDING_SECONDS = Gauge("rifflebox_pending_seconds", "How long the oldest event in the inbox has waited", ["scope"])
RELAY_LAG = Gauge("rifflebox_relay_lag_entries", "Log entries that a sink has not sent", ["scope", "sink"])
RELAY_LAG_SECONDS = Gauge("rifflebox_relay_lag_seconds", "The age of a sink's oldest unsent entry", ["scope", "sink"])
SILENCE = Gauge("rifflebox_source_silence_seconds", "Time since a source's last new message", ["scope", "source"])
