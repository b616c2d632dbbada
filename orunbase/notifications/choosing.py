"""The page on which a person chooses their mail, and tries it."""

from typing import Any

from django import forms
from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.urls import reverse

from orunbase.notifications import choices, mails, showing
from orunbase.notifications.topics import TOPICS
from orunbase.ui import cells, edits
from orunbase.ui.operations import Operation
from orunbase.ui.sections import Section, Table, notices

SHOWN_MAILS = 5


class Choose(Operation[Any]):
    label, button = "My mail", "Save"

    def prepare(self) -> None:
        for name, topic in TOPICS.items():
            self.fields[name] = forms.BooleanField(label=topic.label, required=False, label_suffix="")
        # Not `start_from`, which locks an organization. A tick has two values, so two changes to it cannot clash.
        edits.track(self, choices.of(self.visitor.user))

    def explanation(self) -> str:
        return f"What is sent to {self.visitor.user.email}, from all your organizations."

    def sections(self) -> list[Section]:
        if not settings.EMAIL_HOST:
            return [*notices([("wary", showing.NO_SERVER)])]
        latest = self.visitor.user.mails.select_related("event").order_by("-created_at", "-id")[:SHOWN_MAILS]
        rows = [[each.created_at, cells.code(each.event.action), showing.standing(each)] for each in latest]
        test = cells.button(reverse("mail-test"), SendTest.label)
        return [Table("Latest", ["When", "About", "Status"], rows, "You have had no mail.", buttons=[test])]

    def perform(self, **wanted: bool) -> str:
        choices.change(self.visitor.user, {name: each for name, each in wanted.items() if name in self.changed_data})
        self.back_url = self.request.path
        return "Your choices are saved."


class SendTest(Operation[Any]):
    label = "Send me a test"

    def explanation(self) -> str:
        return f"It goes to {self.visitor.user.email}, and is tried once."

    def perform(self) -> str:
        mails.send_test(self.visitor.user)
        return "The test is on its way. Reload to see how it went."


def choose(request: HttpRequest) -> HttpResponse:
    return Choose(request, reverse("admin:index")).respond()


def send_test(request: HttpRequest) -> HttpResponse:
    back_url = reverse("mail-choices")
    return SendTest(request, back_url).respond(crumbs=[cells.anchor(back_url, Choose.label)])
