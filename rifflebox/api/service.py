"""All that the server holds: one store, its tokens, and the work that goes on between requests."""

import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from rifflebox.api.agent import Agent
from rifflebox.api.served import Served
from rifflebox.api.tokens import Tokens
from rifflebox.api.uploads import Uploads
from rifflebox.clock import Clock, now
from rifflebox.insights.digest.cache import DigestCache
from rifflebox.ledger.scratch import Scratch
from rifflebox.schemas.access import Right, Token
from rifflebox.schemas.policy import Policy
from rifflebox.streams.health import Health
from rifflebox.streams.jobs import Jobs
from rifflebox.streams.jobs.context import Context, stored_policies
from rifflebox.streams.model import settle_model
from rifflebox.streams.pipeline import Pipeline
from rifflebox.streams.recovery import open_store
from rifflebox.streams.scheduler import hosting
from rifflebox.text.vectors import PROBE


class Service:
    def __init__(self, store: str, url: str, qdrant: str | None = None, clock: Clock = now) -> None:
        self._ledger, self._qdrant, self.clock = open_store(store, create=True, clock=clock), qdrant, clock
        self.store_id, self.url = self._ledger.id, url
        self.tokens = Tokens(self._ledger, url, clock)
        self._digests = DigestCache()
        self.scratch = Scratch(self._ledger, store)
        self.uploads = Uploads(self.scratch, clock)

    def close(self) -> None:
        self.scratch.close()
        self._ledger.close()

    def open(self, scope: str, holder: Token) -> Served:
        return Served(self._ledger, scope, self._qdrant, self.clock, holder, self.url, self._digests)

    def open_to_agent(self, scope: str, holder: Token) -> Agent:
        agent = Agent(self._ledger, scope, self._qdrant, self.clock, holder.name, may_propose=holder.may(Right.CURATE))
        agent.may_see_code = holder.may(Right.SEE_CODE)
        return agent

    def scopes(self) -> list[str]:
        return self._ledger.scopes()

    def first_link(self) -> str | None:
        with self._ledger.lock("", task="first start"):  # or servers that start together would each make an admin
            return self.tokens.first_link()

    def put_in_force(self, scope: str, policy: Policy) -> None:
        Pipeline.start(self._ledger, scope, policy, self.clock)

    def warm_up(self) -> None:
        """Load the model, and build the first scope's front page. A store with no model yet is left to choose."""
        if not self._ledger.model():
            return
        with ThreadPoolExecutor(1) as beside:
            loading = beside.submit(lambda: settle_model(self._ledger, None)[1].spans([PROBE]))
            for scope in self.scopes()[:1]:
                box = Served(self._ledger, scope, self._qdrant, self.clock, None, self.url, self._digests)
                box.digest(selection=box.first_view())
            loading.result()

    @contextmanager
    def working(self) -> Iterator[None]:
        """At the end it waits for the work in hand. It shares the work with any workers and commands."""
        health, loops = Health(), (self.uploads.work, self.uploads.keep_reporting)
        threads = [threading.Thread(target=each, daemon=True) for each in loops]
        context = Context(self._ledger, stored_policies(self._ledger), self.clock, self._qdrant, console=self.url)
        jobs = Jobs(context, health)
        for thread in threads:
            thread.start()
        try:
            with hosting(jobs.listed, health, threading.Event()):
                yield
        finally:
            self.uploads.stop()
            for thread in threads:
                thread.join()
