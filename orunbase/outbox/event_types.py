"""An event's type is its audit entry's action. A subscription names a type, PREFIX.* or *."""

import difflib

from orunbase.core import errors

TESTED, DISABLED = "webhook.tested", "webhook.disabled"
# No subscription gets these. A test goes to its own endpoint alone.
NEVER_MATCHED = (TESTED, DISABLED)

# All that an organization's audit trail can hold. Any test that writes another fails.
_HAPPENINGS = {
    "api_key": "created expiring revoked unused",
    "catalog.head": "advanced",
    "deployment": "approved canceled failed rejected succeeded superseded waiting",
    "environment": "archived created protected protection_changed restored unprotected",
    "group_mapping": "changed created deleted",
    "link": "created identified removed renamed webhook_secret_replaced",
    "mail": "resent",
    "member": "added ci_account_set invitation_withdrawn invited kept_as_last_owner project_role_given "
    "project_role_removed removed role_changed signed_out",
    "organization": "checklist_hidden created quotas_set renamed retention_set sign_in_rules_set",
    "project": "archived ci_settings_changed claim_wait_set created renamed restored restricted unrestricted",
    "records": "imported",
    "secret": "created output_written overdue refused revealed revoked rotated rotation_policy_set served synced",
    "secret.policy": "deleted updated",
    "state": "gc.collected job.failed memo.cleared",
    "state.run": "canceled completed created failed",
    "tfstate": "deleted downloaded force_unlocked lock_dead overwritten protection_bypassed restored write_rejected",
    "trust_rule": "created deleted",
    "webhook": "changed created deleted disabled enabled replayed secret_rotated subscribed subscription_changed "
    "tested unsubscribed",
    "workflow": "signed_in",
}
KNOWN = [f"{subject}.{each}" for subject, happenings in _HAPPENINGS.items() for each in happenings.split()]
_SENT = [each for each in KNOWN if each not in NEVER_MATCHED]
_PREFIXES = {f"{each[:dot]}.*" for each in _SENT for dot, sign in enumerate(each) if sign == "."}
_PATTERNS = {"*", *_PREFIXES, *_SENT}
_LONGEST = 64


def checked(typed: str, field: str = "eventType") -> str:
    pattern = typed.strip().lower()
    if pattern.startswith(("run.", "job.")):  # `orun mcp` suggests run.completed
        pattern = f"state.{pattern}"
    if pattern not in _PATTERNS:  # or a slip of the pen would be waited on for ever
        alike = difflib.get_close_matches(pattern[:_LONGEST], _PATTERNS, 1)
        rule = "Must be a type that this server sends, such as state.run.failed, a prefix such as deployment.*, or *."
        raise errors.invalid(field, f"{rule} Did you mean {alike[0]}?" if alike else rule)
    return pattern


def matches(pattern: str, event_type: str) -> bool:
    is_named = event_type.startswith(pattern[:-1]) if pattern.endswith("*") else event_type == pattern
    return is_named and event_type not in NEVER_MATCHED
