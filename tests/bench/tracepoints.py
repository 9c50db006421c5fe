# SPDX-License-Identifier: GPL-2.0
"""What a tracepoint's event costs, with the kernel's own dispatch, beside perf and bpftrace."""

import contextlib
import os
import re
import signal

import tools
from harness import ctl, load, report, run, start, stop, wait_until_in
from stopwatch import UNIT, measure, print_heading, print_row, require, session

COUNT = 5000
MOST_SKIPPED = 30


def cost_of(loop, choose):
    return choose([measure(loop, "spinlock", COUNT) for _ in range(9)])


def mean(values):
    return sum(values) / len(values)


@contextlib.contextmanager
def armed(name, rate, *words):
    ctl("set-rate", rate, f"tracepoint:{name}", *words)
    yield tools.Tool()
    ctl("set-rate", "off")
    assert report("tracepoints")["tracepoints"][0]["samples"]
    ctl("reset")


@contextlib.contextmanager
def perf(name, *words):
    with tools.perf("record", "-e", name, "-c", tools.RATE, "--no-period", *words) as tool:
        yield tool
    assert name in run("perf", "script", "-F", "event", "-G").stdout
    os.remove("perf.data")


@contextlib.contextmanager
def bpftrace(program, probe):
    process = start(program, "-e", f"{probe} /rand % {tools.RATE} == 0/ {{ @events = count(); }}")
    wait_until_in(process, "ep_poll", "epoll")
    yield tools.Tool()
    output = stop(process, signal.SIGINT)
    assert re.search(r"@events: [1-9]", output[0]), output


def main():
    load()
    free, malloc = "kmem:kfree", "kmem:kmalloc"
    print_heading(
        f"{UNIT.capitalize()} added to a tracepoint's event", ["skipped", "1 in 128", "1 in 1"]
    )
    for label, loop, name, words in [
        (free, "frees", free, ()),
        (f"{malloc} --sum", "allocs", malloc, ("--sum", "arg:bytes_req")),
    ]:
        bare, row = cost_of(loop, min), []
        for rate, choose in (1000000, min), (tools.RATE, mean), (1, min):
            with armed(name, rate, *words):
                row.append(cost_of(loop, choose) - bare)
        print_row(label, row)
        require(f"{MOST_SKIPPED} for a skipped {label}", row[0] <= MOST_SKIPPED)

    bare = cost_of("frees", min)
    for label, setting in [
        ("samptrace record", tools.recording(tools.RATE, f"tracepoint:{free}", "--user-stack", 0)),
        ("perf record -c 128", perf(free)),
        ("perf record -c 128 -g", perf(free, "-g")),
        ("bpftrace, tracepoint", bpftrace("bpftrace", f"tracepoint:{free}")),
        ("bpftrace, raw tracepoint", bpftrace(os.environ["NEWER_PEER"], "rawtracepoint:kfree")),
    ]:
        with setting as tool, tool.reader_paused():
            print_row(label, ["", cost_of("frees", mean) - bare])


if __name__ == "__main__":
    with session():
        main()
