"""The console's list of a state that the real Terraform or OpenTofu wrote."""

import json
import re

import pytest

from state.tfstate.models import Resource, State
from tests.clients.test_terraform import Checkout
from tests.console.helpers import Person, url_of
from tests.support.programs import eventually, require
from tests.tfstate.backend import Backend

pytestmark = [pytest.mark.slow, pytest.mark.one_database]

ROOT = """
variable "pin" {
  default   = "hunter2<&>"
  sensitive = true
}

data "terraform_remote_state" "other" {
  backend = "local"
  config  = { path = "other.tfstate" }
}

resource "terraform_data" "oven" {
  count = 11
  input = { heat = count.index * 20, zones = ["a", "b"] }
}

module "shop" {
  source   = "./shop"
  for_each = toset(["Zürich", "a.b [c]"])
  pin      = var.pin
  oven     = terraform_data.oven[0].id
}

output "ovens" { value = terraform_data.oven[*].input.heat }
output "pin" {
  value     = var.pin
  sensitive = true
}
output "slipped" { value = module.shop["Zürich"].url }
"""
SHOP = """
variable "pin" {}
variable "oven" {}

resource "terraform_data" "till" {
  for_each = { front = 1, "back \\"door\\"" = 2 }
  input    = { url = "db://till:${var.pin}@db", oven = var.oven }
}

resource "terraform_data" "sign" { input = "Open" }

module "shelf" {
  source = "./shelf"
  count  = 1
}

output "url" { value = nonsensitive("db://till:${var.pin}@db") }
"""
FILES = {
    "main.tf": ROOT,
    "shop/main.tf": SHOP,
    "shop/shelf/main.tf": 'resource "terraform_data" "bread" {}',
    "other.tfstate": json.dumps({"version": 4, "serial": 1, "lineage": "other", "outputs": {}, "resources": []}),
}


@pytest.mark.parametrize("program", ["terraform", "tofu"])
def test_the_addresses_are_those_of_state_list_and_no_secret_shows(program, server, live, tmp_path):
    checkout = Checkout(require(program), tmp_path / "checkout", server.url + Backend(live).path, live.key())
    for name, text in FILES.items():
        (checkout.folder / name).parent.mkdir(exist_ok=True)
        (checkout.folder / name).write_text(text)
    checkout.run("init")
    checkout.run("apply", "-auto-approve")
    checkout.run("taint", "terraform_data.oven[3]")
    eventually(Resource.objects.filter(address="terraform_data.oven[3]", is_tainted=True).exists, 30, "the duty")
    assert sorted(Resource.objects.values_list("address", flat=True)) == sorted(
        checkout.run("state", "list").splitlines()
    )
    builder = Person(live.member("builder"))
    page = builder.get(url_of(State.objects.get()))
    opened = [builder.get(link) for link in page.links if "address=" in link]
    assert len(opened) == 20
    assert "ovens [0,20,40," in page.text
    assert sum('"Open"' in each.text for each in opened) == 2
    assert not any(re.search("hunter2", each.source) for each in [page, *opened])
