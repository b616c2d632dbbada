"""The allowance for a token that expires during an apply, as Terraform cannot renew its password."""

from datetime import timedelta

from orunbase.accounts.authentication import Caller
from orunbase.accounts.models import TokenKind
from orunbase.core import clock
from state.runs.models import Job, JobStatus
from state.tfstate.states import Address

GRACE = timedelta(hours=24)


def covers(caller: Caller, address: Address) -> bool:
    """Whether this expired token is still in the middle of work that it began while it was valid."""
    token = caller.token
    if token.kind == TokenKind.API_KEY or token.expires_at is None or token.expires_at + GRACE <= clock.now():
        return False
    held_jobs = Job.objects.filter(status=JobStatus.CLAIMED, holder_id=caller.actor.id, run__project=address.project)
    return (
        address.rows().filter(locker_token_id=token.id).exists()
        or held_jobs.filter(started_at__lt=token.expires_at).exists()
    )
