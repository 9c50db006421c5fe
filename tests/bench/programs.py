# SPDX-License-Identifier: GPL-2.0
"""Whole programs, by the time for which they keep the first CPU busy."""

import contextlib
import os
import re
import shutil
import time

from harness import read, redis_server, run, start, stop, until
from stopwatch import from_ns

PROGRAMS = {
    "hackbench": "./hackbench -g 2 -f 10 -l 100",
    "fork+exec": "./chores exec 60",
    "files": "./chores files 3000",
    "faults": "./chores faults 50",
    "redis": "./redis-benchmark -s redis.socket -t set,get -n 2000 -c 20 -q",
}


@contextlib.contextmanager
def prepared():
    """They run from memory, and not from the host's files."""
    for command in *PROGRAMS.values(), "./mapper":
        shutil.copy(shutil.which(command.split()[0][2:]), ".")
    server = start(redis_server(), "--port", 0, "--unixsocket", "redis.socket", "--save", "")
    try:
        until(lambda: os.path.exists("redis.socket"))
        costs(1)
        yield
    finally:
        stop(server)


def busy_ns():
    text = read("/proc/timer_list")
    now, idle, iowait = (
        int(re.search(rf"{name}\D+(\d+)", text)[1])
        for name in ("now at", "idle_sleeptime", "iowait_sleeptime")
    )
    return now - idle - iowait


def cost(name, policy):
    """First in, first out takes the chance out of who runs when."""
    # The rest keeps the kernel from throttling real-time tasks.
    time.sleep(0.5)
    os.sched_setscheduler(0, policy, os.sched_param(os.sched_get_priority_min(policy)))
    began = busy_ns()
    run(*PROGRAMS[name].split(), timeout=None)
    elapsed = busy_ns() - began
    os.sched_setscheduler(0, os.SCHED_OTHER, os.sched_param(0))
    return from_ns(elapsed)


def costs(runs):
    # redis-benchmark spins until its server answers, so it must take turns.
    return [
        min(cost(name, os.SCHED_OTHER if name == "redis" else os.SCHED_FIFO) for _ in range(runs))
        for name in PROGRAMS
    ]
