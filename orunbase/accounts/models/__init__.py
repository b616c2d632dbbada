from orunbase.accounts.models import invitations, keys, logins
from orunbase.accounts.models.audit import AuditEntry
from orunbase.accounts.models.tenants import MAX_CLAIM_WAIT_SECONDS, Environment, Membership, Organization, Project
from orunbase.accounts.models.tokens import Token, TokenKind
from orunbase.accounts.models.users import User

__all__ = [
    "MAX_CLAIM_WAIT_SECONDS",
    "AuditEntry",
    "Environment",
    "Membership",
    "Organization",
    "Project",
    "Token",
    "TokenKind",
    "User",
    "invitations",
    "keys",
    "logins",
]
