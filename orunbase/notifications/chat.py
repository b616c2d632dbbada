"""A message as the body of a chat's incoming webhook."""

import html
from typing import Any

from orunbase.notifications.message import Message


def _as_code(text: str) -> str:
    """Slack's mentions and links are in angle brackets. No other markup counts inside backticks."""
    return "`{}`".format(html.escape(text, quote=False).replace("`", "'"))


def _link(message: Message, label: str) -> str:
    return f"<{html.escape(message.url, quote=False)}|{label}>"


def slack(message: Message) -> dict[str, Any]:
    """All is in `text`, as Mattermost and others that take Slack's format show no blocks."""
    lines = [
        f"*{message.title(_as_code)}*",
        *(f"{label}: {_as_code(text)}" for label, text in message.lines()),
        *(f"• {other.in_brief(_as_code)} {_link(other, 'Open')}" for other in message.others),
        message.advice,
        _link(message, message.button),
    ]
    return {"text": "\n".join(filter(None, lines)), "unfurl_links": False, "unfurl_media": False}


def _paragraph(*runs: dict[str, Any], spacing: str = "default") -> dict[str, Any]:
    """A TextBlock or a FactSet would read Markdown in its text, and a TextRun does not."""
    return {"type": "RichTextBlock", "spacing": spacing, "inlines": [{"type": "TextRun", **run} for run in runs]}


def _listed(message: Message) -> dict[str, Any]:
    link = {"text": "Open", "color": "accent", "selectAction": {"type": "Action.OpenUrl", "url": message.url}}
    return _paragraph({"text": f"• {message.in_brief()} "}, link, spacing="small")


def teams(message: Message) -> dict[str, Any]:
    """An Adaptive Card, as a workflow's webhook takes it."""
    facts = [({"text": f"{label}: ", "weight": "bolder"}, {"text": text}) for label, text in message.lines()]
    card = {
        "$schema": "http://adaptivecards.io/schemas/adaptive-card.json",
        "type": "AdaptiveCard",
        "version": "1.2",
        "body": [
            _paragraph({"text": message.title(), "weight": "bolder", "size": "medium"}),
            *(_paragraph(*fact, spacing="small") for fact in facts),
            *map(_listed, message.others),
            *([_paragraph({"text": message.advice})] if message.advice else []),
        ],
        "actions": [{"type": "Action.OpenUrl", "title": message.button, "url": message.url}],
    }
    attachment = {"contentType": "application/vnd.microsoft.card.adaptive", "contentUrl": None, "content": card}
    return {"type": "message", "attachments": [attachment]}
