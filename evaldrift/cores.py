"""Count the cores that this process may use. A container may see many more than its quota."""

import math
import os
from pathlib import Path

CGROUP = Path("/sys/fs/cgroup")

_THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")
# Each list of files gives the quota and then its period, for versions 2 and 1 of cgroups.
_QUOTA_FILES = (["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"])


def usable_cores() -> int:
    """joblib knows this too, but loads NumPy, whose threads must be limited before it loads."""
    cores = os.cpu_count() or 1
    if hasattr(os, "sched_getaffinity"):
        cores = len(os.sched_getaffinity(0))
    for names in _QUOTA_FILES:
        try:
            quota, period = " ".join((CGROUP / name).read_text() for name in names).split()
        except OSError:
            continue
        if quota.isdigit():  # It is "max" or -1 if there is none.
            return min(cores, math.ceil(int(quota) / int(period)))
    return cores


def limit_library_threads() -> None:
    cores = usable_cores()
    if cores < (os.cpu_count() or 1):
        for name in _THREAD_VARIABLES:
            os.environ.setdefault(name, str(cores))
