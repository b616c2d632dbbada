"""Who may use the state of a protected environment. Where there is no protection, these checks add nothing."""

from datetime import timedelta

from orunbase.accounts import audit
from orunbase.accounts.access import Access
from orunbase.core import clock, errors
from state.deployments import protecting, rules
from state.deployments.models import Protection
from state.deployments.rules import ADMITTED, PLAN, PREVIEW
from state.deployments.starters import Starter
from state.runs.models import Job, JobStatus
from state.tfstate.models import State
from state.tfstate.states import READ_CONTENT, Address

REASON = "protected-environment"
# A lock's `locked_as` is its job's admission, or this for an admin, or empty if nothing was protected then.
BYPASS = "bypass"
# So that an apply which outlasts its lease can still save what it built.
LOCKER_MAY_FINISH = timedelta(hours=24)


def _protection(address: Address) -> Protection | None:
    return rules.protection_of(address.project, address.environment)


def _admissions(access: Access, protection: Protection, component: str | None = None) -> set[str]:
    """Those of the caller's live leases in the environment."""
    return _admissions_of(access.actor.id, Starter.of(access).key, protection, component)


def _admissions_of(actor_id: str, starter_key: str, protection: Protection, component: str | None) -> set[str]:
    leased = Job.objects.filter(status=JobStatus.CLAIMED, run__project=protection.project_id, holder_id=actor_id)
    own = leased.filter(run__starter_key=starter_key) | leased.filter(admission=PREVIEW)
    return {
        admission
        for environment, its_component, admission in own.values_list("environment", "component", "admission")
        if rules.slug_of(environment) == protection.environment and component in (None, its_component)
    }


def _refusal(protection: Protection, rule: str) -> errors.ApiError:
    return errors.forbidden(f"{protection} is protected, so {rule}. Admins may too.", reason=REASON)


def may_read(access: Access, address: Address) -> bool:
    return access.allows(READ_CONTENT) and protection_lets_read(access, address)


def protection_lets_read(access: Access, address: Address) -> bool:
    protection = _protection(address)
    if protection is None or access.allows(protecting.WRITE):
        return True
    return any(rules.may_read_state(protection, admission) for admission in _admissions(access, protection))


def require_read(access: Access, address: Address) -> None:
    """The protection's part alone. It covers outputs too, as nothing makes an author mark a secret as sensitive."""
    if not protection_lets_read(access, address):
        message = (
            f"{address.environment} is protected, so only its admitted jobs, its plan jobs and admins read its state."
        )
        raise errors.forbidden(message, reason=REASON)


def lock_standing(access: Access, address: Address) -> str:
    """What the caller takes a lock as, if they may."""
    if (protection := _protection(address)) is None:
        return ""
    held = _admissions(access, protection, address.component)
    for admission in (ADMITTED, PLAN, PREVIEW):
        if admission in held and rules.may_read_state(protection, admission):
            return admission
    if access.allows(protecting.WRITE):
        return BYPASS
    raise _refusal(protection, f"only a job of {address.component} that may read its state there may lock it")


def lock_gives_way(access: Access, address: Address, state: State) -> bool:
    """A preview's lock does to a deployment's job, and so does a plan job's once that job has ended.

    Neither can lead to a write. Otherwise a builder could hold deploys up, by a pull request or by canceling a plan.
    """
    if state.locked_as not in (PREVIEW, PLAN) or (protection := _protection(address)) is None:
        return False
    if not _admissions(access, protection, address.component) & {ADMITTED, PLAN}:
        return False
    lockers = _admissions_of(state.locker_id, state.locker_key, protection, address.component)
    return state.locked_as == PREVIEW or not lockers & {ADMITTED, PLAN}


def took_lock(access: Access, state: State) -> bool:
    if state.locker_key:
        return state.locker_key == Starter.of(access).key
    # Release 0.1.0 kept no key. A workflow's actor is only its link, so there the token must be the same.
    return (
        state.locker_token_id == access.token_id
        if access.actor.kind == "workflow"
        else state.locker_id == access.actor.id
    )


def _may_finish(access: Access, state: State | None, lock_id: str) -> bool:
    if not (state and state.locked_at and state.lock_id == lock_id and state.locked_as in ("", ADMITTED)):
        return False
    return clock.now() - state.locked_at < LOCKER_MAY_FINISH and took_lock(access, state)


def would_bypass(access: Access, address: Address) -> bool:
    """Whether a change by the caller passes by the protection, as only an admin's may."""
    protection = _protection(address)
    return protection is not None and ADMITTED not in _admissions(access, protection, address.component)


def may_change(access: Access, address: Address) -> bool:
    return access.allows(protecting.WRITE) or not would_bypass(access, address)


def require_change(access: Access, address: Address, what: str, state: State | None = None, lock_id: str = "") -> None:
    """Call it in the change's transaction, as it audits an admin's bypass. A write gives its `state` and `lock_id`."""
    protection = _protection(address)
    if protection is None or ADMITTED in _admissions(access, protection, address.component):
        return
    if _may_finish(access, state, lock_id):
        return
    if not access.allows(protecting.WRITE):
        raise _refusal(protection, f"only an admitted job of {address.component} may change its state there")
    audit.record(access, "tfstate.protection_bypassed", str(address), address.project, change=what)
