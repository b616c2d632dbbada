from django.http import HttpResponse
from rest_framework.request import Request
from rest_framework.serializers import Serializer

from orunbase.api import parameters
from orunbase.api.fields import Integer, present
from orunbase.api.replies import envelope
from orunbase.api.shapes import TIME, AnyOf, Raw, described, enveloped
from orunbase.api.tenant_views import OrganizationView
from orunbase.api.views import endpoint
from orunbase.core import clock, errors
from state.objects.views import OBJECTS
from state.usage import history, quotas
from state.usage.totals import Amount, Usage, total

_BUCKET = Raw(type="string", enum=["hour", "day"])
_ROLLUP = {"bucketType": _BUCKET, "bucketStart": TIME, "quantity": int, "recordCount": int}
_TERMS = {"metric": str, "period": str, "enforcement": str}
_CHECK = {**_TERMS, "allowed": bool, "limit": int, "used": int, "remaining": int, "reason": AnyOf(str, None)}
_VIOLATION = {**_TERMS, "quotaId": str, "limitValue": int, "actualValue": int}
_NO_QUOTA = {
    "allowed": True,
    "limit": -1,
    "used": 0,
    "remaining": -1,
    "period": "month",
    "enforcement": "soft",
    "reason": "no_quota_defined",
}
_PERIODS = {quotas.RUNS_PER_DAY: "day", quotas.STORED_BYTES: "total"}
_METRICS = {quotas.RUNS_PER_DAY: history.RUNS, quotas.STORED_BYTES: history.STORED_BYTES}


def _metric(query: parameters.Query) -> str:
    if metric := parameters.text(query, "metric").lower():
        return metric
    known = ", ".join((history.RUNS, history.LOG_BYTES, history.OBJECT_BYTES, history.OBJECT_COUNT))
    raise errors.invalid("metric", f"Give one of: {known}.")


class AmountSerializer(Serializer[Amount]):
    count = Integer()
    bytes = Integer()


class UsageSerializer(Serializer[Usage]):
    objects = AmountSerializer()
    logs = AmountSerializer()
    terraform = AmountSerializer()


class UsageView(OrganizationView):
    tag = OBJECTS

    @described("What an organization stores", enveloped(usage=UsageSerializer))
    @endpoint("catalog.read")
    def retrieve(self, request: Request) -> HttpResponse:
        return envelope({"usage": present(UsageSerializer, total(self.access.projects()))})

    @described(
        "What was added, by the hour or the day",
        enveloped(metric=str, totalQuantity=int, totalRecords=int, rollups=[_ROLLUP]),
        query={"metric": str, **parameters.SCOPE, "startTime": str, "endTime": str, "bucketType": _BUCKET},
        required=("metric",),
    )
    @endpoint("organization.read")
    def summary(self, request: Request) -> HttpResponse:
        metric, (project, environment) = _metric(query := request.query_params), parameters.scope(self.access, query)
        if (bucket := parameters.text(query, "bucketType").lower() or "day") not in _BUCKET["enum"]:
            raise errors.invalid("bucketType", "Must be hour or day.")
        projects = self.access.projects()
        rows = history.rows_of(metric, projects.filter(pk=project.pk) if project else projects, environment)
        for name, test in (("startTime", "created_at__gte"), ("endTime", "created_at__lt")):
            if moment := parameters.moment(query, name):
                rows = rows.filter(**{test: moment})
        found = history.rollups(metric, rows, bucket)
        rollups = [
            {"bucketType": bucket, "bucketStart": clock.rfc3339(start), "quantity": quantity, "recordCount": records}
            for start, quantity, records in found
        ]
        totals = {
            "totalQuantity": sum(each.quantity for each in found),
            "totalRecords": sum(each.records for each in found),
        }
        return envelope({"metric": metric, **totals, "rollups": rollups})


class Quotas(OrganizationView):
    tag = OBJECTS

    @described("The room left in a metric's quota", enveloped(_CHECK), query={"metric": str}, required=("metric",))
    @endpoint("organization.read")
    def check(self, request: Request) -> HttpResponse:
        organization, quota = self.access.organization, history.QUOTA_OF.get(metric := _metric(request.query_params))
        if not (quota and (limit := quotas.limit_of(organization, quota))):
            return envelope({"metric": metric, **_NO_QUOTA})
        used = quotas.used(organization, quota)
        room = {"allowed": used < limit, "limit": limit, "used": used, "remaining": max(limit - used, 0)}
        reason = None if used < limit else "quota_exceeded"
        return envelope({"metric": metric, **room, "period": _PERIODS[quota], "enforcement": "hard", "reason": reason})

    @described("The quotas that are used up now", enveloped(violations=[_VIOLATION]))
    @endpoint("organization.read")
    def violations(self, request: Request) -> HttpResponse:
        found = [
            {"quotaId": use.quota, "metric": _METRICS[use.quota], "limitValue": use.limit, "actualValue": use.used}
            | {"period": _PERIODS[use.quota], "enforcement": "hard"}
            for use in quotas.uses(self.access.organization)
            if use.used >= use.limit
        ]
        return envelope({"violations": found})
