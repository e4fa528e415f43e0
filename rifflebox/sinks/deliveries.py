"""Getting each alert or digest to a webhook, or recording why not.

What a receiver has answered is kept in cursors, with the status as their position, so that every worker heeds it.
"""

import hashlib
import time
from collections.abc import Callable, Collection, Sequence
from datetime import datetime, timedelta
from http import HTTPStatus
from typing import NamedTuple

from pydantic import TypeAdapter

from rifflebox.clock import Clock
from rifflebox.insights.routing import Route, unknown_themes
from rifflebox.ledger import cursors, published
from rifflebox.ledger.cursors import OF_A_WEBHOOK, Cursor, Log
from rifflebox.ledger.ledger import Ledger
from rifflebox.ledger.transaction import Transaction
from rifflebox.schemas.errors import DeliveryError
from rifflebox.schemas.messages import AlertMessage, Notification
from rifflebox.sinks.relay import Sink
from rifflebox.sinks.webhooks import Answer, Webhook, sample_alert

WORTH_SENDING_FOR = timedelta(days=1)
_OUTCOME, _PAUSE = "outcome ", "pause "
# These say that the message is at fault, so sending it again would change nothing.
_REFUSED = (400, 413, 422)
_TOO_OLD = 0
# Far enough that an alert which keeps failing does not hide the next.
_INSIGHTS_AHEAD = 100_000


class UnroutedError(Exception):
    """All else was delivered, but an alert must wait until its concept has a theme."""


class _Delivery(NamedTuple):
    """Each recipient has an outcome of its own, so that one bad address brings the others no mail twice."""

    message: Notification
    recipient: str
    is_routed: bool


class Deliveries:
    def __init__(
        self,
        ledger: Ledger,
        webhook: Webhook,
        clock: Clock,
        on_drop: Callable[[Notification, str], None],
        patience: float,
    ) -> None:
        """After a failure, it goes on to the next message only within `patience` seconds of the first."""
        self._patience = patience
        self._ledger, self._webhook, self._clock, self._on_drop = ledger, webhook, clock, on_drop
        self.sink = Sink(OF_A_WEBHOOK + webhook.name, Log.INSIGHTS, _INSIGHTS_AHEAD, self._unsettled, self._post_all)

    def _unsettled(self, tx: Transaction, after: int, last: int) -> list[_Delivery]:
        webhook, settings = self._webhook, self._webhook.policy
        kinds = [published.only_for(webhook.name), *["alert"] * settings.alerts, *["digest"] * settings.digests]
        if not (bodies := published.bodies(tx, after, last, *kinds)):
            return []
        route, found = Route.of(tx, settings), list[_Delivery]()
        for message in map(TypeAdapter[Notification](Notification).validate_json, bodies):
            is_taken = route.takes(message.alert) if isinstance(message, AlertMessage) else True
            if is_taken or (is_taken is None and self._clock() - message.time <= WORTH_SENDING_FOR):
                found += (_Delivery(message, each, bool(is_taken)) for each in webhook.recipients)
        return [each for each in found if not cursors.read_if_present(tx, self._outcome_of(each))]

    def _post_all(self, deliveries: Sequence[_Delivery]) -> None:
        """One that fails is passed over for now, since the receiver may take the next."""
        failures: list[DeliveryError] = []
        started = time.monotonic()
        for each in (each for each in deliveries if each.is_routed):
            if failures and time.monotonic() - started >= self._patience:
                break
            try:
                answer = self._final_answer(each.message, each.recipient)
            except DeliveryError as error:
                failures.append(error)
                continue
            with self._ledger.write(each.message.scope) as tx:
                cursors.put(tx, self._outcome_of(each), answer.status, self._clock())
            if not answer.is_ok:
                self._on_drop(each.message, _why_dropped(answer.status))
        if failures:
            raise failures[0]
        if not all(each.is_routed for each in deliveries):
            raise UnroutedError

    def _final_answer(self, message: Notification, recipient: str) -> Answer:
        """Raises DeliveryError if it is to be tried again."""
        name, pause = self._webhook.name, _pause_of(self._ledger, self._webhook)
        if self._clock() - message.time > WORTH_SENDING_FOR:
            return Answer(_TOO_OLD)
        if pause and pause.position == HTTPStatus.GONE:
            return Answer(pause.position)
        if pause and self._clock() < pause.time:
            raise DeliveryError(f"The webhook `{name}` asked to be left until {pause.time:%H:%M:%S} UTC.")
        answer = self._webhook.post(message, recipient)
        if answer.is_ok or answer.status in _REFUSED:
            return answer
        if answer.status == HTTPStatus.GONE or answer.wait_seconds:
            wait = timedelta(seconds=min(answer.wait_seconds or 0, WORTH_SENDING_FOR.total_seconds()))
            with self._ledger.write("") as tx:  # it is about a URL, whatever the scope
                cursors.put(tx, _PAUSE + self._webhook.address_hash, answer.status, self._clock() + wait)
        if answer.status != HTTPStatus.GONE:
            raise DeliveryError(f"The webhook `{name}` answered {answer.status}.")
        return answer

    def _outcome_of(self, delivery: _Delivery) -> str:
        whom = delivery.recipient and "/" + hashlib.sha256(delivery.recipient.encode()).hexdigest()[:16]
        return f"{_OUTCOME}{delivery.message.id}{whom} {self._webhook.name}"


def subscribe(tx: Transaction, names: Collection[str], now: datetime) -> None:
    """Make these the scope's webhooks. One that is new, or was removed and is back, starts after the last alert."""
    cursors.keep_only(tx, OF_A_WEBHOOK, names, now, cursors.end_of(tx, Log.INSIGHTS))


def send_test(webhook: Webhook, ledger: Ledger | None, scope: str, now: datetime) -> None:
    """Raises DeliveryError unless it is accepted. Then alerts go to it again, whatever it answered before."""
    for recipient in webhook.recipients:
        if not (answer := webhook.post(sample_alert(scope, now), recipient)).is_ok:
            raise DeliveryError(f"The webhook `{webhook.name}` answered {answer.status}.")
    if ledger:
        with ledger.write("") as tx:
            cursors.remove(tx, [_PAUSE + webhook.address_hash])
        if faults := unknown_themes(ledger, webhook.name, webhook.policy):
            raise DeliveryError(" ".join(["The test was accepted.", *faults]))


def troubles(ledger: Ledger, webhook: Webhook, now: datetime) -> list[str]:
    """Whether it is switched off or names no theme, and what was dropped in the last day."""
    dropped: list[Cursor] = []
    for scope in ledger.scopes():
        with ledger.read(scope) as tx:
            outcomes = cursors.starting_with(tx, _OUTCOME).items()
        its_own = (each for name, each in outcomes if name.split(" ", 2)[2] == webhook.name)
        dropped += [each for each in its_own if not Answer(each.position).is_ok and now - each.time < WORTH_SENDING_FOR]
    found = unknown_themes(ledger, webhook.name, webhook.policy)
    if (pause := _pause_of(ledger, webhook)) and pause.position == HTTPStatus.GONE:
        found.append(
            f"The webhook `{webhook.name}` answered 410, and is sent nothing more. Change its URL, or mend it and run "
            "`rifflebox webhooks test`."
        )
    if dropped:
        why = _why_dropped(max(dropped, key=lambda each: each.time).position)
        found.append(f"Alerts for `{webhook.name}` dropped in the last day: {len(dropped):,}, the last because {why}.")
    return found


def forget_outcomes(tx: Transaction, before: datetime) -> None:
    cursors.remove(tx, [name for name, each in cursors.starting_with(tx, _OUTCOME).items() if each.time < before])


def _pause_of(ledger: Ledger, webhook: Webhook) -> Cursor | None:
    with ledger.read("") as tx:
        return cursors.read_if_present(tx, _PAUSE + webhook.address_hash)


def _why_dropped(status: int) -> str:
    return "it was not accepted within a day" if status == _TOO_OLD else f"the receiver answered {status}"
