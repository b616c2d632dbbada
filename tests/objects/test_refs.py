import pytest

from tests.objects.helpers import blob, digest_of, put_object, swap_ref, tree
from tests.support.http import data, error


def test_a_ref_moves_only_from_the_expected_target(acme):
    api = acme.state
    one, two = put_object(api, b"one"), put_object(api, b"two")
    assert error(swap_ref(api, "a/b", one, two), 409, "ref_conflict")["details"] == {"current": None}
    assert data(swap_ref(api, "a/b", one, ""))["ref"]["writer"] == "service_principal"
    for stale in (None, two):
        assert error(swap_ref(api, "a/b", two, stale), 409, "ref_conflict")["details"] == {"current": one}
    moved = data(swap_ref(api, "a/b", two, one))
    assert moved["ref"]["target"] == two
    assert data(api.get("/refs/a/b")) == moved
    assert [api.delete("/refs/a/b").status_code for _ in range(2)] == [204, 204]
    error(api.get("/refs/a/b"), 404, "not_found")


def test_all_below_a_target_must_be_stored_but_not_what_json_mentions(acme):
    api, leaf = acme.state, blob(b'{"sourceId":"%b"}' % digest_of(b"never sent").encode())
    inner = tree({"leaf": leaf})
    root = tree({"inner": inner})
    old = put_object(api, b"old")
    data(swap_ref(api, "main", old))
    error(swap_ref(api, "main", digest_of(root)), 409, "ref_conflict")
    for content in (root, inner, leaf):
        refusal = error(swap_ref(api, "main", digest_of(root), old), 412, "object_missing")
        assert refusal["details"] == {"digest": digest_of(content)}
        put_object(api, content)
    data(swap_ref(api, "main", digest_of(root), old))


def test_a_malformed_tree_needs_no_children(acme):
    data(swap_ref(acme.state, "main", put_object(acme.state, tree({"a": blob(b"a")}) + b"\n", "tree")))


@pytest.mark.parametrize(
    "name", ["a//b", "a/", "a/%2E%2E/b", "a%20b", "a%0A", "%C3%A9", "a" * 513], ids=lambda n: n[:12]
)
def test_a_bad_name_is_not_found(acme, name):
    error(swap_ref(acme.state, name, put_object(acme.state, b"x")), 404, "not_found")


def test_refs_are_listed_by_bytes_and_by_literal_prefix(acme):
    target, names = put_object(acme.state, b"x"), ["B", "a", "a-b", "a/b", "a_b", "aXb", "z" * 512]
    for name in names:
        data(swap_ref(acme.state, name, target))

    def below(prefix):
        return [ref["name"] for ref in data(acme.state.get("/refs", params={"prefix": prefix}))["refs"]]

    assert below("") == sorted(names)
    assert (below("a_"), below("a/"), below("b"), below("%")) == (["a_b"], ["a/b"], [], [])
    for bad in ("/a", "a..b"):
        error(acme.state.get("/refs", params={"prefix": bad}), 422, "validation_failed")
