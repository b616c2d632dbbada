from collections.abc import Iterator

from orunbase.core.verification import check
from state.deployments.models import Component, Decision, Deployment, Part, Status


@check("deployments", Deployment.objects.select_related("project"), "organization", in_batches=True)
def deployments(rows: list[Deployment]) -> Iterator[str]:
    with_parts = set(Part.objects.filter(deployment__in=rows).values_list("deployment", flat=True).distinct())
    rejections = Decision.objects.filter(deployment__in=rows, kind=Decision.Kind.REJECTED)
    rejected = set(rejections.values_list("deployment", flat=True))
    for row in rows:
        if row.pk not in with_parts:
            yield f"The deployment of {row} in {row.project.full_name} has lost its components."
        if (row.status == Status.REJECTED) != (row.pk in rejected):
            name = f"The deployment of {row} in {row.project.full_name}"
            yield f"{name} and its decisions disagree on whether it was rejected."


@check("deployed components", Component.objects.select_related("project", "live", "turn"))
def component(row: Component) -> Iterator[str]:
    for each in filter(None, (row.live, row.turn)):
        is_here = (each.project_id, each.environment) == (row.project_id, row.environment)
        if not (is_here and each.parts.filter(component=row.name).exists()):
            yield f"{row.name!r} in {row.environment} of {row.project.full_name} names a deployment that lacks it."
