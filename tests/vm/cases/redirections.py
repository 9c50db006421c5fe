# SPDX-License-Identifier: GPL-2.0
"""Livepatches and injected errors, which send a hooked function's calls elsewhere."""

import contextlib
import ctypes
import errno
import os

from cases.counting import ENTRIES
from harness import (
    ALWAYS_KPROBES,
    BUILD,
    IS_ARM64,
    PAGE,
    PATIENCE,
    SYS,
    VERSION,
    blocked,
    case,
    ctl,
    fixture,
    fixture_row,
    is_loaded,
    is_pinned,
    load,
    load_fixture,
    needs,
    one,
    read,
    report,
    run,
    select,
    setting,
    sleeper,
    start,
    status,
    until,
    write,
)

MMAP, MREMAP, CHDIR = (222, 216, 49) if IS_ARM64 else (9, 25, 80)
MARK = 0x1A2B3000
PATCH = "/sys/kernel/livepatch/patcher"
LIBC = ctypes.CDLL(None, use_errno=True)


def refusals(number, count=100):
    """How many calls come back with the error that only the patch and the injector give."""
    arguments = [ctypes.c_long(each) for each in (number, MARK, PAGE, 0, 0, -1, 0)]
    return sum(
        LIBC.syscall(*arguments) == -1 and ctypes.get_errno() == errno.EXDEV for _ in range(count)
    )


def failed_calls(syscall):
    rows = report("mmap", "--by", "process,syscall")["mmap"]
    return sum(row["failed"] for row in select(rows, pid=os.getpid(), syscall=syscall))


def kprobed():
    return {
        hook["function"] for hook in select(status()["hooks"], method="kprobe")
    } - ALWAYS_KPROBES


def check_counts(patched, *warnings):
    ctl("reset")
    assert refusals(MREMAP) == (100 if patched else 0) and failed_calls("mremap") == 100
    fixture("entries", count=100)
    result = report("locks")
    for kind in "rwsem:R", "rwsem:W":
        # The patch makes two calls of one.
        expected = ENTRIES[kind] + (patched and kind == "rwsem:R")
        row = fixture_row(result["locks"], kind)
        assert row["acquisitions"] == 100 * expected, row
    assert result["lost"] == 0 and len(result["warnings"]) == len(warnings), result["warnings"]
    assert all(text in warning for text, warning in zip(warnings, result["warnings"]))


def wait_for_transition():
    until(lambda: read(f"{PATCH}/transition") == "0\n")


@contextlib.contextmanager
def unpatched_afterwards():
    try:
        yield
    finally:
        if os.path.exists(PATCH):
            write(f"{PATCH}/enabled", 0)
            until(lambda: not os.path.exists(PATCH))
        if is_loaded("patcher"):
            until(lambda: read("/sys/module/patcher/refcnt") == "0\n")
            run("rmmod", "patcher")


@case(provokes="tainting kernel with TAINT_LIVEPATCH")
def test_a_livepatch_after_arming():
    needs("LIVEPATCH")
    load()
    load_fixture()
    ctl("set-rate", 1, "rwsem", "mmap")
    with unpatched_afterwards():
        with blocked("pcpu-sem:R"):
            waiter = sleeper("pcpu-sem:W")
            patcher = start("insmod", f"{BUILD}/patcher.ko", "held=1")
            try:
                until(lambda: not select(status()["hooks"], method="direct"))
                assert is_pinned()
                check_counts(patched=False)
            finally:
                write("/sys/module/patcher/parameters/held", 0)
            assert patcher.wait(PATIENCE) == 0, patcher.communicate()
            # The stack of a task that sleeps in a wrapped call must be good enough to switch it.
            wait_for_transition()
        waiter.finish()
        assert fixture_row(report("locks")["locks"], "pcpu-sem:W")["contended"] == 1
        assert kprobed() == {f"{SYS}mremap", "down_read_killable"}
        check_counts(patched=True)
    assert not kprobed()
    check_counts(patched=False)

    # The first patch has left kprobes behind, which are not enabled.
    with unpatched_afterwards():
        with setting("/sys/kernel/debug/kprobes/enabled", 0):
            run("insmod", f"{BUILD}/patcher.ko")
        wait_for_transition()
        check_counts(patched=True)


@case(provokes="tainting kernel with TAINT_LIVEPATCH")
def test_a_livepatch_before_arming():
    needs("LIVEPATCH")
    load_fixture()
    with unpatched_afterwards():
        run("insmod", f"{BUILD}/patcher.ko")
        wait_for_transition()
        load()
        ctl("set-rate", 1, "rwsem", "mmap")
        assert kprobed() == {f"{SYS}mremap", "down_read_killable"}
        check_counts(True, "down_read_killable(), which the self-test found counted twice")


@contextlib.contextmanager
def injector(syscall, *more):
    run("insmod", f"{BUILD}/injector.ko", f"symbol={SYS}{syscall}", *more)
    yield
    run("rmmod", "injector")


def test_an_injected_error_reaches_the_caller_and_is_counted():
    needs("KPROBES_ON_FTRACE")

    def calls_of_chdir():
        return one(report("funcs")["funcs"], function=f"{SYS}chdir")["calls"]

    load()
    probes = "mmap", f"func:{SYS}chdir"
    ctl("set-rate", 128, *probes)
    with injector("mmap"):
        assert refusals(MMAP, 1000) == 1000
        ctl("set-rate", 1, *probes)
        ctl("reset")
        assert refusals(MMAP) == failed_calls("mmap") == 100
    with injector("chdir"):
        assert refusals(CHDIR) == calls_of_chdir() == 100
    assert report("mmap")["lost"] == 0

    # Its stub serves several kinds of function, so which one was called is not known.
    with injector("mremap"):
        assert refusals(MREMAP) == report("mmap")["lost"] == 100

    # Before 6.0, a direct call cannot share its site with a post handler.
    if VERSION >= (6, 0):
        with injector("chdir", "post=1"):
            assert refusals(CHDIR) == 100 and calls_of_chdir() == 200

    ctl("set-rate", "off")
    with injector("mmap", "post=1"):
        ctl("set-rate", 1, "mmap")
        ctl("reset")
        assert kprobed() == {f"{SYS}mmap"} and refusals(MMAP) == failed_calls("mmap") == 100
