"""The bundled example: model-written feedback on a made-up app."""

from pathlib import Path

_FILE = Path("examples", "larder_feedback.csv")


def example_file() -> Path:
    """Inside the package when installed from a wheel, and beside it in a checkout."""
    package = Path(__file__).parent.parent
    return package / _FILE if (package / _FILE).exists() else package.parent / _FILE
