import math
import re
from decimal import Decimal

KIB = 2**10
MIB = 2**20

_PREFIXES = ("", "K", "M", "G", "T")
_SIZE = re.compile(r"([0-9]{1,15}(?:\.[0-9]{1,9})?)\s*(?:([KMGT])I?)?(?:B|BYTES?)?")
SIZE_HINT = "a size such as 500 MiB or 20 GiB"


def parse_size(text: str) -> int | None:
    """Bytes, from what people type. Each unit is 1,024 of the one before, so MB is read as MiB."""
    match = _SIZE.fullmatch(text.strip().upper())
    return math.ceil(Decimal(match[1]) * KIB ** _PREFIXES.index(match[2] or "")) if match else None


def exact_size(byte_count: int) -> str:
    """What `parse_size` reads back."""
    power = max(power for power in range(len(_PREFIXES)) if byte_count % KIB**power == 0) if byte_count else 0
    return f"{byte_count // KIB**power} {_unit(power)}"


def rounded_size(byte_count: int) -> str:
    if byte_count < KIB:
        return f"{byte_count} byte{'s' * (byte_count != 1)}"
    power = next((power for power in (1, 2, 3) if round(byte_count / KIB**power, 1) < KIB), 4)
    return f"{byte_count / KIB**power:.1f} {_unit(power)}"


def _unit(power: int) -> str:
    return f"{_PREFIXES[power]}iB" if power else "B"
