from typing import Any, cast

from django import forms
from django.contrib import admin
from django.db.models import CharField, OuterRef, QuerySet, Subquery, Value
from django.db.models.functions import Coalesce
from django.http import HttpRequest

from orunbase.accounts.access import Access
from orunbase.ui import cells, menu
from orunbase.ui.admins import TenantAdmin
from orunbase.ui.histories import newest_shown
from orunbase.ui.lists import Filter, OrganizationFilter, ReachesProjectFilter, filter_by, is_set
from orunbase.ui.operations import Operation
from orunbase.ui.places import Place, PlaceField
from orunbase.ui.sections import Code, Facts, Section, Table
from orunbase.ui.visitor import Visitor
from state.secrets import managing, rotation, uses, wording
from state.secrets.models import RungKind, Secret, SecretQuerySet
from state.secrets.rungs import Rung

RUNG_HINT = (
    "A rung is the level where a secret is set. "
    "An environment's value wins over its project's, and that over the organization's, unless that one is locked."
)
LISTED_VERSIONS = 100


class _NeverEchoed(forms.Textarea):
    def format_value(self, value: Any) -> str:
        return ""


class ValueField(forms.CharField):
    def __init__(self) -> None:
        widget = _NeverEchoed({"rows": 4, "autocomplete": "off", "spellcheck": "false"})
        super().__init__(widget=widget, strip=False, help_text="Kept exactly as typed, spaces and last line break too.")

    def to_python(self, value: Any) -> str:
        """A browser sends every line break as CRLF."""
        return (super().to_python(value) or "").replace("\r\n", "\n")


def _policy_field() -> forms.CharField:
    help_text = "Such as 90d. Admins are told when a value is older than that. Nothing rotates by itself."
    return forms.CharField(label="Rotate every", required=False, max_length=255, help_text=help_text)


class SetSecret(Operation[Secret]):
    label, action = "Set a secret", managing.WRITE
    aliases = {"secretKey": "key"}

    rung = PlaceField(help_text=RUNG_HINT)
    key = forms.CharField(widget=forms.TextInput({"placeholder": "DATABASE_URL", "spellcheck": "false"}))
    value = ValueField()
    locked = forms.BooleanField(required=False, help_text="It overrides every narrower one. For an organization only.")
    rotation_policy = _policy_field()

    def prepare(self) -> None:
        self.offer_places("rung", depth=3, whole=" (every project)")

    def perform(self, rung: Place, key: str, value: str, locked: bool, rotation_policy: str) -> str:
        policy = rotation.checked(rotation_policy)
        access = self.visitor.access(rung.organization)
        with wording.refusals_reworded(Rung(*rung), key):
            secret = managing.create(
                access, Rung(*rung), key=key, value=value, rotation_policy=policy, overridable=not locked
            )
        self.go_on_to(secret)
        return f"{wording.full_name(secret)} is set."


class _OnLiveSecret(Operation[Secret]):
    action = managing.WRITE

    @classmethod
    def applies_to(cls, target: Secret) -> bool:
        return not target.revoked_at

    @classmethod
    def is_allowed(cls, target: Secret, access: Access) -> bool:
        return access.allows(managing.USE if target.owner_id else cls.action)


class Rotate(_OnLiveSecret):
    label = "Rotate"

    value = ValueField()

    @classmethod
    def applies_to(cls, target: Any) -> bool:
        return super().applies_to(target) and not target.lock_id

    def explanation(self) -> str:
        return f"Jobs that get {wording.full_name(self.target)} get the new value from now on."

    def perform(self, value: str) -> str:
        with wording.refusals_reworded(Rung.of(self.target), self.target.key):
            managing.rotate(self.access, self.target, value)
        return f"{wording.full_name(self.target)} is at version {self.target.version}."


class ChangeRotationPolicy(_OnLiveSecret):
    label, button = "Rotation policy", "Save"

    rotation_policy = _policy_field()

    @classmethod
    def applies_to(cls, target: Secret) -> bool:
        return super().applies_to(target) and not target.owner_id

    def prepare(self) -> None:
        self.start_from(rotation_policy=self.target.rotation_policy)

    def perform(self, rotation_policy: str) -> str:
        if "rotation_policy" in self.changed_data:
            managing.set_rotation_policy(self.access, self.target, rotation_policy)
        return "The rotation policy is saved."


class Reveal(_OnLiveSecret):
    label, action = "Reveal", managing.REVEAL
    is_repeatable = True  # so that each showing is in the audit trail

    reason = forms.CharField(max_length=500, help_text="The audit trail keeps it, with your name.")
    version = forms.IntegerField(required=False, min_value=1, help_text="Leave it empty for the latest.")

    def explanation(self) -> str:
        return f"This shows the value of {wording.full_name(self.target)}."

    def perform(self, reason: str, version: int | None) -> list[Code]:
        value, version = managing.reveal(self.access, self.target, reason=reason, version=version)
        return [Code(f"{wording.full_name(self.target)}, version {version}", value)]


class Revoke(_OnLiveSecret):
    label, is_dangerous = "Revoke", True

    def explanation(self) -> str:
        if self.target.revoked_at:
            return f"{wording.full_name(self.target)} is already revoked."
        afterwards = wording.what_follows_revoking(self.target, self.access.actor)
        return f"No job gets any version of {wording.full_name(self.target)} again. {afterwards}"

    def perform(self) -> str:
        managing.revoke(self.access, self.target)
        return f"{wording.full_name(self.target)} is revoked."


class RotationFilter(Filter):
    title = parameter_name = "rotation"
    options = (("overdue", "Overdue"),)

    def narrowed(self, rows: QuerySet[Secret], value: str) -> QuerySet[Secret]:
        return rows.filter(rotation.OVERDUE)


@admin.register(Secret)
class SecretAdmin(TenantAdmin[Secret]):
    tab = menu.Tab(menu.SECRETS)
    title, view_action = "Secrets", managing.READ
    empty_text = "No secret yet. Set one here, or with `orun secrets set`."
    list_display = ("name", "rung", "where", "standing", "version", "changed", "last_used")
    list_filter = (
        OrganizationFilter,
        ReachesProjectFilter,
        filter_by("rung", RungKind.choices, column="scope"),
        RotationFilter,
    )
    search_fields, search_help_text = ("key",), "Key"
    ordering = (
        is_set("revoked_at"),
        "organization_id",
        Coalesce("project_id", Value(""), output_field=CharField()),
        "-scope",
        "place",
        "key",
        "id",
    )
    prefetch = ("organization", "project__organization", "environment")
    addition = SetSecret
    operations = {"rotate": Rotate, "rotation": ChangeRotationPolicy, "reveal": Reveal, "revoke": Revoke}

    def get_queryset(self, request: HttpRequest) -> QuerySet[Secret]:
        secrets = cast(SecretQuerySet, super().get_queryset(request)).visible_to(Visitor.of(request).user.pk)
        locks = Secret.objects.locks().filter(place=OuterRef("organization"), key=OuterRef("key"))
        return secrets.annotate(lock_id=Subquery(locks.exclude(pk=OuterRef("pk")).values("pk")))

    def note(self, request: HttpRequest) -> str:
        return RUNG_HINT

    def home_notices(self, request: HttpRequest) -> list[tuple[str, Any]]:
        count = Visitor.of(request).narrow(Secret.objects.filter(rotation.OVERDUE), managing.WRITE).count()
        link = cells.anchor(cells.url_of(Secret, rotation="overdue"), cells.counted(count, "secret"))
        return [("wary", cells.joined(["Overdue for rotation", link], ": "))] if count else []

    def search_hits(self, request: HttpRequest, text: str) -> list[Table]:
        return [self.listed_hits(request, text, "Secrets", "version", "changed")]

    @admin.display(description="Key")
    def name(self, secret: Secret) -> Any:
        return cells.link(secret, cells.code(secret.key))

    def rung(self, secret: Secret) -> str:
        return secret.get_scope_display()

    def where(self, secret: Secret) -> Any:
        return cells.joined([cells.show(secret.project or secret.organization), secret.environment], " / ")

    @admin.display(description="State")
    def standing(self, secret: Any) -> Any:
        status = cells.status(secret.status)
        if secret.lock_id and not secret.revoked_at:
            lock = cells.link(Secret(pk=secret.lock_id), "by a locked one")
            status = cells.joined([cells.status("disabled", "overridden"), lock], " ")
        traits = ["locked" * (not secret.overridable), "job output" * secret.is_output]
        overdue = rotation.is_overdue(secret) and cells.status("overdue")
        return cells.joined([status, overdue, *map(cells.subtle, filter(None, traits))], " ")

    def changed(self, secret: Secret) -> Any:
        return secret.revoked_at or secret.last_rotated_at or secret.created_at

    def last_used(self, secret: Secret) -> Any:
        return secret.last_used_at or cells.subtle("never")

    def detail(self, request: HttpRequest, row: Secret, access: Access) -> list[Section]:
        facts = {"State": self.standing(row), "Rung": self.rung(row), "Where": self.where(row)}
        if row.rotation_policy:
            facts |= {"Rotation policy": row.rotation_policy, "Rotation due": rotation.due_at(row)}
        top, buttons = newest_shown(request, row, row.version, LISTED_VERSIONS)
        versions = row.versions.filter(number__lte=top).order_by("-number")[:LISTED_VERSIONS]
        rows = versions.values_list("number", "creator_name", "created_at")
        return [
            Facts("", facts | {"Changed": self.changed(row), "Last used": self.last_used(row)}, note=RUNG_HINT),
            uses.table(request, row, access),
            Table("Versions", ["Version", "By", "Set"], rows, buttons=buttons),
        ]
