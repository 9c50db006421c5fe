# SPDX-License-Identifier: GPL-2.0
"""What a lock pair costs under one watch, and under as many as there can be."""

import contextlib
import statistics

import tools
from harness import load
from stopwatch import UNIT, measure, print_heading, print_row, require, session

PAIRS = "spinlock", "mutex", "slab"
SKIPPED = 1_000_000


def costs():
    return [statistics.median(measure("pairs", kind, 20_000) for _ in range(41)) for kind in PAIRS]


def added(bare, count, rate):
    with contextlib.ExitStack() as stack:
        watches = [
            stack.enter_context(tools.recording(rate, "lock", path=f"{each}.data", buffer="16M"))
            for each in range(count)
        ]
        for watch in watches:
            stack.enter_context(watch.reader_paused())
        row = [cost - base for cost, base in zip(costs(), bare)]
    print_row(f"{count} at 1 in {rate:,}", row)
    return row


def main():
    load()
    bare = costs()
    print_heading(f"{UNIT.capitalize()} added to a lock/unlock pair by watches", PAIRS)
    one, eight = (added(bare, count, SKIPPED) for count in (1, 8))
    for count in 1, 8:
        added(bare, count, tools.RATE)
    require("a skipped call as with one watch", all(a <= b + 0.05 for a, b in zip(eight, one)))


if __name__ == "__main__":
    with session():
        main()
