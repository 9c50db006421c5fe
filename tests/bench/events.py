# SPDX-License-Identifier: GPL-2.0
"""What the other probes add to each event, on one CPU."""

import contextlib
import os
import signal
import statistics

import tools
from harness import load, run, start, stop, wait_until_in
from stopwatch import UNIT, from_ns, print_heading, print_row, require, session


def cost_of(workload, choose=min):
    """Of one event. A workload is a command, a count, and the events in each round."""
    *command, count, events = workload
    # At random addresses, a run has a page fault more or less.
    runs = [int(run("setarch", "-R", *command, count).stdout) for _ in range(9)]
    return from_ns(choose(runs)) / count / events


@contextlib.contextmanager
def perf_on_switches(*words):
    with tools.perf("record", "-g", "-e", "cs", *words) as tool, tool.reader_paused():
        yield
    assert "switcher" in run("perf", "script", "-F", "comm", "-G").stdout
    os.remove("perf.data")


@contextlib.contextmanager
def offcputime():
    tool = start("offcputime")
    wait_until_in(tool, "nanosleep")
    yield
    output = stop(tool, signal.SIGINT)
    assert "switcher" in output[0], output


SWITCHES = "switcher", "pipe", 1000, 2
EVENTS = {
    "switch": ("context switch", *SWITCHES),
    "syscall": ("system call", "switcher", "calls", 3000, 2),
    "func:__do_sys_getppid": ("function call", "switcher", "calls", 4000, 1),
    "func:__do_sys_getppid --latency": ("timed function call", "switcher", "calls", 4000, 1),
}


# For an event that is skipped, and for one that is sampled.
TARGETS = {"switch": (60, 3000), "syscall": (100,)}


def settings(probe, comm):
    """Skipped, sampled and recorded."""
    for rate in 1000000, 1:
        yield tools.armed(rate, *probe.split())
    yield tools.recording(1, *probe.split(), "--comm", comm)


def main():
    load()
    print_heading(
        f"{UNIT.capitalize()} added to one event", ["(bare)", "skipped", "sampled", "recorded"]
    )
    for probe, (label, *workload) in EVENTS.items():
        row = [cost_of(workload)]
        for setting in settings(probe, workload[0]):
            with setting as tool, tool.reader_paused():
                row.append(cost_of(workload) - row[0])
        print_row(label, row)
        for cost, most, which in zip(row[1:], TARGETS.get(probe, ()), ("skipped", "sampled")):
            require(f"{most} for a {which} {label}", cost <= most)
    run("rmmod", "samptrace")

    print_heading(f"{UNIT.capitalize()} added to a context switch", [])
    bare = cost_of(SWITCHES, statistics.median)
    for label, tool in (
        ("perf record -e cs -g -c 1", perf_on_switches("-c", 1)),
        ("perf record -e cs -g -c 128", perf_on_switches("-c", 128)),
        ("offcputime", offcputime()),
    ):
        with tool:
            print_row(label, [cost_of(SWITCHES, statistics.median) - bare])


if __name__ == "__main__":
    with session():
        main()
