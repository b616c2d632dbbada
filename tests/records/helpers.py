"""The record protocol over HTTP."""

import json

CLAIM = "claims/acme/shop/7.json"


class Agent:
    def __init__(self, tenant, read=("",), write=("",), **options):
        self.token = tenant.key("", read_scopes=read, write_scopes=write, **options)
        self.api = tenant.connect(self.token)

    def get(self, path):
        return self.api.get(f"/v1/state/{path}")

    def put_raw(self, path, content, version=None):
        condition = {"If-None-Match": "*"} if version is None else {"If-Match": str(version)}
        return self.api.put(f"/v1/state/{path}", content=content, headers=condition)

    def put(self, path, data=None, version=None):
        return self.put_raw(path, json.dumps({"data": data}), version)

    def delete(self, path, version):
        return self.api.delete(f"/v1/state/{path}", headers={"If-Match": str(version)})

    def list(self, prefix, **params):
        return self.api.get("/v1/state", params={"prefix": prefix, **params})

    def paths(self, prefix, **params):
        return [entry["path"] for entry in ok(self.list(prefix, **params))["entries"]]


def ok(response, status=200):
    assert response.status_code == status, response.text
    return response.json()


def refusal(response):
    (code,) = response.json().values()
    assert response.json() == {"error": code}
    return response.status_code, code
