"""Timing, and the rows of the speed table."""

import resource
import subprocess
import sys
import time
from dataclasses import dataclass


@dataclass(frozen=True)
class Row:
    """A job beside its baseline. It holds when baseline / ours is at least `target`.

    For a ceiling, such as memory, `baseline` is the ceiling and `target` is 1.
    """

    job: str
    ours: float
    baseline: float
    target: float
    unit: str = "s"
    note: str = ""

    @property
    def ratio(self):
        return self.baseline / self.ours

    @property
    def holds(self):
        return self.ratio >= self.target


def cpu_clock():
    """CPU seconds of this process, all its threads and its finished children."""
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def best_time(function, repeats=3, clock=cpu_clock, warm_up=True):
    """The least time of several calls. Pass `clock=time.perf_counter` for wall time."""
    if warm_up:
        function()
    times = []
    for _ in range(repeats):
        start = clock()
        function()
        times.append(clock() - start)
    return min(times)


def run_script(code):
    """Run Python code in a new process, and return what it printed."""
    command = [sys.executable, "-c", code]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def peak_gigabytes(code):
    """The peak memory of a new process that runs Python code."""
    tail = "\nprint(next(x for x in open('/proc/self/status') if 'VmHWM' in x).split()[1])"
    return int(run_script(code + tail).split()[-1]) * 1024 / 1e9
