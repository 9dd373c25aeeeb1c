"""Time one contender in this process and print the result as JSON."""

import json
import sys
import time
from importlib import import_module
from pathlib import Path

_BUDGET_SECONDS, _MOST_RUNS = 4.0, 200


def best_time(run, budget=_BUDGET_SECONDS):
    """The least time of as many runs as fit the budget. The first also warms up, unless it is long."""
    times = []
    while not times or (sum(times) < budget and len(times) < _MOST_RUNS) or (len(times) < 2 and times[0] < 8):
        result = None
        started = time.perf_counter()
        result = run()
        times.append(time.perf_counter() - started)
    return min(times), result


def duration(seconds):
    return f"{seconds:.3g} s" if seconds >= 1 else f"{seconds * 1000:.3g} ms"


def _megabytes(field):
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(field)) / 1000


def extra_memory(run):
    """How far the resident size rises during a run, in MB. Linux only."""
    if not Path("/proc/self/clear_refs").exists():
        return None
    import ctypes

    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    before = _megabytes("VmRSS")
    run()
    return _megabytes("VmHWM") - before


def main(module, work, arguments, with_memory):
    run, objective = getattr(import_module(f"benchmarks.{module}"), work)(**arguments)
    seconds, result = best_time(run)
    measured = {"seconds": seconds, "objective": objective and objective(result)}
    del result
    print(json.dumps(measured | {"megabytes": extra_memory(run) if with_memory else None}))


if __name__ == "__main__":
    main(*json.loads(sys.argv[1]))
