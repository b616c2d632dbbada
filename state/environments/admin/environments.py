"""The list of environments, and the page of one."""

from typing import Any

from django.contrib import admin
from django.db.models import Prefetch
from django.http import HttpRequest

from orunbase.accounts.access import Access
from orunbase.accounts.models import Environment
from orunbase.ui import archiving, cells, menu
from orunbase.ui.admins import TenantAdmin, table_of
from orunbase.ui.lists import OrganizationFilter, ProjectFilter
from orunbase.ui.sections import Drawn, Section, Table, notices
from state.deployments import rules, warnings
from state.deployments.models import Component, Deployment, Protection
from state.environments.admin import protecting, queue, sentences, showing
from state.runs import reporting
from state.secrets import managing
from state.secrets.models import RungKind, Secret
from state.secrets.rungs import Rung

LISTED_COMPONENTS, LISTED_DEPLOYMENTS, LISTED_SECRETS = 20, 10, 30


def _rules(protection: Protection | None) -> Drawn:
    said = sentences.of(protection) if protection else {"Anyone": sentences.UNPROTECTED}
    return Drawn("Rules", "environments/rules.html", {"sentences": list(said.items())})


def _live(environment: Environment) -> Table:
    components = environment.project.deployed_components.filter(environment=environment.slug).order_by("name")
    found = list(components.prefetch_related("live")[: LISTED_COMPONENTS + 1])
    rows = [
        [each.name or showing.NO_COMPONENT, cells.joined([showing.live(each), showing.failure(each)], " ")]
        for each in found[:LISTED_COMPONENTS]
    ]
    everything = cells.url_of(Component, project=environment.project_id, environments=environment.slug)
    buttons = [cells.button(everything, "See all")] * (len(found) > LISTED_COMPONENTS)
    return Table("What is live", ["Component", "Commit"], rows, "Nothing is live yet.", buttons=buttons, half=True)


def _key(secret: Secret) -> Any:
    source = secret.scope != RungKind.ENVIRONMENT and cells.subtle(f"of the {secret.get_scope_display().lower()}")
    return cells.joined([cells.link(secret, cells.code(secret.key)), source], " ")


def _who_gets(secret: Secret, protection: Protection | None) -> Any:
    if protection is None:
        return "Every job"
    if secret.scope != RungKind.ENVIRONMENT:
        return cells.status("unguarded", "every job")
    uses = {"plan jobs": rules.PLAN if protection.plan_jobs else "", "previews": rules.PREVIEW}
    also = [who for who, admission in uses.items() if rules.may_have_secret(protection, admission, secret.key)]
    return ", ".join(["Admitted jobs", *also])


def _secrets(environment: Environment, protection: Protection | None, access: Access) -> Table:
    project = environment.project
    winners = Rung(project.organization, project, environment).winners(None).values()
    inherited_first = sorted(winners, key=lambda secret: (secret.scope == RungKind.ENVIRONMENT, secret.key))
    rows = [[_key(each), _who_gets(each, protection)] for each in inherited_first[:LISTED_SECRETS]]
    buttons = [cells.button(cells.url_of(Secret, project=project.id), "See all")] * (len(winners) > LISTED_SECRETS)
    if access.allows(managing.WRITE):
        adding = cells.url_of(Secret, "add", project=project.id, rung=environment.id)
        buttons.append(cells.button(adding, "Set a secret"))
    table = Table("Secrets", ["Key", "Who gets it"], rows, "Its jobs get no secret.", buttons=buttons, half=True)
    if protection and any(each.scope != RungKind.ENVIRONMENT for each in winners):
        table.note = "A key of the project or the organization reaches any branch. To guard one, move it here."
    return table


@admin.register(Environment)
class EnvironmentAdmin(TenantAdmin[Environment]):
    tab = menu.Tab(showing.MENU_ENTRY, 3)
    title, view_action, organization_path = "All environments", "environment.read", "project__organization"
    empty_text = "No environment yet. Each project starts with dev, staging and production."
    list_display = ("environment", "project", "protection", "name", "created")
    list_filter = (OrganizationFilter, ProjectFilter, archiving.StatusFilter)
    search_fields, search_help_text = ("slug", "name"), "Slug or name"
    ordering, list_select_related = ("project_id", "slug"), ()
    prefetch = ("project__organization", Prefetch("project__protections", to_attr="protected"))
    operations = {
        "protect": protecting.Protect,
        "rules": protecting.ChangeRules,
        "freeze": protecting.Freeze,
        "unfreeze": protecting.Unfreeze,
        "lift": protecting.Lift,
        **archiving.OPERATIONS,
    }

    def environment(self, environment: Environment) -> Any:
        return cells.joined([cells.link(environment), archiving.mark(environment)], " ")

    def protection(self, environment: Any) -> Any:
        own = (each for each in environment.project.protected if each.environment == environment.slug)
        return cells.joined(showing.marks(next(own, None)), " ")

    def created(self, environment: Environment) -> Any:
        return environment.created_at

    def crumbs(self, row: Environment | None = None) -> list[Any]:
        if row is None:
            return super().crumbs()
        overview = cells.url_of(Component, project=row.project_id)
        return [cells.anchor(overview, f"Environments of {row.project.full_name}"), cells.link(row)]

    def live_version(self, row: Environment) -> str:
        return showing.every(3)

    def detail(self, request: HttpRequest, row: Environment, access: Access) -> list[Section]:
        reporting.catch_up(project=row.project)
        protection = protecting.protection_of(row)
        odd = [("wary", text) for text in warnings.about(protection)] if protection else []
        here = {"project": row.project_id, "environment": row.slug}
        return [
            *notices([*archiving.notice(row), *showing.freeze_notice(protection), *odd]),
            _rules(protection),
            queue.table(row, protection),
            _live(row),
            _secrets(row, protection, access),
            table_of(request, Deployment, "History", LISTED_DEPLOYMENTS, "project", "to", **here),
        ]
