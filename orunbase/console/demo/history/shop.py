"""The shop's components, as its catalog describes them, and its secrets."""

import json
from collections.abc import Mapping
from typing import Any

from catalog import heads
from orunbase.accounts.access import Access
from orunbase.accounts.models import Project
from state.objects import store
from state.objects.formats import digest_of
from state.secrets import managing
from state.secrets.rungs import Rung
from state.usage import quotas

REPOSITORY = "demo/shop"
REMOTE = f"https://git.example.com/{REPOSITORY}"
PLACEHOLDER = "demo-value-that-opens-nothing"
SECRET_OF_JOB = {"build": "DEMO_REGISTRY_TOKEN", "ship": "DEMO_DATABASE_URL"}
INFRASTRUCTURE, SERVICES = ("network", "database"), ("recipes", "orders", "mailer", "shopfront")
# Each one's team, language, purpose and dependencies.
_COMPONENTS = {
    "network": ("platform", "HCL", "The subnets, the load balancer and the shop's domain.", ()),
    "database": ("platform", "HCL", "PostgreSQL, its replica and its backups.", ("network",)),
    "recipes": ("kitchen", "TypeScript", "What is baked, from what, and with which allergens.", ("database",)),
    "orders": ("checkout", "TypeScript", "Baskets, payments, refunds and pickup slots.", ("database", "recipes")),
    "mailer": ("checkout", "TypeScript", "Sends receipts and reminders.", ("network", "orders")),
    "shopfront": ("web", "TypeScript", "The site where customers order.", ("orders", "recipes")),
}


def put(access: Access, project: Project, kind: str, content: bytes) -> str:
    quotas.admit_object(project, len(content))
    return store.put(access, project, digest_of(content), kind, content)[0].digest


def set_secrets(access: Access, project: Project) -> None:
    managing.create(access, Rung(project.organization, project), key=SECRET_OF_JOB["build"], value=PLACEHOLDER)
    for environment in project.environments.all():
        rung = Rung(project.organization, project, environment)
        managing.create(access, rung, key=SECRET_OF_JOB["ship"], value=PLACEHOLDER)


def publish_catalog(access: Access, project: Project, commit: str) -> None:
    def framed(kind: str, body: bytes) -> str:
        return put(access, project, kind, b"%b %d\0%b" % (kind.encode(), len(body), body))

    def tree(kind: str, digests: Mapping[str, str]) -> str:
        return framed("tree", "".join(f"{kind} {name}\0{digests[name][7:]}" for name in sorted(digests)).encode())

    docs = {name: framed("blob", _readme(name).encode()) for name in _COMPONENTS}
    files = {f"{name}.json": framed("blob", json.dumps(_manifest(name, doc)).encode()) for name, doc in docs.items()}
    root = tree("tree", {"components": tree("blob", files), "docs": tree("blob", docs)})
    heads.advance(access, project, digest=root, commit=commit)


def _readme(name: str) -> str:
    team, _, purpose, _ = _COMPONENTS[name]
    deploying = (
        f"A merge to `main` deploys it. To try a change first:\n\n```sh\norun run --env dev --component {name}\n```"
    )
    return f"# {name.title()}\n\n{purpose} The {team} team looks after it.\n\n## Deploying\n\n{deploying}\n"


def _manifest(name: str, doc: str) -> dict[str, Any]:
    team, language, purpose, needs = _COMPONENTS[name]
    tags = ["terraform" if name in INFRASTRUCTURE else "service"]
    return {
        "kind": "ComponentManifest",
        "identity": {"componentKey": f"{REPOSITORY}/{name}", "name": name},
        "ownership": {"owner": f"group:{team}"},
        "spec": {
            "description": purpose,
            "language": language,
            "lifecycle": "production",
            "system": "shop",
            "tags": tags,
        },
        "relations": [{"type": "dependsOn", "to": f"{REPOSITORY}/{each}", "toKind": "Component"} for each in needs],
        "docs": {"overview": {"path": f"{name}/README.md", "digest": doc}},
    }
