"""Finding a resource by its address, in any state that someone may list."""

from itertools import accumulate

from django.db.models import QuerySet

from orunbase.ui import cells
from orunbase.ui.sections import Table
from state.tfstate import inventory_page
from state.tfstate.models import Resource, State

LISTED = 12
SEARCHED_RESOURCES = 100_000
SEARCHED_STATES = 5000


def hits(states: QuerySet[State], text: str) -> Table:
    """No index finds a part of an address, so only so many are read. The smallest states go first."""
    live = states.filter(current_number__isnull=False, inventory__resource_count__gt=0)
    sizes = list(
        live.order_by("inventory__resource_count").values_list("pk", "inventory__resource_count")[:SEARCHED_STATES]
    )
    totals = accumulate(size for _, size in sizes)
    searched = [key for (key, _), total in zip(sizes, totals, strict=True) if total <= SEARCHED_RESOURCES]
    matches = Resource.objects.filter(inventory_page.matching(text), state__in=searched)
    found = list(matches.order_by("state", "sort_key").prefetch_related("state__project__organization")[: LISTED + 1])
    rows = [
        [
            cells.anchor(cells.url_of(each.state, q=each.address), cells.code(each.address)),
            cells.link(each.state),
            each.state.project,
        ]
        for each in found[:LISTED]
    ]
    notes = [f"The first {LISTED}. Add a word to narrow them."] * (len(found) > LISTED)
    notes += ["The largest states are searched only on their own pages."] * (len(searched) < len(sizes))
    return Table("Terraform resources", ["Address", "State", "Project"], rows, note=" ".join(notes))
