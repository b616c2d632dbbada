import pytest
from playwright.sync_api import expect

from orunbase.core.units import MIB
from state.tfstate.models import State
from tests.console.helpers import url_of
from tests.tfstate.backend import Backend, document, ok

pytestmark = [pytest.mark.one_database, pytest.mark.slow]


def test_an_open_page_lists_a_large_state_once_its_apply_ends(page, live):
    backend = Backend(live)
    ok(backend.lock("a"))
    ok(backend.post(document(oven={"heat": "high"}, van={"load": "x" * MIB}), "a"))
    page.goto(url_of(State.objects.get()))
    expect(page.get_by_text("have not been read yet")).to_be_visible()
    ok(backend.unlock("a"))
    expect(page.get_by_role("link", name="terraform_data.van")).to_be_visible()
    expect(page.get_by_role("heading", level=2)).to_have_text(["Resources", "Versions"])
    page.get_by_label("Resource or output").fill("OVEN")
    page.keyboard.press("Enter")
    expect(page.get_by_role("link", name="terraform_data.van")).to_have_count(0)
    page.get_by_role("link", name="terraform_data.oven").press("Enter")
    expect(page.get_by_role("cell", name='"high"')).to_be_visible()
