"""Which jobs got a secret lately. The audit trail has that, so it goes only to those who may read the trail."""

from collections import Counter
from typing import Any

from django.http import HttpRequest

from orunbase.accounts.access import Access
from orunbase.accounts.models import AuditEntry
from orunbase.accounts.models.audit import SECRET_ID, SECRET_SERVED
from orunbase.ui import cells
from orunbase.ui.sections import Table
from orunbase.ui.visitor import Visitor
from state.runs.admin.mentions import Mention, Mentions
from state.secrets.models import Secret

READ = "audit.read"
TITLE = "Used lately by"
SEARCHED_USES = 300
LISTED_JOBS = 20


def table(request: HttpRequest, secret: Secret, access: Access) -> Table:
    visitor = Visitor.of(request)
    # An organization's secret reaches projects where they may have a higher role.
    places = visitor.projects(READ).filter(organization=secret.organization_id)
    projects = (places.filter(pk=secret.project_id) if secret.project_id else places).in_bulk()
    if not (projects or access.allows(READ)):
        return Table(TITLE, [], [], "Only admins see which jobs used it, as that is part of the audit trail.")
    served = AuditEntry.objects.alias(secret_id=SECRET_ID).filter(SECRET_SERVED, secret_id=secret.id)
    latest: dict[tuple[str, str], tuple[Mention, AuditEntry]] = {}
    counts: Counter[tuple[str, str]] = Counter()
    for entry in served.order_by("-id").only("project", "created_at", "details")[:SEARCHED_USES]:
        if entry.project_id in projects:
            mention = Mention(entry.project_id or "", entry.details["run"], entry.details["job"], entry.created_at)
            latest.setdefault((mention.project_id, mention.job_id), (mention, entry))
            counts[mention.project_id, mention.job_id] += 1
    shown = list(latest.values())[:LISTED_JOBS]
    mentions = Mentions(mention for mention, _ in shown)
    rows = [
        [
            mentions.job(mention),
            *[projects[mention.project_id]] * (secret.project_id is None),
            *(mentions.run(mention), _version(secret, entry.details["version"]), mention.at),
            counts[mention.project_id, mention.job_id],
        ]
        for mention, entry in shown
    ]
    headings = ["Job", *["Project"] * (secret.project_id is None), "Last run", "Got version", "When", "Uses"]
    note = f"Each job's last use, among the secret's latest {SEARCHED_USES}." * bool(rows)
    note += f" {len(latest) - len(rows):,} more jobs used it earlier." * (len(latest) > len(rows))
    return Table(TITLE, headings, rows, "The audit trail shows no job that got it.", note=note)


def _version(secret: Secret, number: int) -> Any:
    return cells.joined([str(number), number < secret.version and cells.subtle("since replaced")], " ")
