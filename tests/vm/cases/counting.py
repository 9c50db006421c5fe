# SPDX-License-Identifier: GPL-2.0
"""Acquisitions and waits against the fixture's own account."""

import re
import time

from harness import (
    BUILD,
    FIXTURE_LOCKS,
    HAS_CONTENTION_TRACEPOINTS,
    HAS_LOCKDEP,
    ALWAYS_KPROBES,
    IS_ARM64,
    IS_RT,
    NAMES_VARIABLES,
    Worker,
    assert_covers,
    assert_near,
    assert_short_waits,
    blocked,
    case,
    configured,
    ctl,
    finish,
    fixture,
    fixture_row,
    is_sampled,
    load,
    load_fixture,
    one,
    report,
    run,
    select,
    shown_as,
    skip,
    sleeper,
    status,
    truth,
    until,
)

# Successful acquisitions in one round of the fixture's "entries".
ENTRIES = {"spinlock": 6, "rwlock:R": 5, "rwlock:W": 6, "mutex": 5, "rwsem:R": 4, "rwsem:W": 3}
ENTRIES = {kind: count for kind, count in ENTRIES.items() if is_sampled(kind)}
# Hooked functions that a kernel has only with an option.
OPTIONAL_FUNCTIONS = {
    "do_huge_pmd_anonymous_page": "TRANSPARENT_HUGEPAGE",
    "hugetlb_fault": "HUGETLB_PAGE",
    "unthrottle_cfs_rq": "CFS_BANDWIDTH",
    "uprobe_mmap": "UPROBES",
}


@case("direct", "kprobe")
def test_every_entry_point_is_exact_at_rate_1(method):
    load(method)
    load_fixture()
    ctl("set-rate", 1, "lock")
    now = status()
    methods = {hook["method"] for hook in now["hooks"]}
    assert methods - {"absent", "tracepoint"} == {shown_as(method), "kprobe", "detached"}, methods
    assert ("tracepoint" in methods) == (IS_RT or HAS_LOCKDEP), methods
    kprobes = {hook["function"] for hook in select(now["hooks"], method="kprobe")}
    assert method == "kprobe" or kprobes <= ALWAYS_KPROBES, kprobes
    expected = [] if configured("DEBUG_INFO_BTF") else ["this kernel has no BTF"]
    assert [warning.split(",")[0] for warning in now["warnings"]] == expected, now["warnings"]
    # PREEMPT_RT 6.1 inlines the first, and 5.10 has neither of the others.
    assert {hook["function"] for hook in select(now["hooks"], method="absent")} <= {
        "_raw_spin_unlock",
        *(() if HAS_CONTENTION_TRACEPOINTS else ("_raw_write_lock_nested", "ww_mutex_trylock")),
        *(function for function, option in OPTIONAL_FUNCTIONS.items() if not configured(option)),
    }
    fixture("entries", count=500)
    ctl("set-rate", "off")

    rows = report("locks")["locks"]
    for kind, count in ENTRIES.items():
        row = fixture_row(rows, kind)
        assert row["acquisitions"] == row["samples"] == 500 * count, row
        assert row["acquisitions_low"] == row["acquisitions_high"] and row["contended"] == 0, row
    assert one(rows, lock="fixture:fixture_ww_mutex")["acquisitions"] == 500 * 4
    callers = report("locks", "--by", "caller", "--lock", "fixture_rwsem")["locks"]
    assert one(callers)["acquisitions"] == 500 * 7
    assert callers[0]["caller"].startswith("fixture_rwsem_entries")

    ctl("reset")
    ctl("set-rate", 1, "lock")
    fixture("nested")
    rows = report("locks")["locks"]
    # Without names, the outer mutex shares the row.
    mutexes = 1 if NAMES_VARIABLES else 2
    for kind, count in {"spinlock": 3, "mutex": mutexes, "rwsem:R": 3, "rwsem:W": 3}.items():
        assert not is_sampled(kind) or fixture_row(rows, kind)["acquisitions"] == count, kind


@case("direct", "kprobe")
def test_estimates_hold_across_rate_changes(method):
    load(method)
    load_fixture()
    rounds = 0
    for rate, count in (128, 12000), (1, 200), (1000, 4000), (16, 2000):
        ctl("set-rate", rate, "lock")
        fixture("entries", count=count)
        rounds += count
        if rate in (128, 16):
            rows = report("locks", "--lock", "fixture_*")["locks"]
            for kind, each in ENTRIES.items():
                row = fixture_row(rows, kind)
                assert_covers(row, "acquisitions", rounds * each)
                assert row["acquisitions_high"] < 1.5 * row["acquisitions"], row


def contend(kinds, method="direct"):
    """One thread for each of kinds, on a CPU of its own."""
    fixture("zero")
    ctl("reset")
    # Lockdep's own work is on the fixture's clock, and must be small beside a wait. So are the
    # two exceptions that each kprobe takes on arm64.
    is_slow = HAS_LOCKDEP or IS_ARM64 and method == "kprobe"
    count, hold_us = (800, 400) if is_slow else (2400, 60)
    finish(
        [
            Worker("contend", kind, count // len(kinds), hold_us, 20, cpu=cpu)
            for cpu, kind in enumerate(kinds)
        ]
    )
    return report("locks", "--lock", "fixture_*")["locks"], truth()


def check_contention(kinds, method, rate):
    rows, account = contend(kinds, method)
    for kind in set(kinds):
        row, known = fixture_row(rows, kind), account[kind]
        assert known["found_held"] >= 200, (kinds, known)
        assert_near(row["contended"], known["found_held"], 2)
        assert_short_waits(row["wait_total_ns"], known, 0.75)
        if not is_sampled(kind):
            assert row["acquisitions"] is None and row["contended_pct"] is None, row
        elif rate == 1:
            assert row["acquisitions"] == known["acquired"], (row, known)
        else:
            assert_covers(row, "acquisitions", known["acquired"])
    # An rwlock's inner queue is not a second lock.
    assert not select(rows, lock=FIXTURE_LOCKS["rwlock"] + "+0x4"), rows


@case(("direct", 1), ("direct", 128), ("kprobe", 128), guests=("native", "hypervisor"))
def test_spinning_waits(method, rate):
    load(method)
    load_fixture()
    ctl("set-rate", rate, "spinlock", "rwlock")
    for kinds in (
        ["spinlock"] * 2,
        ["spinlock"] * 4,
        ["irq"] * 2,  # a raw spinlock
        ["rwlock:W"] * 2,
        ["rwlock:R", "rwlock:W", "rwlock:W"],
    ):
        check_contention(kinds, method, rate)


@case(("direct", 1), ("direct", 128), ("kprobe", 128), guests=("native", "hypervisor"))
def test_sleeping_waits(method, rate):
    load(method)
    load_fixture()
    ctl("set-rate", rate, "mutex", "rwsem")
    for kinds in (["mutex"] * 2, ["mutex"] * 4, ["rwsem:W"] * 2, ["rwsem:R", "rwsem:W", "rwsem:W"]):
        check_contention(kinds, method, rate)


@case("alone", "after_switch", guests=("counted",))
def test_a_wait_is_timed_to_within_a_few_instructions(armed):
    """A nanosecond is an instruction here, and a walk of the stack takes about 5,000."""
    load()
    load_fixture()
    if armed == "after_switch":
        ctl("set-rate", 1000000, "switch")
    ctl("set-rate", 1000000, "mutex", "rwsem")
    others = "rtmutex", "semaphore", "socket", "page", "bit"
    for kinds in ["mutex"] * 2, ["rwsem:R", "rwsem:W"], *([kind] * 2 for kind in others):
        finish([Worker("contend", kind, 50, 2000, 1000) for kind in kinds])
    rows, account = report("locks", "--caller", "fixture_take_once")["locks"], truth()
    for kind in "mutex", "rwsem:R", "rwsem:W", *others:
        row, known = fixture_row(rows, kind), account[kind]
        assert row["contended"] >= 20, (row, known)
        untimed = (known["wait_ns"] - row["wait_total_ns"]) / row["contended"]
        assert 0 <= untimed <= 2500, (row, known)


def test_a_writer_that_waits_for_a_writer_and_then_a_reader_is_one_wait():
    load()
    load_fixture()
    ctl("set-rate", 1, "rwsem")
    with blocked("rwsem:W"):
        reader = Worker("contend", "rwsem:R", 1, 1000000)
        until(reader.sleeps_on_lock)
        writer = sleeper("rwsem:W")
    finish([reader, writer])
    row = fixture_row(report("locks", "--caller", "fixture_take_once")["locks"], "rwsem:W")
    assert row["contended"] == row["acquisitions"] == 1, row
    assert_near(row["wait_max_ns"], truth()["rwsem:W"]["wait_ns"], 10)


@case("spinlock", "rwlock:W")
def test_a_spinning_type_that_sleeps_says_so(kind):
    if not IS_RT:
        skip("spinlocks sleep only on PREEMPT_RT")
    load()
    load_fixture()
    ctl("set-rate", 128, "lock")
    # On one CPU, a waiter has preempted the holder, so it cannot spin.
    finish([Worker("contend", kind, 20, 20000, 1000, cpu=1) for _ in range(2)])
    row = fixture_row(report("locks")["locks"], kind)
    assert (
        row["sleeps"] > row["contended"] / 2 and row["sleep_total_ns"] > row["spin_total_ns"]
    ), row


def test_long_waits_of_every_sleeping_type():
    load()
    load_fixture()
    ctl("set-rate", 128, "lock")
    pairs = {
        "mutex": "mutex",
        "rwsem:R": "rwsem:W",
        "rwsem:W": "rwsem:R",
        "rtmutex": "rtmutex",
        "semaphore": "semaphore",
        "pcpu-sem:R": "pcpu-sem:W",
        "pcpu-sem:W": "pcpu-sem:R",
        "socket": "socket",
        "page": "page",
        "bit": "bit",
    }
    for kind, holder in pairs.items():
        with blocked(holder):
            waiter = sleeper(kind)
            time.sleep(0.5)
        waiter.finish()

    # Where the compiler has made a function of this inline one, that is the caller.
    copy = re.findall(r"percpu_down_read_internal\S*", run("nm", f"{BUILD}/fixture.ko").stdout)
    result, account = report("locks", "--by", "lock,type,caller"), truth()
    rows = result["locks"]
    if configured("LTO_CLANG_FULL"):
        # It inlines the functions in which these two wait.
        assert "perhaps waits" in str(result["warnings"]), result["warnings"]
        del pairs["socket"], pairs["pcpu-sem:R"]
    for kind in pairs:
        caller = copy[0] if copy and kind == "pcpu-sem:R" else "fixture_take_once"
        row = fixture_row(rows, kind, caller=caller)
        assert row["contended"] == row["sleeps"] == 1, row
        assert row["spin_total_ns"] + row["sleep_total_ns"] == row["wait_total_ns"], row
        assert row["sleep_total_ns"] >= 0.5e9, row
        assert_near(row["wait_total_ns"], account[kind]["wait_ns"], 10)
        assert row["wait_min_ns"] == row["wait_max_ns"] == row["wait_total_ns"], row
        if kind.split(":")[0] not in ("mutex", "rwsem"):
            assert row["acquisitions"] is None and row["contended_pct"] is None, row
