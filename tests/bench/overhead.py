# SPDX-License-Identifier: GPL-2.0
"""Instructions added to each event. The guest has one CPU, and a nanosecond is an instruction."""

import contextlib
import os
import signal
import statistics
import sys

from harness import (
    assert_covers,
    ctl,
    fixture,
    fixture_row,
    load,
    load_fixture,
    read,
    report,
    run,
    start,
    status,
    stop,
    truth,
    until,
)

# Runs are shorter than a timer tick, so that most have none in them.
PAIRS = 20_000
LOCKS = "spinlock", "rwlock:W", "mutex", "rwsem:R", "rwsem:W"
REPEATS = 101
missed = []


def pair_costs(pairs=PAIRS):
    def once(kind):
        fixture("pairs", kind, pairs)
        return truth()["last_ns"] / pairs

    return [statistics.median(once(kind) for _ in range(REPEATS)) for kind in LOCKS]


@contextlib.contextmanager
def armed(rate, *probes):
    ctl("set-rate", rate, *probes)
    ctl("reset")
    yield
    ctl("set-rate", "off")


@contextlib.contextmanager
def paused(process):
    """A reader has another CPU in real life, so only the kernel's part is counted."""
    process.send_signal(signal.SIGSTOP)
    yield
    process.send_signal(signal.SIGCONT)


@contextlib.contextmanager
def recording(rate, probe, *words):
    recorder = start(
        "samptrace-ctl",
        "record",
        "--force",
        "--buffer",
        "256M",
        "--rate",
        rate,
        "--probe",
        probe,
        *words,
    )
    until(lambda: status()["watch"])
    with paused(recorder):
        yield
    stop(recorder, signal.SIGINT)
    result = report("-i", "samptrace.data")
    assert result["lost"] == 0 and result["warnings"] == [], result["warnings"]
    assert result["records"]["read"] > 10 or rate > 1000


def print_row(label, values):
    print(
        f"{label:34}"
        + "".join(
            f"{value:>10}" if isinstance(value, str) else f"{value:10.1f}" for value in values
        ),
        flush=True,
    )


def lock_row(label, base, most=None, pairs=PAIRS):
    added = [cost - bare for cost, bare in zip(pair_costs(pairs), base)]
    print_row(label, [round(each, 1) + 0 for each in added])
    if most is not None and any(each > limit + 0.05 for each, limit in zip(added, most)):
        missed.append(label)
    return added


def check_seen(pairs):
    rows = report("locks", "--lock", "fixture_*")["locks"]
    for kind in LOCKS:
        assert_covers(fixture_row(rows, kind), "acquisitions", pairs * REPEATS)


def locks():
    print_row("\nAdded to a lock/unlock pair".ljust(35), LOCKS)
    base = pair_costs()
    print_row("(the bare pair)", base)
    load()
    lock_row("loaded, not armed", base, [0] * len(LOCKS))
    for rate, pairs in (1024, PAIRS), (128, PAIRS), (16, PAIRS // 4), (1, PAIRS // 10):
        with armed(rate, "lock"):
            added = lock_row(f"1 in {rate}", base, [8] * len(LOCKS) if rate == 128 else None, pairs)
            check_seen(pairs)
        if rate == 128:
            usual = added
    with recording(128, "lock"):
        lock_row("1 in 128, recording", base)
    with armed(128, "hold"):
        lock_row("1 in 128, with hold", base, [each + 8 for each in usual])
    lock_row("disarmed again", base, [0] * len(LOCKS))
    run("rmmod", "samptrace")
    load("kprobe")
    with armed(128, "lock"):
        lock_row("1 in 128, kprobe fallback", base, pairs=PAIRS // 10)
        check_seen(PAIRS // 10)
    run("rmmod", "samptrace")


def cost_of(workload, choose=min):
    """Of one event. A workload is a command, a count, and the events in each round."""
    *command, count, events = workload
    return choose([int(run(*command, count).stdout) for _ in range(9)]) / count / events


@contextlib.contextmanager
def perf_on_switches(*words):
    perf = start(
        "perf", "record", "-a", "-g", "-e", "cs", "-m", "32M", "-N", "-B", "-o", "perf.data", *words
    )
    until(lambda: os.path.exists("perf.data") and "poll" in read(f"/proc/{perf.pid}/wchan"))
    with paused(perf):
        yield
    stop(perf, signal.SIGINT)
    assert "switcher" in run("perf", "script", "-F", "comm", "-G").stdout
    os.remove("perf.data")


@contextlib.contextmanager
def offcputime():
    tool = start("offcputime")
    until(lambda: tool.poll() is not None or "nanosleep" in read(f"/proc/{tool.pid}/wchan"))
    yield
    output = stop(tool, signal.SIGINT)
    assert "switcher" in output[0], output


SWITCHES = "switcher", "pipe", 200, 2
EVENTS = {
    "mmap": ("mmap/munmap pair", "mapper", "pairs", 200, 1),
    "switch": ("context switch", *SWITCHES),
    "syscall": ("system call", "switcher", "calls", 1000, 2),
    "func:__do_sys_getppid": ("function call", "switcher", "calls", 4000, 1),
    "malloc": ("malloc call", "mapper", "malloc-pairs", 300, 1),
}


def events():
    load()
    print_row("\nAdded to one event".ljust(35), ["(bare)", "skipped", "sampled", "recorded"])
    for probe, (label, *workload) in EVENTS.items():
        bare = cost_of(workload)
        row = [bare]
        for rate in 1000000, 1:
            watch_only = probe == "malloc"
            with (
                recording(rate, probe, "--comm", "mapper", "--user-stack", 0)
                if watch_only
                else armed(rate, probe)
            ):
                row.append(cost_of(workload) - bare)
        with recording(1, probe, "--comm", workload[0]):
            row.append(cost_of(workload) - bare)
        print_row(label, row)
    run("rmmod", "samptrace")

    print_row("\nAdded to a context switch by".ljust(35), ["each"])
    bare = cost_of(SWITCHES, statistics.median)
    for label, tool in (
        ("perf record -e cs -g -c 1", perf_on_switches("-c", 1)),
        ("perf record -e cs -g -c 128", perf_on_switches("-c", 128)),
        ("offcputime", offcputime()),
    ):
        with tool:
            print_row(label, [cost_of(SWITCHES, statistics.median) - bare])


def main():
    os.chdir("/tmp")
    print(f"\nInstructions on {os.uname().release}")
    load_fixture()
    locks()
    events()
    if missed:
        sys.exit(f"MISSED the target for: {'; '.join(missed)}")


if __name__ == "__main__":
    main()
