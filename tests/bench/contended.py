# SPDX-License-Identifier: GPL-2.0
"""What each tool adds to an acquisition that waits, and what it makes of a wait of no length."""

import statistics

import tools
from harness import select
from stopwatch import UNIT, from_ns, measure, print_heading, print_row, require, session

ZERO_WAITS = "spinlock", "rwlock:R", "rwlock:W", "mutex", "rwsem:R", "rwsem:W"
HANDOVERS = "spinlock", "queued", "mutex", "rwsem:R", "rwsem:W"
COUNT = 20
REPEATS = 21
NOT_SEEN = "not seen"
# Less than this is the noise of a tool that is busy elsewhere.
LEAST_WORK = 10


def settings():
    return {
        "1 in 128": tools.loaded(tools.armed(128, "lock")),
        "wait": tools.loaded(tools.armed(128, "wait")),
        "recording": tools.loaded(tools.recording(128, "lock")),
        "kprobe fallback": tools.loaded(tools.armed(128, "lock"), "kprobe"),
        "perf lock record": tools.perf_lock(),
        "perf stat, lock:*": tools.perf_counting_contention(),
        "klockstat": tools.klockstat(),
    }


def costs(setting):
    with setting as tool, tool.reader_paused():
        zero = [
            statistics.median(measure("zero", kind, COUNT) for _ in range(REPEATS))
            for kind in ZERO_WAITS
        ]
        after = [
            statistics.median(measure("wait", kind) for _ in range(REPEATS)) for kind in HANDOVERS
        ]
    return zero + after, tool


def reported(tool, kind):
    """The mean has the few waits that a timer interrupted in it, too."""
    (row,) = select(tool.rows, caller="stopwatch_zero_waits", type=kind)
    assert row["contended"] == COUNT * REPEATS, row
    return from_ns(row["wait_mean_ns"])


def cells(values):
    return [value if value >= LEAST_WORK else NOT_SEEN for value in values]


def main():
    bare, _ = costs(tools.nothing())
    zero, after, lengths = {}, {}, {}
    for label, setting in settings().items():
        found, tool = costs(setting)
        added = [cost - base for cost, base in zip(found, bare)]
        zero[label], after[label] = added[: len(ZERO_WAITS)], added[len(ZERO_WAITS) :]
        if tool.rows:
            lengths[label] = [reported(tool, kind) for kind in ZERO_WAITS]

    print_heading(f"{UNIT.capitalize()} added to a wait of no length", ZERO_WAITS)
    print_row("(bare)", bare[: len(ZERO_WAITS)])
    for label, values in zero.items():
        print_row(label, cells(values))
    print_heading(f"Its mean length as reported, in {UNIT}", ZERO_WAITS)
    for label, values in lengths.items():
        print_row(label, values)
    print_heading(f"{UNIT.capitalize()} added from the end of a wait to its return", HANDOVERS)
    for label, values in after.items():
        print_row(label, cells(values))

    for label in "1 in 128", "wait":
        require(f"900 for a wait of no length ({label})", max(zero[label]) <= 900)
        require(f"300 reported for it ({label})", max(lengths[label]) <= 300)
        require(f"40 after a wait ({label})", max(after[label]) <= 40)
    require("40 after a recorded sleep", max(after["recording"][2:]) <= 40)


if __name__ == "__main__":
    with session():
        main()
