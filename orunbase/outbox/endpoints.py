"""Making and changing endpoints."""

from collections import defaultdict
from dataclasses import replace
from typing import Any

from django.db import transaction

from orunbase.accounts import audit, organizations, slugs
from orunbase.accounts.access import SERVER, Access
from orunbase.accounts.models import AuditEntry, Project
from orunbase.core import clock, errors
from orunbase.core.text import UNSTORABLE
from orunbase.outbox import credentials, event_types, formats, guard
from orunbase.outbox.credentials import Credentials
from orunbase.outbox.models import Delivery, Endpoint, Status

# Reading needs it too, as a URL is often a credential.
MANAGE = "webhook.manage"
MAX_ENDPOINTS = 100  # of an organization
MAX_TEXT = 500
MAX_FAILURES, REPEATED_FAILURES = 5, "repeated_delivery_failures"
REMOVED_PER_BATCH = 500


def no_endpoint() -> errors.ApiError:
    return errors.not_found("There is no such webhook endpoint.")


def _require(access: Access, project: Project | None) -> None:
    if project:
        access.require(MANAGE, project)
    else:
        access.require_everywhere(MANAGE)


def lock(access: Access, endpoint: Endpoint) -> None:
    """Check the caller, take the row until the transaction ends, and read it again."""
    _require(access, endpoint.project)
    try:
        endpoint.refresh_from_db(from_queryset=Endpoint.objects.filter(deleted_at=None).select_for_update(no_key=True))
    except Endpoint.DoesNotExist:
        raise no_endpoint() from None


def record(access: Access, action: str, endpoint: Endpoint, **details: Any) -> AuditEntry:
    details["id"] = endpoint.id
    entry = audit.entry(access.actor, access.organization, action, str(endpoint), endpoint.project, **details)
    entry.save()
    return entry


def _save(endpoint: Endpoint) -> None:
    endpoint.updated_at = clock.now()
    endpoint.save()


def _checked_text(text: str, field: str) -> str:
    if len(text := text.strip()) > MAX_TEXT or UNSTORABLE.search(text):
        raise errors.invalid(field, f"Must be at most {MAX_TEXT} characters of text.")
    return text


def _checked(field: str, value: str) -> str:
    if field == "name":
        return value.strip() and slugs.checked_name(value)
    if field == "format" and value not in formats.known:
        raise errors.invalid(field, f"Must be one of: {', '.join(formats.known)}.")
    return _checked_text(value, field)


@transaction.atomic
def create(access: Access, project: Project | None = None, *, url: str, **fields: str) -> Endpoint:
    """`fields` may give its name, description and format."""
    _require(access, project)
    checked = {field: _checked(field, value) for field, value in fields.items()}
    endpoint = Endpoint(organization=access.organization, project=project, **checked)
    credentials.seal(endpoint, Credentials(guard.checked_url(url), credentials.new_secret()))
    organizations.lock(access.organization.id)
    if access.organization.webhook_endpoints.filter(deleted_at=None).count() >= MAX_ENDPOINTS:
        raise errors.conflict(f"An organization has at most {MAX_ENDPOINTS} webhook endpoints. Delete one first.")
    endpoint.save(force_insert=True)
    record(access, "webhook.created", endpoint, format=endpoint.format)
    return endpoint


@transaction.atomic
def update(access: Access, endpoint: Endpoint, *, url: str | None = None, **fields: str) -> None:
    lock(access, endpoint)
    checked = {field: _checked(field, value) for field, value in fields.items()}
    changed = [field for field, value in checked.items() if value != getattr(endpoint, field)]
    if url is not None and (url := guard.checked_url(url)) != (held := credentials.of(endpoint)).url:
        credentials.seal(endpoint, replace(held, url=url))
        changed.append("url")
        endpoint.failures = 0
    if changed:
        vars(endpoint).update(checked)
        _save(endpoint)
        record(access, "webhook.changed", endpoint, changed=sorted(changed))


@transaction.atomic
def rotate_secret(access: Access, endpoint: Endpoint) -> str:
    lock(access, endpoint)
    held, secret = credentials.of(endpoint), credentials.new_secret()
    credentials.seal(endpoint, replace(held, secret=secret, previous_secret=held.secret))
    endpoint.secret_version, endpoint.secret_rotated_at = endpoint.secret_version + 1, clock.now()
    _save(endpoint)
    record(access, "webhook.secret_rotated", endpoint, version=endpoint.secret_version)
    return secret


@transaction.atomic
def disable(access: Access, endpoint: Endpoint, reason: str = "") -> None:
    """Events from now on are not kept for it, and its waiting deliveries fail as they fall due."""
    lock(access, endpoint)
    if endpoint.disabled_at:
        raise errors.not_found("This webhook endpoint is already disabled.")
    endpoint.disabled_at, endpoint.disabled_reason = clock.now(), _checked_text(reason, "reason")
    _save(endpoint)
    record(access, event_types.DISABLED, endpoint, reason=endpoint.disabled_reason)


@transaction.atomic
def enable(access: Access, endpoint: Endpoint) -> None:
    lock(access, endpoint)
    if not endpoint.disabled_at:
        raise errors.not_found("This webhook endpoint is already active.")
    endpoint.disabled_at, endpoint.disabled_reason, endpoint.failures = None, "", 0
    _save(endpoint)
    record(access, "webhook.enabled", endpoint)


def count_endings(tried: list[tuple[Delivery, str]]) -> None:
    """Takes deliveries with their new statuses, and disables the endpoints of too many that have failed in a row."""
    ended = defaultdict(list)
    for delivery, status in tried:
        if status == Status.SUCCESS or (status == Status.FAILED and delivery.event_type != event_types.TESTED):
            ended[delivery.endpoint_id].append(status)
    for endpoint_id, statuses in sorted(ended.items()):
        active = Endpoint.objects.filter(pk=endpoint_id, disabled_at=None)
        if Status.SUCCESS in statuses:
            active.exclude(failures=0).update(failures=0)
        elif endpoint := active.select_for_update(no_key=True).first():
            endpoint.failures += len(statuses)
            endpoint.save(update_fields=["failures"])
            if endpoint.failures >= MAX_FAILURES:
                server = replace(Access.of_command_line(endpoint.organization), actor=SERVER)
                disable(server, endpoint, REPEATED_FAILURES)


@transaction.atomic
def delete(access: Access, endpoint: Endpoint) -> None:
    """Its URL and secrets go at once. Its deliveries may be many, so `remove_deleted` takes them."""
    lock(access, endpoint)
    endpoint.subscriptions.all().delete()
    endpoint.sealed, endpoint.deleted_at, endpoint.disabled_at = b"", clock.now(), clock.now()
    _save(endpoint)
    record(access, "webhook.deleted", endpoint)


def remove_deleted() -> bool:
    if (endpoint := Endpoint.objects.exclude(deleted_at=None).first()) is None:
        return False
    with transaction.atomic():
        batch = list(endpoint.deliveries.values_list("pk", flat=True)[:REMOVED_PER_BATCH])
        (Delivery.objects.filter(pk__in=batch) if batch else endpoint).delete()
    return True
