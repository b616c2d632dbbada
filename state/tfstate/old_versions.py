"""Removing the versions that were replaced before their organization's retention began.

The version that Terraform read at that moment stays, with all that follow. So a state can be put back to how it was at
any time since, and its current version never goes.
"""

from datetime import datetime

from django.db import transaction
from django.db.models import OuterRef, Subquery

from orunbase.accounts import retention
from state.objects import blobs
from state.tfstate.models import State, Version

STATES_PER_BATCH = 10
VERSIONS_PER_BATCH = 50  # of each, and each with up to 64 KiB in its row


def remove_some() -> bool:
    """Do one small batch, and say whether there was anything to do."""
    later = Version.objects.filter(state=OuterRef("pk"), number__gt=OuterRef("first_number"), rejection="")
    states = State.objects.alias(first_replaced_at=Subquery(later.order_by("number").values("created_at")[:1]))
    for organization, cutoff in retention.cutoffs(retention.TFSTATE):
        due = states.filter(project__organization=organization, first_replaced_at__lt=cutoff)
        if [key for key in due.values_list("pk", flat=True)[:STATES_PER_BATCH] if _remove_oldest(key, cutoff)]:
            return True
    return False


@transaction.atomic
def _remove_oldest(state_key: int, cutoff: datetime) -> bool:
    if (state := State.objects.select_for_update(no_key=True).filter(pk=state_key).first()) is None:
        return False
    accepted = state.versions.filter(number__gt=state.first_number, rejection="").order_by("number")
    replacing = accepted.values_list("number", "created_at")[:VERSIONS_PER_BATCH]
    if not (early := [number for number, created_at in replacing if created_at < cutoff]):
        return False
    state.first_number = min(max(early), state.first_number + VERSIONS_PER_BATCH)
    state.save(update_fields=["first_number"])
    replaced = state.versions.filter(number__lt=state.first_number)
    blobs.discard(replaced.values_list("blob", flat=True))
    replaced.only("pk").delete()
    return True
