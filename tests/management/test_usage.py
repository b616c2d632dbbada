from datetime import UTC, datetime

from orunbase.accounts import projects
from state.runs.models import Run
from state.usage import quotas
from tests.accounts.helpers import restrict
from tests.management.helpers import at_organization, bad_fields
from tests.runs.helpers import run_body, start_run
from tests.support.http import data, error


def test_usage_is_summed_by_the_day_or_the_hour(acme, rival):
    start_run(rival.state, {"a": []})
    projects.create(acme.access, name="shop")
    for day, hour, environment, log in ((1, 23, "dev", "12345"), (2, 0, "Staging", "123"), (2, 5, "dev", "")):
        run = start_run(acme.state, {"a": []}, environment=environment)
        run.claim("a")
        if log:
            data(run.append("a", log))
        Run.objects.filter(ulid=run.id).update(created_at=datetime(2026, 6, day, hour, tzinfo=UTC))
    api = at_organization(acme, acme.key("viewer"))

    def total(metric, **query):
        summary = data(api.get("/usage/summary", params={"metric": f"state.{metric}", **query}))
        return summary["totalQuantity"], summary["totalRecords"]

    assert data(api.get("/usage/summary?metric=state.runs"))["rollups"] == [
        {"bucketType": "day", "bucketStart": "2026-06-01T00:00:00.000Z", "quantity": 1, "recordCount": 1},
        {"bucketType": "day", "bucketStart": "2026-06-02T00:00:00.000Z", "quantity": 2, "recordCount": 2},
    ]
    hours = data(api.get("/usage/summary?metric=state.runs&bucketType=hour"))["rollups"]
    assert [each["bucketStart"][8:13] for each in hours] == ["01T23", "02T00", "02T05"]
    assert total("runs", startTime="2026-06-02", endTime="2026-06-02T05:00:00Z") == (1, 1)
    assert (total("log_bytes"), total("log_bytes", environment="staging")) == ((8, 2), (3, 1))
    stored = data(api.get("/state/usage"))["usage"]["objects"]
    assert (total("object_bytes"), total("object_count")) == ((stored["bytes"], 1), (1, 1))
    assert total("runs", project="shop") == total("bread") == (0, 0)
    restrict(acme)
    assert total("runs") == total("object_bytes") == (0, 0)


def test_bad_parameters_are_named(acme):
    api = at_organization(acme)
    for route in ("usage/summary", "quotas/check"):
        assert bad_fields(api.get(f"/{route}")) == ["metric"]
    for query in ("bucketType=week", "startTime=now", "endTime=1", "projectId=nothing", "environment=dev"):
        assert bad_fields(api.get(f"/usage/summary?metric=state.object_count&{query}")) == [query.partition("=")[0]]


def test_the_quota_routes_say_what_the_server_enforces(acme):
    api = at_organization(acme, acme.key("viewer"))

    def check(metric):
        found = data(api.get("/quotas/check", params={"metric": f"state.{metric}"}))
        return [found[name] for name in ("allowed", "limit", "used", "remaining", "enforcement", "reason")]

    start_run(acme.state, {"a": []})
    assert check("runs") == [True, -1, 0, -1, "soft", "no_quota_defined"]
    quotas.change(acme.access, {quotas.RUNS_PER_DAY: 2, quotas.STORED_BYTES: 1000})
    stored = data(api.get("/state/usage"))["usage"]["objects"]["bytes"]
    assert check("runs") == [True, 2, 1, 1, "hard", None]
    assert check("log_bytes") == check("object_bytes") == [True, 1000, stored, 1000 - stored, "hard", None]
    assert data(api.get("/quotas/violations")) == {"violations": []}

    start_run(acme.state, {"a": []})
    assert check("runs") == [False, 2, 2, 0, "hard", "quota_exceeded"]
    error(acme.state.post("/runs", json=run_body(acme.state, {"a": []})), 409, "quota_exceeded")
    (violation,) = data(api.get("/quotas/violations"))["violations"]
    assert (violation["metric"], violation["limitValue"], violation["actualValue"]) == ("state.runs", 2, 2)
