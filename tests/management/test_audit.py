import csv
import io
import json
from datetime import UTC, datetime

import pytest
from django.core.management import CommandError

from orunbase.accounts import audit
from orunbase.accounts.access import SERVER, Actor
from orunbase.accounts.models import AuditEntry
from orunbase.workspaces.management.commands import audit as command
from tests.accounts.helpers import holder
from tests.factories import ProjectFactory, UserFactory
from tests.management.helpers import as_person, at_organization, bad_fields
from tests.support.http import data, error


@pytest.fixture
def api(acme):
    """Over a trail of five entries, at noon on 1 to 5 June."""
    api, ada = at_organization(acme), Actor.of(UserFactory(email="ada@example.com", display_name="Ada"))
    shop = ProjectFactory(organization=acme.organization, slug="shop")
    AuditEntry.objects.all().delete()
    for day, (actor, action, target, project, details) in enumerate(
        [
            (ada, "member.added", "kim@example.com", None, {"role": "viewer"}),
            (ada, "environment.protected", "staging", acme.project, {}),
            (SERVER, "state.run.failed", "RUN", acme.project, {"environment": "Staging"}),
            (SERVER, "tfstate.deleted", "network/dev", acme.project, {}),
            (ada, "secret.revealed", "KEY", shop, {"environment": "staging"}),
        ],
        start=1,
    ):
        entry = audit.entry(actor, acme.organization, action, target, project, **details)
        entry.created_at = datetime(2026, 6, day, 12, tzinfo=UTC)
        entry.save()
    return api


def days(api, query="", route="audit"):
    found = data(api.get(f"/{route}?{query}"))["auditEntries" if route == "audit" else "events"]
    return "".join(each["occurredAt"][9] for each in found)


def test_an_entry_and_its_event_say_the_same(acme, api):
    (entry,) = data(api.get("/audit?eventType=state.run.failed"))["auditEntries"]
    (event,) = data(api.get("/events?type=state.run.failed"))["events"]
    shared = {
        "id": entry["eventId"],
        "orgId": acme.organization.id,
        "projectId": acme.project.id,
        "environmentId": acme.project.environments.get(slug="staging").id,
        "source": "orunbase",
        "category": "state",
        "subject": {"kind": "state", "id": "RUN", "name": "RUN"},
        "occurredAt": "2026-06-03T12:00:00.000Z",
        "correlationId": None,
        "payload": {"environment": "Staging"},
    }
    assert entry == entry | shared | {"actorType": "system", "description": "state.run.failed RUN, by Orunbase"}
    assert event == event | shared | {"version": 1, "severity": "error", "title": entry["description"]}
    assert data(api.get(f"/events/{event['id']}"))["event"] == event
    for unknown in ("evt_0", "evt_" + "9" * 30, "3"):
        error(api.get(f"/events/{unknown}"), 404, "not_found")


def test_filters(acme, api):
    staging = acme.project.environments.get(slug="staging").id
    expected = {
        "": "54321",
        "from=2026-06-02T12:00:00Z&to=2026-06-04T12:00:00.000Z": "432",
        "from=2026-06-02T12:00:00.001Z&to=2026-06-04": "43",
        "from=2026-06-04T14:00:00+02:00": "54",
        "to=2026-06-02 11:59": "1",
        "actorId=system": "43",
        "actorId=Ada@example.com": "521",
        "actorType=user&category=member": "1",
        "subjectKind=state": "3",
        "subjectId=KEY": "5",
        "eventType=member": "",
        "type=s*": "53",
        "type=run.*": "3",
        "type=_*": "",
        "source=orunbase&type=*": "54321",
        "source=elsewhere": "",
        "project=Shop": "5",
        f"projectId={acme.project.id}": "432",
        "environment=staging": "532",
        "environment=dev": "4",
        f"environmentId={staging}": "32",
    }
    assert {query: days(api, query) for query in expected} == expected
    assert days(api, "type=secret.*", "events") == "5"


def test_a_bad_filter_or_cursor_is_named(api):
    for query in (
        *("from=yesterday", "to=2026-13-01", "from=0001-01-01T00:00:00%2B02:00", "actorType=robot", "type=*.failed"),
        *("subjectId=%00", "project=nothing", "environment=%00", "cursor=2", "limit=101"),
    ):
        assert bad_fields(api.get(f"/audit?{query}")) == [query.partition("=")[0]]


def test_a_walk_neither_repeats_nor_misses_while_entries_arrive(acme, api, django_assert_max_num_queries):
    days(api)  # a key's first use is noted
    seen, cursor = [], ""
    while cursor is not None:
        with django_assert_max_num_queries(4):
            page = api.get("/audit", params={"limit": 2, "cursor": cursor}).json()
        seen, cursor = seen + [each["occurredAt"][9] for each in page["data"]["auditEntries"]], page["meta"]["cursor"]
        audit.record(acme.access, "member.added", "late@example.com")
    assert "".join(seen) == "54321"


def test_a_projects_admin_and_its_key_read_only_its_part(acme, api):
    ids = {each["type"]: each["id"] for each in data(api.get("/events"))["events"]}
    person, key = as_person(acme, holder(acme, "admin")), at_organization(acme, acme.key("admin", project=acme.project))
    for caller in (person, key):
        assert days(caller, "project=bakery&to=2026-06-30") == "432"
        data(caller.get(f"/events/{ids['state.run.failed']}"))
        for path in ("/audit", "/events?environment=staging", f"/events/{ids['member.added']}"):
            error(caller.get(path), 403, "forbidden")
    others = ("/audit?project=shop", f"/events/{ids['secret.revealed']}")
    assert [caller.get(path).status_code for caller in (person, key) for path in others] == [403, 403, 422, 404]
    error(as_person(acme, acme.member("builder")).get("/events?project=bakery"), 403, "forbidden")


def test_the_export_gives_what_the_route_does_oldest_first(api, rival, orunbase, monkeypatch):
    monkeypatch.setattr(command, "ROWS_PER_QUERY", 2)
    audit.record(rival.access, "member.added", "theirs@example.com")

    def exported(*arguments):
        return [json.loads(line) for line in orunbase("audit", "export", "--json", *arguments).splitlines()]

    assert exported("acme") == data(api.get("/audit"))["auditEntries"][::-1]
    chosen = exported("acme", "--actor", "ada@example.com", "--project", "bakery", "--from", "2026-06-02")
    assert [each["eventType"] for each in chosen] == ["environment.protected"]
    assert [each["subject"]["id"] for each in exported("--type", "member.*")] == [
        "kim@example.com",
        "theirs@example.com",
    ]
    for arguments, cause in (("acme --to soon", "--to: Must be"), ("--project shop", "needs an organization")):
        with pytest.raises(CommandError, match=cause):
            exported(*arguments.split())


def test_users_text_stays_text_in_a_spreadsheet(acme, orunbase):
    details = {"reason": 'crème, "brûlée"\n\x1b[2J\u202e'}
    for target in ("=1+1", " @SUM(A1)", "-2", "a\r\n=b", 'Zoë, "x"'):
        audit.entry(Actor("usr_1", "user", "+Ada"), acme.organization, "secret.revealed", target, **details).save()
    printed = orunbase("audit", "export", "acme", "--type", "secret.revealed")
    rows = list(csv.DictReader(io.StringIO(printed)))
    assert [row["target"] for row in rows] == ["'=1+1", "' @SUM(A1)", "'-2", r"a\r\n=b", 'Zoë, "x"']
    assert (rows[0]["actor_name"], rows[0]["organization"], json.loads(rows[0]["details"])) == (
        "'+Ada",
        "acme",
        details,
    )
    assert printed.replace("\r\n", "").isprintable()
