import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from state.tfstate import comparing, structure
from state.tfstate.comparing import SENSITIVE, Difference
from tests.tfstate.backend import document, resource

pytestmark = pytest.mark.one_database


def state(*resources, **outputs):
    return json.dumps({"resources": resources, "outputs": outputs}).encode()


def listed(before, after, with_values=True):
    found = comparing.compare(before, after, with_values=with_values).changes
    return {change.address: (change.kind, change.differences) for change in found}


def test_added_changed_and_removed_resources():
    before = document(same={"id": 1}, oven={"tags": {"heat": "low", "old": None}, "ports": [1, 2]}, gone={"id": "<a>"})
    after = document(same={"id": 1}, oven={"tags": {"heat": "high"}, "ports": [1, 2, 3]}, new={"rules": []})
    oven = [
        Difference("tags.heat", '"low"', '"high"'),
        Difference("tags.old", "null", None),
        Difference("ports[2]", None, "3"),
    ]
    assert listed(before, after) == {
        "terraform_data.oven": ("changed", oven),
        "terraform_data.new": ("added", [Difference("rules", None, "[]")]),
        "terraform_data.gone": ("removed", [Difference("id", '"<a>"', None)]),
    }


def test_addresses_are_terraforms():
    after = state(
        resource("a", {"index_key": 0}, {"index_key": 0, "deposed": "00ff"}),
        resource("b", {"index_key": "é"}, mode="data", module='module.m["x"]'),
        url={"value": 1},
    )
    assert list(listed(None, after)) == [
        "terraform_data.a[0]",
        "terraform_data.a[0] (deposed 00ff)",
        'module.m["x"].data.terraform_data.b["é"]',
        "output url",
    ]


def test_tainting_is_a_change():
    found = listed(state(resource("a", {})), state(resource("a", {"status": "tainted"})))
    assert found == {"terraform_data.a": ("changed", [Difference("(status)", None, '"tainted"')])}


def test_what_either_side_marks_sensitive_is_masked():
    marks = [[{"type": "get_attr", "value": "login"}, {"type": "index", "value": {"value": "password"}}]]
    before = state(resource("db", {"attributes": {"login": {"password": "a"}}}), key={"value": 1, "sensitive": True})
    after = state(resource("db", {"attributes": {"login": {"password": "b"}}, "sensitive_attributes": marks}))
    assert listed(before, after) == {
        "terraform_data.db": ("changed", [Difference("login", SENSITIVE, SENSITIVE)]),
        "output key": ("removed", [Difference("value", SENSITIVE, None)]),
    }


def test_a_secret_is_found_as_terraform_escapes_it_in_a_value_too_large_to_open():
    script = {"attributes": {"script": "login salt&pepper " + "x" * structure.MAX_OPENED_BYTES}}
    after = state(resource("vm", script), key={"value": "salt&pepper", "sensitive": True}).replace(b"&", b"\\u0026")
    assert listed(None, after)["terraform_data.vm"] == ("added", [Difference("script", None, SENSITIVE)])


def test_without_values_only_top_level_names_show():
    found = listed(document(db={"id": 1, "users": {"ada": 1}}), document(db={"id": 1, "users": {"bo": 1}}), False)
    assert found == {"terraform_data.db": ("changed", [Difference("users")])}


def test_a_large_comparison_is_cut_and_says_so():
    resources = {"wide": {"long": "é" * 1000, "list": list(range(100))}} | {f"r{n}": {} for n in range(600)}
    comparison = comparing.compare(None, document(**resources), with_values=True)
    assert (len(comparison.changes), comparison.left_out, comparison.counts["added"]) == (500, 101, 601)
    wide = comparison.changes[0]
    assert (len(wide.differences), wide.has_more) == (50, True)
    assert wide.differences[0].after == '"' + "é" * 249 + "…"


@pytest.mark.parametrize("content", [b'{"encrypted_data":"AA"}', b'{"resources":[7]}', state(resource("a", 7))])
def test_another_format_is_unreadable(content):
    with pytest.raises(structure.Unreadable):
        comparing.compare(document(), content, with_values=True)


keys = st.text("abé<", max_size=2)
values = st.recursive(
    st.none() | st.integers() | keys, lambda inner: st.lists(inner) | st.dictionaries(keys, inner), max_leaves=8
)


@given(values, values)
def test_a_resource_changed_exactly_if_its_values_did_however_they_are_written(old, new):
    def rewritten(value):
        return json.dumps(json.loads(document(a={"v": value})), sort_keys=True, ensure_ascii=False).encode()

    assert not listed(document(a={"v": old}), rewritten(old))
    assert bool(listed(document(a={"v": old}), rewritten(new))) == (old != new)
