import json
import shutil

import pytest

from tests.catalog.helpers import facet_of, names
from tests.clients.orun import Orun

COMPONENTS = ["database", "mailer", "network", "orders", "recipes", "shopfront"]


@pytest.fixture
def orun(tmp_path, live):
    return Orun(tmp_path, live.api.root, live.key())


def ask_mcp(orun, tool, **arguments):
    hello = {"protocolVersion": "2024-11-05", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}
    calls = {"initialize": hello, "tools/call": {"name": tool, "arguments": {"workspace": "acme", **arguments}}}
    lines = [{"jsonrpc": "2.0", "id": method, "method": method, "params": params} for method, params in calls.items()]
    printed = orun("mcp", "serve", input="".join(f"{json.dumps(line)}\n" for line in lines))
    result = [json.loads(line) for line in printed.splitlines() if line.startswith("{")][-1]["result"]
    assert not result.get("isError"), result
    return "".join(part["text"] for part in result["content"])


def test_a_push_and_a_second_after_a_change(orun, live):
    orun("catalog", "push")
    assert names(live, kind="Component") == COMPONENTS
    assert (facet_of(live)["displayName"], facet_of(live)["tags"]) == ("Bakery", ["demo", "bread"])
    assert "Sends receipts" in ask_mcp(orun, "catalog_search", q="mailer")
    assert "Crème brûlée" in ask_mcp(orun, "catalog_read_doc", digest=facet_of(live)["docRef"]["digest"])

    shutil.rmtree(orun.folder / "services/mailer")
    for file, old, new in [
        ("intent.yaml", "Bakery", "Patisserie"),
        ("services/orders/component.yaml", "Takes", "Grabs"),
    ]:
        (orun.folder / file).write_text((orun.folder / file).read_text().replace(old, new))
    orun.commit()
    orun("catalog", "refresh")
    orun("catalog", "push")
    assert names(live, kind="Component") == [name for name in COMPONENTS if name != "mailer"]
    assert facet_of(live)["displayName"] == "Patisserie"
    assert "Sends receipts" not in ask_mcp(orun, "catalog_search", q="mailer")
    assert "Grabs orders" in ask_mcp(orun, "catalog_get_entity", entityRef="default/bakery/orders")
