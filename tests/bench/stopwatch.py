# SPDX-License-Identifier: GPL-2.0
"""Measures with the benchmark's module, and prints rows and verdicts."""

import contextlib
import os
import sys

from harness import BUILD, is_loaded, read, run, started, stop, write

COUNTS_INSTRUCTIONS = os.environ.get("MODE", "icount") == "icount"
UNIT = "instructions" if COUNTS_INSTRUCTIONS else "cycles"
missed = []


@contextlib.contextmanager
def session():
    """Leaves the machine as it was, and fails if a target was missed."""
    if is_loaded("samptrace"):
        sys.exit("samptrace is in use here; unload it first")
    run("insmod", f"{BUILD}/stopwatch.ko")
    os.sched_setaffinity(0, {0})
    try:
        yield
    finally:
        while started:
            stop(started.pop())
        for module in "samptrace", "stopwatch":
            if is_loaded(module):
                run("rmmod", module)
    if missed:
        sys.exit(f"MISSED: {'; '.join(missed)}")


def from_ns(nanoseconds):
    """Cycles are the TSC's, which keep their pace whatever the CPU's clock does."""
    if COUNTS_INSTRUCTIONS:
        return nanoseconds
    return nanoseconds * int(read("/proc/stopwatch").split()[1]) / 1e6


def measure(command, kind, count=1):
    write("/proc/stopwatch", f"{command} {kind} {count}")
    return from_ns(int(read("/proc/stopwatch").split()[0])) / count


def require(target, holds):
    """Targets are stated in instructions."""
    if COUNTS_INSTRUCTIONS and not holds:
        missed.append(target)


def print_row(label, values):
    def cell(value):
        if isinstance(value, str):
            return value
        return f"{round(value, 1) + 0:,.1f}" if abs(value) < 100 else f"{value:,.0f}"

    print(f"{label:30}" + "".join(f"{cell(value):>12}" for value in values), flush=True)


def print_heading(title, columns):
    print(f"\n{title}; {os.uname().release}")
    print_row("", columns)
