# SPDX-License-Identifier: GPL-2.0
"""How long waits are said to be, and the waits that have no acquisitions beside them."""

import ctypes
import json
import mmap
import os
import socket
import statistics
import threading
import time

from harness import (
    BUILD,
    HAS_CONTENTION_TRACEPOINTS,
    IS_RT,
    LIBC,
    PAGE,
    VERSION,
    Watch,
    Worker,
    assert_near,
    blocked,
    case,
    ctl,
    finish,
    fixture,
    fixture_row,
    load,
    load_fixture,
    needs,
    one,
    read,
    report,
    run,
    select,
    skip,
    sleeper,
    status,
    truth,
    until,
    write,
)

PLANTED_KINDS = "spinlock", "rwlock:R", "rwlock:W", "mutex", "rwsem:R", "rwsem:W"
PLANTED_NS = 0, 300, 1000, 3000, 10_000, 100_000
# An interrupt may come into one set's waits, but hardly into those of two.
SETS = 3


def plant(kind, length, start, number):
    write("/proc/planted", f"{kind} {length} {start} {number}")
    account = json.loads(read("/proc/planted"))
    return account["added_ns"] / account["waits"]


@case(guests=("counted",))
def test_known_lengths_read_true():
    """The truth is what a wait adds to its call while samptrace is not there."""
    if IS_RT or not HAS_CONTENTION_TRACEPOINTS:
        skip("the waits are planted in the slow paths and tracepoints of other kernels")
    run("insmod", f"{BUILD}/planted.ko")
    plans = [(length, start) for length in PLANTED_NS for start in ("call", "queue")]

    def plant_all():
        return {
            (kind, *plan): statistics.median(
                [plant(kind, *plan, SETS * index + each) for each in range(SETS)]
            )
            for kind in PLANTED_KINDS
            for index, plan in enumerate(plans)
        }

    known = plant_all()
    load()
    ctl("set-rate", 128, "wait")
    # The first wait of each lock also makes its row.
    plant_all()
    plant_all()
    rows = report("locks", "--by", "type,address", "--caller", "planted_take")["locks"]
    errors = {}
    for kind in PLANTED_KINDS:
        sets = sorted(select(rows, type=kind), key=lambda row: int(row["address"], 16))
        assert len(sets) == SETS * len(plans) and {row["contended"] for row in sets} == {16}, sets
        for index, plan in enumerate(plans):
            mean = statistics.median(row["wait_mean_ns"] for row in sets[SETS * index :][:SETS])
            errors[kind, *plan] = round(mean - known[kind, *plan]), known[kind, *plan]
    wrong = {plan: each for plan, each in errors.items() if abs(each[0]) > 300 + 0.02 * each[1]}
    assert not wrong, wrong


def wait_in_real_time(kind, times):
    """Any other task that wanted the CPU would end its spinning, and RCU still may."""
    os.sched_setscheduler(0, os.SCHED_FIFO, os.sched_param(99))
    began, had_run = time.monotonic_ns(), time.thread_time_ns()
    fixture("contend", kind)
    times.update(on_cpu=time.thread_time_ns() - had_run, elapsed=time.monotonic_ns() - began)


@case("mutex", "rwsem:W")
def test_spinning_is_told_from_sleeping(kind):
    needs("MUTEX_SPIN_ON_OWNER")
    load()
    load_fixture()
    ctl("set-rate", 128, "lock")
    times = {}
    with Watch("locks", "--caller", "fixture_take_once") as watch:
        holder = Worker("linger", kind, 1, 500_000, 1_000_000, cpu=1)
        until(lambda: truth()["holders"])
        finish([Worker(lambda: wait_in_real_time(kind, times), cpu=2), holder])
    totals = report("locks", "--caller", "fixture_take_once")
    known = truth()
    outside = times["elapsed"] - known[kind]["wait_ns"]
    margin = known[kind]["wait_ns"] / 10
    for result in totals, watch.result:
        row = fixture_row(result["locks"], kind)
        assert row["contended"] == row["sleeps"] == 1, row
        assert_near(row["wait_total_ns"], known[kind]["wait_ns"], 10)
        assert -outside - margin <= row["spin_total_ns"] - times["on_cpu"] <= margin, (times, row)
        assert row["spin_total_ns"] > 0 and row["sleep_total_ns"] >= 750e6, row
        assert abs(row["spin_total_ns"] + row["sleep_total_ns"] - row["wait_total_ns"]) <= 1, row


def test_the_wait_probe_has_every_wait_and_no_hook_on_a_fast_path():
    load()
    load_fixture()
    ctl("set-rate", 128, "wait")
    attached = {hook["function"] for hook in status()["hooks"] if hook["method"] != "detached"}
    assert not attached & {"_raw_spin_lock", "rt_spin_lock", "mutex_lock", "down_write"}, attached
    kinds = "spinlock", "rwlock:W", "mutex", "rwsem:W"
    with Watch("locks", "--probe", "wait") as watch:
        for kind in kinds:
            finish([Worker("contend", kind, 300, 400, 20, cpu=cpu) for cpu in (0, 1)])
    for result in report("locks"), watch.result:
        assert result["rates"]["mutex"]["waits_only"] and result["lost"] == 0, result
        for kind in kinds:
            row = fixture_row(result["locks"], kind)
            assert_near(row["contended"], truth()[kind]["found_held"], 3)
            assert row["acquisitions"] is None and row["contended_pct"] is None, row

    # Samples of only a part of the time would give too large a share.
    ctl("set-rate", 1, "mutex")
    fixture("pairs", "mutex", 100)
    assert fixture_row(report("locks")["locks"], "mutex")["acquisitions"] is None
    ctl("reset")
    fixture("pairs", "mutex", 100)
    with blocked("mutex"):
        waiter = sleeper("mutex")
    waiter.finish()
    row = fixture_row(report("locks")["locks"], "mutex")
    assert (row["acquisitions"], row["contended"]) == (102, 1), row


def top_row(*workers):
    """Of all locks, while these run."""
    ctl("reset")
    finish([Worker(work, cpu=cpu + 1) for cpu, work in enumerate(workers)])
    return report("locks")["locks"][0]


def test_two_senders_on_one_socket():
    load()
    ctl("set-rate", 128)
    with socket.create_server(("127.0.0.1", 0)) as server:
        sender = socket.create_connection(server.getsockname())
        receiver = server.accept()[0]
    data, count = bytes(1 << 20), 150

    def send():
        for _ in range(count):
            sender.sendall(data)

    def receive():
        room, left = bytearray(1 << 20), 2 * count * len(data)
        while left:
            left -= receiver.recv_into(room, 0, socket.MSG_TRUNC)

    with sender, receiver:
        row = top_row(send, send, receive)
    assert (row["lock"], row["type"]) == ("sock.sk_lock", "socket"), row
    assert row["top_caller"].startswith(("tcp_", "sk_")) and row["sleeps"] == row["contended"], row


def test_two_faults_on_one_page_of_a_slow_file():
    needs("BLOCK")
    load()
    ctl("set-rate", 128)
    pages = 100
    with open("/dev/vda", "rb") as disk:
        os.posix_fadvise(disk.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
        memory = mmap.mmap(disk.fileno(), pages * PAGE, mmap.MAP_PRIVATE)
    memory.madvise(mmap.MADV_RANDOM)
    base = ctypes.addressof(ctypes.c_char.from_buffer(memory))

    together = threading.Barrier(2)

    def touch():
        for page in range(pages):
            together.wait()
            # A foreign call lets the other thread run.
            LIBC.strlen(ctypes.c_void_p(base + page * PAGE))

    row = top_row(touch, touch)
    assert (row["lock"], row["type"]) == ("page.PG_locked", "page"), row
    # A read takes 3 ms. The thread that starts one waits for it too.
    assert pages / 2 < row["contended"] <= 3 * pages and "filemap" in row["top_caller"], row


def test_a_vma_whose_readers_are_faulting():
    if VERSION < (6, 15):
        skip("a VMA has no lock in this kernel, or an rwsem")
    needs("PER_VMA_LOCK")
    load()
    ctl("set-rate", 128)
    size = 16 << 20
    memory = mmap.mmap(-1, size, mmap.MAP_PRIVATE)
    base, done = ctypes.c_void_p(ctypes.addressof(ctypes.c_char.from_buffer(memory))), []

    def fault():
        while not done:
            LIBC.memset(base, 1, size)
            LIBC.madvise(base, size, mmap.MADV_DONTNEED)

    def protect():
        for protection in [mmap.PROT_WRITE | mmap.PROT_EXEC, mmap.PROT_WRITE] * 100:
            assert not LIBC.mprotect(base, size, protection | mmap.PROT_READ)
            time.sleep(0.001)
        return select(report("locks")["locks"], type="vma")

    faulter = Worker(fault, cpu=1)
    try:
        until(protect)
    finally:
        done.append(True)
        faulter.finish()
    row = one(report("locks")["locks"], type="vma")
    assert row["lock"] == "vm_area_struct.vm_refcnt" and row["sleeps"] == row["contended"], row
    assert "vma_start" not in row["top_caller"], row


@case(guests=("native", "hypervisor"))
def test_a_resilient_spinlock():
    if VERSION < (6, 15):
        skip("this kernel has no rqspinlock")
    load()
    load_fixture()
    ctl("set-rate", 128, "spinlock")
    finish([Worker("contend", "rqspinlock", 500, 60, 20, cpu=cpu) for cpu in (0, 1)])
    row = fixture_row(report("locks")["locks"], "rqspinlock")
    assert row["top_caller"] == "fixture_take_once" and row["acquisitions"] is None, row
    assert_near(row["contended"], truth()["rqspinlock"]["found_held"], 3)
