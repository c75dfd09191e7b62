"""How many of the processor's cores are worth a thread."""

import os
import subprocess
import sys

import psutil


def cores() -> int:
    allowed = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    logical = psutil.cpu_count() or allowed
    physical = psutil.cpu_count(logical=False) or logical
    return min(allowed, fast_cores(physical, logical, _apple_performance_cores()))


def fast_cores(physical: int, logical: int, reported: int | None = None) -> int:
    """Every thread waits for the slowest, so efficiency cores are left out.

    So are hyperthreads, which add nothing to matrix work, unless the machine has little else.
    """
    if reported:
        return reported
    # Where only some cores have a hyperthread, as Intel's do, those are the fast ones.
    fast = logical - physical if physical < logical < 2 * physical else physical
    return min(max(fast, 4), logical)


def _apple_performance_cores() -> int | None:
    if sys.platform != "darwin":
        return None
    command = ["/usr/sbin/sysctl", "-n", "hw.perflevel0.physicalcpu"]
    told = subprocess.run(command, capture_output=True, text=True).stdout.strip()
    return int(told) if told.isdigit() else None
