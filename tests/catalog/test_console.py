"""The catalog as people search it, link to it and read it in the console."""

import re

import pytest

from catalog.models import Entity, Head
from orunbase.accounts import projects
from tests.catalog.helpers import component, doc, entity, names, publish, snapshot
from tests.console.helpers import Person, url_of
from tests.objects.helpers import put_object
from tests.support.http import data

pytestmark = pytest.mark.slow_on_postgres


@pytest.fixture
def viewer(acme):
    return Person(acme.member("viewer"))


@pytest.fixture
def mill(acme):
    project = projects.create(acme.access, name="mill")
    return acme.connect(acme.key(), f"{acme.org_path}/projects/{project.id}/state")


def owned(**owners):
    return snapshot(*(entity("API", name, ownership={"owner": owner}) for name, owner in owners.items()))


def entity_links(page):
    return [link for link in page.links if re.match("/admin/catalog/entity/.+/change/", link)]


def found(person, **query):
    return re.findall(r'entity/[^"]+/change/">([^<]+)</a>', person.get(url_of(Entity, **query)).source)


def test_owners_match_whatever_their_case(acme, rival):
    spellings = {"a": "@Acme/Payments", "b": "@acme/payments", "c": "Group:ACME/Payments"}
    publish(acme.state, owned(**spellings, d="acme/payments-eu", e="Jörg@Example.com", f="STRASSE"))
    publish(rival.state, owned(theirs="acme/payments"))
    for owner, wanted in [
        *((typed, ["a", "b", "c"]) for typed in ("acme/payments", " @ACME/PAYMENTS ", "GROUP:acme/Payments")),
        ("user:JO\u0308RG@example.com", ["e"]),
        ("straße", ["f"]),
        ("payments", []),
    ]:
        assert names(acme, owner=owner) == wanted, owner
        own = data(acme.state.get("/catalog/entities", params={"owner": owner}))["entities"]
        assert [row["name"] for row in own] == wanted, owner


def test_the_console_finds_an_owner_by_a_part_of_its_name(acme, viewer):
    publish(acme.state, owned(a="team-kitchen", b="group:acme/platform-web", c="web", d="user:ann@example.com", e=""))
    for owner, wanted in [
        *((typed, ["a"]) for typed in ("Team-Kitchen", "kitchen", "@team-kitchen", "Team Kitchen")),
        *((typed, ["b"]) for typed in ("platform-web", "@Acme/Platform-Web", "group:platform-web", "acme/")),
        ("Web", ["c"]),
        ("Ann", ["d"]),
        *((typed, []) for typed in ("group", "@", "%")),
    ]:
        assert found(viewer, owner=owner) == wanted, owner


def test_search_finds_what_the_list_shows(acme, viewer):
    till = component("till", metadata={"title": "Checkout Service", "description": "Takes the money"})
    publish(acme.state, snapshot(till, entity("Repo", "bank", metadata={"displayName": "Überweisungen"})))
    for text, wanted in [
        *((typed, ["Checkout Service"]) for typed in ("Checkout", " service  checkout ", "MONEY", "shop/till")),
        ("überw", ["Überweisungen"]),
        ("%", []),
    ]:
        assert found(viewer, q=text) == wanted, text


def test_an_address_outlasts_a_push(acme, viewer, mill):
    def push(version):
        for api, project in ((acme.state, "bakery"), (mill, "mill")):
            for environment in ("", "eu~1/a b"):
                keys = [("API", "a"), ("API", "~a"), ("API~", "a"), ("A%7E_2F", "../é?#\n%2F")]
                documents = [
                    entity(kind, name, metadata={"description": f"{version} {project} {environment} no. {number}."})
                    for number, (kind, name) in enumerate(keys)
                ]
                folder = snapshot(*({**each, "kind": "API"} for each in documents))
                for file, document in zip(folder["entities"]["API"], documents, strict=True):
                    folder["entities"]["API"][file] = document
                publish(api, folder, environment=environment)

    def described(url):
        return re.search(r"v\d .* no\. \d\.", viewer.get(url).text)[0]

    push("v1")
    before = {url: described(url) for url in entity_links(viewer.get(url_of(Entity)))}
    assert len(set(before.values())) == 16
    push("v2")
    assert {url: described(url).replace("v2", "v1") for url in before} == before


def test_a_row_number_works_while_its_row_lives(acme, viewer):
    publish(acme.state, snapshot(component("kept"), component("gone")))
    kept, gone = (f"{url_of(Entity)}{Entity.objects.get(name=name).pk}/change/" for name in ("kept", "gone"))
    publish(acme.state, snapshot(component("kept")))
    assert "default/shop/kept" in viewer.get(kept).text
    viewer.get(gone, 404)


def test_a_docs_address_outlasts_a_new_order(acme, viewer):
    pages = [doc(f"About {key}", f"{key}.md", key=key) for key in ("ovens", "vans")]
    publish(acme.state, snapshot(component("api", docs={"pages": pages}), docs=["About ovens", "About vans"]))
    address = url_of(Entity.objects.get())
    vans = entity_links(viewer.get(address))[-1]
    assert "About vans" in viewer.get(f"{address}?doc=2").text
    publish(acme.state, snapshot(component("api", docs={"pages": pages[::-1]}), docs=["About ovens", "About vans"]))
    assert "About vans" in viewer.get(vans).text


def test_a_relative_link_opens_the_pushed_doc_or_is_no_link(acme, viewer, mill):
    readme = (
        "[ops](./docs/night%20shift.md#Roll-back) [db](../db/) [root](/README.md?plain=1) [self](README.md)\n"
        "[code](main.go) [mill](../mill.md) [out](../../README.md) ![picture](a.png)"
    )
    texts = {"api/docs/night shift.md": "# Roll back", "db/README.md": "Of the db", "README.md": "Of the repo"}
    ops, db, root = (doc(text, path, key="ops") for path, text in texts.items())
    api = component("api", docs={"overview": doc(readme, "api/README.md"), "pages": [ops]})
    others = component("db", docs={"overview": db}), entity("Repo", "shop", docs={"overview": root})
    publish(mill, snapshot(component("flour", docs={"overview": doc("Flour", "mill.md")}), docs=["Flour"]))
    publish(acme.state, snapshot(api, *others, docs=[readme, *texts.values()]))
    article = viewer.get(url_of(Entity.objects.get(name="api"))).source.partition("<article")[2]
    article = article.partition("</article>")[0]
    links = {text: url for url, text in re.findall('<a href="([^"]+)"[^>]*>([^<]+)</a>', article)}
    assert (list(links), article.count("<a")) == (["ops", "db", "root", "self"], 4)
    url, _, fragment = links["ops"].partition("#")
    assert f'<h1 id="{fragment}">Roll back' in viewer.get(url).source
    assert "Of the db" in viewer.get(links["db"]).text
    assert "Of the repo" in viewer.get(links["root"]).text


def test_relations_name_the_project_of_each_namesake(acme, viewer, mill):
    uses = component("api", relations=[{"type": "dependsOn", "to": "default/shop/db"}])
    publish(acme.state, snapshot(uses, component("db")))
    publish(mill, snapshot(uses), environment="dev")
    incoming = viewer.get(url_of(Entity.objects.get(name="db"))).text.partition("Relations to it")[2]
    assert "api Component in bakery dependsOn" in incoming
    assert "api Component in mill / dev dependsOn" in incoming
    assert "db Component in bakery" in viewer.get(url_of(Entity.objects.get(environment="dev"))).text


@pytest.mark.parametrize("by_an_earlier_release", [False, True])
def test_a_push_reports_each_doc_that_it_dropped(acme, viewer, by_an_earlier_release):
    huge = "x" * (4 * 2**20 + 1)
    pages = [
        {"key": "big", "path": "big.md", "reason": "300000 bytes exceeds the 256 KiB per-doc cap"},
        doc("Never uploaded", "lost.md", key="lost"),
        doc(huge, "huge.md", key="huge"),
        {"key": "raw", "path": "raw.md", "digest": put_object(acme.state, b"no frame")},
        doc("Fine", "keyless.md"),
        doc("Fine", "fine.md", key="fine"),
    ]
    folder = snapshot(component("api", docs={"overview": "api/README.md", "pages": pages}), docs=[huge, "Fine"])
    publish(acme.state, folder)
    if by_an_earlier_release:
        Head.objects.update(skipped_docs=None, skipped_doc_count=None)
    page = viewer.get(url_of(Head.objects.get()))
    wanted = {"api/README.md": "did not attach", "big.md": "256 KiB per-doc cap", "keyless.md": "no key"}
    wanted |= {"lost.md": "not uploaded", "huge.md": "over 4 MiB", "raw.md": "not a framed blob"}
    assert "Every file was read" not in page.text
    for path, reason in wanted.items():
        assert (
            reason in re.search(f"{path}</code></td><td[^>]*>default/shop/api</td><td[^>]*>(.*?)</td>", page.source)[1]
        )
    assert "fine.md" not in page.text
    assert "6 docs" in viewer.get(url_of(Head)).text
    assert "api/README.md was left out" in viewer.get(url_of(Entity.objects.get())).text


def test_a_whole_push_says_so_and_a_long_report_is_cut(acme, viewer):
    publish(acme.state, snapshot(component("api", docs={"overview": doc("Fine")}), docs=["Fine"]))
    assert "Every file was read" in viewer.get(url_of(Head.objects.get())).text
    publish(acme.state, snapshot(component("api", docs={"pages": [{"path": f"{n}.md"} for n in range(130)]})))
    assert "The first 100 of 130" in viewer.get(url_of(Head.objects.latest("id"))).text
