"""How long each page of the console takes on a store: python -m benchmarks.console STORE

It serves a copy, since it makes a token. With --commands, it times the commands that only read, from start to exit.
"""

import os
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import closing
from statistics import median

import httpx

from rifflebox.api.service import Service
from rifflebox.console.limits import Limits
from rifflebox.console.server import bound, server_for, url_of
from rifflebox.memory import collect_seldom


def main(store: str) -> None:
    collect_seldom()
    with tempfile.TemporaryDirectory() as folder, bound(":0") as listener:
        shutil.copytree(store, folder, dirs_exist_ok=True, ignore=shutil.ignore_patterns("index"))
        with closing(Service(folder, url_of(listener))) as service:
            started = time.perf_counter()
            service.warm_up()
            print(f"{time.perf_counter() - started:6.2f} s  to warm up")
            server = server_for(service, Limits())
            thread = threading.Thread(target=server.run, args=([listener],))
            thread.start()
            try:
                _fetch_all(service)
            finally:
                server.should_exit = True
                thread.join()


def _fetch_all(service: Service) -> None:
    admin = service.tokens.create("benchmark", "admin", ["*"])
    box = service.open("default", admin.token)
    largest, fixed = (each.id for each in box.concepts()[:2])
    batch = next(each.id for each in box.log() if each.actor == "consolidate")
    theme = next(each.id for each in box.themes() if each.id)
    paths = f"""/?last=7d /?last= /incidents /incidents/i1 /ask?q=notifications+are+late /concepts /concepts?q=battery
        /concepts/{largest} /concepts/{largest}?known_at={batch} /proposals?state=all /quarantine /events/e1 /residuals
        /beliefs /log /commits/{batch} /sources /upload /tokens /policy /messages /messages?words=app&rating=1
        /messages?theme={theme} /messages?kinds=problem&last=30d /themes /themes?last=7d /themes/{theme} /compare
        /compare?side=rating%3D1&side=rating%3D5 /inbox /workarounds /playbook /code""".split()
    with httpx.Client(base_url=service.url, timeout=600, trust_env=False) as client:
        client.post("/sign-in", data={"secret": admin.secret})
        _fetch(client, paths)
        times = box.plausible_times()
        box.assign(fixed, fixed_at=times.first + (times.last - times.first) / 4)
        print("After a commit, which marks a large concept fixed:")
        _fetch(client, ["/?last=7d", "/?last=", f"/concepts/{fixed}", f"/work/{fixed}/senders"])


def _fetch(client: httpx.Client, paths: list[str]) -> None:
    for path in paths:
        started = time.perf_counter()
        client.get(path).raise_for_status()
        print(f"{time.perf_counter() - started:6.2f} s  {path}", flush=True)


def time_commands(store: str) -> None:
    def seconds(command: str) -> float:
        started, arguments = time.perf_counter(), [sys.executable, "-m", "rifflebox", *command.split()]
        subprocess.run(arguments, env=os.environ | {"RIFFLEBOX_STORE": store}, capture_output=True, check=True)
        return time.perf_counter() - started

    lists = ["concepts", "themes", "incidents", "inbox", "log", "proposals", "quarantine", "export events"]
    for command in ["--help", "digest", "show c1", *lists, "ask notifications are late"]:
        print(f"{median(seconds(command) for _ in range(5)):6.2f} s  {command}", flush=True)


if __name__ == "__main__":
    (time_commands if "--commands" in sys.argv else main)(sys.argv[1])
