import subprocess
import sys
import zipfile
from pathlib import Path

from hatchling.builders.wheel import WheelBuilder

from tests.support import ROOT


def test_the_demo_runs_from_the_wheel_alone(tmp_path):
    (wheel,) = WheelBuilder(str(ROOT)).build(directory=str(tmp_path), versions=["standard"])
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall("site")
    assert {path.name.partition("-")[0] for path in Path("site").iterdir()} == {"rifflebox"}
    # The working folder comes first on the path, so this imports the wheel's files and not the checkout's.
    done = subprocess.run(
        [sys.executable, "-m", "rifflebox", "demo"], cwd="site", capture_output=True, encoding="utf-8"
    )
    assert done.returncode == 0, done.stderr
    assert str(Path("site", "rifflebox", "examples")) in done.stderr
    assert "ACT NOW" in done.stdout
