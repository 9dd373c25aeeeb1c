"""How many cores svmstat may use, under the limits of the machine, the user and any enclosing parallel job."""

import math
import os
import sys
import threading
from functools import cache
from pathlib import Path

_LIMIT_VARIABLES = ("OMP_NUM_THREADS", "OMP_THREAD_LIMIT", "LOKY_MAX_CPU_COUNT")


def core_count() -> int:
    """How many cores the caller may keep busy.

    joblib.cpu_count does not read OMP_NUM_THREADS, and importing joblib takes longer than many a fit.
    """
    # OpenMP allows a list, whose first number is for the outermost threads.
    settings = (os.environ.get(name, "").partition(",")[0].strip() for name in _LIMIT_VARIABLES)
    asked = [int(setting) for setting in settings if setting.isdecimal() and int(setting) > 0]
    # joblib gives a process its share through OMP_NUM_THREADS. Its other workers are told nothing.
    has_share = asked and threading.current_thread() is threading.main_thread()
    if not has_share and _in_joblib_task():
        return 1
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min([cores, *asked, *_quotas()])


def _in_joblib_task() -> bool:
    if "joblib" not in sys.modules:
        return False
    from joblib.parallel import get_active_backend

    return bool(get_active_backend()[0].nesting_level)


@cache
def _quotas(root: Path = Path("/")) -> list[int]:
    """The CPU quotas, in cores, of this process's control groups on Linux and of the groups above them."""
    quotas = []
    for line in _read(root / "proc/self/cgroup").splitlines():
        _, controllers, group = line.split(":", 2)
        if controllers and "cpu" not in controllers.split(","):
            continue
        # Version 1 mounts each controller apart, and has two files where version 2 has one.
        mount = root / "sys/fs/cgroup" / ("cpu" if controllers else "")
        names = ("cpu.cfs_quota_us", "cpu.cfs_period_us") if controllers else ("cpu.max",)
        own = Path(group.lstrip("/"))
        for folder in (own, *own.parents):
            match " ".join(_read(mount / folder / name) for name in names).split():
                case [quota, period] if quota.isdecimal():  # else "max" or -1
                    quotas.append(math.ceil(int(quota) / int(period)))
    return quotas


def _read(path: Path) -> str:
    try:
        return os.fsdecode(path.read_bytes())
    except OSError:
        return ""


def thread_variables() -> dict[str, str]:
    """The setting that holds BLAS, OpenMP and Arrow to `core_count`, where they have yet to start."""
    cores = core_count()
    return {"OMP_NUM_THREADS": str(cores)} if cores < (os.cpu_count() or 1) else {}
