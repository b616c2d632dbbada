from tests.support.http import data, error


def at_organization(tenant, token=None):
    """A client below the organization's path, with an admin's key unless a token is given."""
    return tenant.connect(token or tenant.admin_key, tenant.org_path)


def as_person(tenant, user):
    return at_organization(tenant, tenant.access_token(user))


def invite(api, email, role="builder", **options):
    return data(api.post("/invitations", json={"email": email, "role": role}, **options), 201)


def bad_fields(response):
    return list(error(response, 422, "validation_failed")["details"]["fields"])
