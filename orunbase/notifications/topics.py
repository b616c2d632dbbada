"""Who is told of what, by mail. Only members who can sign in and who see the event's project are."""

from collections.abc import Callable, Collection
from typing import NamedTuple

from orunbase.accounts import policy, project_roles
from orunbase.accounts.access import Actor
from orunbase.accounts.models import AuditEntry, Membership, User
from orunbase.accounts.policy import Role
from orunbase.notifications import events
from orunbase.outbox import event_types
from state.deployments import approvals, ci_accounts, rules
from state.deployments.models import CiAccount

People = dict[User, str]  # each with their role


def people_at(event: AuditEntry, **among: str) -> People:
    if event.project:
        return project_roles.people_in(event.project, **among)
    members = Membership.objects.filter(organization=event.organization, user__is_active=True, **among)
    return {each.user: each.role for each in members.select_related("user")}


def _approvers(event: AuditEntry, people: People) -> Collection[User]:
    """Also one who must first have a CI account recorded, which the page tells them, or nobody might hear of it."""
    deployment = events.deployment_of(event)
    protection = deployment and rules.protection_of(deployment.project, deployment.environment)
    if not (deployment and protection):
        return []
    spared = {each.actor_id for each in approvals.counting(protection, deployment, event.created_at)}
    spared |= {user.id for user in ([] if protection.allow_self_approval else _starters(event, people))}
    named = [user for user, role in people.items() if approvals.is_approver(protection, Actor.of(user), role)]
    return [user for user in named if user.id not in spared]


def _starters(event: AuditEntry, people: People) -> Collection[User]:
    """Whoever started the run, or set its pipeline off. They are not told of what they did themselves."""
    run = events.run_of(event)
    deployment = None if run else events.deployment_of(event)
    ids = {run and run.creator_id, deployment and deployment.starter_id}
    if (started := run or deployment) and started.pipeline:
        accounts = CiAccount.objects.filter(membership__organization=event.organization).select_related("membership")
        ids |= {each.membership.user_id for each in accounts if ci_accounts.set_off(each, started.pipeline)}
    if event.action in (events.APPROVED, events.REJECTED):
        ids.discard(event.actor_id)
    return [user for user in people if user.id in ids]


def _owners(event: AuditEntry, people: People) -> Collection[User]:
    """An organization that was made by a command may have no owner. Operators stand in."""
    owners = [user for user, role in people.items() if role == Role.OWNER]
    return owners or list(User.objects.filter(is_operator=True, is_active=True))


def _admins(event: AuditEntry, people: People) -> Collection[User]:
    return [user for user, role in people.items() if policy.allows(role, "audit.read")]


def _everyone(event: AuditEntry, people: People) -> Collection[User]:
    return people


class Topic(NamedTuple):
    label: str
    types: tuple[str, ...]
    audience: Callable[[AuditEntry, People], Collection[User]]
    is_default: bool = True


TOPICS = {
    "approvals": Topic("A deployment waits for my approval", (events.WAITS,), _approvers),
    "decisions": Topic("My deployment is approved or rejected", (events.APPROVED, events.REJECTED), _starters),
    "own_failures": Topic("My run fails", (events.RUN_FAILED,), _starters),
    "all_failures": Topic("Any run fails, in a project that I see", (events.RUN_FAILED,), _everyone, False),
    "deployments": Topic("Any deployment succeeds, in a project that I see", (events.DEPLOYED,), _everyone, False),
    "reveals": Topic("A secret is revealed, where I am an owner", (events.REVEALED,), _owners),
    "bypasses": Topic("A protection is bypassed, where I am an owner", (events.BYPASSED,), _owners),
    "locks": Topic("A dead job holds a Terraform lock, where I am an admin", (events.DEAD_LOCK,), _admins),
    "reminders": Topic("A key or a secret needs renewing, where I am an admin", events.REMINDERS, _admins),
    "webhooks": Topic("A webhook is disabled, where I am an admin", (event_types.DISABLED,), _admins),
}
