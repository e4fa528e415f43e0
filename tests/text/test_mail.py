"""Quoted mail, signatures and legal footers are not feedback. The examples are model-written."""

import pytest

from tests.support import INJECTION, LOGIN, feed, messages, reading

LID, BOX = "The blender lid cracked on first use.", "The box was dented too."
SHOP = "Our warehouse is closed for stocktaking until Friday."
WROTE = "On Mon, 2 Mar 2026 at 09:00, Shop Support <help@example.com> wrote:"
HEADERS = "From: Shop Support\nSent: Monday, 2 March 2026 09:00\nTo: Ann\nSubject: Your blender order"
FOOTER = "This email and any attachments are confidential.\nIf you are not the intended recipient, delete all copies."


def topics(text):
    return [each.text for each in reading(text).points if each.span.substance == "topic"]


@pytest.mark.parametrize(
    "rest",
    [
        f"\n\n{WROTE}\n> {SHOP}\n> Refunds take ten working days.",
        f"\r\n\r\n{WROTE.replace('<', '<' + chr(10))}\r\n\r\n> {SHOP}",
        f"\n\nAm 02.03.2026 um 09:00 schrieb Shop Support:\n> {SHOP}",
        f"\n\n-----Original Message-----\n{HEADERS}\n\n{SHOP}",
        f"\n\n{HEADERS}\n\n{SHOP}",
        f"<div>{WROTE}</div><blockquote><p>{SHOP}</p></blockquote>",
        "\n\nKind regards,\nAnn Lee\nHead of Purchasing\nLarder Foods Ltd | Leeds office",
        "\n-- \nAnn Lee\nSenior Buyer, Larder Foods",
        f"\n\n{FOOTER}",
        f"\n\nThanks,\nAnn\n\n{FOOTER}\n\n{WROTE}\n" + f"> {SHOP}\n" * 300,
    ],
    ids=lambda rest: rest.strip()[:25],
)
def test_only_the_senders_own_words_are_read(rest):
    assert topics(LID + rest) == [LID]


@pytest.mark.parametrize(
    "text",
    [
        f"{WROTE}\n> {SHOP}\n{LID}\n> Was the box whole?\n{BOX}",
        f"{LID}\nThanks,\nAnn\n\n{BOX}",
        f"{LID}\nFrom: Leeds\nTo: York\n{BOX}",
        f"On Monday your agent wrote:\n{LID}\n{BOX}",
        f"---------- Forwarded message ----------\n{HEADERS}\n\n{LID}\n{BOX}",
        f"Fwd: blender\nSee below\n\n{HEADERS}\n\n{LID}\n{BOX}",
        f"{LID}\n\nMy confidential files were in it. {BOX}",
    ],
    ids=lambda text: text[-60:-25],
)
def test_nothing_that_the_sender_came_to_say_is_lost(text):
    assert {LID, BOX} <= set(topics(text)) and SHOP not in " ".join(topics(text))


def test_quoted_mail_makes_no_concept_and_is_still_stored_and_screened(box):
    texts = [f"{text}\n\n{WROTE}\n> {SHOP}" for text in LOGIN] + [f"{LID}\n\n{WROTE}\n> {INJECTION}"]
    feed(box, messages(texts))
    (concept,), events = box.concepts(), list(box.events())
    assert "login" in concept.label.lower() and SHOP in events[0].text and events[-1].verdict == "quarantine"
