"""Run ids, and the names that people know them by."""

import hashlib
import re

from orunbase.core.ids import CROCKFORD

RUN_ID = re.compile(f"[{CROCKFORD}]{{26}}")


def run_id_for(exec_id: str) -> str:
    """The run id that the orun CLI derives from an `--exec-id` name."""
    digest = hashlib.sha256(exec_id.encode(errors="replace")).digest()
    folded = int.from_bytes(digest[:16]) ^ int.from_bytes(digest[16:])
    return "".join(CROCKFORD[folded >> shift & 31] for shift in range(125, -1, -5))


def ids_named(name: str) -> list[str]:
    """What a person may mean by a run's id or its `--exec-id`, the likeliest first."""
    as_id = [name.strip().upper()] if name.strip().isprintable() else []
    return [*as_id, run_id_for(name), run_id_for(name.strip())]
