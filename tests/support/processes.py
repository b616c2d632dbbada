"""What a server's processes use, from Linux's /proc."""

import os
import time
from contextlib import suppress
from pathlib import Path


def family(*pids):
    """These processes and all below them."""
    found = list(pids)
    for pid in found:
        for children in Path(f"/proc/{pid}/task").glob("*/children"):
            with suppress(OSError):
                found += map(int, children.read_text().split())
    return found


def _cpu_seconds(pids):
    used = {}
    for pid in family(*pids):
        # The id that clock_getcpuclockid(3) gives. /proc counts only hundredths of a second.
        with suppress(OSError):
            used[pid] = time.clock_gettime(~pid << 3 | 2)
    return used


class CpuMeter:
    """User and system time since it was made."""

    def __init__(self, pids):
        self._pids, self._before = pids, _cpu_seconds(pids)

    def seconds(self):
        return sum(used - self._before.get(pid, 0) for pid, used in _cpu_seconds(self._pids).items())


def lifetime_cpu_seconds(pids):
    """Unlike a meter, it counts processes that have ended, as PostgreSQL's do. It counts in whole ticks."""
    ticks = 0
    for pid in family(*pids):
        with suppress(OSError):
            ticks += sum(map(int, Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:15]))
    return ticks / os.sysconf("SC_CLK_TCK")


def _status(pid, name):
    return int(Path(f"/proc/{pid}/status").read_text().partition(f"\n{name}:")[2].split()[0])


def megabytes(pid):
    return _status(pid, "VmRSS") * 1024 / 1e6


def peak_megabytes(pid):
    return _status(pid, "VmHWM") * 1024 / 1e6


def proportional_megabytes(pids):
    """Of these processes and all below them, with the pages that they share counted once."""
    total = 0
    for pid in family(*pids):
        with suppress(OSError, IndexError):  # it has just ended
            total += int(Path(f"/proc/{pid}/smaps_rollup").read_text().partition("\nPss:")[2].split()[0])
    return total * 1024 / 1e6


def threads(pid):
    return _status(pid, "Threads")


def open_files(pid):
    names = []
    for descriptor in Path(f"/proc/{pid}/fd").iterdir():
        with suppress(OSError):
            names.append(os.readlink(descriptor))
    return names


def sockets(pids):
    """The owner, local port and remote port of each of these processes' TCP sockets."""
    owners = {name: pid for pid in pids for name in open_files(pid)}
    rows = [line.split() for line in Path("/proc/net/tcp").read_text().splitlines()[1:]]
    return [
        (owner, int(row[1][-4:], 16), int(row[2][-4:], 16))
        for row in rows
        if (owner := owners.get(f"socket:[{row[9]}]"))
    ]
