"""Filling a server's database directly, and looking at it through its own code."""

import copy
import json
import secrets
from datetime import timedelta

from django.db import connection, transaction
from django.db.models import F
from django.test import Client
from django.test.utils import CaptureQueriesContext

from orunbase.accounts import tokens
from orunbase.accounts.models import Project, Token, User
from orunbase.core import clock, sql
from orunbase.core.ids import new_id
from orunbase.core.run_ids import run_id_for
from state.deployments.history import Ending, record_endings
from state.deployments.models import Deployment, Part
from state.objects.models import Ref, StoredObject
from state.runs.models import Job, Run
from tests.console.helpers import Person
from tests.objects.helpers import blob, digest_of, tree
from tests.policies.helpers import workflow
from tests.support.tenant import Tenant

BATCH = 500


def analyze():
    """As autovacuum would have by the time that a real server held so much."""
    if sql.POSTGRES:
        sql.execute("VACUUM ANALYZE")


def objects(count):
    """Month-old trees of blobs, of which a ref names every other one."""
    project, then = Project.objects.get(slug="default"), clock.now() - timedelta(days=30)
    for number in range(count // BATCH):
        files = {f"{n}.json": blob(secrets.token_hex(100).encode()) for n in range(BATCH - 1)}
        rows = [
            StoredObject(
                project=project, digest=digest_of(each), kind="blob", size=len(each), content=each, touched_at=then
            )
            for each in (*files.values(), tree(files))
        ]
        for row in rows:
            row.is_tree = row is rows[-1]
        with transaction.atomic():
            root = StoredObject.objects.bulk_create(rows)[-1]
            sql.insert_many("objects_reference", ["source_id", "target"], [(root.pk, row.digest) for row in rows[:-1]])
            if number % 2:
                Ref.objects.create(project=project, name=f"kept/{number}", target=root.digest)
    analyze()


def runs(count, like):
    """Copies of a run and its first ten events, over the last fortnight, which is what the first page draws."""
    model = Run.objects.get(ulid=like)
    events = list(model.events.order_by("seq").values_list("seq", "body")[:10])
    for first in range(0, count, BATCH):
        rows = [copy.copy(model) for _ in range(min(BATCH, count - first))]
        for number, row in enumerate(rows, first):
            row.pk, row.ulid, row.git_commit, row.seq = None, run_id_for(str(number)), secrets.token_hex(20), 10
            row.status, row.branch = "succeeded" if number % 10 else "failed", f"branch-{number % 300}"
            row.created_at -= timedelta(seconds=(count - number) * 14 * 86400 // count)
        with transaction.atomic():
            made = Run.objects.bulk_create(rows)
            sql.insert_many("runs_event", ["run_id", "seq", "body"], [(run.pk, *e) for run in made for e in events])
    analyze()


def copy_logs(like, run_ids):
    """Runs with these ids and the same events, which no worker has yet written or read."""
    run = Run.objects.get(ulid=like)
    model_key = run.pk
    for run_id in run_ids:
        run.pk, run.ulid, run.unreported = None, run_id, False
        with transaction.atomic():
            run.save()
            columns = "runs_event (run_id, seq, body) SELECT %s, seq, body FROM runs_event"
            sql.execute(f"INSERT INTO {columns} WHERE run_id = %s ORDER BY seq", run.pk, model_key)
    analyze()


def _copy(model, like, copies):
    """Rows like this one, each with some columns changed. The ORM would take minutes over them."""
    columns = [field.column for field in model._meta.concrete_fields]
    (stored,) = sql.rows(f"SELECT {', '.join(columns)} FROM {model._meta.db_table} WHERE id = %s", like.pk)
    usual = {
        name: json.dumps(value) if isinstance(value, dict) else value
        for name, value in zip(columns, stored, strict=True)
    }
    sql.insert_many(model._meta.db_table, columns, (list((usual | changes).values()) for changes in copies))


def deployments(count, like):
    """A history before this run of one job: over a year, of 20 components in 3 environments, and some abandoned.

    The oldest is the only one of the component "rare". Ids below zero come before the real ones.
    """
    run = Run.objects.get(ulid=like)
    job, deployment = run.jobs.get(), Deployment.objects.get(run_key=run.pk)
    rows = [
        {
            "key": -1 - age,
            "ulid": run_id_for(str(age)),
            "id": new_id("dep"),
            "component": "rare" if age == count - 1 else f"service-{age % 20:05}",
            "environment": ("production", "staging", "dev")[age % 3],
            "created_at": run.created_at - timedelta(seconds=(1 + age) * 365 * 86400 // count),
            "status": "succeeded" if age % 7 else "idle" if age % 2 else "failed",
        }
        for age in reversed(range(count))
    ]

    def columns(*same, **renamed):
        return ({name: row[name] for name in same} | {name: row[key] for name, key in renamed.items()} for row in rows)

    with transaction.atomic():
        _copy(Run, run, columns("ulid", "created_at", id="key"))
        _copy(Job, job, columns("component", "environment", id="key", run_id="key"))
        _copy(
            Deployment, deployment, columns("id", "environment", "created_at", "status", run_key="key", run_id="ulid")
        )
        _copy(Part, deployment.parts.get(), columns("component", id="key", deployment_id="id"))
        newest = {(row["environment"], row["component"]): row for row in rows}
        endings = (Ending(*place, row["id"], row["created_at"], None) for place, row in newest.items())
        record_endings(run.project_id, endings)
    analyze()


def runs_with_jobs(count, like):
    """Copies of a run that has ended, each with its jobs."""
    run = Run.objects.get(ulid=like)
    kept = [field.column for field in Job._meta.concrete_fields if field.name not in ("id", "run")]
    with transaction.atomic():
        _copy(Run, run, ({"id": -1 - n, "ulid": run_id_for(str(n)), "unreported": False} for n in range(count)))
        sql.execute(
            f"""INSERT INTO runs_job (run_id, {", ".join(kept)}) SELECT r.id, {", ".join(f"j.{name}" for name in kept)}
                FROM runs_run r CROSS JOIN runs_job j WHERE r.id < 0 AND j.id IN (
                    SELECT id FROM runs_job WHERE run_id = %s)""",
            run.pk,
        )
    analyze()


def succeed(run_id):
    """All of a run's queued jobs, as if nobody had read its deployment while they ran."""
    now = clock.now()
    with transaction.atomic():
        queued = Job.objects.filter(run__ulid=run_id, status="queued")
        done = queued.update(status="succeeded", started_at=now, finished_at=now)
        Run.objects.filter(ulid=run_id).update(queued=0, runnable=0, succeeded=F("succeeded") + done, unreported=True)


def statements(token, requests):
    """How many the database gets for each request, less those that begin and end a transaction."""
    client, counts = Client(headers={"Host": "localhost", "Authorization": f"Bearer {token}"}), []
    for method, path, body in requests:
        with CaptureQueriesContext(connection) as queries:
            reply = client.generic(method, path, body)
        assert reply.status_code == 200, reply.content
        counts.append(sum(not each["sql"].startswith(("BEGIN", "COMMIT")) for each in queries))
    return counts


def operators_cookies():
    return {name: cookie.value for name, cookie in Person(User.objects.get(is_operator=True)).client.cookies.items()}


def expire_jwt(jwt):
    Token.objects.filter(jwt_digest=tokens.digest_of(jwt)).update(expires_at=clock.now())


def organization_with_ci(slug, branch):
    """An admin's key, and the token of a workflow on this branch."""
    tenant = Tenant(slug, "default")
    return tenant.admin_key, workflow(tenant, f"refs/heads/{branch}")
