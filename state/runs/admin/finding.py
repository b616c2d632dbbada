"""Finding runs by what a person types, in any case. The API's filters are exact, and are in filters.py."""

from django.db.models import Q, QuerySet

from orunbase.accounts.models import Environment, Organization
from orunbase.core import run_ids, search
from orunbase.core.columns import starts_with
from orunbase.ui import lists
from orunbase.ui.lists import Filter
from state.runs import creation, idleness
from state.runs.models import Run
from state.runs.run_environments import in_environment

MIN_PREFIX = 4
MAX_NAMED = 50  # by each index


class EnvironmentFilter(Filter):
    title = parameter_name = "environment"
    reads_each_row = True

    def narrowed(self, rows: QuerySet[Run], value: str) -> QuerySet[Run]:
        return rows.filter(in_environment(value))


class StatusFilter(Filter):
    title = parameter_name = "status"
    options = idleness.SHOWN_STATUSES

    def narrowed(self, rows: QuerySet[Run], value: str) -> QuerySet[Run]:
        return idleness.shown_as(rows, value)


class BranchFilter(Filter):
    """The branch or tag of that name, or if no run has one, those that hold it: `main` must not find `domain`."""

    title, parameter_name = "branch or tag", "branch"
    reads_each_row = True

    def narrowed(self, rows: QuerySet[Run], value: str) -> QuerySet[Run]:
        name = creation.branch_of(value)
        named = search.equals("branch", name) | search.equals("branch", f"refs/tags/{name}")
        # An index finds it as typed. In another case, only the newest runs are asked.
        newest = rows.order_by("-created_at", "-id").values("pk")[: lists.SEARCHED_AT_ONCE]
        places = rows.filter(branch__in=_spellings(name)), Run.objects.filter(named, pk__in=newest)
        return rows.filter(named if any(each.exists() for each in places) else search.holds("branch", name))


def _spellings(name: str) -> list[str]:
    return [name, f"refs/tags/{name}"]


def searched(rows: QuerySet[Run], term: str) -> QuerySet[Run]:
    found = Q(ulid=run_ids.run_id_for(term)) | search.holds("branch", creation.branch_of(term))
    # This test costs the most, and most terms are no environment's name.
    if Environment.objects.filter(slug=term.lower()).exists():
        found |= in_environment(term)
    if len(start := term.rstrip(".…")) >= MIN_PREFIX:
        found |= Q(ulid__startswith=start.upper()) | starts_with("git_commit", start.lower())
    return rows.filter(found)


def keys_named(organizations: QuerySet[Organization], text: str) -> list[int]:
    """Runs whose id or commit may start so, or with this branch or tag. A query for each keeps to its index."""
    runs, start = Run.objects.values_list("pk", flat=True), text.rstrip(".…")
    theirs = runs.filter(organization__in=list(organizations)).order_by("-created_at", "-id")
    found = [runs.filter(ulid=run_ids.run_id_for(text))]
    found += (theirs.filter(branch=each) for each in _spellings(creation.branch_of(text)))
    if len(start) >= MIN_PREFIX:
        found.append(runs.filter(ulid__range=(start.upper(), start.upper().ljust(26, "Z"))))
        found.append(runs.filter(starts_with("git_commit", start.lower())))
    return [key for keys in found for key in keys[:MAX_NAMED]]
