"""Model-written feedback, and what a stand-in for a sensible LLM says of it."""

from rifflebox.schemas import Policy
from tests.support import BILLING, CRASH, DARK_MODE, LOGIN, days, messages

FEEDBACK = [
    row
    for day in range(1, 15)
    for row in messages(LOGIN + BILLING + DARK_MODE, f"day{day}-", time=f"2026-03-{day:02}T12:00Z")
]
RISE = days(13, 14, CRASH, 10)
ONE_OFFS = [
    "My March statement listed a stranger's groceries under our household",
    "The charger that you sent me melted and burned my hand",
    "All my saved recipes were deleted after I moved house",
]
TITLES = {
    "point": {"login": "Signing in fails", "billed": "Charged twice", "dark": "Dark mode is wanted"},
    "subject": {"login": "Account login", "billed": "Billing", "dark": "Dark theme", "camera": "Camera scanning"},
    "incident": {"camera": "Receipt scans crash the camera"},
}
DESCRIPTION = "Customers all report the same thing."


def said(group, word):
    return [int(number) for number, text in group.items() if word in text.lower()]


def titles(content, **instead):
    def titled(number, group):
        known = (title for word, title in TITLES[content["kind"]].items() if said(group, word))
        reply = {"group": int(number), "title": next(known, ""), "true_of": said(group, ""), "description": DESCRIPTION}
        return reply | (instead if said(group, "login") else {})

    return {"titles": [titled(*each) for each in content["groups"].items()]}


ANSWERS = {
    "splits": lambda content: {"claims": [{"claim": "one", "messages": said(content, "")}]},
    "merges": lambda content: {"same": []},
    "titles": titles,
    "one-offs": lambda content: {"harm": 2, "first_hand": True, "new": True},
}


def policy_for(url, model="writer", **others):
    return Policy(llm={"model": model, "base_url": url, "budget": 0}, **others)


def concept_of(box, text):
    event = next(each for each in box.events() if each.text == text)
    return box.show(event.concepts[0]).concept


def seen(server, task):
    return [each.content for each in server.seen if each.task == task]
