"""Reading a whole state once, for all that its pages show. However large it is, its summary is small."""

import hashlib
import re
import struct
from collections import Counter
from collections.abc import Iterator
from itertools import chain, islice
from typing import NamedTuple

import msgspec
from msgspec import Raw

from orunbase.core.jsontext import TooManyValues
from orunbase.core.text import UNSTORABLE
from state.tfstate import structure
from state.tfstate.masking import Secrets, looks_secret, spellings_of
from state.tfstate.models import MAX_ADDRESS_BYTES

MAX_MODULES = 200
MAX_PROVIDERS = 20
MAX_OUTPUTS = 1000
MAX_OUTPUT_BYTES = 1000
MAX_SPELLINGS = 100_000
# Only the start of a sensitive text is kept, which masks all that the whole would.
SPELLING_LENGTH = 100
UNREADABLE, TOO_LARGE = "unreadable", "too_large"

_PLACE = struct.Struct("8sII")  # an address's hash, and where its instance starts and ends


class Row(NamedTuple):
    address: str
    module: str
    sort_key: str
    is_tainted: bool


class Output(msgspec.Struct):
    name: str
    text: str | None  # JSON, cut short if it is long, or None if it is masked
    is_marked: bool


class Summary(msgspec.Struct):
    problem: str = ""
    managed: int = 0
    data: int = 0
    tainted: int = 0
    modules: dict[str, int] = {}  # the first few, each with its count of instances
    module_count: int = 0
    outputs: list[Output] = []
    output_count: int = 0
    providers: list[str] = []
    terraform_version: str = ""


class Guide(msgspec.Struct):
    places: bytes = b""
    spellings: list[str] | None = None  # of its sensitive values, unless there are too many

    def place_of(self, address: str) -> tuple[int, int] | None:
        at = self.places.find(_hash(address))
        return None if at < 0 else _PLACE.unpack_from(self.places, at)[1:]


class Survey(NamedTuple):
    rows: list[Row]
    summary: Summary
    guide: Guide


def of(content: bytes) -> Survey:
    try:
        with structure.reading():
            return _survey(content, structure.parse(content))
    except structure.Unreadable:
        return Survey([], Summary(UNREADABLE), Guide())
    except TooManyValues:
        return Survey([], Summary(TOO_LARGE), Guide())


def _hash(address: str) -> bytes:
    return hashlib.blake2b(address.encode(), digest_size=8).digest()


def _storable(name: str) -> str:
    """An index holds only so much. A name that is cut ends in its hash, so that it stays its own."""
    name = UNSTORABLE.sub("\ufffd", name)
    if len(encoded := name.encode()) <= MAX_ADDRESS_BYTES:
        return name
    return f"{encoded[: MAX_ADDRESS_BYTES - 20].decode(errors='ignore')}…{_hash(name).hex()}"


def _in_order(name: str) -> str:
    return re.sub(r"(?<=\[)[0-9]+(?=\])", lambda index: index[0].zfill(6), name)


def _row(instance: structure.Instance) -> Row:
    module = instance.block.module
    sort_key = _in_order(f"{module} {instance.address.removeprefix(module)}")
    return Row(_storable(instance.address), _storable(module), _storable(sort_key), instance.is_tainted)


def _survey(content: bytes, document: structure.Document) -> Survey:
    rows: dict[str, Row] = {}
    modes: Counter[bool] = Counter()
    places, end = bytearray(), 0
    for instance in structure.instances(document):
        # The parser does not say where a slice lies. Any place with the same bytes will do.
        start = content.index(memoryview(instance.raw), end)
        end, row = start + len(instance.raw), _row(instance)
        if rows.setdefault(row.address, row) is row:
            modes[instance.block.mode == "data"] += 1
            places += _PLACE.pack(_hash(row.address), start, end)
    spellings, outputs = _sensitive_spellings(document), document.outputs or {}
    modules = Counter(row.module for row in rows.values())
    summary = Summary(
        managed=modes[False],
        data=modes[True],
        tainted=sum(row.is_tainted for row in rows.values()),
        modules={name: modules[name] for name in sorted(modules, key=_in_order)[:MAX_MODULES]},
        module_count=len(modules.keys() - {""}),
        outputs=list(_outputs(outputs, None if spellings is None else Secrets(spellings))),
        output_count=len(outputs),
        providers=sorted({_provider(block) for block in document.resources} - {""})[:MAX_PROVIDERS],
        terraform_version=str(document.terraform_version or "")[:40],
    )
    return Survey(list(rows.values()), summary, Guide(bytes(places), spellings))


def _provider(block: structure.Block) -> str:
    """hashicorp/aws, from provider["registry.terraform.io/hashicorp/aws"].west."""
    named = re.search(r'([\w-]{1,64}/[\w-]{1,64})"\]', str(block.provider)[-300:])
    return named[1] if named else ""


def _sensitive_spellings(document: structure.Document) -> list[str] | None:
    resources = (("", raw) for block in document.resources for raw in block.instances)
    outputs = ((structure.OUTPUT, raw) for raw in (document.outputs or {}).values())
    every = spellings_of(structure.sensitive_values(chain(resources, outputs)))
    found = [spelling[:SPELLING_LENGTH] for spelling in islice(every, MAX_SPELLINGS + 1)]
    return None if len(found) > MAX_SPELLINGS else sorted(set(found))


def _outputs(outputs: dict[str, Raw], secrets: Secrets | None) -> Iterator[Output]:
    for name in sorted(outputs)[:MAX_OUTPUTS]:
        output, shown = msgspec.json.decode(outputs[name], type=structure.Output), None
        if secrets and not output.sensitive:
            text = structure.canonical(output.value) or b""
            # A sensitive text may start just before the cut.
            start = text[: MAX_OUTPUT_BYTES + 4 * SPELLING_LENGTH].decode(errors="ignore")
            names = [name, *re.findall(r'"([\w.-]+)":', start)]
            if not (secrets.found_in(start) or any(looks_secret(each, start) for each in names)):
                shown = text[:MAX_OUTPUT_BYTES].decode(errors="ignore") + "…" * (len(text) > MAX_OUTPUT_BYTES)
        yield Output(_storable(name), shown, output.sensitive)
