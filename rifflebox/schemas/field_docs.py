"""The docstrings under a record's fields.

pydantic can read them as it makes each class, but that was a tenth of every command, and only schemas need them.
"""

import ast
import inspect
import sys
from functools import cache
from itertools import pairwise


def field_docs(kind: type) -> dict[str, str]:
    ours = [each for each in reversed(kind.__mro__) if each.__module__.startswith("rifflebox.")]
    return {name: doc for each in ours for name, doc in _in_module(each.__module__).get(each.__name__, {}).items()}


@cache
def _in_module(name: str) -> dict[str, dict[str, str]]:
    found: dict[str, dict[str, str]] = {}
    for kind in ast.parse(inspect.getsource(sys.modules[name])).body:
        for pair in pairwise(kind.body if isinstance(kind, ast.ClassDef) else ()):
            match kind, *pair:
                case ast.ClassDef(owner), ast.AnnAssign(ast.Name(field)), ast.Expr(ast.Constant(str(doc))):
                    found.setdefault(owner, {})[field] = inspect.cleandoc(doc)
    return found
