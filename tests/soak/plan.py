"""Which faults strike, and when. A seed always gives the same plan."""

import random
from typing import NamedTuple

SESSION_SECONDS = 4
"""After this long without a sign of life, Kafka gives up on a worker or a broker of these tests."""
DECISIONS = ("curation", "rollback", "erasure")

# A round strikes each target once at most, with the first chance. Starting a broker or a worker costs the most.
_OF_A_WORKER = 0.85, {"kill": 3, "terminate": 2, "pause": 5}
_OF_A_BROKER = 0.35, {"kill": 2, "terminate": 1, "pause": 5}
_OF_A_COMMAND = 0.7, {"kill": 3, "terminate": 2, "pause": 2}
_TARGETS = {
    **{("worker", number): _OF_A_WORKER for number in range(2)},
    **{("broker", number): _OF_A_BROKER for number in range(3)},
    **{(decision, 0): _OF_A_COMMAND for decision in DECISIONS},
    ("group", 0): (0.7, {"rebalance": 1}),
    ("database", 0): (0.8, {"kill": 2, "terminate": 1, "pause": 1, "full disk": 3}),
}


class Step(NamedTuple):
    target: str
    fault: str | None
    """None for a decision that only the others' faults disturb."""
    number: int = 0
    """Which worker or broker."""
    at: float = 0
    """Seconds into its round."""
    seconds: float = 0
    pick: int = 0
    """Chooses what is decided, and the write at which the command is struck."""

    def __str__(self):
        return f"{self.fault or 'run'} {self.target}" + f" {self.number}" * (self.target in ("worker", "broker"))


OUTAGE = [Step("database", "outage")]


def plan(seed, faults):
    """Rounds, whose steps overlap. The second is the outage, and the first has nothing to decide about yet."""
    rng, rounds = random.Random(seed), []
    while (left := faults - sum(bool(step.fault) for steps in rounds for step in steps)) > 0:
        steps = []
        for (target, number), (chance, kinds) in rng.sample(list(_TARGETS.items()), len(_TARGETS)):
            fault = rng.choices(list(kinds), list(kinds.values()))[0] if rng.random() < chance and left else None
            if rounds if target in DECISIONS else fault:
                seconds = rng.uniform(1, 4) + SESSION_SECONDS * (fault == "pause")
                steps.append(Step(target, fault, number, rng.uniform(0, 8), seconds, rng.randrange(10**6)))
                left -= bool(fault)
        rounds.append(OUTAGE if len(rounds) == 1 else sorted(steps, key=lambda step: step.at))
    return rounds
