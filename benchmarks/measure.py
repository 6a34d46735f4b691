"""Time and peak memory of rivals that take turns, so that a busy machine slows all alike."""

import re
import statistics
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

# A child inherits its parent's peak memory, so commands start from a small process.
_LAUNCHER = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024)
"""


class Cost(NamedTuple):
    seconds: float
    bytes: float

    def __str__(self):
        units = [(1, "s"), (1e-3, "ms"), (1e-6, "µs")]
        size, unit = next(one for one in units if self.seconds >= 0.9995 * one[0])
        time = f"{self.seconds / size:.3g} {unit}"
        return time + (f", {self.bytes / 1e6:,.0f} MB" if self.bytes >= 5e6 else "")


def _memory(field):
    return 1024 * int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1])


def _once(work):
    """A list is a command, measured whole. A function's memory is what it adds to its inputs."""
    if isinstance(work, list):
        command = [sys.executable, "-S", "-c", _LAUNCHER, *map(str, work)]
        return Cost(*map(float, subprocess.check_output(command).split())), None
    Path("/proc/self/clear_refs").write_text("5")
    before, start = _memory("VmRSS"), time.perf_counter()
    value = work()
    return Cost(time.perf_counter() - start, _memory("VmHWM") - before), value


def race(*rivals, rounds=5, warm_up=True):
    """Each rival's median time and greatest memory. Those that return a float must agree."""
    runs = [[_once(work) for work in rivals] for _ in range(warm_up + rounds)]
    values = [value for _, value in runs[0] if isinstance(value, float)]
    if values and max(values) - min(values) > 1e-8:
        raise SystemExit(f"The rivals disagree: {values}")
    return [
        Cost(statistics.median(c.seconds for c, _ in own[warm_up:]), max(c.bytes for c, _ in own))
        for own in zip(*runs, strict=True)
    ]
