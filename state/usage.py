"""How much is stored now. The totals are summed from the rows each time, so they cannot drift."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any

from django.db.models import Count, QuerySet, Sum
from django.http import HttpResponse
from django.urls import URLPattern, path
from rest_framework.request import Request
from rest_framework.serializers import Serializer

from orunbase.accounts.models import Project
from orunbase.accounts.viewsets import OrganizationView
from orunbase.core.fields import Integer, present
from orunbase.core.replies import envelope
from orunbase.core.views import endpoint
from state.objects.models import StoredObject
from state.runs.models import Run


@dataclass(frozen=True)
class Amount:
    count: int = 0
    bytes: int = 0

    def __add__(self, other: "Amount") -> "Amount":
        return Amount(self.count + other.count, self.bytes + other.bytes)


@dataclass(frozen=True)
class Usage:
    objects: Amount = Amount()
    logs: Amount = Amount()

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(self.objects + other.objects, self.logs + other.logs)


def _amounts(rows: QuerySet[Any], count: Count | Sum, size: Sum) -> defaultdict[str, Amount]:
    sums = rows.values_list("project_id").annotate(count, size)
    return defaultdict(Amount, {project_id: Amount(*amount) for project_id, *amount in sums})


def by_project(projects: QuerySet[Project]) -> defaultdict[str, Usage]:
    """By project id, in two queries that read indexes alone."""
    objects = _amounts(StoredObject.objects.filter(project__in=projects), Count("size"), Sum("size"))
    logs = _amounts(Run.objects.filter(project__in=projects, log_chunks__gt=0), Sum("log_chunks"), Sum("log_bytes"))
    return defaultdict(Usage, {pk: Usage(objects[pk], logs[pk]) for pk in {*objects, *logs}})


def total(projects: QuerySet[Project]) -> Usage:
    return sum(by_project(projects).values(), Usage())


def of_server() -> Usage:
    return total(Project.objects.all())


class AmountSerializer(Serializer[Amount]):
    count = Integer()
    bytes = Integer()


class UsageSerializer(Serializer[Usage]):
    objects = AmountSerializer()
    logs = AmountSerializer()


class UsageView(OrganizationView):
    @endpoint("catalog.read")
    def retrieve(self, request: Request) -> HttpResponse:
        return envelope({"usage": present(UsageSerializer, total(self.access.projects()))})


organization: list[URLPattern] = [path("state/usage", UsageView.as_view({"get": "retrieve"}))]
