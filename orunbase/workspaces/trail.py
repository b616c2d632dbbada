"""Reading the audit trail: its filters, and its two shapes on the wire, as entries and as events."""

from datetime import time
from typing import Any

from django.db.models import Case, CharField, OuterRef, Q, QuerySet, Subquery, TextField, Value, When
from django.db.models.fields.json import KT
from django.db.models.functions import Coalesce, Lower, StrIndex, Substr
from rest_framework.serializers import DictField, Serializer, SerializerMethodField

from orunbase.accounts.models import AuditEntry, Environment, Token, TokenKind, User
from orunbase.api import parameters
from orunbase.api.fields import Integer, Text, TextOrNull, Timestamp
from orunbase.core import errors, run_ids

SOURCE = "orunbase"
ACTOR_KINDS = ("user", "service_principal", "workflow", "system")
FILTERS = ("from", "to", "actorId", "actorType", "subjectId", "subjectKind", "category", "eventType", "type", "source")


def with_actors_handle(entries: QuerySet[AuditEntry]) -> QuerySet[AuditEntry]:
    """A name can be anyone's. A person's email, or how a key starts, tells who it was."""
    email = User.objects.filter(id=OuterRef("actor_id")).values("email")
    hint = Token.objects.filter(actor_id=OuterRef("actor_id"), kind=TokenKind.API_KEY).values("hint")[:1]
    return entries.annotate(actor_handle=Coalesce(Subquery(email), Subquery(hint), output_field=CharField()))


def readable(entries: QuerySet[AuditEntry]) -> QuerySet[Any]:
    """With all that the filters and the serializers here need."""
    named = Case(
        When(action__startswith="environment.", then="target"),
        When(action__startswith="tfstate.", then=Substr("target", StrIndex("target", Value("/")) + 1)),
        default=KT("details__environment"),
        output_field=TextField(),
    )
    environment = Environment.objects.filter(project=OuterRef("project"), slug=OuterRef("environment_slug"))
    placed = with_actors_handle(entries).alias(environment_slug=Lower(named))
    return placed.annotate(environment_id=Subquery(environment.values("id")))


def about_run(name: str) -> Q:
    """By its id or its `--exec-id`."""
    return Q(target__in=run_ids.ids_named(name))


def _of_type(name: str, pattern: str) -> Q:
    if "*" in pattern[:-1]:
        raise errors.invalid(name, "Must be a type such as member.added, or its start and a *, such as member.*.")
    if pattern.startswith(("run.", "job.")):  # as `orun mcp` suggests
        pattern = f"state.{pattern}"
    return Q(action__startswith=pattern[:-1]) if pattern.endswith("*") else Q(action=pattern)


def _test(name: str, query: parameters.Query) -> Q:
    value = parameters.text(query, name)
    match name:
        case "from":
            return Q(created_at__gte=parameters.moment(query, name))
        case "to":
            return Q(created_at__lte=parameters.moment(query, name, time.max))
        case "actorId":
            return Q(actor_id=value) | Q(actor_id__in=User.objects.filter(email=value.lower()).values("id"))
        case "actorType":
            if value.lower() not in ACTOR_KINDS:
                raise errors.invalid(name, f"Must be one of: {', '.join(ACTOR_KINDS)}.")
            return Q(actor_kind=value.lower())
        case "subjectId":
            return Q(target=value) | about_run(value)
        case "subjectKind" | "category":
            return Q(action__startswith=f"{value.lower()}.")
        case "source":
            return Q() if value.lower() == SOURCE else Q(pk__in=[])
    return _of_type(name, value.lower())


def matching(entries: QuerySet[AuditEntry], query: parameters.Query, scope: parameters.Scope) -> QuerySet[Any]:
    found = readable(entries).filter(*(_test(name, query) for name in FILTERS if parameters.text(query, name)))
    if scope.project:
        found = found.filter(project=scope.project)
    return found.filter(environment_slug=scope.environment) if scope.environment else found


class _Shared(Serializer[Any]):
    id = Text(source="event_id")
    orgId = Text(source="organization_id", allow_null=True)
    projectId = Text(source="project_id", allow_null=True)
    environmentId = Text(source="environment_id", allow_null=True)
    source = Text(default=SOURCE)  # type: ignore[assignment]
    category = SerializerMethodField()
    subject = SerializerMethodField()
    occurredAt = Timestamp(source="created_at")
    requestId = TextOrNull(source="request_id")
    correlationId = Text(allow_null=True)
    payload = DictField(source="details")

    def get_category(self, entry: AuditEntry) -> str:
        return entry.action.partition(".")[0]

    def get_subject(self, entry: AuditEntry) -> dict[str, str]:
        return {"kind": self.get_category(entry), "id": entry.target, "name": entry.target}

    def in_words(self, entry: AuditEntry) -> str:
        return f"{entry}, by {entry.actor_name}"


class AuditEntrySerializer(_Shared):
    eventId = Text(source="event_id")
    eventType = Text(source="action")
    actorType = Text(source="actor_kind")
    actorId = Text(source="actor_id")
    actorName = Text(source="actor_name")
    actorHandle = Text(source="actor_handle", allow_null=True)
    description = SerializerMethodField("in_words")


class AuditEventSerializer(_Shared):
    type = Text(source="action")
    version = Integer(default=1)
    severity = SerializerMethodField()
    title = SerializerMethodField("in_words")
    actor = SerializerMethodField()
    causationId = Text(allow_null=True)

    def get_severity(self, entry: AuditEntry) -> str:
        return "error" if entry.action.endswith(".failed") else "info"

    def get_actor(self, entry: AuditEntry) -> dict[str, str]:
        return {"type": entry.actor_kind, "id": entry.actor_id, "name": entry.actor_name}
