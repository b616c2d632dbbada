"""What a state holds, on its page, and the indexing behind that."""

import json
import re
import tracemalloc
from datetime import timedelta
from html import unescape

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from orunbase.core import clock
from orunbase.core.errors import ApiError
from orunbase.core.units import MIB
from state.tfstate import indexing, inventory_page, structure, surveying
from state.tfstate.models import UNINDEXED, Inventory, Resource, State, Version
from tests.console.helpers import Person, url_of
from tests.environments.helpers import protect
from tests.tfstate.backend import Backend, document, index_all, ok, resource

PASSWORD = "hunter2-é"
MARKS = [[{"type": "get_attr", "value": "login"}]]
DATABASE = 'module.db["eu"].terraform_data.main'


def state_of(*resources, serial=1, **outputs):
    return json.dumps({"version": 4, "serial": serial, "lineage": "a", "resources": resources, "outputs": outputs})


def bakery():
    database = {"login": PASSWORD, "url": f"db://app:{PASSWORD}@db", "api_token": "unmarked", "size": "vast"}
    return state_of(
        resource("zone", {"attributes": {}}, mode="data"),
        resource("oven", *({"index_key": n, "attributes": {"heat": f"mark {n}"}} for n in (10, 2))),
        resource("van", {"status": "tainted"}, {"deposed": "00ab"}),
        resource(
            "main",
            {"attributes": database, "sensitive_attributes": MARKS, "dependencies": ["terraform_data.oven"]},
            module='module.db["eu"]',
            provider='provider["terraform.io/builtin/terraform"]',
        ),
        host={"value": "db.internal", "type": "string"},
        pin={"value": 77, "type": "number", "sensitive": True},
        echo={"value": f"is {PASSWORD}", "type": "string"},
        admin_password={"value": "forgot to mark", "type": "string"},
        settings={"value": {"port": 1, "password": "forgot too"}, "type": "dynamic"},
    )


@pytest.fixture
def builder(acme):
    return Person(acme.member("builder"))


def page_of(person, page="", status=200, **query):
    return person.get(url_of(State.objects.get(), page, **query), status)


def listed(page):
    found = re.findall("<li>.*?<code>(.*?)</code>", page.source)
    return [unescape(re.sub("<[^>]+>", "", each)) for each in found]


def addresses():
    return list(Resource.objects.order_by("sort_key").values_list("address", flat=True))


def test_resources_are_listed_by_module_and_found_by_any_part(backend, builder):
    ok(backend.post(bakery()))
    page = page_of(builder)
    names = ["oven[2]", "oven[10]", "van", "van (deposed 00ab)", "main"]
    assert listed(page) == ["data.terraform_data.zone", *(f"terraform_data.{name}" for name in names)]
    assert "5 resources ! 1 tainted 1 data source, 1 module, 5 outputs" in page.text
    assert 'All modules 6 root 5 module.db["eu"] 1' in page.text
    for typed in (DATABASE, "module.db.terraform_data.main", " MAIN  db ", "'module.db[\\\"eu\\\"]'"):
        assert listed(page_of(builder, q=typed)) == ["terraform_data.main"], typed
    assert listed(page_of(builder, module='module.db["eu"]')) == ["terraform_data.main"]
    assert len(listed(page_of(builder, module="root"))) == 5
    assert "db.internal" in page_of(builder, q="HOST").text
    for value in ("vast", "db.internal", "*", "%", "o_en"):
        found = page_of(builder, q=value).text
        assert ("No resource matches" in found, "Outputs" in found) == (True, False)


def test_every_resource_can_be_reached(backend, builder, monkeypatch):
    monkeypatch.setattr(inventory_page, "LISTED_RESOURCES", 4)
    ok(backend.post(state_of(resource("a", *({"index_key": n} for n in range(11))), resource("b", {}))))
    pages = [page_of(builder, q=".a[")]
    while later := [link for link in pages[-1].links if "after=" in link]:
        pages.append(builder.get(later[0]))
    assert [name for page in pages for name in listed(page)] == [f"terraform_data.a[{n}]" for n in range(11)]
    page_of(builder, status=404, after="nonsense")


def test_secrets_are_masked_whether_marked_repeated_or_named(backend, builder):
    ok(backend.post(bakery()))
    page, opened = page_of(builder), page_of(builder, "resource", address=DATABASE)
    assert opened.url in page.links
    assert 'host "db.internal" pin ⊘ sensitive' in page.text
    assert page.text.count("is not marked sensitive") == 3
    assert 'login ⊘ sensitive url ⊘ sensitive api_token ⊘ sensitive size "vast" Depends on' in opened.text
    assert not re.search("hunter2|forgot|unmarked", page.source + opened.source)
    page_of(builder, "resource", 404, address="terraform_data.none")


def test_a_secret_that_an_outputs_cut_would_split_is_masked(backend, builder):
    long = {"value": "x" * (surveying.MAX_OUTPUT_BYTES - 7) + PASSWORD}
    ok(backend.post(state_of(long=long, pin={"value": PASSWORD, "sensitive": True})))
    assert "hunt" not in page_of(builder).source


@pytest.mark.parametrize(
    ("role", "is_protected", "sees_outputs", "sees_attributes"),
    [
        ("viewer", False, True, False),
        ("builder", False, True, True),
        ("viewer", True, False, False),
        ("builder", True, False, False),
        ("admin", True, True, True),
    ],
)
def test_the_page_gives_what_the_api_gives_and_no_more(acme, role, is_protected, sees_outputs, sees_attributes):
    ok(Backend(acme, name="network/Production").post(bakery()))
    if is_protected:
        protect(acme)
    person = Person(acme.member(role))
    api = acme.state_as(acme.access_token(person.user))
    given = [api.get(f"/{route}/network/Production").is_success for route in ("tfoutputs", "tfstate")]
    assert given == [sees_outputs, sees_attributes]
    page, opened = page_of(person), page_of(person, "resource", None, address=DATABASE)
    assert len(listed(page)) == 6
    assert ["db.internal" in page.source, "vast" in opened.source] == given
    assert ["builtin/terraform" in page.source, opened.url in page.links] == [sees_attributes] * 2
    assert opened.status == (200 if sees_attributes else 403)


def test_only_addresses_are_stored_in_the_clear(backend):
    ok(backend.post(bakery()))
    index_all()
    rows = [*Resource.objects.values_list(), *Inventory.objects.values_list()]
    stored = repr([bytes(cell) if isinstance(cell, memoryview) else cell for row in rows for cell in row])
    assert "terraform_data.oven[2]" in stored
    assert not re.search("hunter2|vast|mark 2|db.internal|api_token", stored)


def test_a_write_indexes_nothing_and_the_duty_writes_only_what_differs(backend):
    ok(backend.post(document(1, kept={"a": 1}, gone={})))
    assert addresses() == []
    index_all()
    kept = Resource.objects.get(address="terraform_data.kept").pk
    ok(backend.post(document(2, kept={"a": 2}, new={})))
    assert backend.post(document(2, rejected={})).status_code == 409
    index_all()
    assert addresses() == ["terraform_data.kept", "terraform_data.new"]
    assert Resource.objects.get(address="terraform_data.kept").pk == kept
    with CaptureQueriesContext(connection) as queries:
        assert not indexing.index_next()
    assert len(queries) == 1
    assert "tfstate_unindexed" in State.objects.filter(UNINDEXED).order_by("changed_at").explain()


def test_an_apply_is_indexed_once_it_ends_or_pauses(backend):
    ok(backend.lock("a"))
    ok(backend.post(document(1, oven={}), "a"))
    assert not indexing.index_next()
    State.objects.update(changed_at=clock.now() - timedelta(minutes=2))
    assert indexing.index_next()


def test_a_large_state_waits_for_the_duty_and_its_pages_never_hold_it(backend, builder):
    ok(backend.post(document(1, old={})))
    page_of(builder)
    filler = {f"r{n}": {"text": "x" * (MIB // 4)} for n in range(40)}
    ok(backend.post(document(2, **filler, huge={"text": "x" * 2 * MIB}, last={"heat": "high"})))
    waiting = page_of(builder)
    assert "version 2 have not been read yet. These are those of version 1" in waiting.text
    assert listed(waiting) == ["terraform_data.old"]
    index_all()
    assert "too large to show" in page_of(builder, "resource", address="terraform_data.huge").text
    tracemalloc.start()
    try:
        pages = page_of(builder), page_of(builder, "resource", address="terraform_data.last")
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert (len(listed(pages[0])), 'heat "high"' in pages[1].text) == (42, True)
    assert peak < 4 * MIB


def test_a_worker_that_stood_still_leaves_the_rows_to_the_next(backend, monkeypatch):
    ok(backend.post(document(1, old={})))
    survey = surveying.of

    def overtaken(content):
        monkeypatch.undo()
        ok(backend.post(document(2, new={})))
        assert not indexing.index_next()
        State.objects.update(indexing_until=clock.now() - timedelta(seconds=1))
        assert indexing.index_next()
        return survey(content)

    monkeypatch.setattr(surveying, "of", overtaken)
    indexing.index_next()
    assert (addresses(), Inventory.objects.get().number) == (["terraform_data.new"], 2)


def test_a_damaged_state_holds_up_no_other_and_keeps_its_page(acme, backend, builder):
    ok(backend.post(document(1, lost={})))
    Version.objects.update(ciphertext=b"damaged" * 9)
    assert "Download" in page_of(builder).text
    State.objects.update(indexing_until=None)
    ok(Backend(acme, name="other/staging").post(document(1, fine={})))
    with pytest.raises(ApiError):
        indexing.index_next()
    index_all()
    assert addresses() == ["terraform_data.fine"]


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ('{"serial": 2, "lineage": "a", "encrypted_data": "AAAA"}', "not in Terraform's format 4"),
        (state_of(resource("a", {"index_key": [1]}), serial=2), "not in Terraform's format 4"),
        (state_of(resource("a", *[{}] * 4), serial=2), "too many values"),
    ],
)
def test_a_state_that_cannot_be_listed_says_why(backend, builder, monkeypatch, content, words):
    monkeypatch.setattr(structure, "MAX_ADDRESSES", 3)
    ok(backend.post(state_of(resource("earlier", {}))))
    index_all()
    ok(backend.post(content))
    assert (words in page_of(builder).text, addresses()) == (True, [])


def test_odd_names_stay_text_and_each_opens_its_own(backend, builder):
    keys = ["<b>&'", "a\0b", "é" * 3000 + "1", "é" * 3000 + "2"]
    instances = [{"index_key": key, "attributes": {"n": f"no. {n}"}} for n, key in enumerate(keys)]
    ok(backend.post(state_of(resource("a\0", *instances, instances[0], module="module.<i>"))))
    page = page_of(builder)
    assert not re.search("<b>&|<i>", page.source)
    assert len(listed(page_of(builder, q="ÉÉ"))) == 2
    opened = [builder.get(link).text for link in page.links if "address=" in link]
    assert sorted(re.search(r"no\. (\d)", text)[1] for text in opened) == ["0", "1", "2", "3"]


def test_the_search_box_finds_the_addresses_of_live_states_in_reach(acme, rival, backend):
    ok(backend.post(bakery()))
    ok(Backend(rival).post(document(main_of_rival={})))
    index_all()
    viewer = Person(acme.member("viewer"))

    def found(text):
        return [link for link in viewer.get(f"/admin/search/?q={text}").links if "/change/?q=" in link]

    assert found("main") == [url_of(acme.project.terraform_states.get(), q=DATABASE)]
    assert found("vast") == []
    ok(backend.send("DELETE"))
    assert found("main") == []
