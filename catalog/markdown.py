"""A pushed doc as HTML that can do nothing but be read."""

import nh3
from django.utils.html import escape
from django.utils.safestring import SafeString
from markdown_it import MarkdownIt

MAX_RENDERED_CHARACTERS = 100_000

_PARSER = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"])


def to_html(text: str) -> SafeString:
    """An image becomes a link, as it would load from another host. Relative links lead nowhere here."""
    tokens = _PARSER.parse(text)
    for image in (child for token in tokens for child in token.children or () if child.type == "image"):
        link = f'<a href="{escape(image.attrs["src"])}">{escape(image.content or "image")}</a>'
        image.type, image.content = "html_inline", link
    html = _PARSER.renderer.render(tokens, _PARSER.options, {})
    return SafeString(nh3.clean(html, url_schemes={"http", "https", "mailto"}, attribute_filter=_absolute_only))


def _absolute_only(tag: str, attribute: str, value: str) -> str | None:
    return None if attribute == "href" and ":" not in value.partition("/")[0] else value
