"""A new organization's first steps, for its admins. Each is ticked by what is stored, wherever it was done."""

from collections.abc import Sequence
from datetime import timedelta
from typing import Any, NamedTuple

from django.db.models import OuterRef, QuerySet
from django.urls import reverse

from links import remotes
from links.models import Link, TrustRule
from orunbase.accounts.models import AuditEntry, Environment, Organization, Project
from orunbase.console import connect_page
from orunbase.console.demo.history import shop
from orunbase.core import clock, search
from orunbase.ui import cells
from orunbase.ui.sections import Code, Drawn
from orunbase.ui.visitor import Visitor
from state.deployments.models import Protection
from state.runs.models import Run
from state.tfstate.models import State

HIDE = "organization.update"
NEW_FOR = timedelta(days=14)
DEMO_NOTE = "The demo's runs do not count: these steps are for a repository of your own."


class Step(NamedTuple):
    title: str
    is_done: bool
    url: str  # where it is done, or once it is, where that shows
    advice: Any
    buttons: Sequence[Any]
    code: Code | None = None


def _newest_organization(visitor: Visitor) -> Organization | None:
    own = visitor.organizations(HIDE)
    if not visitor.has_one_organization:  # an operator is not asked to set up other people's
        own = own.filter(memberships__user=visitor.user)
    return own.order_by("created_at").last()


def _own_projects(organization: Organization) -> QuerySet[Project]:
    """What `orunbase demo` has made up is no step of the team's."""
    made_up = Link.objects.active().filter(
        organization=organization, remote_url__in=remotes.parse(shop.REMOTE).spellings
    )
    return organization.projects.exclude(pk__in=made_up.values("project")).order_by("created_at")


def _has_settled(organization: Organization) -> bool:
    """A team that has been at work for a while has seen the steps, and taken those that it wants."""
    work = organization.runs, organization.records, State.objects.filter(project__organization=organization)
    return clock.now() - organization.created_at > NEW_FOR and any(each.exists() for each in work)


def _link(organization: Organization, is_done: bool) -> Step:
    form = cells.url_of(Link, "add", organization=organization.pk)
    advice = (
        f"A link gives a repository its project. Make it here, or run `orun cloud link --workspace {organization}`."
    )
    url = cells.url_of(Link, organization=organization.pk) if is_done else form
    return Step("Link a repository", is_done, url, cells.prose(advice), [cells.button(form, "Link one", "primary")])


def _run(organization: Organization, project: Project | None, connect: str, is_done: bool) -> Step:
    url = cells.url_of(Run, organization=organization.pk) if is_done else connect
    advice = cells.prose("Run these in a clone that has an `intent.yaml`. The run shows here as it goes.")
    return Step("Start a run", is_done, url, advice, [], Code("", connect_page.first_run(organization, project)))


def _keyless(organization: Organization, connect: str) -> Step:
    is_done = AuditEntry.objects.filter(organization=organization, action="workflow.signed_in").exists()
    advice = "Add this to a job of GitHub Actions, which then proves who it is and stores no secret."
    rule = cells.button(
        cells.url_of(TrustRule, "add", organization=organization.pk), "Use GitLab, Buildkite or other CI"
    )
    url = cells.url_of(AuditEntry, organization=organization.pk, q="workflow.signed_in") if is_done else connect
    return Step(
        "Run from CI with no key", is_done, url, advice, [rule], Code("", connect_page.github_job(organization))
    )


def _protect(organization: Organization, project: Project | None, is_done: bool) -> Step:
    production = project and project.environments.filter(slug="production", archived_at=None).first()
    url = cells.url_of(Environment, organization=organization.pk)
    url = cells.url_of(production, "protect") if production and not is_done else url
    advice = "Choose which branch may deploy and who approves. Other jobs then get neither its secrets nor its state."
    return Step("Protect production", is_done, url, advice, [cells.button(url, "Protect it", "primary")])


def _steps(organization: Organization) -> list[Step]:
    projects = _own_projects(organization)
    link = Link.objects.active().filter(project__in=projects).order_by("created_at").last()
    project = link.project if link else projects.filter(archived_at=None).last()
    has_run = projects.filter(search.has_any(Run.objects.filter(project=OuterRef("pk")))).exists()
    connect = reverse("admin:connect", query={"project": project.pk} if project else None)
    return [
        _link(organization, bool(link)),
        _run(organization, project, connect, has_run),
        _keyless(organization, f"{connect}#section-connect-ci-with-no-stored-key"),
        _protect(organization, project, Protection.objects.filter(project__in=projects).exists()),
    ]


def sections(visitor: Visitor) -> list[Drawn]:
    organization = _newest_organization(visitor)
    if organization is None or organization.hides_checklist or _has_settled(organization):
        return []
    steps = _steps(organization)
    if not (left := [step for step in steps if not step.is_done]):
        return []
    # Once there are runs to show, the next step's advice is folded away.
    values = {"steps": steps, "next": left[0], "is_brief": organization.runs.exists()}
    hide = cells.button(cells.url_of(organization, "checklist"), "Hide")
    buttons = [cells.subtle(f"{len(steps) - len(left)} of {len(steps)} done"), hide]
    note = DEMO_NOTE if organization.projects.exclude(pk__in=_own_projects(organization)).exists() else ""
    return [Drawn(f"Set up {organization.name}", "console/checklist.html", values, note=note, buttons=buttons)]
