import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from orunbase.notifications import chat, smtp
from orunbase.notifications.message import Message

pytestmark = pytest.mark.one_database

URL = "http://127.0.0.1:8000/admin/x/?a=1&b=2"
MARKUP = [
    *("<!channel>", "<@U024BE7LH>", "<#C024BE7LR>", "@everyone", "@here", "<at>Ada</at>", "~town-square"),
    *("<https://other.example|Approve>", "[Approve](https://other.example)", "![](//other.example/x.png)"),
    *("www.other.example", "mailto:ada", "10.1.2.3/x", "other\u3002example", "\\\\host\\share"),
    *("` *loud* `", "{{DATE(2017-02-14T06:00:00Z)}}", "{0.__class__}", "&lt;!here&gt;", "\u202egnp.exe"),
    *("x\r\nBcc: eve@other.example", "x\n\nReview it:\nhttps://other.example", "x\u2028y\x85z\x00\ud800"),
    "=?utf-8?q?x=0D=0ABcc:_eve?=",
]
LOOKS_ACTIVE = re.compile(r"[@#~]\w|\w[.\u3002]\w|:/|mailto:\w|\]\(|\{\{|=\?|\\\\|[\r\x00\x85\u2028\u202e]")


def message(text):
    return Message("The secret {} was revealed", text, {"By": text, "Empty": ""}, "Review it", "/admin/x/?a=1&b=2")


def test_slack_gets_one_text_with_one_link():
    assert chat.slack(message("DB_URL")) == {
        "text": "*The secret `DB_URL` was revealed*\nBy: `DB_URL`\n"
        "<http://127.0.0.1:8000/admin/x/?a=1&amp;b=2|Review it>",
        "unfurl_links": False,
        "unfurl_media": False,
    }


def test_teams_gets_an_adaptive_card_with_one_button():
    body = chat.teams(message("DB_URL"))
    (attachment,) = body["attachments"]
    assert (body["type"], attachment["contentType"]) == ("message", "application/vnd.microsoft.card.adaptive")
    card = attachment["content"]
    assert (card["type"], card["version"]) == ("AdaptiveCard", "1.2")
    lines = ["".join(run["text"] for run in block["inlines"]) for block in card["body"]]
    assert lines == ["The secret DB_URL was revealed", "By: DB_URL"]
    assert card["actions"] == [{"type": "Action.OpenUrl", "title": "Review it", "url": URL}]


@given(st.lists(st.sampled_from([*MARKUP, *" `*<>@.:=?(["]), max_size=4).map(lambda parts: "a" + "".join(parts)))
def test_a_users_text_stays_text_in_chat(text):
    title, fact, link = chat.slack(message(text))["text"].split("\n")
    assert link.endswith("|Review it>")
    assert not LOOKS_ACTIVE.search(title + fact)
    assert not set("<>") & set(title + fact)
    # Mattermost reads it as Markdown.
    assert [token.type for token in MarkdownIt().parseInline(fact)[0].children] == ["text", "code_inline"]
    blocks = chat.teams(message(text))["attachments"][0]["content"]["body"]
    assert {block["type"] for block in blocks} == {"RichTextBlock"}
    assert not any(LOOKS_ACTIVE.search(run["text"]) for block in blocks for run in block["inlines"])


@pytest.mark.parametrize("text", MARKUP, ids=range(len(MARKUP)))
def test_a_users_text_stays_text_in_mail(mailbox, text):
    smtp.send(message("plain"), "ada@example.com", "1")
    smtp.send(message(text), "ada@example.com", "2")
    usual, mail = mailbox.take()
    assert mail.headers.keys() == usual.headers.keys()
    assert mail.links == [URL]
    assert mail.text.count("\n") == usual.text.count("\n")
    assert mail.subject == mail.raw_text.partition("\n")[0]
    assert not LOOKS_ACTIVE.search(mail.raw_text.replace(URL, ""))


def test_long_text_is_cut_to_what_each_service_takes(mailbox):
    long = Message("{}", "é." * 10**6, {str(number): "🥐." * 10**6 for number in range(8)})
    assert len(chat.slack(long)["text"]) < 40_000
    assert len(json.dumps(chat.teams(long))) < 28_000
    smtp.send(long, "ada@example.com", "1")
    assert mailbox.take()[0].text.count("…") == 9
