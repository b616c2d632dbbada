"""Checking every stored byte and invariant, beside a live server."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from django.db import IntegrityError, connection
from django.db.models import QuerySet

from catalog.models import Head, Scope
from links.models import Link
from orunbase.accounts.models import DataKey
from orunbase.core import sql
from orunbase.server.backups import progress, stillness
from orunbase.server.backups.checks import objects, records, runs, sealed
from state.objects.models import Part, Ref, StoredObject
from state.records.models import Record
from state.runs.models import Memo, Run
from state.secrets.models import Secret
from state.tfstate.models import State, Version

ROWS_PER_SNAPSHOT = 100

Examine = Callable[[list[Any]], Iterable[str]]


@dataclass(frozen=True)
class Finding:
    subject: str
    checked: int
    problems: list[str]


def _each(examine: Callable[[Any], Iterable[str]]) -> Examine:
    return lambda batch: (problem for row in batch for problem in examine(row))


def _live(rows: QuerySet[Any], organization: str = "project__organization") -> QuerySet[Any]:
    """A deleted organization is purged in batches, so it is rightly in pieces."""
    return rows.filter(**{f"{organization}__deleted_at": None})


def _checks() -> dict[str, tuple[QuerySet[Any], Examine]]:
    with_webhooks = Link.objects.exclude(sealed_webhook_secret=None)
    versions = Version.objects.select_related("state__project")
    return {
        "objects": (_live(StoredObject.objects.all()), objects.stored_objects),
        "upload parts": (_live(Part.objects.all(), "upload__project__organization"), _each(objects.part)),
        "refs": (_live(Ref.objects.select_related("project")), _each(objects.ref)),
        "catalog heads": (_live(Head.objects.select_related("project")), _each(objects.head)),
        "catalogs": (_live(Scope.objects.select_related("project", "head")), _each(objects.catalog_scope)),
        "memoized results": (_live(Memo.objects.select_related("project")), _each(objects.memo)),
        "runs": (_live(Run.objects.select_related("project")), _each(runs.run)),
        "records": (_live(Record.objects.all(), "organization"), _each(records.record)),
        "data keys": (_live(DataKey.objects.all(), "organization"), _each(sealed.data_key)),
        "secrets": (_live(Secret.objects.select_related("organization"), "organization"), _each(sealed.secret)),
        "webhook secrets": (_live(with_webhooks), _each(sealed.link)),
        "Terraform states": (_live(State.objects.all()), _each(sealed.terraform_state)),
        "state versions": (_live(versions, "state__project__organization"), _each(sealed.terraform_version)),
    }


def verify() -> Iterator[Finding]:
    if not sql.POSTGRES:
        yield Finding("SQLite files", 1, list(_sqlite_problems()))
    with stillness.blobs_kept():
        for subject, (rows, examine) in _checks().items():
            yield _walk(subject, rows.order_by("pk"), examine)


def _sqlite_problems() -> Iterator[str]:
    yield from (f"SQLite reports: {line}" for (line,) in sql.rows("PRAGMA integrity_check") if line != "ok")
    try:
        with stillness.snapshot():
            connection.check_constraints()
    except IntegrityError as failure:
        yield str(failure)


def _walk(subject: str, rows: QuerySet[Any], examine: Examine) -> Finding:
    """Each batch has a snapshot of its own: one long one would keep the database from tidying up after writers."""
    last = rows.values_list("pk", flat=True).last()
    # Rows that come later are left out, or a busy server could keep this going for ever.
    ahead = rows = rows.none() if last is None else rows.filter(pk__lte=last)
    checked, problems = 0, list[str]()
    with progress.bar(subject[0].upper() + subject[1:], rows.count()) as advance:
        while True:
            with stillness.snapshot():
                batch = list(ahead[:ROWS_PER_SNAPSHOT])
                problems += examine(batch)
            if not batch:
                return Finding(subject, checked, problems)
            checked += len(batch)
            advance(len(batch))
            ahead = rows.filter(pk__gt=batch[-1].pk)
