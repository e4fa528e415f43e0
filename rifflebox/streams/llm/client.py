"""Sending requests to an OpenAI-compatible endpoint."""

import os
from collections.abc import Iterator, Sequence
from concurrent.futures import as_completed
from functools import partial

from rifflebox.extras import needing
from rifflebox.schemas.errors import LlmError
from rifflebox.schemas.llm import Request
from rifflebox.schemas.policy import LlmPolicy
from rifflebox.streams.llm.completions import Outcome, outcome_of

with needing("llm", "An LLM endpoint"):
    import anyio
    import httpx2
    import openai
    from anyio.from_thread import start_blocking_portal

_RETRIES = 3
# A request that is too long, or that a provider's filter refuses.
_FAULTS_OF_A_REQUEST = (400, 413, 422)


def ask(llm: LlmPolicy, requests: Sequence[Request]) -> Iterator[tuple[Request, Outcome]]:
    """Yields each as it ends. After an outage, those that have not begun are not sent."""
    http = openai.DefaultAsyncHttpxClient(
        follow_redirects=False, event_hooks={"request": [partial(_set_headers, key_of(llm))]}
    )
    client = openai.AsyncOpenAI(
        base_url=llm.base_url, api_key="unused", max_retries=_RETRIES, timeout=None, http_client=http
    )
    outages: list[Outcome] = []

    async def one(request: Request, slots: anyio.Semaphore) -> tuple[Request, Outcome]:
        async with slots:
            outcome = outages[0] if outages else await _send(client, llm, request)
            if outcome.is_outage:
                outages.append(outcome)
            return request, outcome

    with start_blocking_portal() as portal, portal.wrap_async_context_manager(client):
        slots = portal.call(anyio.Semaphore, llm.concurrency)
        futures = [portal.start_task_soon(one, each, slots) for each in requests]
        yield from (each.result() for each in as_completed(futures))


def key_of(llm: LlmPolicy) -> str | None:
    if not llm.key_env:
        return None
    key = os.environ.get(llm.key_env, "").strip()
    if not (key and key.isascii() and key.isprintable()):
        raise LlmError(f"Set {llm.key_env} to the LLM's key, or take `llm.key_env` out of the policy.")
    return key


async def _set_headers(key: str | None, request: httpx2.Request) -> None:
    """The library would add what it finds in OPENAI_* variables, and a description of this machine."""
    own = {"Host": request.url.netloc.decode(), "Content-Length": str(len(request.content))}
    own |= {"Content-Type": "application/json", "Accept": "application/json", "User-Agent": "rifflebox"}
    request.headers = httpx2.Headers(own | ({"Authorization": f"Bearer {key}"} if key else {}))


async def _send(client: openai.AsyncOpenAI, llm: LlmPolicy, request: Request) -> Outcome:
    try:
        # The library's own limit is on silence, which an endpoint that trickles never reaches.
        with anyio.fail_after(llm.timeout_seconds):
            response = await client.post("/chat/completions", body=request.body(llm.model), cast_to=httpx2.Response)
    except TimeoutError:
        return Outcome(trouble=f"it gave no reply within {llm.timeout_seconds:g} seconds", is_outage=True)
    except openai.APIStatusError as error:
        code = error.status_code
        return Outcome(trouble=f"it answered with status {code}", is_outage=code not in _FAULTS_OF_A_REQUEST)
    except openai.APIError:
        return Outcome(trouble="it cannot be reached", is_outage=True)
    return outcome_of(response.content, request.prompt)
