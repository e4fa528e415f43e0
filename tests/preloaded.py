"""What `processes` loads before it forks. Nothing here may start a thread, so the embedding model is not loaded."""

import gc
import importlib
from pathlib import Path

import rifflebox
from rifflebox.text.language import load_identifier
from rifflebox.text.personal import tagger

_PACKAGE = Path(rifflebox.__file__).parent
_PRODUCT = ["api/box.py", "api/cluster.py", "cli/*.py", "streams/worker/*.py"]

gc.disable()
for name in (
    "alembic.command",
    "onnxruntime",
    "psycopg",
    "pytest",
    "sqlalchemy.dialects.postgresql",
    "tests.processes",
):
    importlib.import_module(name)
for path in (path for pattern in _PRODUCT for path in _PACKAGE.glob(pattern) if path.stem != "__init__"):
    importlib.import_module(".".join(path.relative_to(_PACKAGE.parent).with_suffix("").parts))
for name in ("rifflebox.text.personal.numbers", "scipy.sparse", "scipy.special"):  # the product loads these on use
    importlib.import_module(name)
load_identifier()
tagger.shipped()
gc.freeze()
gc.enable()
