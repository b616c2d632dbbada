from tests.links import github


def seed(tenant):
    """A link with a webhook secret and a trigger."""
    name = f"{tenant.organization.slug}/{tenant.project.slug}"
    link = github.link(tenant, f"https://github.com/{name}", projectSlug=tenant.project.slug, providerRepoId="4711")
    assert github.Webhook(tenant, link).records(github.push(repository={"id": 4711, "full_name": name}))
    return {"link_id": link["id"]}
