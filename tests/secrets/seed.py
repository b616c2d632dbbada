from tests.secrets.helpers import Vault
from tests.support.http import data


def seed(tenant):
    slug = tenant.organization.slug
    Vault(tenant, "workspace").set(f"{slug}_SHARED", f"{slug}-secret-value", overridable=False)
    Vault(tenant, "project").set(f"{slug}_PROJECT", f"{slug}-secret-value")
    staging = Vault(tenant, "staging")
    secret = staging.set(f"{slug}_KEY", f"{slug}-secret-value")
    data(staging.post(f"/{secret}/rotate", value=f"{slug}-secret-value-2"))
    return {"secret_id": secret, "environment": tenant.project.environments.get(slug="staging").id}
