# SPDX-License-Identifier: GPL-2.0
"""Which lock, who waited, and who held it."""

import os
import re
import signal
import time

from harness import (
    HAS_CONTENTION_TRACEPOINTS,
    HAS_LOCKDEP,
    INLINES_SPINLOCKS,
    IS_RT,
    VERSION,
    Watch,
    Worker,
    assert_covers,
    assert_near,
    assert_short_waits,
    blocked,
    case,
    ctl,
    finish,
    fixture,
    fixture_row,
    load,
    load_fixture,
    needs_spinlock_samples,
    one,
    perf_lock_waits,
    read,
    report,
    run,
    select,
    setting,
    skip,
    sleeper,
    start,
    status,
    stop,
    truth,
    until,
    write,
)

KFENCE = "/sys/module/kfence/parameters/sample_interval"

MUTEX = "locks", "--probe", "mutex", "--lock", "fixture_mutex"


def test_embedded_and_per_cpu_locks_are_one_row_each():
    needs_spinlock_samples()
    # KFENCE moves an object out of its slab now and then.
    if os.path.exists(KFENCE) and int(read(KFENCE)):
        write(KFENCE, 0)
    load()
    load_fixture()
    with Watch(
        "locks",
        "--probe",
        "spinlock",
        "--rate",
        1,
        "--caller",
        "fixture_objects",
        "--by",
        "address",
    ) as watch:
        fixture("objects", count=300)
    assert [row["acquisitions"] for row in watch.result["locks"]] == [1] * 300

    ctl("set-rate", 1, "spinlock")
    finish([Worker("objects", "spinlock", 5000, cpu=cpu) for cpu in (0, 1)])
    fixture("percpu")
    rows = report("locks", "--caller", "fixture_objects,fixture_percpu")["locks"]
    # The 6.1 headers cannot give a module BTF.
    has_btf = os.path.exists("/sys/kernel/btf/fixture")
    name = "fixture_object.guard" if has_btf else "fixture_object+136@fixture_objects"
    counts = {row["lock"]: row["acquisitions"] for row in rows}
    assert counts == {name: 10000, "fixture:fixture_percpu_lock": 4}, counts


def test_no_caller_is_a_copy_of_the_runqueue_lock_helper():
    needs_spinlock_samples()
    load()
    ctl("set-rate", 1, "spinlock")
    run("hackbench", "--groups", 1, "--fds", 4, "--loops", 20)
    # The load balancer takes the lock through a copy of its own.
    time.sleep(0.5)
    callers = [row["caller"] for row in report("locks", "--by", "caller")["locks"]]
    assert "try_to_wake_up" in callers
    assert not [name for name in callers if re.search("(^|_)rq_lock", name)], callers


def test_names_fall_back_and_say_why():
    load()
    ctl("set-rate", 1, "rwsem")
    run("mapper", "pairs", 100)
    hidden = run(
        "unshare",
        "--mount",
        "sh",
        "-c",
        "mount -t tmpfs none /sys/kernel/btf;" "samptrace-ctl report locks --caller vm_mmap_pgoff",
    )
    assert "BTF" in hidden.stderr and re.search(
        r"mm_struct\+\d+@vm_mmap_pgoff", hidden.stdout
    ), hidden
    with setting("/proc/sys/kernel/kptr_restrict", 2):
        result = report("locks", "--by", "address")
    assert "kptr_restrict" in result["warnings"][0]
    assert not any((row["address"] or "").startswith("0xffff") for row in result["locks"])
    assert select(result["locks"], lock="mm_struct.mmap_lock")


def test_a_thread_that_waits_three_times_as_long_as_it_runs():
    load()
    load_fixture()
    ran = []

    def work():
        while time.thread_time() < 0.7:
            pass
        fixture("contend", "mutex")
        ran.append(time.thread_time_ns())

    with Watch(*MUTEX, "--by", "thread", "--sort", "wait_run_pct") as watch:
        with blocked("mutex"):
            starved = Worker(work, comm="starved")
            while not starved.sleeps_on_lock():
                time.sleep(0.2)
            time.sleep(2)
        starved.finish()
    row, waited = watch.result["locks"][0], truth()["mutex"]["wait_ns"]
    assert (row["comm"], row["tid"]) == ("starved", starved.native_id), row
    assert_near(row["wait_run_pct"], 100 * waited / ran[0], 10)
    assert row["wait_run_pct"] > 250
    assert_near(row["wait_wall_pct"], 100 * waited / watch.result["duration_ns"], 5)


@case(("direct", "mutex"), ("direct", "rwsem:W"), ("kprobe", "mutex"))
def test_the_rare_slow_holder_is_blamed(method, kind):
    load(method)
    load_fixture()
    with Watch(
        "locks", "--probe", kind.split(":")[0], "--lock", "fixture_*", "--by", "holder"
    ) as watch:
        finish(
            [Worker("contend", kind, 300, 0, 5000, comm="quick") for _ in range(3)]
            + [Worker("contend", kind, 3, 400000, 200000, comm="slow")]
        )
    rows = watch.result["locks"]
    assert (rows[0]["holder"], rows[0]["top_holder_caller"]) == ("slow", "fixture_take_once"), rows
    assert_near(sum(row["wait_total_ns"] for row in rows), truth()[kind]["wait_ns"], 10)
    assert rows[0]["wait_total_ns"] > 0.8 * truth()[kind]["wait_ns"], rows


def test_a_holder_that_was_not_seen_is_unknown():
    load()
    load_fixture()
    with Watch("locks", "--probe", "mutex", "--type", "semaphore", "--by", "holder") as watch:
        with blocked("semaphore"):
            waiter = sleeper("semaphore")
        waiter.finish()
    row = one(watch.result["locks"])
    assert (row["holder"], row["holder_pid"], row["contended"]) == ("unknown", None, 1), row


def test_hold_times_match_the_fixture():
    load()
    load_fixture()
    ctl("set-rate", 1, "hold")
    holds = {"spinlock": 3000, "rwlock:R": 3000, "mutex": 10000, "rwsem:R": 10000, "rwsem:W": 10000}
    inlined = select(status()["hooks"], function="_raw_spin_unlock", method="absent")
    if INLINES_SPINLOCKS:
        inlined = True
        assert "this kernel inlines" in ctl("report").stderr
    else:
        assert bool(inlined) == ("unlocking this kernel inlines" in ctl("report").stderr)
    if inlined and not IS_RT:
        del holds["spinlock"], holds["rwlock:R"]
    # A reader that watched its own locks at 1 in 1 would fill the buffers.
    only = "--pid", os.getpid(), "--lock", "fixture_*"
    with Watch("locks", "--probe", "hold", *only, "--by", "lock,type,stack") as watch:
        for kind, hold_us in holds.items():
            fixture("contend", kind, 30, hold_us)
    assert watch.result["lost"] == 0, watch.result["warnings"]
    totals = report("locks", "--lock", "fixture_*")["locks"]
    for kind, hold_us in holds.items():
        watched = fixture_row(watch.result["locks"], kind)
        for row in watched, fixture_row(totals, kind):
            assert row["hold_samples"] == 30 and row["hold_min_ns"] >= hold_us * 1000, row
            assert_near(row["hold_total_ns"], truth()[kind]["hold_ns"], 25)
        assert watched["stack"][:2] == ["fixture_take_once", "fixture_contend"], watched
        assert watched["hold_min_ns"] <= watched["hold_p50_ns"] <= watched["hold_max_ns"]

    ctl("reset")
    fixture("entries", count=100)
    rows = report("locks", "--lock", "fixture_*")["locks"]
    rows = [row for row in rows if not inlined or IS_RT or row["type"] in holds]
    assert rows and all(row["hold_samples"] == row["acquisitions"] for row in rows), rows
    ctl("set-rate", 16)
    ctl("reset")
    fixture("pairs", "mutex", 8000)
    row = fixture_row(report("locks")["locks"], "mutex")
    assert row["hold_samples"] == row["samples"] > 300


@case("mutex", "rwsem:W")
def test_a_waiter_that_migrates_is_one_wait(kind):
    load()
    load_fixture()
    ctl("set-rate", 1, kind.split(":")[0])
    with blocked(kind):
        waiter = sleeper(kind, cpu=1)
        os.sched_setaffinity(waiter.native_id, {2})
        time.sleep(0.5)
    waiter.finish()
    row = fixture_row(
        report("locks", "--by", "lock,type,cpu", "--caller", "fixture_take_once")["locks"], kind
    )
    assert (row["cpu"], row["contended"], row["acquisitions"]) == (1, 1, 1), row
    assert_near(row["wait_total_ns"], truth()[kind]["wait_ns"], 10)


@case("mutex", "rwsem:W", "rwsem:R")
def test_time_before_arming_or_reset_is_not_counted(kind):
    load()
    load_fixture()
    probe = kind.split(":")[0]
    ctl("set-rate", 1000000, "mutex", "rwsem")
    for interruption in ["set-rate", "off", probe], ["reset"]:
        with blocked("mutex" if kind == "mutex" else "rwsem:W"):
            waiter = sleeper(kind)
            time.sleep(0.5)
            began = time.monotonic_ns()
            ctl(*interruption)
            ctl("set-rate", 1000000, probe)
        waiter.finish()
        longest = time.monotonic_ns() - began
        rows = report("locks", "--lock", "fixture_*", "--type", kind)["locks"]
        assert sum(row["wait_total_ns"] for row in rows) <= longest, rows
        assert interruption != ["reset"] or one(rows)["contended"] == 1


def test_a_wait_ended_by_a_signal_is_no_acquisition():
    load()
    load_fixture()
    ctl("set-rate", 1, "mutex")
    with blocked("mutex"):
        waiter = start("sh", "-c", "echo contend killable 1 0 0 >/proc/fixture")
        until(lambda: "fixture_take_once" in read(f"/proc/{waiter.pid}/stack"))
        time.sleep(0.5)
        stop(waiter, signal.SIGTERM)
        time.sleep(0.5)
    result = report("locks", "--caller", "fixture_take_once")
    row = fixture_row(result["locks"], "mutex")
    assert (row["aborted"], row["contended"], row["acquisitions"]) == (1, 0, 0), row
    assert_near(row["wait_total_ns"], truth()["killable"]["wait_ns"], 10)
    assert result["waiting"] == []


@case("direct", "kprobe", guests=("native", "hypervisor"))
def test_interrupts_on_idle_cpus_keep_their_waits_apart(method):
    load(method)
    load_fixture()
    with Watch(
        "locks", "--probe", "spinlock", "--lock", "fixture_irq_lock", "--by", "thread,cpu"
    ) as watch:
        finish([Worker("interrupts", "irq", 400, 500, 1000, cpu=cpu) for cpu in (1, 2, 3)])
    rows, known = watch.result["locks"], truth()["irq"]
    # A kprobe cannot fire in an interrupt that arrives during another, and that is counted.
    lost, contended = watch.result["lost"], sum(row["contended"] for row in rows)
    assert known["found_held"] > 100 and (lost == 0 or method == "kprobe"), (known, lost)
    assert 0.98 * known["found_held"] - lost <= contended <= 1.02 * known["found_held"], (
        known,
        rows,
    )
    assert_short_waits(sum(row["wait_total_ns"] for row in rows), known, 0.85)
    idle = select(rows, pid=0)
    assert len(idle) >= 2 and all(row["comm"] == f"swapper/{row['cpu']}" for row in idle), rows


def test_waits_in_progress_and_the_worst_are_listed():
    load()
    load_fixture()
    ctl("set-rate", 128, "mutex")
    with Watch(*MUTEX, "--worst", 2, "--histogram") as watch:
        for pause in 0.2, 1.2, 0.6:
            with blocked("mutex"):
                waiter = sleeper("mutex", comm=f"waits-{pause}")
                time.sleep(pause)
                if pause == 1.2:
                    stuck = one(report("locks")["waiting"], tid=waiter.native_id)
                    assert "Still waiting" in ctl("report", "locks", "--type", "mutex").stdout
            waiter.finish()
    assert stuck["lock"] == "fixture:fixture_mutex" and stuck["wait_ns"] >= 1.2e9, stuck
    worst = watch.result["worst_waits"]
    assert [row["comm"] for row in worst] == ["waits-1.2", "waits-0.6"], worst
    assert 0 < worst[0]["time_ns"] < worst[1]["time_ns"]
    for row in worst + [stuck]:
        assert row["stack"][:2] == ["fixture_take_once", "fixture_contend"], row
    row = one(watch.result["locks"])
    assert row["wait_max_ns"] == worst[0]["wait_ns"]
    assert_near(row["wait_p50_ns"], worst[1]["wait_ns"], 2)
    assert sum(bucket["count"] for bucket in watch.result["locks_histogram"]) == 3


def test_stacks_keys_and_filters_combine():
    load()
    load_fixture()
    write(
        "script",
        "for cpu in 1 2; do taskset -c $cpu sh -c "
        "'echo contend spinlock 1500 60 20 >/proc/fixture' & done; wait",
    )
    ctl("record", "--probe", "spinlock", "--rate", 4, "--stacks", "--", "sh", "script")

    def rows(*words):
        return report("locks", "-L", "fixture_spinlock", *words, "-i", "samptrace.data")["locks"]

    whole = one(rows())
    assert whole["spin_total_ns"] == whole["wait_total_ns"] > 0
    for words in (
        ["--by", "address,type,caller,process,cgroup,cpu,host"],
        ["-t"],
        ["--interval", "50ms"],
    ):
        parts = rows(*words)
        assert len(parts) > 1
        for column in "acquisitions", "contended", "wait_total_ns":
            if column == "acquisitions" and INLINES_SPINLOCKS:
                assert all(row[column] is None for row in [whole, *parts]), parts
            else:
                assert sum(part[column] for part in parts) == whole[column], (words, column)
    first = one(rows("--by", "thread,cpu"), cpu=1)
    assert (
        one(
            rows(
                "-C",
                1,
                "-p",
                first["pid"],
                "--tid",
                first["tid"],
                "--comm",
                "sh",
                "--cgroup",
                "/",
                "-Y",
                "SPINLOCK",
                "-S",
                "fixture_*",
            )
        )["contended"]
        == first["contended"]
    )
    assert rows("-C", 2, "-p", first["pid"]) == []
    stack = one(rows("--by", "stack"))
    assert stack["stack"][:3] == ["fixture_take_once", "fixture_contend", "fixture_write"], stack
    if not INLINES_SPINLOCKS:
        assert_covers(stack, "acquisitions", 3000)
    assert_covers(stack, "contended", whole["contended"])


def test_most_wait_time_has_a_real_name():
    load()
    ctl("set-rate", 128, "lock")
    all_time = all_unnamed = 0
    stress = ["stress-ng", "--timeout", 3, "--temp-path", "."]
    for command in (
        ["hackbench", "-g", 1, "-l", 150],
        stress + ["--mmap", 4, "--mmap-bytes", "4M"],
        stress + ["--dentry", 4],
        stress + ["--pipe", 4],
        stress + ["--futex", 4],
    ):
        run(command[0], "--help", status=None)
        ctl("reset")
        run(*command)
        rows = report("locks")["locks"]
        unnamed = {
            row["lock"]: row["wait_total_ns"]
            for row in rows
            if row["wait_total_ns"] and re.search("@|^unnamed|overflow", row["lock"])
        }
        waited = sum(row["wait_total_ns"] for row in rows)
        print(*command, f"waited {waited / 1e9:.2f} s; unnamed: {unnamed}")
        # An emulated wait takes milliseconds, so a share of under a second is a matter of chance.
        assert sum(unnamed.values()) <= 0.1 * max(waited, 1e9), (command, unnamed)
        all_time += waited
        all_unnamed += sum(unnamed.values())
    assert all_time > 1e9 and all_unnamed <= 0.1 * all_time


def test_a_reader_of_maps_is_found_holding_mmap_lock():
    load()
    mapper = start("mapper", "threads", 2, "stay")
    mapper.stdout.readline()
    if VERSION < (6, 17):
        reader, caller = start("mapper", "read-maps", mapper.pid), "m_stop"
    else:  # maps is read under each mapping's own lock
        loop = f"while read -r line </proc/{mapper.pid}/smaps_rollup; do :; done"
        reader, caller = start("bash", "-c", loop), "show_smaps_rollup"
    rows = report("locks", "--lock", "mmap_lock", "--by", "holder", "--pid", mapper.pid, "-d", 5)[
        "locks"
    ]
    assert rows[0]["holder_pid"] == reader.pid and rows[0]["top_holder_caller"] == caller, rows


def test_mutex_counts_agree_with_perf():
    if not HAS_CONTENTION_TRACEPOINTS:
        skip("perf lock needs the contention tracepoints")
    load()
    load_fixture()
    ctl("set-rate", 128, "mutex")
    theirs = perf_lock_waits("mutex", contenders=3, count=400)
    assert theirs > 200
    # With lockdep, the tracepoints announce every mutex_lock() as a wait.
    expected = truth()["mutex"]["found_held"] if HAS_LOCKDEP else theirs
    assert_near(fixture_row(report("locks")["locks"], "mutex")["contended"], expected, 2)
