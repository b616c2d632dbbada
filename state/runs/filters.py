from django.db.models import QuerySet
from django_filters import CharFilter, ChoiceFilter, FilterSet

from orunbase.accounts import projects
from orunbase.accounts.models import Project
from state.runs.creation import branch_of
from state.runs.models import Run, RunStatus, Source


class RunFilter(FilterSet):
    environment = CharFilter(strip=False)
    status = ChoiceFilter(choices=RunStatus.choices)
    source = ChoiceFilter(choices=Source.choices)
    branch = CharFilter(method="on_branch")

    def on_branch(self, runs: QuerySet[Run], _: str, branch: str) -> QuerySet[Run]:
        return runs.filter(branch=branch_of(branch))


class FeedFilter(RunFilter):
    project = CharFilter(method="in_project")

    def in_project(self, runs: QuerySet[Run], _: str, reference: str) -> QuerySet[Run]:
        return runs.filter(project__in=Project.objects.filter(projects.named(reference)))
