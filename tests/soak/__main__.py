"""python -m tests.soak [FILE] [--seed N] [--faults N]"""

import argparse
import os
import shutil
import signal
import tempfile
from collections import Counter
from pathlib import Path

from rifflebox.api.demo import example_file
from rifflebox.folders import cache_folder
from tests import soak
from tests.cluster.inputs import feedback
from tests.cluster.rig import rig_on_servers_of_its_own
from tests.services.kafka import jars
from tests.soak.disk import small_disk
from tests.soak.plan import plan
from tests.soak.run import Soak, messages_in


def main():
    parser = argparse.ArgumentParser(description=soak.__doc__)
    parser.add_argument("file", nargs="?", default=example_file(), help="a CSV file with a `text` column")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--faults", type=int, default=200)
    given = parser.parse_args()
    for number in (signal.SIGTERM, signal.SIGHUP):  # so that these clean up too
        signal.signal(number, lambda *_: signal.raise_signal(signal.SIGINT))
    signal.signal(signal.SIGINT, signal.default_int_handler)
    rounds, folder = plan(given.seed, given.faults), Path(tempfile.mkdtemp(prefix="rifflebox-soak-"))
    print(f"The logs are in {folder}, which stays unless the test passes.")
    for name, count in sorted(
        Counter(f"{it.target}: {it.fault}" for each in rounds for it in each if it.fault).items()
    ):
        print(f"{count:5}  {name}")
    (models := cache_folder() / "models").mkdir(parents=True, exist_ok=True)
    for kept in (models, jars()):  # the indexes are left out of the user's cache
        (folder / kept.name).symlink_to(kept)
    os.environ.update(RIFFLEBOX_CACHE=str(folder), RIFFLEBOX_JOURNAL=str(folder / "journal"))
    with small_disk() as disk, rig_on_servers_of_its_own(folder, brokers=3, disk=disk) as parts:
        Soak(*parts, feedback(given.file, messages_in(rounds))).run(rounds)
    shutil.rmtree(folder)
    print("Passed.")


if __name__ == "__main__":
    main()
