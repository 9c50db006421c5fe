# SPDX-License-Identifier: GPL-2.0
"""The guest's half of stepper.py: runs each path once, warm, for it to step through."""

import contextlib
import os
import shutil

import tools
from harness import load, until, write
from stopwatch import measure, session


def with_hold(rate, probe):
    return tools.armed(rate, probe, "hold")


PATHS = (
    ("a sampled spinlock pair", tools.armed, 1, "pairs", "spinlock"),
    ("the same in a slab object", tools.armed, 1, "pairs", "slab"),
    ("a sampled mutex pair with its hold", with_hold, 1, "pairs", "mutex"),
    ("a recorded spinlock pair", tools.recording, 1, "pairs", "spinlock"),
    ("a wait of no length for a spinlock", tools.armed, 1000000, "zero", "spinlock"),
    ("the same for a mutex", tools.armed, 1000000, "zero", "mutex"),
    ("the same for an rwsem, to write", tools.armed, 1000000, "zero", "rwsem:W"),
    ("a recorded one for a mutex", tools.recording, 1000000, "zero", "mutex"),
    ("after a wait for a spinlock", tools.armed, 1000000, "wait", "spinlock"),
    ("the same, behind another waiter", tools.armed, 1000000, "wait", "queued"),
    ("after a wait for a mutex", tools.armed, 1000000, "wait", "mutex"),
    ("after a wait for an rwsem, to write", tools.armed, 1000000, "wait", "rwsem:W"),
)


def main():
    load()
    shutil.copy("/proc/kallsyms", "/mnt/kallsyms")
    write("/mnt/labels", "".join(f"{path[0]}\n" for path in PATHS))
    write("/mnt/ready", "")
    until(lambda: os.path.exists("/mnt/attached"))
    for _, tool, rate, *command in PATHS:
        for tracing in contextlib.nullcontext(), tool(rate, "lock"):
            with tracing:
                measure(*command)
                write("/sys/module/stopwatch/parameters/profiled", 1)
                measure(*command)


if __name__ == "__main__":
    with session():
        main()
