# SPDX-License-Identifier: GPL-2.0
"""The totals: their bounds, their names, and what leaves them alone."""

import contextlib
import mmap
import os
import time
from subprocess import PIPE

from harness import (
    INLINES_SPINLOCKS,
    IS_ARM64,
    PAGE,
    Watch,
    Worker,
    assert_covers,
    case,
    ctl,
    finish,
    fixture,
    fixture_row,
    load,
    load_fixture,
    needs_spinlock_samples,
    one,
    read,
    report,
    run,
    select,
    setting,
    start,
    stop,
    truth,
    until,
)


def test_reading_and_disarming_keep_them_and_reset_zeroes_them():
    load()
    load_fixture()
    assert "not been armed" in report()["warnings"][0]
    ctl("set-rate", 1, "mutex")
    fixture("pairs", "mutex", 1000)
    ctl("set-rate", "off")
    fixture("pairs", "mutex", 1000)
    first = report()
    assert fixture_row(first["locks"], "mutex")["acquisitions"] == 1000
    assert {row["type"] for row in first["locks"]} == {"mutex"} and first["mmap"] == []
    assert report() == first
    ctl("reset")
    empty = report()
    assert empty["locks"] == [] and empty["duration_ns"] == 0


def test_overflow_is_shown_and_nothing_is_lost():
    needs_spinlock_samples()
    load()
    load_fixture()
    ctl("set-rate", 1, "spinlock")
    Worker("classes", cpu=1).finish()
    ctl("set-rate", "off")
    result = report("locks", "--cpu", 1)
    named = [row for row in result["locks"] if "fixture_array" in row["lock"]]
    assert 4000 < len(named) <= 5000
    assert len(named) + one(result["locks"], lock="(overflow)")["acquisitions"] >= 8000
    assert any("totals are full" in warning for warning in result["warnings"])
    assert "(overflow)" in ctl("report", "locks", "--sort", "wait_min", "--top", 1).stdout


def test_addresses_are_split_or_honestly_merged():
    needs_spinlock_samples()
    load()
    load_fixture()
    ctl("set-rate", 1, "spinlock")
    fixture("objects", count=5)
    rows = report("locks", "--by", "address", "--caller", "fixture_objects")["locks"]
    assert [row["acquisitions"] for row in rows] == [1] * 5
    assert all(int(row["address"], 16) >> 48 == 0xFFFF for row in rows)

    fixture("objects", count=1000)
    result = report("locks", "--by", "address", "--caller", "fixture_objects")
    assert one(result["locks"], address=None)["acquisitions"] == 1005 and len(result["locks"]) == 1
    assert any("too many addresses" in warning for warning in result["warnings"])


def test_a_module_that_has_gone_keeps_its_names():
    load()
    load_fixture()
    ctl("set-rate", 1, "mutex")
    for _ in range(2):
        fixture("pairs", "mutex", 100)
        run("rmmod", "fixture")
        load_fixture()
    run("rmmod", "fixture")
    row = fixture_row(report("locks")["locks"], "mutex")
    assert row["acquisitions"] == 200 and row["top_caller"] == "fixture_pairs", row


def map_rows(*mode):
    ctl("reset")
    run("mapper", *mode)
    rows = select(report("mmap", "--by", "process,syscall")["mmap"], comm="mapper")
    return {row["syscall"]: row for row in rows}


@case("direct", "kprobe")
def test_mmap_is_exact_at_rate_1(method):
    load(method)
    ctl("set-rate", 1, "mmap")
    base = map_rows("sites", 0)

    def added(rows, call, column):
        return rows[call][column] - base.get(call, {column: 0})[column]

    rows = map_rows("sites", 300)
    assert added(rows, "mmap", "calls") == 5 * 300 and added(rows, "mmap", "failed") == 300
    assert added(rows, "mmap", "mapped_bytes") == 300 * 11 * PAGE
    assert added(rows, "munmap", "calls") == 900
    assert added(rows, "munmap", "unmapped_bytes") == 300 * 9 * PAGE
    assert rows["mmap"]["time_total_ns"] > 0 and rows["mmap"]["live_bytes"] is None

    rows = map_rows("reshape", 0)
    assert added(rows, "mremap", "mapped_bytes") == 992 * PAGE
    assert added(rows, "brk", "mapped_bytes") == 30 * PAGE
    assert added(rows, "brk", "unmapped_bytes") == 12 * PAGE
    if not IS_ARM64:
        assert added(map_rows("compat", 10), "mmap", "mapped_bytes") == 50 * PAGE


def test_a_large_mapping_is_never_missed():
    load()
    ctl("set-rate", 1000, "mmap")
    row = map_rows("needle", 20000)["mmap"]
    assert row["mapped_bytes_low"] >= 1 << 30
    assert_covers(row, "mapped_bytes", (1 << 30) + 20000 * PAGE)
    assert_covers(row, "calls", 20000)


def test_a_slow_mapping_call_is_never_missed():
    """A small mmap that has to read eight pages from the slow disk, one at a time."""
    load()
    ctl("set-rate", 1000000, "mmap")
    took = []

    def map_slowly():
        with open("/dev/vda", "rb") as disk:
            os.posix_fadvise(disk.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
            began = time.monotonic_ns()
            mmap.mmap(disk.fileno(), 8 * PAGE, mmap.MAP_SHARED | mmap.MAP_POPULATE, mmap.PROT_READ)
            took.append(time.monotonic_ns() - began)

    with setting("/sys/block/vda/queue/read_ahead_kb", 0):
        with Watch("mmap", "--by", "thread,type", "--user-stack", 0) as watch:
            for _ in range(5):
                Worker(map_slowly, comm="slow").finish()
    rows = select(watch.result["mmap"], comm="slow", type="file")
    assert len(rows) == 5, rows
    for row in rows:
        assert row["calls"] == 1 and 8 * 3e6 <= row["time_total_ns"] <= max(took), (row, took)
        # Another call of nearly 10 ms may have been passed over.
        assert row["time_total_ns_high"] >= row["time_total_ns"] + 10e6, row
    row = one(report("mmap", "--by", "process,syscall")["mmap"], pid=os.getpid(), syscall="mmap")
    assert row["time_total_ns_low"] >= 5 * 8 * 3e6, row


def test_real_workloads_show_the_expected_locks():
    load()
    ctl("set-rate", 128)
    run("hackbench", "-g", 1, "-l", 100)
    run("hackbench", "-g", 1, "-l", 100, "--pipe")
    mapper = start("mapper", "threads", 4, "stay")
    run("stress-ng", "--mmap", 2, "--mmap-bytes", "1M", "--dentry", 2, "--timeout", 4)
    stop(mapper)
    result = report()
    names = {row["lock"] for row in result["locks"]}
    assert names >= {"pipe_inode_info.mutex", "mm_struct.mmap_lock", "inode.i_rwsem"}, names
    assert INLINES_SPINLOCKS or names >= {"unix_sock.lock", "task_struct.pi_lock"}, names
    assert one(result["locks"], lock="rq_lock")["contended"] > 0
    assert any(row["comm"].startswith("stress-ng") for row in result["mmap"])


def test_a_report_needs_no_help_from_cpus_that_are_stuck():
    load()
    load_fixture()
    ctl("set-rate", 128, "spinlock")
    finish([Worker("contend", "irq", 300, 60, 20, cpu=cpu) for cpu in (2, 3)])
    words = "locks", "--lock", "fixture_irq_lock"
    before = one(report(*words)["locks"])["contended"]
    with contextlib.ExitStack() as stack:
        # Nothing else that the report needs may be on those CPUs either.
        for line in read("/proc/interrupts").splitlines():
            if "virtio" in line and "req." not in line:
                stack.enter_context(setting(f"/proc/irq/{int(line.split(':')[0])}/smp_affinity", 1))
        report(*words)
        os.sched_setaffinity(0, {0})
        stack.callback(os.sched_setaffinity, 0, range(4))
        script = "echo ready; read go; echo stall irq 1 0 0 >/proc/fixture"
        stuck = [start("taskset", "-c", cpu, "sh", "-c", script, stdin=PIPE) for cpu in (2, 3)]
        for process in stuck:
            process.stdout.readline()
        for process in stuck:
            print(file=process.stdin, flush=True)
        until(lambda: truth()["holders"] == 2)
        result = report(*words)
        assert truth()["holders"] == 2
        fixture("release")
        assert [process.wait() for process in stuck] == [0, 0]
    assert one(result["locks"])["contended"] == before > 0 and len(result["waiting"]) == 1, result


def test_a_name_of_any_length_is_whole():
    load()
    ctl("set-rate", 1, "syscall")
    names = ["abcdefghijklmno"[:length] for length in range(15, 0, -1)]
    for name in names:
        with setting("/proc/self/comm", name, back="python3"):
            for _ in name:
                os.getpgid(0)
    rows = select(report("syscalls", "--by", "comm,syscall")["syscalls"], syscall="getpgid")
    assert {row["comm"]: row["calls"] for row in rows} == {name: len(name) for name in names}
