from django_filters import ChoiceFilter, FilterSet

from orunbase.outbox.models import Status


class DeliveryFilter(FilterSet):
    status = ChoiceFilter(choices=Status.choices)
