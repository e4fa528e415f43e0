"""The bundled example: model-written feedback, policies and tasks about a made-up app."""

from pathlib import Path

from rifflebox.schemas.policy import Policy, SourcePolicy
from rifflebox.schemas.vocabulary import Tier

_TIERS = {"policies": Tier.AUTHORITY, "team": Tier.STAFF, "feedback": Tier.ANONYMOUS}


def example_file(name: str = "feedback.csv") -> Path:
    """Inside the package when installed from a wheel, and beside it in a checkout."""
    package, file = Path(__file__).parent.parent, Path("examples", f"larder_{name}")
    return package / file if (package / file).exists() else package.parent / file


def example_sources() -> dict[str, Path]:
    return {source: example_file(f"{source}.csv") for source in _TIERS}


def example_tasks() -> Path:
    return example_file("tasks.jsonl")


def with_example_tiers(policy: Policy) -> Policy:
    return policy.model_copy(update={"sources": {name: SourcePolicy(tier=tier) for name, tier in _TIERS.items()}})
