# SPDX-License-Identifier: GPL-2.0
"""samptrace's settings and its peers, each as a context that checks what the tool saw."""

import contextlib
import os
import re
import signal

from harness import (
    INLINES_SPINLOCKS,
    SYS,
    ctl,
    is_watching,
    load,
    read,
    report,
    run,
    start,
    stop,
    until,
    wait_until_in,
)

RATE = 128
# The commonest of the functions that samptrace hooks. Leaving the rest out favours the peers.
ENTRY_POINTS = (
    "_raw_spin_lock _raw_spin_lock_bh _raw_spin_lock_irq _raw_spin_lock_irqsave _raw_read_lock "
    f"_raw_write_lock mutex_lock down_read down_write {SYS}mmap {SYS}munmap"
).split()
if INLINES_SPINLOCKS:
    ENTRY_POINTS = [name for name in ENTRY_POINTS if not name.startswith("_raw_")]
KPROBE_EVENTS = "/sys/kernel/tracing/kprobe_events"


class Tool:
    """Afterwards, `acquisitions` and `waits` are what it made of the stopwatch's locks."""

    def __init__(self, reader=None):
        self.reader = reader
        self.acquisitions = self.waits = self.rows = None

    @contextlib.contextmanager
    def reader_paused(self):
        """Leaves the kernel's part alone to be counted."""
        if self.reader:
            self.reader.send_signal(signal.SIGSTOP)
        yield
        if self.reader:
            self.reader.send_signal(signal.SIGCONT)

    def take_report(self, *source):
        result = report("locks", "--by", "caller,type", *source)
        rows = [row for row in result["locks"] if "stopwatch_" in (row["caller"] or "")]
        self.rows = rows
        self.acquisitions = sum(row["acquisitions"] or 0 for row in rows)
        self.waits = sum(row["contended"] for row in rows)
        return result


@contextlib.contextmanager
def nothing():
    yield Tool()


@contextlib.contextmanager
def loaded(setting, method="direct"):
    load(method)
    with setting as tool:
        yield tool
    run("rmmod", "samptrace")


@contextlib.contextmanager
def armed(rate, *probes):
    tool = Tool()
    ctl("set-rate", rate, *probes)
    ctl("reset")
    yield tool
    ctl("set-rate", "off")
    if {"lock", "wait"} & set(probes):
        tool.take_report()


@contextlib.contextmanager
def recording(rate, probes, *words, path="samptrace.data", buffer="256M"):
    words = "--force", "-o", path, "--buffer", buffer, "--rate", rate, "--probe", probes, *words
    tool = Tool(start("samptrace-ctl", "record", *words))
    until(lambda: is_watching(tool.reader))
    yield tool
    stop(tool.reader, signal.SIGINT)
    source = "-i", path
    result = tool.take_report(*source) if "lock" in probes else report(*source)
    warnings = [each for each in result["warnings"] if "have no names" not in each]
    assert result["lost"] == 0 and not warnings, warnings
    assert result["records"]["read"] > 10 or rate > 1000
    os.remove(path)


def stopwatch_locks():
    """The addresses of the first CPU's static locks."""
    first = int(re.search(r"^(\w+) . stopwatch_locks\b", read("/proc/kallsyms"), re.M)[1], 16)
    return range(first, first + 128)


@contextlib.contextmanager
def bpftrace(kind):
    """Counts 1 call in 128 by lock, and counts the waits that the tracepoints announce."""

    def probe(function):
        if "sys_" in function:
            return f"{kind}:{function} /rand % {RATE} == 0/ {{ @maps[pid] = count(); }}"
        lock = "arg0" if kind == "kprobe" else "args->sem" if "down" in function else "args->lock"
        return f"{kind}:{function} /rand % {RATE} == 0/ {{ @locks[(uint64){lock}] = count(); }}"

    waits = "tracepoint:lock:contention_end { @waits[(uint64)args->lock_addr] = count(); }"
    program = "\n".join([*map(probe, ENTRY_POINTS), waits])
    environment = {**os.environ, "BPFTRACE_MAP_KEYS_MAX": "100000"}
    process, tool = start("bpftrace", "-e", program, env=environment), Tool()
    wait_until_in(process, "ep_poll", "epoll")
    yield tool
    output, ours = stop(process, signal.SIGINT)[0], stopwatch_locks()

    def total(name):
        rows = re.findall(rf"^@{name}\[(-?\d+)\]: (\d+)", output, re.M)
        return sum(int(count) for key, count in rows if int(key) % 2**64 in ours)

    assert "@maps" in output, output[-2000:]
    tool.acquisitions, tool.waits = RATE * total("locks"), total("waits")


@contextlib.contextmanager
def perf(*words):
    tool = Tool(start("perf", *words, "-a", "-m", "64M", "-N", "-B", "-o", "perf.data"))
    wait_until_in(tool.reader, "poll")
    yield tool
    errors = stop(tool.reader, signal.SIGINT)[1]
    assert "lost" not in errors, errors


def perf_events(field, addresses):
    output = run("perf", "script", "-F", "event,trace", "-G", "-i", "perf.data").stdout
    os.remove("perf.data")
    return sum(int(each, 16) in addresses for each in re.findall(field + r"(0x\w+)", output))


@contextlib.contextmanager
def perf_on_kprobes():
    def define(line):
        descriptor = os.open(KPROBE_EVENTS, os.O_WRONLY | os.O_APPEND)
        os.write(descriptor, line.encode())
        os.close(descriptor)

    with contextlib.ExitStack() as undo:
        for function in ENTRY_POINTS:
            define(f"p:samptrace_bench/{function} {function} lock=%di")
            undo.callback(define, f"-:samptrace_bench/{function}")
        # With the period in its samples, perf would take every event.
        with perf("record", "-e", "samptrace_bench:*", "-c", RATE, "--no-period") as tool:
            yield tool
        tool.acquisitions = RATE * perf_events("lock=", stopwatch_locks())


@contextlib.contextmanager
def perf_lock():
    with perf("lock", "record") as tool:
        yield tool
    tool.waits = perf_events("contention_end: +", stopwatch_locks())


@contextlib.contextmanager
def perf_counting_contention():
    """The least that perf can do with the tracepoints: it has no times and no callers."""
    tool = Tool(start("perf", "stat", "-a", "-x,", "-e", "lock:contention_*"))
    wait_until_in(tool.reader, "poll")
    yield tool
    assert re.search(r"^[1-9]\d*,,lock:contention_end", stop(tool.reader, signal.SIGINT)[1], re.M)


@contextlib.contextmanager
def klockstat():
    process, tool = start("klockstat", "-n", 100000), Tool()
    wait_until_in(process, "nanosleep")
    yield tool
    output = stop(process, signal.SIGINT)[0]
    counts = re.findall(r"stopwatch_\S+ +[\d.]+ \w+ +(\d+)", output.split("Avg Hold")[0])
    assert counts, output[:3000]
    tool.acquisitions = sum(map(int, counts))
