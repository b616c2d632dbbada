from datetime import timedelta

import pytest
from django.db import OperationalError

from catalog import heads, projection
from catalog.models import Entity, Head, Relation
from orunbase.accounts.models import AuditEntry
from tests.catalog.helpers import advance, component, doc, entity, facet_of, listed, names, publish, snapshot, upload
from tests.objects.helpers import digest_of, put_object
from tests.support.http import data, error
from tests.support.routes import everything_stored


def head_of(tenant, **params):
    return data(tenant.state.get("/catalog/head", params=params))["head"]


def test_each_scope_has_its_own_head(acme):
    assert head_of(acme) is None
    first = publish(acme.state, snapshot(component("a")), commit="c1", environment=" ")
    assert (first["previous"], first["projection"]) == (None, {"entities": 1, "skipped": []})
    assert (first["head"]["environment"], first["head"]["commit"]) == (None, "c1")
    assert head_of(acme, environment="Canary") is None

    canary = publish(acme.state, snapshot(component("b")), environment=" Canary ")
    assert (canary["previous"], canary["head"]["commit"]) == (None, None)
    assert head_of(acme, environment="Canary") == canary["head"]
    assert head_of(acme, environment="canary") is None
    assert head_of(acme) == first["head"]
    assert acme.project.environments.filter(name="Canary").exists()
    assert AuditEntry.objects.filter(action="catalog.head.advanced", project=acme.project).count() == 2


def test_a_repeat_adds_history_and_refreshes_the_commit(acme):
    first = publish(acme.state, snapshot(component("a")), commit="c1")["head"]
    assert data(advance(acme.state, first["digest"], commit="c2"))["previous"] == first
    assert [(row["name"], row["sourceCommit"]) for row in listed(acme)] == [("a", "c2")]


def test_history_follows_the_sequence_and_not_the_clock(acme):
    digest = upload(acme.state, snapshot())
    for n in range(5):
        advance(acme.state, digest, commit=f"c{n}", environment="dev" if n % 2 else None)
    for n, head in enumerate(Head.objects.order_by("pk")):
        Head.objects.filter(pk=head.pk).update(advanced_at=head.advanced_at - timedelta(days=n))
    commits, cursor = [], ""
    for _ in range(3):
        page = data(acme.state.get("/catalog/heads/history", params={"limit": 2, "cursor": cursor}))
        commits += [head["commit"] for head in page["heads"]]
        cursor = page["nextCursor"] and "{createdAt}|{id}".format(**page["nextCursor"])
    assert (commits, cursor) == (["c4", "c3", "c2", "c1", "c0"], None)


def test_a_removed_entity_goes_with_the_next_head_and_an_unchanged_one_is_not_rewritten(acme):
    uses = {"relations": [{"type": "dependsOn", "to": "default/shop/kept"}], "docs": {"overview": doc("Gone")}}
    publish(acme.state, snapshot(component("kept"), component("gone", **uses), component("moved"), docs=["Gone"]))
    kept = Entity.objects.get(name="kept").pk
    digest = publish(acme.state, snapshot(component("kept"), component("moved", spec={"system": "s"})))["head"][
        "digest"
    ]
    found = [(row["name"], row["system"], row["headDigest"]) for row in listed(acme)]
    assert found == [("kept", None, digest), ("moved", "s", digest)]
    assert (listed(acme, "docs"), Relation.objects.count(), Entity.objects.get(name="kept").pk) == ([], 0, kept)


@pytest.mark.parametrize(
    "fields",
    [
        {"digest": "sha256:abc"},
        {"environment": "e" * 101},
        {"environment": 1},
        {"commit": "\0"},
        {"commit": "c" * 1001},
    ],
)
def test_bad_fields(acme, fields):
    refusal = error(
        advance(acme.state, **{"digest": upload(acme.state, snapshot()), **fields}), 422, "validation_failed"
    )
    assert refusal["details"]["fields"].keys() == fields.keys()


def test_a_snapshot_with_any_object_missing_changes_nothing(acme):
    before = publish(acme.state, snapshot(component("old")))["head"]
    folder = snapshot(component("new"), entity("API", "new"), docs=["Read by nobody"])
    for content in reversed(folder.objects()):
        error(advance(acme.state, digest_of(folder.objects()[-1])), 412, "object_missing")
        assert (head_of(acme), names(acme)) == (before, ["old"])
        put_object(acme.state, content)
    data(advance(acme.state, digest_of(folder.objects()[-1])))


def test_a_failure_of_the_database_changes_nothing(acme, monkeypatch):
    publish(acme.state, snapshot(component("old"), entity("Repo", "shop")))
    digest = upload(acme.state, snapshot(component("new")))
    before = everything_stored()

    def fail(*_):
        raise OperationalError

    monkeypatch.setattr(projection, "_choose_facet", fail)
    error(advance(acme.state, digest), 503, "internal_error")
    assert everything_stored() == before


def test_the_queries_do_not_grow_with_the_entities(acme, django_assert_max_num_queries):
    uses = [{"type": "dependsOn", "to": "default/shop/0"}]
    digest = upload(acme.state, snapshot(*(component(str(n), relations=uses) for n in range(60))))
    with django_assert_max_num_queries(35):
        heads.advance(acme.access, acme.project, digest=digest)
    with django_assert_max_num_queries(4):
        assert len(listed(acme, limit=100)) == 60


def test_the_facet_comes_from_the_project_wide_head_or_else_the_latest(acme):
    def publish_repo(*names, **fields):
        publish(acme.state, snapshot(*(entity("Repo", name) for name in names)), **fields)
        return (facet_of(acme) or {}).get("displayName")

    assert publish_repo("dev", environment="dev") == "dev"
    assert publish_repo("qa", environment="qa") == "qa"
    assert publish_repo(environment="bare") is None
    assert publish_repo("dev", environment="dev") == "dev"
    assert publish_repo("second", "first") == "second"
    assert publish_repo("later", environment="qa") == "second"
    assert publish_repo("first", "second") == "first"
    assert publish_repo() is None
    assert publish_repo("dev", environment="dev") is None
