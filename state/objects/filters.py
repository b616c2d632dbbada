from django_filters import ChoiceFilter, FilterSet

from state.objects.models import KINDS


class ObjectFilter(FilterSet):
    kind = ChoiceFilter(choices=[(kind, kind) for kind in KINDS])
