"""The shop's Terraform states, which grow a little with each change."""

import json
from typing import Any
from uuid import NAMESPACE_URL, uuid5

from orunbase.console.demo.history.shop import PLACEHOLDER
from state.tfstate import versions
from state.tfstate.states import Address

_PROVIDER = 'provider["registry.terraform.io/hashicorp/aws"]'
Json = dict[str, Any]


def next_state(address: Address, change: int) -> bytes:
    last, lineage = versions.current(address), str(uuid5(NAMESPACE_URL, str(address)))
    serial, tags = last.number + 1 if last else 1, {"environment": address.environment, "change": str(100 + change)}
    resources, outputs = (_network if address.component == "network" else _database)(address.environment, serial, tags)
    header = {"version": 4, "terraform_version": "1.9.8", "serial": serial, "lineage": lineage}
    return json.dumps(header | {"outputs": outputs, "resources": resources}, indent=2).encode()


def _resource(module: str, name: str, *instances: Json, mode: str = "managed") -> Json:
    kind, name = name.split(".")
    listed = [
        {
            **({"index_key": index} if len(instances) > 1 else {}),
            "attributes": {"id": f"{kind.rpartition('_')[2]}-{uuid5(NAMESPACE_URL, name).hex[:7]}{index}", **each},
            "sensitive_attributes": [[{"type": "get_attr", "value": "password"}]] * ("password" in each),
        }
        for index, each in enumerate(instances)
    ]
    place = {"module": f"module.{module}"} if module else {}
    return {**place, "mode": mode, "type": kind, "name": name, "provider": _PROVIDER, "instances": listed}


def _output(value: str, *, sensitive: bool = False) -> Json:
    return {"value": value, "type": "string", "sensitive": sensitive}


def _network(environment: str, serial: int, tags: Json) -> tuple[list[Json], Json]:
    subnets = [{"cidr_block": f"10.0.{n}.0/24", "availability_zone": f"eu-west-1{'abc'[n % 3]}"} for n in range(8)]
    domain = f"{environment}.example.com"
    resources = [
        _resource("", "aws_region.current", {"name": "eu-west-1"}, mode="data"),
        _resource("vpc", "aws_vpc.main", {"cidr_block": "10.0.0.0/16", "enable_dns_support": True, "tags": tags}),
        _resource("vpc", "aws_subnet.public", *subnets[:2]),
        _resource("vpc", "aws_subnet.private", *subnets[2 : 4 + serial // 3]),
        _resource("vpc", "aws_nat_gateway.outbound", {"public_ip": "203.0.113.10"}),
        _resource("edge", "aws_lb.shop", {"load_balancer_type": "application", "idle_timeout": 60, "tags": tags}),
        _resource("edge", "aws_route53_record.shop", {"name": domain, "type": "A"}),
    ]
    return resources, {"domain": _output(domain), "vpc_cidr": _output("10.0.0.0/16")}


def _database(environment: str, serial: int, tags: Json) -> tuple[list[Json], Json]:
    host = f"db.{environment}.example.com"
    size = {"instance_class": "db.t4g.medium", "allocated_storage": 40 + 10 * serial, "engine": "postgres"}
    primary = size | {"address": host, "username": "shop", "password": PLACEHOLDER, "tags": tags}
    resources = [
        _resource("", "aws_security_group.database", {"description": "PostgreSQL, from the private subnets"}),
        _resource("postgres", "aws_db_instance.primary", primary),
        _resource("postgres", "aws_db_parameter_group.tuned", {"family": "postgres16"}),
        *[_resource("postgres", "aws_db_instance.replica", size)] * (serial > 2),
        _resource("backups", "aws_s3_bucket.dumps", {"bucket": f"example-dumps-{environment}"}),
    ]
    return resources, {"host": _output(host), "password": _output(PLACEHOLDER, sensitive=True)}
