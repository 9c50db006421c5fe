# SPDX-License-Identifier: GPL-2.0
"""What the memory probes add to each event, beside heaptrack, memleak and jemalloc's profiler."""

import contextlib
import os
import re
import signal
import statistics

import tools
from harness import ctl, load, run, start, stop, wait_until_in
from stopwatch import UNIT, from_ns, measure, print_heading, print_row, require, session

PAIRS = 20000
# Few enough to fall between two timer ticks, and many enough to have their share of samples.
FEW_FAULTS, MANY_FAULTS = 300, 20000
MOST_SKIPPED = {"malloc and free, --preload": 30, "page fault": 10, "kmalloc and kfree": 80}
JEMALLOC = "env", "LD_PRELOAD=libjemalloc.so.2"
SKIPPING = 1000000


def script(mode, count, *prefix):
    """The workload runs in real time, so that a reader's share is left out."""
    words = " ".join(map(str, ("setarch -R chrt -f 1", *prefix, "hoarder", mode, count)))
    return "sh", "-c", f"for i in $(seq 9); do {words}; done"


def cost(output, count, choose=min):
    return from_ns(choose(map(int, re.findall(r"^\d+$", output, re.M)))) / count


def alone(mode, count, *prefix):
    return cost(run(*script(mode, count, *prefix), timeout=None).stdout, count)


def recorded(rate, mode, count, *words):
    words = "record", "--force", "--buffer", "256M", "--rate", rate, *words, "--"
    output = ctl(*words, *script(mode, count), timeout=None)
    assert "nothing lost" in output.stderr, output
    return cost(output.stdout, count, statistics.mean if rate == tools.RATE else min)


@contextlib.contextmanager
def memleak(*words):
    process = start(os.environ["NEWER_PEER"], *words, 3600)
    wait_until_in(process, "nanosleep")
    yield
    output = stop(process, signal.SIGINT)
    assert "Tracing outstanding memory allocs" in output[0], output


def memleak_on_pairs(count, *words):
    """It needs a process that is running, and keeps its probes through an exec."""
    program = start("sh", "-c", f"kill -STOP $$; exec setarch -R hoarder pairs {count}")
    os.waitpid(program.pid, os.WUNTRACED)
    with memleak("-p", program.pid, *words):
        program.send_signal(signal.SIGCONT)
        return cost(program.communicate()[0], count)


def kernel_pairs(choose=min):
    return choose([measure("allocs", "spinlock", 5000) for _ in range(9)])


def in_kernel(rate):
    words = "--comm", "python3"
    with tools.recording(rate, "kmalloc", *words) as tool, tool.reader_paused():
        return kernel_pairs(statistics.mean if rate == tools.RATE else min)


def main():
    load()
    pair, kernel_pair = alone("pairs", PAIRS), kernel_pairs()
    rates = (SKIPPING, 1), (tools.RATE, 1), (1, 20)
    rows = {
        "malloc and free, --preload": [
            recorded(rate, "pairs", PAIRS // less, "--probe", "malloc", "--preload") - pair
            for rate, less in rates
        ],
        "malloc and free, by traps": [
            recorded(rate, "pairs", PAIRS // 20, "--probe", "malloc") - pair for rate, _ in rates
        ],
        "page fault": [
            recorded(rate, "faults", count, "--probe", "fault") - alone("faults", count)
            for rate, count in ((SKIPPING, FEW_FAULTS), (tools.RATE, MANY_FAULTS), (1, FEW_FAULTS))
        ],
        "kmalloc and kfree": [in_kernel(rate) - kernel_pair for rate, _ in rates],
    }
    print_heading(f"{UNIT.capitalize()} added", ["skipped", "1 in 128", "1 in 1"])
    for label, row in rows.items():
        print_row(label, row)
        if label in MOST_SKIPPED:
            require(f"{MOST_SKIPPED[label]} for a skipped {label}", row[0] <= MOST_SKIPPED[label])
    run("rmmod", "samptrace")

    profiled = alone("pairs", PAIRS, *JEMALLOC, "MALLOC_CONF=prof:true,abort_conf:true")
    print_row("jemalloc's profiler", [profiled - alone("pairs", PAIRS, *JEMALLOC)])
    # So few fit in the pipe to its reader.
    print_row("heaptrack", ["", "", alone("pairs", PAIRS // 20, "heaptrack") - pair])
    leaks = [memleak_on_pairs(PAIRS // 20, "-s", rate) - pair for rate in (tools.RATE, 1)]
    print_row("memleak, malloc and free", ["", *leaks])
    leaks = []
    for rate in tools.RATE, 1:
        with memleak("-s", rate):
            leaks.append(kernel_pairs(statistics.mean) - kernel_pair)
    print_row("memleak, kmalloc and kfree", ["", *leaks])


if __name__ == "__main__":
    with session():
        main()
