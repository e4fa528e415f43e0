"""A notice as Slack and Teams take it. Customers' words go only where each makes no mention, link or markup."""

import html
import json
from typing import Any

from rifflebox.sinks.render.notices import Notice

Json = dict[str, Any]
_SLACK_BLOCKS = 50
# Teams takes 28 KB, and counts what it wraps around a card.
_TEAMS_BYTES = 24_000
_OPEN = "Open in Rifflebox"


def for_slack(notice: Notice) -> bytes:
    def plain(text: str) -> Json:
        return {"type": "plain_text", "text": text, "emoji": False}

    def link(url: str | None, words: str) -> list[Json]:
        return [{"type": "mrkdwn", "text": f"<{html.escape(url)}|{words}>", "verbatim": True}] if url else []

    blocks: list[Json] = [{"type": "header", "text": plain(notice.heading)}]
    blocks += ({"type": "section", "text": plain(each)} for each in notice.lines)
    for entry in notice.entries:
        blocks += [{"type": "header", "text": plain(entry.section)}] if entry.section else []
        blocks.append({"type": "section", "text": plain("\n".join((entry.title, *entry.details)))})
        if entry.link:
            blocks[-1]["fields"] = link(entry.link, "Open")
    blocks.append(
        {"type": "context", "elements": [*link(notice.link, _OPEN), plain(notice.note), plain(notice.command)]}
    )
    if len(blocks) > _SLACK_BLOCKS:
        return for_slack(notice.shorter())
    switched_off = dict.fromkeys(("mrkdwn", "link_names", "unfurl_links", "unfurl_media"), False)
    return _written({"text": html.escape(notice.heading, quote=False), **switched_off, "blocks": blocks})


def for_teams(notice: Notice) -> bytes:
    """An Adaptive Card. A TextBlock would be read as Markdown, and a TextRun is not."""

    def line(text: str, spacing: str = "Small", url: str | None = None, **style: object) -> Json:
        # Even in a TextRun, {{DATE(…)}} is a function.
        run = {"type": "TextRun", "text": text.replace("{", "{ "), **style}
        action = {"selectAction": {"type": "Action.OpenUrl", "url": url}} if url else {}
        return {"type": "RichTextBlock", "spacing": spacing, "inlines": [run | action]}

    body = [line(notice.heading, size="Large", weight="Bolder"), *map(line, notice.lines)]
    for entry in notice.entries:
        body += [line(entry.section, "Large", size="Medium", weight="Bolder")] if entry.section else []
        body += [line(entry.title, "Medium", entry.link, weight="Bolder"), *(line(it, "None") for it in entry.details)]
    body.append(line(f"{notice.note} {notice.command}", "Large", size="Small", isSubtle=True))
    card = {
        "$schema": "http://adaptivecards.io/schemas/adaptive-card.json",
        "type": "AdaptiveCard",
        "version": "1.4",
        "body": body,
        "actions": [{"type": "Action.OpenUrl", "title": _OPEN, "url": notice.link}] if notice.link else [],
        "msteams": {"width": "Full"},
    }
    attachment = {"contentType": "application/vnd.microsoft.card.adaptive", "contentUrl": None, "content": card}
    written = _written({"type": "message", "attachments": [attachment]})
    return for_teams(notice.shorter()) if len(written) > _TEAMS_BYTES and len(notice.entries) > 1 else written


def _written(message: Json) -> bytes:
    return json.dumps(message, ensure_ascii=False, separators=(",", ":")).encode()
