"""`python -m tests.promises` adds what is new to the snapshots. It refuses to drop a promise."""

import sys

from tests.promises.interfaces import INTERFACES, broken, promised, snapshot

offered = {name: set(lines()) for name, lines in INTERFACES.items()}
if faults := [fault for name, lines in offered.items() for fault in broken(promised(name), lines)]:
    sys.exit("\n".join(["Nothing was written, since programs would break:", *faults]))
for name, lines in offered.items():
    print(f"{snapshot(name).name}: {len(lines - promised(name))} new")
    snapshot(name).write_text("".join(f"{line}\n" for line in sorted(lines)), encoding="utf-8")
