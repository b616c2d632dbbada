from tests.catalog.helpers import component, doc, entity, publish, snapshot


def seed(tenant):
    slug = tenant.organization.slug
    text = f"# About {slug}\n"
    uses = [{"type": "dependsOn", "to": f"default/shop/{slug}-db", "toKind": "Component"}]
    folder = snapshot(
        component(f"{slug}-api", ownership={"owner": f"group:{slug}"}, relations=uses, docs={"overview": doc(text)}),
        component(f"{slug}-db"),
        entity("Repo", slug, metadata={"displayName": slug.title()}, docs={"overview": doc(text)}),
        entity("System", f"{slug}-nameless", identity={}),
        docs=[text],
    )
    publish(tenant.state, folder, commit=f"{slug}c0ffee")
    publish(tenant.state, folder, environment="staging")
    return {"project_id": tenant.project.id}
