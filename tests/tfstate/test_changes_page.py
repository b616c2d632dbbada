import json

import pytest

from state.tfstate import comparing
from state.tfstate.comparing import SENSITIVE
from state.tfstate.models import State, Version
from tests.console.helpers import Person, url_of
from tests.support.http import data
from tests.tfstate.backend import document, ok, resource

PASSWORD = 'hunter2-"é<&'


@pytest.fixture
def admin(acme):
    return Person(acme.member("admin"))


def changes(person, **query):
    return person.get(url_of(State.objects.get(), "compare", **query))


def follow(person, page, word):
    return person.get(next(link for link in page.links if word in link))


def differences(before, after):
    found = comparing.compare(before, after, with_values=True).changes
    return {(change.address, each.path): (each.before, each.after) for change in found for each in change.differences}


@pytest.mark.parametrize("changed", [[0], [20], [39], [0, 39]])
def test_a_long_value_shows_where_it_changed(changed):
    def policy(action):
        statements = [{"Sid": f"é{n}", "Action": action if n in changed else "s3:List"} for n in range(40)]
        return document(policy={"text": json.dumps(statements)})

    [(before, after)] = differences(policy("s3:GetObject"), policy("s3:PutObject")).values()
    assert before.count("s3:GetObject") == after.count("s3:PutObject") == len(changed)
    assert max(len(before), len(after)) < 600


def secret_state(password):
    """As Terraform writes terraform_data, whose `output` repeats its sensitive `input` unmarked."""
    marks = [[{"type": "get_attr", "value": "input"}]]
    wrapped = {"value": password, "type": "string"}
    resources = [
        resource("db", {"attributes": {"input": wrapped, "output": wrapped}, "sensitive_attributes": marks}),
        resource("app", {"attributes": {"url": f"db://app:{password}@db", "env": json.dumps({"PASSWORD": password})}}),
        resource("plain", {"attributes": {"input": {"value": f"{len(str(password))} long", "type": "string"}}}),
    ]
    return json.dumps({"resources": resources}).encode()


@pytest.mark.parametrize("before", [None, secret_state("hunter1")])
def test_a_sensitive_value_is_masked_wherever_it_is_repeated(before):
    found = differences(before, secret_state(PASSWORD))
    assert "hunter" not in str(found)
    assert found["terraform_data.app", "url"] == (before and SENSITIVE, SENSITIVE)
    assert found["terraform_data.plain", "input.value"][1] == '"12 long"'
    assert before or found["terraform_data.plain", "input.type"][1] == '"string"'


def test_even_a_short_sensitive_value_is_masked_where_its_resource_mirrors_it():
    found = differences(secret_state(7), secret_state(8))
    assert found["terraform_data.db", "output"] == (SENSITIVE, SENSITIVE)


def test_every_change_can_be_reached(backend, admin):
    ok(backend.post(document(wide={"ports": list(range(600))}, **{f"r{n}": {} for n in range(600)})))
    first = changes(admin)
    assert "terraform_data.r599" not in first.text
    assert "terraform_data.r599" in follow(admin, first, "skip=500").text
    wide = follow(admin, first, "resource=")
    assert "ports[499]" in wide.text
    assert "ports[599]" in follow(admin, wide, "skip=500").text


def test_a_state_made_again_is_compared_with_nothing(backend, admin):
    ok(backend.post(document(1, old={})))
    assert backend.post(document(1, old={}, refused={})).status_code == 409
    ok(backend.send("DELETE"))
    ok(backend.post(document(1, "second", new={})))
    assert "terraform_data.old" not in changes(admin, version=3).text
    assert "1 removed" in changes(admin, version=3, base=1).text
    assert "1 unchanged" in changes(admin, version=2).text


def test_restore_shows_the_version_and_what_it_would_change(backend, admin):
    ok(backend.post(document(7, oven={"heat": "low"})))
    ok(backend.post(document(8, oven={"heat": "high"}, fridge={})))
    url = url_of(State.objects.get(), "restore", version=1)
    page = admin.get(url)
    for words in ("Serial 7", 'heat: "high" → "low"', "terraform_data.fridge ✕ removed"):
        assert words in page.text

    Version.objects.filter(number=2).update(ciphertext=b"damaged" * 9)
    page = admin.get(url)
    assert "cannot be read" in page.text
    assert "Version 1 is restored" in admin.submit(page).text


def test_storage_counts_every_version(acme, backend, admin):
    contents = [document(1), document(2, large={"text": "x" * 100_000}), document(1, refused={})]
    assert [backend.post(content).status_code for content in contents] == [200, 200, 409]
    usage = data(acme.api.get(f"{acme.org_path}/state/usage"))["usage"]
    assert usage["terraform"] == {"count": 3, "bytes": sum(map(len, contents))}
    assert "98.3 KiB 98.3 KiB" in admin.get("/admin/gc/storage/").text
