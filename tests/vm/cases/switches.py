# SPDX-License-Identifier: GPL-2.0
"""Context switches: their number, their causes, and the time away."""

import os
import signal
import time

from harness import (
    IS_ARM64,
    Watch,
    assert_covers,
    assert_near,
    blocked,
    case,
    configured,
    ctl,
    function,
    load,
    load_fixture,
    needs,
    one,
    read,
    report,
    run,
    select,
    sleeper,
    start,
    truth,
    until,
    wait_until_in,
    write,
)


def usage_of(*command):
    """Runs it, and returns its pid and getrusage() once it has switched out for good."""
    process = start(*command)
    os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT)
    time.sleep(0.5)
    _, process.returncode, usage = os.wait4(process.pid, 0)
    return process.pid, usage


def total(rows, column):
    return sum(row[column] for row in rows)


@case("direct", "kprobe")
def test_counts_match_getrusage_at_rate_1(method):
    load(method)
    ctl("set-rate", 1, "switch")
    os.sched_setaffinity(0, {1})
    rival = start("switcher", "preempt", 10000)
    try:
        with Watch("switches", "--user-stack", 0, "--by", "process") as watch:
            pid, usage = usage_of(
                "sh",
                "-c",
                "i=0; while [ $i -lt 3000 ]; do i=$((i+1)); done;" "exec switcher sleep 100",
            )
    finally:
        os.sched_setaffinity(0, range(4))
    assert usage.ru_nvcsw > 50 and usage.ru_nivcsw > 5 and rival.poll() is None, usage
    for result in watch.result, report("switches", "--by", "process"):
        rows = select(result["switches"], pid=pid)
        assert (total(rows, "voluntary"), total(rows, "involuntary")) == (
            usage.ru_nvcsw,
            usage.ru_nivcsw,
        ), (rows, usage)
        assert not any(row["comm"].startswith("swapper") for row in result["switches"])


def test_counts_hold_at_128_and_a_long_sleep_is_kept():
    load()
    with Watch("switches", "--comm", "switcher", "--by", "process") as watch:
        _, usage = usage_of("switcher", "pipe", 8000)
    row = one(watch.result["switches"])
    assert_covers(row, "switches", usage.ru_nvcsw + usage.ru_nivcsw)
    assert row["samples"] < row["switches"] / 10

    rows = report("switches", "--rate", 1000, "--", "switcher", "long", 2000)["switches"]
    row = one(rows, cause="sleep")
    assert row["switches"] == 1 and 0.49e9 <= row["off_cpu_ns"] == row["off_cpu_max_ns"], row
    assert function(row["top_caller"]) == "site_long_sleep", row


def test_each_cause_has_its_workload():
    load()
    modes = {
        "pipe": ("pipe or socket", "read"),
        "socket": ("pipe or socket", "read"),
        "futex": ("futex", "futex"),
        "yield": ("yield", "sched_yield"),
        "poll": ("poll", "ppoll" if IS_ARM64 else "poll"),
        "sleep": ("sleep", "clock_nanosleep"),
        "disk": ("disk I/O", "read"),
        "fault": ("page fault", None),
        "preempt": ("preempted", None),
        "exit": ("exit", None),
    }
    run("switcher", "calls", 1)
    for mode, (cause, syscall) in modes.items():
        rows = report("switches", "--rate", 1, "--by", "cause,syscall", "--", "switcher", mode, 60)[
            "switches"
        ]
        found = select(rows, cause=cause, syscall=syscall)
        assert total(found, "switches") >= 30, (mode, rows)
        # Besides its own cause, it is preempted, and reads its program from the host.
        assert all(
            row["cause"] in (cause, "preempted", "other", "page fault")
            or row["switches"] < 10
            or mode == "exit"
            for row in rows
        ), (mode, rows)


@case("direct", "kprobe")
def test_rarer_sleeps_have_names(method):
    causes = {
        "child": "child",
        "vfork": "child",
        "signal": "signal",
        "signalfd": "signal",
        "semaphore": "System V semaphore",
        "flock": "file lock",
        "fcntl": "file lock",
        "eventfd": "other",
    } | ({"io_uring": "io_uring"} if configured("IO_URING") else {})
    load(method)
    ctl("set-rate", 1, "switch")
    script = f"for mode in {' '.join(causes)}; do waiter $mode || exit; done"
    watched = report("switches", "--rate", 1, "--", "sh", "-c", script)
    assert not any("exited" in each for each in watched["warnings"]), watched["warnings"]
    totals = report("switches")["switches"]
    for mode, cause in causes.items():
        longest = max(select(totals, comm=mode), key=lambda row: row["off_cpu_max_ns"])
        assert longest["cause"] == cause, (mode, select(totals, comm=mode))
    rows = report("switches", "--by", "cause,syscall", "--comm", "eventfd")["switches"]
    assert one(rows, syscall="read", cause="other")["top_caller"] == "eventfd_read", rows
    assert set(causes.values()) <= {row["cause"] for row in watched["switches"]}
    assert "eventfd_read" in [
        row["top_caller"] for row in select(watched["switches"], cause="other")
    ]

    idle = {row["comm"].split("/")[0] for row in select(totals, cause="idle kernel thread")}
    assert "kworker" in idle and not idle & {"sh", "waker", *causes}, idle


def state_of(process):
    return read(f"/proc/{process.pid}/stat").rsplit(") ")[1][0]


def away(rows, process):
    """Seconds by cause."""
    return {row["cause"]: row["off_cpu_ns"] / 1e9 for row in select(rows, pid=process.pid)}


@case("stopped", "frozen")
def test_a_pause_is_apart_from_the_sleep_that_it_cuts(pause):
    load()
    group = "/sys/fs/cgroup/paused"
    if pause == "frozen":
        needs("CGROUPS")
        os.makedirs(group, exist_ok=True)

    def set_paused(paused):
        for waiter in waiters.values():
            if pause == "stopped":
                waiter.send_signal(signal.SIGSTOP if paused else signal.SIGCONT)
                until(lambda: (state_of(waiter) == "T") == paused)
            else:
                write(f"{group}/cgroup.procs", waiter.pid)
        if pause == "frozen":
            write(f"{group}/cgroup.freeze", int(paused))
            until(lambda: f"frozen {paused:d}" in read(f"{group}/cgroup.events"))

    waiters = {cause: start("waiter", cause) for cause in ("sleep", "poll", "futex")}
    for waiter in waiters.values():
        wait_until_in(waiter, "nanosleep", "poll", "futex")
    pids = ",".join(str(waiter.pid) for waiter in waiters.values())
    with Watch("switches", "--rate", 1, "--pid", pids) as watch:
        began = time.monotonic()
        set_paused(True)
        time.sleep(1)
        set_paused(False)
        longest = time.monotonic() - began
        time.sleep(1)
    for cause, waiter in waiters.items():
        seconds = away(watch.result["switches"], waiter)
        assert set(seconds) - {"preempted", "kernel lock"} == {pause, cause}, seconds
        assert 0.9 < seconds[pause] < longest + 0.5 and seconds[cause] > 0.5, seconds


def test_stacks_and_wakers():
    load()
    words = "record", "--probe", "switch", "--rate", 1, "--buffer", "32M"
    ctl(*words, "--", "switcher", "pipe", 300)
    rows = report("switches", "--by", "thread,cause,waker,stack", "-i", "samptrace.data")[
        "switches"
    ]
    row = select(rows, cause="pipe or socket")[0]
    assert {row["comm"], row["waker"]} == {"switcher", "partner"} and row["waker_pid"] == row[
        "pid"
    ], row
    names = [function(frame) for frame in row["stack"]]
    assert names[0] == "schedule" and names[1] in ("pipe_read", "anon_pipe_read"), names
    assert "[cut]" not in names, names
    assert "site_exchange" in names or "echo_bytes" in names, names
    rows = report("switches", "--rate", 1, "--by", "cause,waker", "--", "switcher", "sleep", 20)
    assert one(rows["switches"], cause="sleep")["waker"] == "(interrupt)"


def test_a_kernel_lock_is_named_and_a_sleeper_is_not_forgotten():
    load()
    load_fixture()
    with Watch("switches", "--comm", "locked,dozing", "--by", "thread,cause,lock") as watch:
        with blocked("rwsem:R"):
            waiter = sleeper("rwsem:W", comm="locked")
            time.sleep(0.5)
        waiter.finish()
        dozer = start("bash", "-c", "echo -n dozing >/proc/self/comm; read -t 999 <><(:)")
        wait_until_in(dozer, "select", "poll")
        time.sleep(1.5)
    rows = watch.result["switches"]
    row = one(rows, comm="locked", cause="kernel lock", lock="fixture:fixture_rwsem")
    assert_near(row["off_cpu_max_ns"], truth()["rwsem:W"]["wait_ns"], 15)
    assert one(rows, comm="dozing", cause="poll")["off_cpu_max_ns"] > 0.5e9, rows
