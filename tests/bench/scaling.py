# SPDX-License-Identifier: GPL-2.0
"""Cost and memory from 1 to 8 CPUs, all taking their own locks at once. It needs maxcpus=1."""

import concurrent.futures
import os
import re
import statistics

import tools
from harness import load, read, run, write
from stopwatch import UNIT, measure, print_heading, print_row, require, session

PAIRS = 20_000
MIB = 1 << 20


def pair_cost(cpus):
    def work(cpu):
        os.sched_setaffinity(0, {cpu})
        return statistics.median(measure("pairs", "spinlock", PAIRS) for _ in range(101))

    with concurrent.futures.ThreadPoolExecutor(cpus) as pool:
        return max(pool.map(work, range(cpus)))


def memory():
    """Its code and data, what it has from vmalloc, and its per-CPU areas to the kernel's grain."""
    lines = [line for line in read("/proc/vmallocinfo").splitlines() if "[samptrace]" in line]
    size = re.search(r"^samptrace (\d+)", read("/proc/modules"), re.M)
    percpu = re.search(r"Percpu: +(\d+)", read("/proc/meminfo"))
    return (
        sum(int(line.split()[1]) for line in lines)
        + (int(size[1]) if size else 0)
        + int(percpu[1]) * 1024
    )


def main():
    rows = []
    print_heading(f"1 in {tools.RATE} on every CPU, in {UNIT}", ["pair", "MiB", "MiB a CPU"])
    for cpus in 1, 2, 4, 8:
        for cpu in range(1, cpus):
            write(f"/sys/devices/system/cpu/cpu{cpu}/online", 1)
        bare, before = pair_cost(cpus), memory()
        load()
        with tools.armed(tools.RATE, "lock", "mmap") as tool:
            rows.append((pair_cost(cpus) - bare, (memory() - before) / MIB))
        run("rmmod", "samptrace")
        assert tool.acquisitions > 0.9 * cpus * 101 * PAIRS, tool.acquisitions
        print_row(f"{cpus} of 8 CPUs online", [*rows[-1], f"{rows[-1][1] / cpus:.2f}"])
    require("a flat cost", rows[-1][0] <= 1.05 * rows[0][0])
    require("2 MiB a CPU", rows[-1][1] <= 2 * 8)


if __name__ == "__main__":
    with session():
        main()
