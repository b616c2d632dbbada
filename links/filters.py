from django_filters import CharFilter, FilterSet


class TriggerFilter(FilterSet):
    repo = CharFilter("provider_repo_id")
