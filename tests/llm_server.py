"""A stand-in for an OpenAI-compatible endpoint, on loopback."""

import json
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple


class Seen(NamedTuple):
    task: str
    content: object
    body: dict
    headers: dict


class Raw(NamedTuple):
    """A response that is sent as it is."""

    status: int = 200
    body: bytes = b"{}"
    headers: tuple = ()


def completion(reply):
    """A string is sent as it is, and anything else as JSON."""
    content = reply if isinstance(reply, str) else json.dumps(reply)
    return {
        "choices": [{"index": 0, "finish_reason": "stop", "message": {"role": "assistant", "content": content}}],
        "usage": {"prompt_tokens": 100, "completion_tokens": 10},
    }


def seen_in(body, headers=()):
    task = body["response_format"]["json_schema"]["name"]
    return Seen(task, json.loads(body["messages"][-1]["content"]), body, dict(headers))


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.seen.append(seen := seen_in(body, self.headers))
        answer = self.server.answers.get(seen.task)
        reply = answer(seen.content) if answer else Raw(400)
        raw = reply if isinstance(reply, Raw) else Raw(body=json.dumps(completion(reply)).encode())
        with suppress(OSError):  # the client may have given up
            self.send_response(raw.status)
            for name, value in (("Content-Type", "application/json"), ("Content-Length", len(raw.body)), *raw.headers):
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(raw.body)

    def log_message(self, *_):
        pass


@contextmanager
def llm_server(**answers):
    """For each task, a function from a request's content to its reply. Any other task gets status 400.

    The server has `url`, the `answers`, which may be changed, and the requests that it has `seen`.
    """
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.answers, server.seen, server.url = answers, [], f"http://127.0.0.1:{server.server_port}/v1"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


def answer_file(requests, target, **answers):
    """What a batch service would give back for a file of requests."""
    with target.open("w") as file:
        for line in map(json.loads, requests.read_text().splitlines()):
            if (seen := seen_in(line["body"])).task in answers:
                response = {"status_code": 200, "body": completion(answers[seen.task](seen.content))}
                print(json.dumps({"custom_id": line["custom_id"], "response": response, "error": None}), file=file)
    return target
