"""What errors quote and advise."""

import shlex
import tomllib

import pytest
from packaging.requirements import Requirement

from rifflebox.extras import how_to_add
from rifflebox.schemas.errors import brief
from tests.support import ROOT

EXTRAS = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]["optional-dependencies"]


@pytest.mark.parametrize("extra", sorted(EXTRAS.keys() - {"cluster", "dev"}))
def test_the_advice_for_an_extra_installs_its_packages_and_never_one_named_rifflebox(extra):
    advised = [Requirement(each) for each in shlex.split(how_to_add(extra).partition("pip install ")[2][:-1])]
    assert set(advised) == set(map(Requirement, EXTRAS[extra]))
    assert "rifflebox" not in {each.name for each in advised}


def test_a_long_cause_is_cut_between_words():
    assert brief(OSError("It is\n offline.")) == "It is offline"
    assert brief("variable " * 40) == ("variable " * 33).strip() + "…"
