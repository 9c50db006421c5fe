# SPDX-License-Identifier: GPL-2.0
"""hackbench with and without the default probes, in turns.

Under the usual scheduler it varies by far more than samptrace adds, so the
target is judged with its tasks run first in, first out.
"""

import os
import statistics

import programs
import tools
from harness import load, report
from stopwatch import UNIT, print_heading, print_row, require, session

RUNS = 5


def compare(name, policy, rounds):
    bare, traced, pairs, samples = [], [], 0, 0
    for _ in range(rounds):
        bare += [programs.cost("hackbench", policy) for _ in range(RUNS)]
        with tools.armed(tools.RATE, "lock", "mmap"):
            traced += [programs.cost("hackbench", policy) for _ in range(RUNS)]
            rows = report("locks", "--by", "type")["locks"]
        pairs += sum(row["acquisitions"] for row in rows)
        samples += sum(row["samples"] for row in rows)

    print_heading(
        f"hackbench, {name}, {len(bare)} runs each, in thousands of {UNIT}",
        ["mean", "deviation", "least", "most"],
    )
    for label, costs in ("no tracing", bare), (f"1 in {tools.RATE}", traced):
        figures = statistics.mean(costs), statistics.stdev(costs), min(costs), max(costs)
        print_row(label, [each / 1000 for each in figures])
    base = statistics.mean(bare)
    added = statistics.mean(traced) - base
    margin = 2 * ((statistics.variance(bare) + statistics.variance(traced)) / len(bare)) ** 0.5
    print(
        f"Added: {100 * added / base:.2f}% ± {100 * margin / base:.2f} (95%), for"
        f" {pairs / len(traced):,.0f} acquisitions and {samples / len(traced):,.0f} samples a run"
    )
    return added / base


def main():
    load()
    compare("SCHED_OTHER", os.SCHED_OTHER, 4)
    require("hackbench within 1%", compare("SCHED_FIFO", os.SCHED_FIFO, 24) <= 0.01)


if __name__ == "__main__":
    with session(), programs.prepared():
        main()
