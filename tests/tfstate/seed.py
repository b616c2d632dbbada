from tests.tfstate.backend import Backend, document, index_all, ok


def seed(tenant):
    """A locked state with a version in its row, one in the blob store and a rejected one."""
    slug = tenant.organization.slug
    name = f"{slug}-network/{slug}-staging"
    backend = Backend(tenant, name=name)
    lineage = f"{slug}-lineage"
    ok(backend.post(document(1, lineage, **{f"{slug}_vpc": {"password": f"{slug}-state-content"}})))
    ok(backend.post(document(2, lineage, **{f"{slug}_vpc": {"password": f"{slug}-state-content" * 5000}})))
    index_all()
    ok(backend.lock(f"{slug}-lock", Who=f"{slug}@ci"))
    assert backend.post(document(3, lineage)).status_code == 423
    return {"tfstate_name": name}
