"""The resources and outputs of a state in Terraform's format 4. Values stay unparsed slices of the document."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import msgspec
from msgspec import Raw

from orunbase.core.jsontext import TooManyValues, check_values
from orunbase.core.units import MIB
from state.tfstate.masking import marked_part

# Both are more than Terraform fits into the largest state.
MAX_VALUES = 5_000_000
MAX_ADDRESSES = 500_000
MAX_OPENED_BYTES = MIB
OUTPUT = "output "  # before its name, to give it an address
_EMPTY = {None, b"null", b'""', b"[]", b"{}"}


class Unreadable(Exception):
    """The state is not in Terraform's format 4, as when OpenTofu has encrypted it."""


class Block(msgspec.Struct, gc=False):
    """A `resource` or `data` block, which `count` or `for_each` gives several instances."""

    type: str
    name: str
    mode: str = "managed"
    module: str = ""
    provider: Any = ""
    instances: list[Raw] = []


class Output(msgspec.Struct):
    value: Raw
    sensitive: bool = False


class Document(msgspec.Struct):
    resources: list[Block]
    outputs: dict[str, Raw] | None = None
    terraform_version: Any = ""


class _Head(msgspec.Struct):
    index_key: int | str | None = None
    deposed: str = ""
    status: Raw = Raw()


class _Body(msgspec.Struct):
    status: Raw = Raw()
    attributes: dict[str, Raw] | None = None
    sensitive_attributes: list[list[dict[str, Any]]] | None = None


class _Needs(msgspec.Struct):
    dependencies: list[str] | None = None


class Instance(NamedTuple):
    address: str
    block: Block
    is_tainted: bool
    raw: Raw


@contextmanager
def reading() -> Iterator[None]:
    """Raises Unreadable or TooManyValues, and never the parser's own message, which may quote the state."""
    try:
        yield
    except TooManyValues:
        raise
    except (ValueError, RecursionError):
        raise Unreadable from None


def parse(content: bytes) -> Document:
    check_values(content, MAX_VALUES)
    document = msgspec.json.decode(content, type=Document)
    if sum(len(block.instances) for block in document.resources) + len(document.outputs or ()) > MAX_ADDRESSES:
        raise TooManyValues
    return document


def instances(document: Document) -> Iterator[Instance]:
    """In the document's order."""
    for block in document.resources:
        name = ".".join(filter(None, (block.module, "data" * (block.mode == "data"), block.type, block.name)))
        for raw in block.instances:
            head = msgspec.json.decode(raw, type=_Head)
            index = "" if head.index_key is None else f"[{msgspec.json.encode(head.index_key).decode()}]"
            deposed = f" (deposed {head.deposed})" if head.deposed else ""
            yield Instance(name + index + deposed, block, bytes(head.status) == b'"tainted"', raw)


def dependencies(instance: bytes) -> list[str]:
    return msgspec.json.decode(instance, type=_Needs).dependencies or []


def canonical(raw: Raw | None) -> bytes | None:
    """The same text for the same value, whatever its spacing and escapes. A huge one is only respaced."""
    if raw is None:
        return None
    if len(raw) > MAX_OPENED_BYTES:
        return msgspec.json.format(memoryview(raw), indent=-1)
    return msgspec.json.encode(msgspec.json.decode(raw), order="sorted")


def attributes(address: str, raw: Raw | None) -> tuple[dict[str, Raw], set[str]]:
    """A resource's or an output's attributes, and the names of those with anything sensitive in them."""
    if raw is None:
        return {}, set()
    if address.startswith(OUTPUT):
        output = msgspec.json.decode(raw, type=Output)
        return {"value": output.value}, {"value"} if output.sensitive else set()
    body = msgspec.json.decode(raw, type=_Body)
    found = (body.attributes or {}) | ({"(status)": body.status} if body.status else {})
    marked = {str(path[0].get("value")) for path in body.sensitive_attributes or () if path}
    values = {canonical(found.get(name)) for name in marked} - _EMPTY if marked else set()
    mirrors = {name for name, value in found.items() if values and canonical(value) in values}
    return found, marked | mirrors


def sensitive_values(by_address: Iterable[tuple[str, Raw]]) -> Iterator[Any]:
    for address, raw in by_address:
        if address.startswith(OUTPUT):
            if (output := msgspec.json.decode(raw, type=Output)).sensitive:
                yield msgspec.json.decode(output.value)
            continue
        body = msgspec.json.decode(raw, type=_Body)
        for path in filter(None, body.sensitive_attributes or ()):
            if value := (body.attributes or {}).get(str(path[0].get("value"))):
                yield marked_part(msgspec.json.decode(value), path[1:])
