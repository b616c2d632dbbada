import shutil

import pytest

from tests.catalog.helpers import facet_of, names
from tests.clients.orun import Orun

COMPONENTS = ["database", "mailer", "network", "orders", "recipes", "shopfront"]


@pytest.fixture
def orun(tmp_path, live):
    return Orun(tmp_path, live.api.root, live.key())


def test_a_push_and_a_second_after_a_change(orun, live):
    orun("catalog", "push")
    assert names(live, kind="Component") == COMPONENTS
    assert (facet_of(live)["displayName"], facet_of(live)["tags"]) == ("Bakery", ["demo", "bread"])
    assert "Sends receipts" in orun.ask_mcp("catalog_search", q="mailer")
    assert "Crème brûlée" in orun.ask_mcp("catalog_read_doc", digest=facet_of(live)["docRef"]["digest"])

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
    assert "Sends receipts" not in orun.ask_mcp("catalog_search", q="mailer")
    assert "Grabs orders" in orun.ask_mcp("catalog_get_entity", entityRef="default/bakery/orders")
