from orunbase.accounts import invitations


def seed(tenant):
    invitations.create(tenant.access, f"newcomer@{tenant.organization.slug}.example.com", "viewer")
    return {}
