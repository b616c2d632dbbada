"""Filling a server's database directly, and looking at it through its own code."""

import copy
import secrets
from datetime import timedelta

from django.db import transaction

from orunbase.accounts.models import Project, User
from orunbase.core import clock, sql
from state.objects.models import Ref, StoredObject
from state.runs.ids import run_id_for
from state.runs.models import Run
from tests.console.helpers import Person
from tests.objects.helpers import blob, digest_of, tree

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


def operators_cookies():
    return {name: cookie.value for name, cookie in Person(User.objects.get(is_operator=True)).client.cookies.items()}
