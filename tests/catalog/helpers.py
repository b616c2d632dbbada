"""Making and publishing snapshots. `api` is a client at a project's /state."""

import json

from tests.objects.helpers import blob, digest_of, put_object, tree
from tests.support.http import data


def component(name, **blocks):
    return {"kind": "ComponentManifest", "identity": {"componentKey": f"default/shop/{name}", "name": name}, **blocks}


def entity(kind, name, **blocks):
    return {"kind": kind, "identity": {"entityKey": f"default/shop/{name}", "kind": kind, "name": name}, **blocks}


def doc(text, path="README.md", **fields):
    """An entry of `docs`, for a text that the snapshot's `docs` folder holds."""
    return {"path": path, "digest": digest_of(blob(text.encode())), **fields}


class Folder(dict):
    """From names to folders, framed bytes, or documents to frame as JSON."""

    def objects(self):
        """All that it holds, and itself last."""
        below, entries = [], {}
        for name, value in self.items():
            if isinstance(value, Folder):
                below += value.objects()
            else:
                below.append(value if isinstance(value, bytes) else blob(json.dumps(value).encode()))
            entries[name] = below[-1]
        return [*below, tree(entries)]


def snapshot(*documents, docs=()):
    root = Folder(components=Folder(), entities=Folder(), docs=Folder())
    for index, document in enumerate(documents):
        kind = document["kind"]
        folder = root["components"] if kind == "ComponentManifest" else root["entities"].setdefault(kind, Folder())
        folder[f"{index:06}.json"] = document
    root["docs"] |= {digest_of(blob(text.encode()))[7:47]: blob(text.encode()) for text in docs}
    return root


def upload(api, folder):
    """As the CLI does, only what is missing. Returns the root's digest."""
    objects = {digest_of(content): content for content in folder.objects()}
    for digest in data(api.post("/objects/missing", json={"digests": list(objects)}))["missing"]:
        put_object(api, objects[digest])
    return digest_of(folder.objects()[-1])


def advance(api, digest, **fields):
    return api.put("/catalog/head", json={"digest": digest, **fields})


def publish(api, folder, **fields):
    return data(advance(api, upload(api, folder), **fields))


def listed(tenant, what="entities", api=None, **params):
    """Every page of one of the organization's lists."""
    rows = []
    while True:
        response = (api or tenant.api).get(f"{tenant.org_path}/catalog/{what}", params=params)
        rows += data(response)[what]
        if not (cursor := response.json()["meta"]["cursor"]):
            return rows
        params["cursor"] = cursor


def names(tenant, **params):
    return [row["name"] for row in listed(tenant, **params)]


def facet_of(tenant):
    return data(tenant.api.get(f"{tenant.org_path}/repo-facets/{tenant.project.id}"))["repoFacet"]
