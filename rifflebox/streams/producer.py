"""What every derived record names as its maker."""

from rifflebox.detectors.injection.screen import detectors_version
from rifflebox.ledger.transaction import Transaction
from rifflebox.schemas.policy import Policy
from rifflebox.schemas.records import Producer
from rifflebox.text.learned import know_how, weights
from rifflebox.version import __version__


def producer_for(tx: Transaction, model: str, policy: Policy) -> Producer:
    detectors, reader = detectors_version(tx), f"learned-{weights.version()}-{weights.version(know_how.FILE)}"
    return Producer(rifflebox=__version__, model=model, reader=reader, detectors=detectors, policy=policy.version)
