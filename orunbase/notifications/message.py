"""What a person is told, before it takes the form of a mail or of a chat's post."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from django.conf import settings

from orunbase.ui.cells import clipped

LONGEST_TEXT = 300
IN_BRIEF = ("Environment", "Failed jobs")  # the facts that tell one line of a list from the next
ZERO_WIDTH_SPACE = "\u200b"
# Mail and chat programs make links and mentions of what merely looks like one, and offer no escape from that.
_ACTIVE = re.compile(
    r"""(?<=[@\#~])(?=\S)              # @everyone, #channel, ~channel
      | (?<=\S[.:\u3002\uff0e\uff61])(?=\S)  # example.com, https://, mailto:
      | (?<=\])(?=[(\[])               # Markdown's [text](address)
      | (?<=\\)(?=\\)                  # \\server\share
      | (?<=\{)(?=\{)                  # an Adaptive Card's {{DATE()}}
      | (?<==)(?=\?)                   # a mail header's =?encoded word?=
    """,
    re.VERBOSE,
)


def one_line(text: object) -> str:
    """Short, and with nothing that moves the cursor or turns the direction of writing."""
    printable = "".join(each if each.isprintable() else " " for each in str(text)[: 4 * LONGEST_TEXT])
    return clipped(" ".join(printable.split()), LONGEST_TEXT)


def inert(text: object) -> str:
    return _ACTIVE.sub(ZERO_WIDTH_SPACE, one_line(text))


@dataclass(frozen=True)
class Message:
    """Only `subject`, `place` and the values of `facts` may be a user's text. The formats get them as inert."""

    headline: str  # with {} where the subject goes
    subject: str
    facts: dict[str, object] = field(default_factory=dict)
    button: str = "Open the console"
    path: str = "/admin/"
    advice: str = ""
    place: str = ""
    ending: str = ""  # of the title
    others: Sequence["Message"] = ()  # each is shown in brief, with its link
    footer: str = ""  # of a mail

    @property
    def url(self) -> str:
        return settings.PUBLIC_URL + self.path

    def title(self, quoted: Callable[[str], str] = str) -> str:
        where = f" in {quoted(inert(self.place))}" if self.place else ""
        return self.headline.format(quoted(inert(self.subject))) + where + self.ending

    def in_brief(self, quoted: Callable[[str], str] = str) -> str:
        facts = (f"; {label.lower()}: {quoted(text)}" for label, text in self.lines() if label in IN_BRIEF)
        return self.title(quoted) + "".join(facts)

    def lines(self) -> list[tuple[str, str]]:
        return [(label, text) for label, value in self.facts.items() if value is not None and (text := inert(value))]
