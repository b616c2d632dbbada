"""Something that a person does in the console: a form that calls the same function as the API."""

import re
from collections.abc import Callable, Sequence
from typing import Any, ClassVar, Generic, cast

from django import forms
from django.core.exceptions import ObjectDoesNotExist
from django.db import transaction
from django.http import Http404, HttpRequest, HttpResponse

from orunbase.accounts import organizations, sign_in_rules
from orunbase.accounts.access import Access, M
from orunbase.core.errors import ApiError, NotYet
from orunbase.ui import cells, edits
from orunbase.ui.places import PlaceField, named_in
from orunbase.ui.sections import Section
from orunbase.ui.site import render
from orunbase.ui.submissions import Done
from orunbase.ui.visitor import Visitor


def password_field(label: str = "Password", help_text: str = "At least 8 characters.") -> forms.CharField:
    widget = forms.PasswordInput({"autocomplete": "new-password"})
    return forms.CharField(widget=widget, strip=False, label=label, help_text=help_text)


class RefusableForm(forms.Form):
    # The API's names for fields that have another here.
    aliases: ClassVar[dict[str, str]] = {}

    def show_refusal(self, refusal: ApiError) -> None:
        causes = refusal.details.get("fields") or {"": [refusal.message]}
        for name, texts in causes.items():
            name = self.aliases.get(name) or re.sub("[A-Z]", lambda capital: f"_{capital[0].lower()}", name)
            self.add_error(name if name in self.fields else None, texts)


class Operation(RefusableForm, Generic[M]):
    """A GET shows the form, or with no fields asks to confirm. One that adds a row has no `target` at first.

    Every operation takes effect once (see `submissions`), saves only what the person changed (see `edits`), and acts
    only in the organization or project that its page names.
    """

    label: ClassVar[str]
    button: ClassVar[str] = ""  # where the label is no verb
    action: ClassVar[str] = ""  # of the policy; it decides who is offered this, and `perform` checks again
    is_dangerous: ClassVar[bool] = False
    is_repeatable: ClassVar[bool] = False  # it only reads, so a reload does it again
    template: ClassVar[str] = "console/operation.html"

    target: M
    access: Access
    # Takes the fields by name. Returns what to say on the way back, or else sections to show.
    perform: Callable[..., str | Sequence[Section]]

    def __init__(self, request: HttpRequest, back_url: str, **subject: Any) -> None:
        super().__init__(
            request.POST if request.method == "POST" else None, initial=request.GET.dict(), label_suffix=""
        )
        self.request, self.visitor, self.back_url = request, Visitor.of(request), back_url
        vars(self).update(subject)
        self._stored: dict[str, Any] = {}
        self.prepare()

    @classmethod
    def is_allowed(cls, target: M, access: Access) -> bool:
        return not cls.action or access.allows(cls.action)

    @classmethod
    def applies_to(cls, target: M) -> bool:
        """Whether the row's page has a button for it."""
        return True

    @classmethod
    def label_for(cls, target: M) -> str:
        """On that button."""
        return cls.label

    def prepare(self) -> None:
        """Fill in choices and first values."""

    def start_from(self, **values: Any) -> None:
        """The stored values of the fields that edit the target."""
        self._stored.update(values)

    def offer_places(self, field: str, *, depth: int, whole: str | None = "") -> None:
        within = named_in(self.visitor, self.request.GET)
        places, chosen = cast(PlaceField, self.fields[field]), self.data.get(field) or self.request.GET.get(field, "")
        places.offer(self.visitor, self.action, within, depth=depth, whole=whole, chosen=chosen)

    def explanation(self) -> Any:
        return ""

    def explained(self) -> Any:
        return cells.prose(self.explanation())

    def sections(self) -> Sequence[Section]:
        return ()

    def go_on_to(self, row: Any) -> None:
        self.back_url = cells.url_of(row)

    def respond(self, **context: Any) -> HttpResponse:
        if not self.is_bound and self.action in sign_in_rules.NEED_A_RECENT_SIGN_IN:
            place = getattr(self, "access", None) or named_in(self.visitor, self.request.GET)
            self.visitor.require_recent_sign_in(self.action, place.organization if place else None)
        context |= {"title": self.label, "form": self}
        outcome = self._edit() if self._stored else self._attempt()
        if outcome is None:
            return render(self.request, self.template, sections=self.sections(), **context)
        if isinstance(outcome, str):
            return Done(self.back_url, outcome)
        return render(self.request, "console/outcome.html", sections=outcome, **context)

    def _edit(self) -> str | Sequence[Section] | None:
        if not self.is_bound:
            edits.track(self, self._stored)
            return None
        with transaction.atomic():
            # Read again under the lock, so that two forms sent at one moment also see each other's change.
            organizations.lock(self.access.organization.id)
            try:
                self.target.refresh_from_db()
            except ObjectDoesNotExist:
                raise Http404 from None
            self.prepare()
            for name, warning in edits.track(self, self._stored).items():
                self.add_error(name, warning)
            outcome = self._attempt()
            transaction.set_rollback(outcome is None)
            return outcome

    def _attempt(self) -> str | Sequence[Section] | None:
        if not self.is_valid():
            return None
        try:
            return self.perform(**{name: value for name, value in self.cleaned_data.items() if name != edits.SHOWN})
        except (sign_in_rules.SignInAgain, NotYet):
            raise
        except ApiError as refusal:
            self.show_refusal(refusal)
            return None
