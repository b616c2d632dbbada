"""Requests and documents like Terraform's."""

import json

from orunbase.accounts.models import AuditEntry
from state.tfstate import indexing
from state.tfstate.models import Version


def resource(name, *instances, **fields):
    return {"mode": "managed", "type": "terraform_data", "name": name, "instances": list(instances), **fields}


def document(serial=1, lineage="first", **attributes):
    """A state with one resource for each keyword, whose value is its attributes."""
    resources = [resource(name, {"attributes": values}) for name, values in attributes.items()]
    state = {"version": 4, "serial": serial, "lineage": lineage, "outputs": {}, "resources": resources}
    return json.dumps(state, indent=2).encode() + b"\n"


def lock_json(lock_id="a", **fields):
    info = {"ID": lock_id, "Operation": "OperationTypeApply", "Info": "", "Who": "runner@ci", "Version": "1.11.4"}
    return json.dumps({**info, "Created": "2026-06-20T12:00:00Z", "Path": "", **fields}).encode()


class Backend:
    def __init__(self, tenant, token=None, name="network/staging", base=None):
        self.api = tenant.connect()
        self.api.auth = ("orun", token or tenant.admin_key)
        self.path = f"{base or tenant.state_path}/tfstate/{name}"

    def send(self, method, content=b"", lock_id=None, **options):
        params = None if lock_id is None else {"ID": lock_id}
        return self.api.request(method, self.path, content=content, params=params, **options)

    def get(self):
        return self.send("GET")

    def post(self, content, lock_id=None, **options):
        return self.send("POST", content, lock_id, **options)

    def lock(self, lock_id="a", **fields):
        return self.send("LOCK", lock_json(lock_id, **fields))

    def unlock(self, lock_id="a", **fields):
        return self.send("UNLOCK", lock_json(lock_id, **fields))


def ok(response):
    assert response.status_code == 200, response.text
    return response.content


def index_all():
    while indexing.index_next():
        pass


def history():
    return list(Version.objects.order_by("number").values_list("number", "rejection"))


def audited():
    entries = AuditEntry.objects.filter(action__startswith="tfstate.").order_by("id")
    return [(entry.action.removeprefix("tfstate."), entry.details) for entry in entries]
