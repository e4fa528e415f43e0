"""python -m tests.services start|stop"""

import shutil
import sys
from concurrent.futures import ThreadPoolExecutor

from tests.services import MissingError
from tests.services.running import FOLDER, SERVERS, remember, running


def is_started(kind):
    try:
        if not running(kind):
            remember(kind.create())
    except MissingError as error:
        print(error, file=sys.stderr)
        return False
    return True


def start():
    with ThreadPoolExecutor() as pool:  # side by side, since each mostly waits for a download or a process
        missing = not all(list(pool.map(is_started, SERVERS)))
    kafka, postgres, llama = map(running, SERVERS)
    variables = {"RIFFLEBOX_BROKER": kafka and kafka.address, "RIFFLEBOX_STORE": postgres and postgres.url}
    FOLDER.mkdir(mode=0o700, exist_ok=True)
    (FOLDER / "env").write_text("".join(f"export {name}={value}\n" for name, value in variables.items() if value))
    if kafka or postgres or llama:
        print("Running on loopback. `make test` uses them, and `make services-stop` removes them and their data.")
        print(f"To point rifflebox at them: source {FOLDER.name}/env")
    return missing


def stop():
    for kind in SERVERS:
        if server := running(kind, even_if_dead=True):
            server.remove()
    shutil.rmtree(FOLDER, ignore_errors=True)


sys.exit({"start": start, "stop": stop}[sys.argv[1]]())
