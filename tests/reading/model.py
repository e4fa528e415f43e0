"""A stand-in model that knows a few matters by a word, and model-written messages about them."""

from rifflebox.schemas import Policy
from tests.support import BILLING, CRASH, DARK_MODE, LOGIN, messages

MATTERS = {
    "login": ("problem", "Cannot log in"),
    "billed": ("problem", "Charged twice"),
    "dark mode": ("request", "Add dark mode"),
    "crash": ("problem", "Camera crashes when scanning receipts"),
}
ROWS = messages([*LOGIN, *BILLING, *DARK_MODE, *CRASH])


def point(quote, title, kind="problem", tags=()):
    return {"quote": quote, "kind": kind, "title": title, "tags": list(tags)}


def points_in(text):
    return [point(word, title, kind) for word, (kind, title) in MATTERS.items() if word in text.lower()]


def reading(points_of=points_in):
    return lambda content: {"messages": [{"n": each["n"], "points": points_of(each["text"])} for each in content]}


def policy(server=None, **settings):
    return Policy(llm={"model": "stand-in", "base_url": server and server.url} | settings)


def sent(server):
    """The texts of each request to read."""
    return [[each["text"] for each in seen.content] for seen in server.seen if seen.task == "read"]


def spans_of(box):
    """By the sender's id."""
    return {each.id: box.show(each.ref).spans for each in box.events()}


def statements(box):
    return {key: [each.statement for each in spans if each.statement] for key, spans in spans_of(box).items()}


EXPECTED = {row["id"]: [each["title"] for each in points_in(row["text"])] for row in ROWS}
