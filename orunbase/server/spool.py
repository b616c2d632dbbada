"""Where a request's body waits for its view: in memory while it is small, and else in the data folder."""

import os
import tempfile
from collections import Counter
from typing import Any, ClassVar

from django.conf import settings

from orunbase.core.disk import SYNCED_EVERY_BYTES
from orunbase.core.units import KIB, MIB

LARGE_BYTES = 64 * KIB
# So many large bodies may wait in memory, with up to a MiB each. The others go to disk.
MAX_LARGE_IN_MEMORY = 32
# A body need not be durable. But the kernel writes out what is unsynced all at once, and commits wait behind that.
MAX_UNSYNCED_BYTES = 32 * MIB


class Spool(tempfile.SpooledTemporaryFile[bytes]):
    _large: ClassVar[set["Spool"]] = set()
    _unsynced: ClassVar[Counter["Spool"]] = Counter()

    def __init__(self) -> None:
        # Not the system's temporary folder, which may be memory.
        super().__init__(MIB, dir=str(settings.DATA_DIR))

    def write(self, content: Any) -> int:
        if self.tell() + len(content) > LARGE_BYTES:
            self._unsynced[self] += len(content)
            if len(self._large) < MAX_LARGE_IN_MEMORY:
                self._large.add(self)
            elif self not in self._large:
                self.rollover()
        return super().write(content)

    def should_sync(self) -> bool:
        return self._unsynced[self] >= SYNCED_EVERY_BYTES and self._unsynced.total() > MAX_UNSYNCED_BYTES

    def sync(self) -> None:
        self._unsynced[self] = 0
        os.fdatasync(self.fileno())

    def __exit__(self, *failure: Any) -> None:
        self._large.discard(self)
        self._unsynced.pop(self, None)
        super().__exit__(*failure)
