from django.db.models import Exists, OuterRef, QuerySet
from django_filters import CharFilter, ChoiceFilter, FilterSet

from orunbase.accounts import projects
from orunbase.accounts.models import Project
from orunbase.core.run_ids import ids_named
from state.deployments.models import Deployment, Part, Status
from state.deployments.rules import slug_of

OFTEN = 200


def _the_few(deployments: QuerySet[Deployment], **picked: object) -> QuerySet[Deployment]:
    """Starts from those that are picked. Otherwise SQLite walks the whole list's index, for its order."""
    return Deployment.objects.filter(Exists(deployments.filter(pk=OuterRef("pk"))), **picked)


class DeploymentFilter(FilterSet):
    environment = CharFilter(method="in_environment")
    component = CharFilter(method="with_component")
    status = ChoiceFilter(choices=Status.choices)
    runId = CharFilter(method="of_run")

    def in_environment(self, deployments: QuerySet[Deployment], _: str, name: str) -> QuerySet[Deployment]:
        return deployments.filter(environment=slug_of(name))

    def of_run(self, deployments: QuerySet[Deployment], _: str, name: str) -> QuerySet[Deployment]:
        return _the_few(deployments, run_id__in=ids_named(name))

    def with_component(self, deployments: QuerySet[Deployment], _: str, name: str) -> QuerySet[Deployment]:
        """A page of a component that is often deployed lies among the newest. One of any other may lie anywhere."""
        parts = Part.objects.filter(component=name).values("deployment")
        if parts[OFTEN:].exists():
            return deployments.filter(Exists(parts.filter(deployment=OuterRef("pk"))))
        return _the_few(deployments, pk__in=parts)


class OrganizationDeploymentFilter(DeploymentFilter):
    project = CharFilter(method="in_project")

    def in_project(self, deployments: QuerySet[Deployment], _: str, reference: str) -> QuerySet[Deployment]:
        return deployments.filter(project__in=Project.objects.filter(projects.named(reference)))
