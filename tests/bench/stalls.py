# SPDX-License-Identifier: GPL-2.0
"""What it costs hackbench to record all that explain needs, beside the peers.

As in hackbench.py, the target is judged with its tasks run first in, first out. Readers are paused.
"""

import contextlib
import os
import signal
import statistics

import programs
import tools
from harness import load, run, start, stop, wait_until_in
from stopwatch import print_heading, print_row, require, session

RUNS = 15


@contextlib.contextmanager
def perf_sched():
    with tools.perf("sched", "record") as tool:
        yield tool
    assert "hackbench" in run("perf", "script", "-F", "comm", "-G").stdout
    os.remove("perf.data")


@contextlib.contextmanager
def offwaketime():
    tool = tools.Tool(start("bpftrace", f"{os.path.dirname(__file__)}/offwaketime.bt"))
    wait_until_in(tool.reader, "ep_poll", "epoll")
    yield tool
    assert "@time[" in stop(tool.reader, signal.SIGINT)[0]


def costs(setting):
    with setting as tool, tool.reader_paused():
        return [
            statistics.mean(programs.cost("hackbench", policy) for _ in range(RUNS))
            for policy in (os.SCHED_FIFO, os.SCHED_OTHER)
        ]


def main():
    load()
    bare, added = costs(tools.nothing()), {}
    print_heading("Percent added to hackbench", ["SCHED_FIFO", "SCHED_OTHER"])
    for label, tool in (
        ("record --probe stall", tools.recording(tools.RATE, "stall")),
        ("perf sched record", perf_sched()),
        ("offwaketime", offwaketime()),
    ):
        added[label] = [100 * (cost / base - 1) for cost, base in zip(costs(tool), bare)]
        print_row(label, added[label])
    require("2% for all that explain needs", added["record --probe stall"][0] <= 2)


if __name__ == "__main__":
    with session(), programs.prepared():
        main()
