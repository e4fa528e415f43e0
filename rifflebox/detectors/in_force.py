"""The detectors that a scope uses."""

from functools import lru_cache

from rifflebox.detectors.classifier import Classifier, shipped
from rifflebox.detectors.injection import RULES_VERSION
from rifflebox.ledger import classifiers
from rifflebox.ledger.transaction import Transaction

_loaded = lru_cache(maxsize=8)(Classifier.from_bytes)


def classifier_in_force(tx: Transaction) -> Classifier:
    accepted = classifiers.accepted(tx)
    return _loaded(classifiers.weights(tx, accepted)) if accepted else shipped()


def detectors_version(tx: Transaction) -> str:
    return f"{RULES_VERSION}+{classifiers.accepted(tx) or shipped().tag}"
