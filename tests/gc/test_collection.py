import json
from datetime import timedelta

import psycopg
import pytest
from django.db import connection, transaction
from hypothesis import given
from hypothesis import strategies as st

from orunbase.accounts.models import AuditEntry
from orunbase.core import clock, sql
from state.gc import collection, marking
from state.objects import queries, store
from state.objects.models import Reference, StoredObject
from state.runs.models import Run
from tests.catalog.helpers import Folder, advance, component, doc, publish, snapshot
from tests.gc.helpers import ROOT_MAKERS, age, collect, report
from tests.objects.helpers import absent, blob, digest_of, files, large, put_object, send_object, swap_ref, tree
from tests.runs.helpers import start_run
from tests.support.http import all_at_once, data, error


def naming(*contents):
    return blob(json.dumps({"outputs": [digest_of(content) for content in contents]}).encode())


def store_family(api):
    """A tree, a JSON blob in it, and a blob which that names."""
    leaf = blob(b"leaf")
    family = [tree({"result": naming(leaf, b"never sent")}), naming(leaf, b"never sent"), leaf]
    for content in family:
        put_object(api, content)
    return family


def test_only_the_value_false_deletes(acme):
    put_object(acme.state, b"junk")
    age()
    assert report(acme.state) == {
        **{"totalObjects": 1, "totalBytes": 4, "reachableObjects": 0},
        **{"unreachableObjects": 1, "reclaimableBytes": 4, "capped": False},
    }
    dry = {
        **{"totalObjects": 1, "reachableObjects": 0, "unreachableObjects": 1, "candidateObjects": 1},
        **{"candidateBytes": 4, "deletedObjects": 0, "deletedBytes": 0, "dryRun": True},
        **{"capped": False, "graceDays": 7},
    }
    assert data(acme.state.post("/gc/collect"))["result"] == dry
    for value in (True, None, 0, "false", ""):
        assert collect(acme.state, dryRun=value) == dry
    assert not AuditEntry.objects.filter(action="state.gc.collected").exists()
    assert collect(acme.state) == {**dry, "dryRun": False, "deletedObjects": 1, "deletedBytes": 4}
    assert absent(acme.state, b"junk") == [b"junk"]


@pytest.mark.parametrize(
    "body", [{"graceDays": -1}, {"graceDays": 3651}, {"graceDays": "7"}, {"limit": 0}, {"limit": 10_001}]
)
def test_bad_options(acme, body):
    error(acme.state.post("/gc/collect", json=body), 422, "validation_failed")


def test_the_oldest_go_first_in_batches_under_one_audit_entry(acme, rival, monkeypatch):
    monkeypatch.setattr(collection, "OBJECTS_PER_BATCH", 2)
    contents = [b"%d" % n for n in range(7)]
    for content in contents:
        put_object(acme.state, content)
        put_object(rival.state, content)
    age()
    assert collect(acme.state, limit=5)["deletedObjects"] == 5
    assert (absent(acme.state, *contents), absent(rival.state, *contents)) == (contents[:5], [])
    details = AuditEntry.objects.get(action="state.gc.collected").details
    assert details == {"deletedObjects": 5, "deletedBytes": 5, "graceDays": 7}


def test_the_grace_has_a_floor_and_starts_again_when_an_object_is_wanted(acme):
    contents = [b"asked", b"sent again", b"3 days", b"30 days", b"10 minutes"]
    for content in contents:
        put_object(acme.state, content)
    age()
    age(3, digest=digest_of(b"3 days"))
    age(10 / 1440, digest=digest_of(b"10 minutes"))
    acme.state.post("/objects/missing", json={"digests": [digest_of(b"asked")]})
    send_object(acme.state, b"sent again")
    collect(acme.state)
    assert absent(acme.state, *contents) == [b"30 days"]
    collect(acme.state, graceDays=0)
    assert absent(acme.state, *contents) == [b"3 days", b"30 days"]


@pytest.mark.parametrize("root", ROOT_MAKERS)
def test_a_root_keeps_all_that_it_reaches(acme, root):
    family = store_family(acme.state)
    assert ROOT_MAKERS[root](acme.state, digest_of(family[0])).is_success
    put_object(acme.state, b"junk")
    age()
    collect(acme.state)
    assert absent(acme.state, *family, b"junk") == [b"junk"]


@pytest.mark.parametrize("root", ROOT_MAKERS)
def test_a_root_that_arrives_after_the_marking_keeps_it_too(acme, root, monkeypatch):
    family, unprotected = store_family(acme.state), marking.unprotected
    age()

    def with_a_push_meanwhile(*arguments):
        candidates = unprotected(*arguments)
        assert ROOT_MAKERS[root](acme.state, digest_of(family[0])).is_success
        age()  # as if its node's clock were behind
        return candidates

    monkeypatch.setattr(marking, "unprotected", with_a_push_meanwhile)
    result = collect(acme.state)
    assert (result["candidateObjects"], result["deletedObjects"], absent(acme.state, *family)) == (3, 0, [])


@pytest.mark.skipif(not sql.POSTGRES, reason="SQLite has one writer at a time")
@pytest.mark.django_db(transaction=True)
def test_a_row_that_is_being_touched_is_passed_over(acme):
    wanted = put_object(acme.state, b"wanted")
    put_object(acme.state, b"junk")
    age()

    def collect_on_another_connection(_):
        try:
            return collect(acme.state)
        finally:
            connection.close()

    with transaction.atomic():
        queries.touch(acme.project.id, [wanted])
        all_at_once(1, collect_on_another_connection)
    assert absent(acme.state, b"wanted", b"junk") == [b"junk"]


def test_a_memoized_result_outlives_its_run(acme):
    family = store_family(acme.state)
    start_run(acme.state, {"a": []}).finish("a", resultDigest=digest_of(family[0]), jobInputHash="inputs")
    Run.objects.all().delete()
    age()
    assert collect(acme.state)["deletedObjects"] == 1  # the plan
    assert absent(acme.state, *family) == []


def test_earlier_heads_stay_and_so_does_a_doc_that_only_the_index_names(acme):
    earlier = snapshot(component("old"))
    publish(acme.state, earlier)
    put_object(acme.state, blob(b"Text"))
    indented = blob(b" " + json.dumps(component("new", docs={"overview": doc("Text")})).encode())
    publish(acme.state, Folder(components=Folder({"new.json": indented})))
    age()
    assert collect(acme.state)["unreachableObjects"] == 0
    data(advance(acme.state, digest_of(earlier.objects()[-1])))


@pytest.mark.skipif(not sql.POSTGRES, reason="It concerns PostgreSQL's planner")
def test_an_upload_is_not_quadratic_when_the_statistics_are_of_a_tiny_table(transactional_db, acme):
    put_object(acme.state, blob(b"first"))
    connection.cursor().execute("VACUUM ANALYZE objects_storedobject")
    for content in (blob(b"%d" % number) for number in range(100)):
        store.put(acme.access, acme.project, digest_of(content), "blob", content)
    index_entries_read = """SELECT sum(pg_stat_get_xact_tuples_returned(indexrelid)) FROM pg_index
                            WHERE indrelid = 'objects_storedobject'::regclass"""
    with transaction.atomic():
        [(before,)] = sql.rows(index_entries_read)
        put_object(acme.state, content)
        [(after,)] = sql.rows(index_entries_read)
    assert 0 < after - before < 500


def test_an_object_that_names_just_one_other_is_stored_with_its_reference(acme):
    named = digest_of(blob(b"flour"))
    put_object(acme.state, json.dumps({"needs": named}).encode())
    assert [each.target for each in Reference.objects.all()] == [named]


def test_a_chain_deeper_than_the_stack(acme):
    content = blob(b"bottom")
    put_object(acme.state, content)
    for _ in range(1100):
        content = tree({"next": content})
        store.put(acme.access, acme.project, digest_of(content), "tree", content)
    data(swap_ref(acme.state, "deep", digest_of(content)))
    age()
    assert collect(acme.state)["reachableObjects"] == 1101


@pytest.mark.django_db(transaction=True)
def test_a_file_goes_with_its_row_and_the_same_bytes_can_come_again(acme, blob_store):
    kept, junk = large("kept"), large("junk")
    swap_ref(acme.state, "main", put_object(acme.state, kept))
    before = files("objects")
    put_object(acme.state, junk)
    age()
    assert collect(acme.state)["deletedBytes"] == len(junk)
    assert files("objects") == before
    put_object(acme.state, junk)
    assert absent(acme.state, kept, junk) == []


NODES = st.lists(
    st.fixed_dictionaries(
        {
            "shape": st.sampled_from(["tree", "json", "text"]),
            "names": st.sets(st.integers(0, 11), max_size=3),
            "state": st.sampled_from(["old", "old", "old", "recent", "root", "absent"]),
        }
    ),
    max_size=12,
)


def reached(edges, starts):
    found = set(starts) & edges.keys()
    while more := {target for source in found for target in edges[source]} & edges.keys() - found:
        found |= more
    return found


@pytest.mark.slow
@given(nodes=NODES, limit=st.integers(1, 12))
def test_the_collector_agrees_with_a_naive_model(acme, blob_store, nodes, limit):
    acme.project.refs.all().delete()
    StoredObject.objects.all().delete()
    made, edges, states = [], {}, {}
    for index, node in enumerate(nodes):
        children = [made[name % index] for name in node["names"]] if index else []
        text = f"{index} {' '.join(map(digest_of, children))}"
        content = {
            "tree": tree({f"{index}-{n}": child for n, child in enumerate(children or [blob(b"")])}),
            "json": large(f"{{{text}}}") if index % 6 == 1 else blob(f"{{{text}}}".encode()),
            "text": blob(text.encode()),
        }[node["shape"]]
        made.append(content)
        if node["state"] != "absent":
            put_object(acme.state, content)
            edges[content], states[content] = [] if node["shape"] == "text" else children, node["state"]
    age()
    for content, state in states.items():
        if state == "root":
            acme.project.refs.create(name=digest_of(content)[7:], target=digest_of(content))
        elif state == "recent":
            StoredObject.objects.filter(digest=digest_of(content)).update(touched_at=clock.now() - timedelta(days=6))

    reachable = reached(edges, [content for content in edges if states[content] == "root"])
    kept = reached(edges, [content for content in edges if states[content] != "old"])
    garbage = [content for content in edges if content not in kept][:limit]
    assert report(acme.state)["reclaimableBytes"] == sum(map(len, edges.keys() - reachable))
    result = collect(acme.state, limit=limit)
    assert (result["reachableObjects"], result["deletedBytes"]) == (len(reachable), sum(map(len, garbage)))
    assert absent(acme.state, *edges) == garbage
    assert not Reference.objects.exclude(source__in=StoredObject.objects.all()).exists()


def test_a_connection_that_is_lost_as_a_cursor_closes_is_an_outage(acme, monkeypatch):
    def lose_it(*_):
        raise psycopg.OperationalError("server closed the connection unexpectedly")

    monkeypatch.setattr("state.gc.marking.mark", lose_it)
    assert acme.state_as(acme.admin_key).post("/gc/collect", json={"dryRun": False}).status_code == 503
