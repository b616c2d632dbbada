"""Finding runs by what a person types, in any case. The API's filters are exact, and are in filters.py."""

import re
from typing import Any

from django.db.models import Q, QuerySet
from django.db.models.fields.json import KT
from django.http import HttpRequest

from links.providers import pull_request_of
from orunbase.accounts.models import Environment, Organization
from orunbase.core import keyset, run_ids, search
from orunbase.core.columns import starts_with
from orunbase.ui import lists
from orunbase.ui.lists import Filter
from orunbase.ui.visitor import Visitor
from state.deployments.models import Deployment
from state.runs import creation, idleness
from state.runs.admin import lately, people
from state.runs.models import SHOWN_BRANCH, Run
from state.runs.run_environments import in_environment

MIN_PREFIX = 4
MAX_NAMED = 50  # by each index
MAX_OFFERED, MAX_PLACES = 100, 20
NEWEST_FIRST = ("-created_at", "-id")
READ = "state.run.read"
_PULL_REQUEST = re.compile(r"(?:pr ?#?|mr ?!?|[#!])([0-9]{1,10})", re.IGNORECASE)


def _environments(request: HttpRequest) -> QuerySet[Environment]:
    project = request.GET.get("project", "").strip()
    rows = Environment.objects.filter(Q(project=project) if project else Q())
    return Visitor.of(request).narrow(rows, READ, "project__organization")


class EnvironmentFilter(Filter):
    """The environment of that name, or if there is none, those that hold it: `prod` must not find `preprod`."""

    title = parameter_name = "environment"
    reads_each_row = True

    def suggestions(self) -> list[str]:
        return list(
            _environments(self.request).values_list("slug", flat=True).order_by("slug").distinct()[:MAX_OFFERED]
        )

    def narrowed(self, rows: QuerySet[Run], value: str) -> QuerySet[Run]:
        is_whole = _environments(self.request).filter(slug=value.lower()).exists()
        return rows.filter(in_environment(value, search.equals if is_whole else search.holds))


class StatusFilter(Filter):
    title = parameter_name = "status"
    options = idleness.SHOWN_STATUSES

    def narrowed(self, rows: QuerySet[Run], value: str) -> QuerySet[Run]:
        return idleness.shown_as(rows, value)


class BranchFilter(Filter):
    """The branch or tag of that name, or if no run has one, those that hold it: `main` must not find `domain`."""

    title, parameter_name = "branch or PR", "branch"
    reads_each_row = True

    def suggestions(self) -> list[str]:
        """The latest first."""
        names = []
        for run in lately.runs(self.request):
            number = pull_request_of(run.ref)
            names += [
                f"#{number}" if number else creation.branch_of(run.ref).removeprefix("refs/tags/"),
                run.proved("head_ref"),
            ]
        return list(dict.fromkeys(filter(None, names)))[:MAX_OFFERED]

    def narrowed(self, rows: QuerySet[Run], value: str) -> QuerySet[Run]:
        return self._named(_with_proved(rows), creation.branch_of(value))

    def _named(self, rows: QuerySet[Any], name: str) -> QuerySet[Run]:
        if _PULL_REQUEST.fullmatch(name):
            return rows.filter(shown_branch__in=_spellings(name))
        named = search.equals("shown_branch", name) | search.equals("shown_branch", f"refs/tags/{name}")
        named |= search.equals("head_ref", name)
        # An index finds it as typed. In another case, only the newest runs are asked.
        newest, _ = keyset.stretch(rows, NEWEST_FIRST, None, lists.SEARCHED_AT_ONCE) or (Q(), None)
        places = rows.filter(shown_branch__in=_spellings(name)), rows.filter(newest, named)
        return rows.filter(named if any(each.exists() for each in places) else _in_branch(name))


def _with_proved(rows: QuerySet[Run]) -> QuerySet[Any]:
    return rows.alias(
        shown_branch=SHOWN_BRANCH, head_ref=KT("pipeline__head_ref"), proved_commit=KT("pipeline__commit")
    )


def _in_branch(text: str) -> Q:
    return search.holds("shown_branch", text) | search.holds("head_ref", text)


def _spellings(name: str) -> list[str]:
    """What a run's branch may be. A pull request is typed as #12 or PR 12."""
    if found := _PULL_REQUEST.fullmatch(name):
        kinds = ("pull", "merge-requests")
        return [name, *(f"refs/{kind}/{found[1]}/{end}" for kind in kinds for end in ("merge", "head"))]
    return [name, f"refs/tags/{name}"]


def searched(rows: QuerySet[Run], term: str) -> QuerySet[Run]:
    found = (
        Q(ulid=run_ids.run_id_for(term)) | _in_branch(creation.branch_of(term)) | Q(shown_branch__in=_spellings(term))
    )
    found |= search.holds("ci_login", term.removeprefix("@") or term)
    found |= Q(ci_login=None) & search.holds("creator_name", term)
    # This test costs the most, and most terms are no environment's name.
    if Environment.objects.filter(slug=term.lower()).exists():
        found |= in_environment(term)
    if len(start := term.rstrip(".…")) >= MIN_PREFIX:
        found |= Q(ulid__startswith=start.upper()) | starts_with("git_commit", start.lower())
        found |= Q(proved_commit__startswith=start.lower())
    return _with_proved(rows).filter(found)


def _newest(runs: QuerySet[Run]) -> list[int]:
    return list(runs.order_by(*NEWEST_FIRST).values_list("pk", flat=True)[:MAX_NAMED])


def keys_named(organizations: QuerySet[Organization], text: str) -> list[int]:
    """Runs whose id or commit may start so, or with this branch, tag or login. A query for each keeps to its index."""
    runs, start = Run.objects.values_list("pk", flat=True), text.rstrip(".…")
    theirs = _with_proved(people.with_person(Run.objects.filter(organization__in=list(organizations))))
    found = [runs.filter(ulid=run_ids.run_id_for(text))]
    if len(start) >= MIN_PREFIX:
        found.append(runs.filter(ulid__range=(start.upper(), start.upper().ljust(26, "Z"))))
        found.append(runs.filter(starts_with("git_commit", start.lower())))
    tests = [
        *(Q(shown_branch=each) for each in _spellings(creation.branch_of(text))),
        Q(person=text.removeprefix("@").lower()),
    ]
    by_start = [key for keys in found for key in keys[:MAX_NAMED]]
    return by_start + [key for test in tests for key in _newest(theirs.filter(test))]


def keys_asked_for(request: HttpRequest) -> list[int]:
    """Runs that an index finds for one of the list's boxes and menus."""
    asked = {name: request.GET.get(name, "").strip() for name in ("q", "branch", "person", "environment")}
    organizations = Visitor.of(request).organizations("organization.read")
    keys = keys_named(organizations, text) if (text := asked["q"] or asked["branch"]) else []
    if asked["person"]:
        theirs = people.with_person(Run.objects.filter(organization__in=list(organizations)))
        keys += (key for test in people.tests_for(request, asked["person"]) for key in _newest(theirs.filter(test)))
    if slug := (asked["environment"] or asked["q"]).lower():
        for project in _environments(request).filter(slug=slug).values_list("project", flat=True)[:MAX_PLACES]:
            deployments = Deployment.objects.filter(project=project, environment=slug).order_by("-run_key")
            keys += deployments.values_list("run_key", flat=True)[:MAX_NAMED]
    return keys
