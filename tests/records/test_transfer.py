import json

import pytest
from django.core.management import CommandError, call_command

from tests.records.helpers import CLAIM, Agent, ok


@pytest.fixture
def load(tmp_path, capfd):
    def run(text, org="acme"):
        (tmp_path / "in").write_bytes(text.encode())
        call_command("records", "import", org, str(tmp_path / "in"))
        return "".join(capfd.readouterr())

    return run


@pytest.fixture
def export(capfd):
    def run(org):
        call_command("records", "export", org)
        return capfd.readouterr().out

    return run


def line(version=1, path=CLAIM, **fields):
    return json.dumps({"path": path, "version": version, **(fields or {"data": "a"})}) + "\n"


def test_an_export_moves_versions_and_tombstones(agent, rival, load, export):
    ok(agent.put_raw(CLAIM, r'{"data":{"z":"\ud800\u0000é","a":1e400}}'.encode()), 201)
    ok(agent.put("batches/b.json"), 201)
    ok(agent.put("batches/b.json", version=1))
    ok(agent.delete("batches/b.json", 2))
    exported = export("acme")
    assert load("\ufeff" + exported.replace("\n", "\r\n\r\n"), "rival").startswith("2 written")
    assert export("rival") == exported
    assert ok(Agent(rival).put("batches/b.json"), 201)["version"] == 3
    assert "2 unchanged" in load(exported)


@pytest.mark.parametrize("indent", [None, 2])
def test_another_servers_listing_is_taken(agent, load, indent):
    entries = [{"path": CLAIM, "data": {"b": [1], "a": None}, "version": 7, "updated_by": "m5"}]
    entries.append({**entries[0], "path": CLAIM.replace("7", "8")})
    assert "holds more" in load(json.dumps({"entries": entries, "next_cursor": CLAIM}, indent=indent))
    assert ok(agent.list("claims")) == {"entries": entries}


def test_no_version_is_lowered(agent, load):
    load(line(5))
    assert "2 passed over" in load(line(4, data="older") + line(4, deleted=True))
    assert ok(agent.get(CLAIM))["version"] == 5
    load(line(5, deleted=True))
    assert "1 passed over" in load(line(5))
    assert ok(agent.put(CLAIM), 201)["version"] == 6


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        ('{"path":\n', "not JSON"),
        ("[]\n", '"path"'),
        (line(path="claims/a.json"), '"path"'),
        (line(0), '"version"'),
        (line("1"), '"version"'),
        (line(updated_by="x"), "neither"),
        (line(data=1, updated_by="\0"), '"updated_by"'),
        (line(data="x" * 2**18), "over the limit"),
        (line(data="b"), "with other data"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_line_is_named_and_nothing_is_imported(agent, load, bad, cause):
    with pytest.raises(CommandError, match=f"Line 3: .*{cause}"):
        load(line() + "\n" + bad)
    assert agent.paths("claims") == []


def test_a_bad_entry_of_an_indented_listing_is_named_by_its_line(agent, load):
    with pytest.raises(CommandError, match="Line 8: "):
        load(json.dumps({"entries": [json.loads(line()), json.loads(line(0))]}, indent=1))
