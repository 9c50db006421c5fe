# SPDX-License-Identifier: GPL-2.0
"""System calls and kernel functions."""

import collections
import subprocess

from harness import (
    HAS_LOCKDEP,
    IS_ARM64,
    SYS,
    Watch,
    assert_covers,
    case,
    ctl,
    fixture,
    function,
    load,
    load_fixture,
    needs,
    one,
    rates,
    read,
    refusal,
    report,
    run,
    select,
    shown_as,
    start,
    status,
    strace_counts,
    wait_until_in,
)


def test_syscall_counts_match_strace():
    load()
    ctl("set-rate", 1, "syscall")
    ctl(
        "record",
        "--probe",
        "syscall",
        "--user-stack",
        0,
        "--",
        "strace",
        "-f",
        "-c",
        "-o",
        "counts",
        "switcher",
        "pipe",
        100,
    )
    for words in [], ["-i", "samptrace.data"]:
        rows = report("syscalls", "--by", "syscall", "--comm", "switcher", *words)["syscalls"]
        assert {row["syscall"]: row["calls"] for row in rows} == strace_counts("counts")


def test_calls_that_seccomp_refuses():
    load()
    tracer = "strace", "-f", "-c", "-o", "counts"
    words = "syscalls", "--user-stack", 0, "--by", "syscall,errno"
    rows = report(
        *words, "--rate", 1, "--comm", "switcher", "--", *tracer, "switcher", "refused", 50
    )
    calls = collections.Counter()
    for row in rows["syscalls"]:
        calls[row["syscall"]] += row["calls"]
    assert calls == strace_counts("counts")
    assert one(rows["syscalls"], syscall="getppid", errno="EXDEV")["failed"] == 50
    assert one(rows["syscalls"], syscall="getuid", errno="ENOSYS")["failed"] == 1

    # The read began before the probe, and must not pass for a refused call.
    switcher = start("switcher", "refused", 20000, stdin=subprocess.PIPE)
    wait_until_in(switcher, "pipe_read", "pipe_wait")
    with Watch(*words, "--rate", 1, "--pid", switcher.pid, "--buffer", "32M") as watch:
        ctl("set-rate", 1, "syscall")
        switcher.communicate("")
    assert not select(watch.result["syscalls"], syscall="read"), watch.result["syscalls"]
    rows = report("syscalls", "--by", "syscall", "--comm", "switcher")["syscalls"]
    assert one(rows, syscall="getppid")["failed"] == 20000
    rows = report(*words, "--rate", 64, "--", "switcher", "refused", 20000)["syscalls"]
    assert_covers(one(rows, syscall="getppid"), "calls", 20000)


def test_errors_stacks_and_32_bit_names():
    # On arm64, only a 32-bit process can make such calls.
    if IS_ARM64:
        needs("COMPAT")
    caller, calls = ("mapper32", 200) if IS_ARM64 else ("mapper compat 7", 7)
    load()
    ctl(
        "record",
        "--probe",
        "syscall",
        "--rate",
        1,
        "--",
        "sh",
        "-c",
        f"switcher calls 200; {caller}",
    )
    rows = report("syscalls", "--by", "syscall,errno,caller", "-i", "samptrace.data")["syscalls"]
    failing = one(rows, syscall="close", errno="EBADF")
    assert (
        failing["calls"] == failing["failed"] == 200 and function(failing["caller"]) == "site_calls"
    )
    assert one(rows, syscall="mmap2")["calls"] == calls
    # What that number means to a 64-bit process.
    assert not select(rows, syscall="semtimedop" if IS_ARM64 else "lgetxattr")


def test_calls_that_change_the_registers_keep_their_names():
    """An exec of a 32-bit program changes the table, and a return from a signal the number."""
    needs("COMPAT")
    load()
    script = "trap : USR1; kill -USR1 $$; exec mapper32"
    rows = report("syscalls", "--rate", 1, "--by", "process,syscall", "--", "sh", "-c", script)
    calls = {row["syscall"]: row["calls"] for row in rows["syscalls"]}
    assert calls["rt_sigreturn"] == 1 and calls["mmap2"] > 0, calls
    assert one(rows["syscalls"], syscall="execve", comm="mapper32")["calls"] > 0
    assert not {"oldolduname", "fcntl64"} & set(calls), calls


def test_more_calls_are_told_from_slower_calls():
    load()
    rows = report("syscalls", "--", "sh", "-c", "switcher calls 20000; switcher long 0")["syscalls"]
    quick, slow = one(rows, syscall="getppid"), one(rows, syscall="clock_nanosleep")
    assert_covers(quick, "calls", 20000)
    assert quick["samples"] < 2000
    assert slow["calls"] == 1 and slow["time_total_ns"] >= 0.5e9 > 100 * quick["time_mean_ns"]


@case("direct", "kprobe")
def test_a_function_by_caller_and_stack(method):
    load(method)
    load_fixture()
    getppid = f"{SYS}getppid" if IS_ARM64 else "__do_sys_getppid"
    ctl("set-rate", 1, "func:fixture:fixture_take_once", f"func:{getppid}")
    assert one(status()["hooks"], function=getppid)["method"] == shown_as(method)
    # The buffer has room for every stack, however late the reader is.
    words = "--probe", "func:fixture:fixture_take_once", "--by", "stack", "--user-stack", 1024
    with Watch(*words) as watch:
        fixture("contend", "mutex", 500)
        run("switcher", "calls", 300)
    row = one(watch.result["funcs"])
    assert row["calls"] == 500 and row["stack"][:2] == ["fixture_contend", "fixture_write"], row
    rows = report("funcs")["funcs"]
    assert one(rows, function="fixture_take_once", caller="fixture_contend")["calls"] == 500
    assert sum(row["calls"] for row in rows if "getppid" in row["function"]) >= 300

    ctl("set-rate", "off", f"func:{getppid}")
    ctl("set-rate", 128)
    ctl("reset")
    fixture("contend", "mutex", 30000)
    assert_covers(one(report("funcs")["funcs"]), "calls", 30000)

    run("rmmod", "fixture")
    assert rates() == {} and read("/sys/kernel/tracing/enabled_functions") == ""
    assert one(report("funcs")["funcs"])["function"] == "fixture_take_once"
    load_fixture()
    fixture("contend", "mutex", 10)


def test_a_function_that_another_probe_has_hooked():
    load()
    load_fixture()
    ctl("set-rate", 1, "func:mutex_lock_killable" + "_nested" * HAS_LOCKDEP, "mutex")
    fixture("entries", count=100)
    assert one(report("funcs", "--caller", "fixture_*")["funcs"])["calls"] == 100
    assert one(report("locks", "--lock", "fixture_mutex")["locks"])["acquisitions"] == 500


def test_bad_function_names_are_refused():
    load()
    symbols = (line.split() for line in read("/proc/kallsyms").splitlines()[:30000])
    counts = collections.Counter(words[2] for words in symbols if words[1] == "t")
    twice = next(name for name, count in counts.items() if count > 1 and "__pfx" not in name)
    for name, reason in [
        ("no_such_function", "no function"),
        (twice, "ambiguous"),
        ("max_pfn", "data"),
        ("finish_task_switch", "func:finish_task_switch.isra"),
        ("el1h_64_sync_handler" if IS_ARM64 else "exc_int3", "unsafe"),
        ("ktime_get_mono_fast_ns", "unsafe"),
    ]:
        assert reason in refusal("set-rate", 128, "mmap", "func:vfs_read", f"func:{name}")
    assert "function's name" in refusal("set-rate", 128, "func")
    assert rates() == {} and read("/sys/kernel/tracing/enabled_functions") == ""
