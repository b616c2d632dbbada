from orunbase.accounts.login import grants, sessions
from orunbase.accounts.models import Grant


def seed(tenant):
    """A member's login, and a request that nobody has answered."""
    host = f"{tenant.organization.slug}-laptop"
    sessions.begin(tenant.member(), host, "127.0.0.1")
    grants.start(Grant.Flow.DEVICE, host, "127.0.0.1")
    return {}
