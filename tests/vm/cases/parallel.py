# SPDX-License-Identifier: GPL-2.0
"""vCPUs that really run at once. Only the first is up at boot, and while text is patched."""

import contextlib
import time

from harness import (
    BUILD,
    IS_ARM64,
    Watch,
    Worker,
    case,
    ctl,
    finish,
    fixture,
    fixture_row,
    is_sampled,
    load,
    load_fixture,
    one,
    read,
    report,
    run,
    select,
    set_online,
    skip,
    start,
    status,
    stop,
    truth,
    write,
)

KINDS = "spinlock", "rwlock:R", "rwlock:W", "mutex", "rwsem:R", "rwsem:W"
KINDS = tuple(filter(is_sampled, KINDS))
SECONDS = 6


@contextlib.contextmanager
def all_cpus():
    set_online((1, 2, 3), True)
    try:
        yield
    finally:
        set_online((1, 2, 3), False)


def storm():
    """Every CPU takes every type of lock, for a time and at least once."""

    def work():
        end = time.monotonic() + SECONDS
        while time.monotonic() < end:
            for kind in KINDS:
                fixture("contend", kind, 50, 2, 2)

    return [Worker(work, cpu=cpu) for cpu in range(4)]


def check_records(result):
    records = result["records"]
    assert records["read"] + records["dropped"] == records["produced"] > 1000, records
    assert not [warning for warning in result["warnings"] if "report this" in warning]


@case("direct", "kprobe", guests=("parallel",))
def test_the_relay_and_the_totals_are_exact(method):
    load(method)
    load_fixture()
    ctl("set-rate", 1, "lock")
    with Watch("locks", "--lock", "fixture_*", "--buffer", "128M") as watch:
        with all_cpus():
            workers, before = storm(), {}
            # A row that was read while it was written would show here.
            while any(worker.is_alive() for worker in workers):
                for row in report("locks", "--lock", "fixture_*")["locks"]:
                    if not is_sampled(row["type"]):
                        continue
                    key = row["lock"], row["type"]
                    assert (
                        before.get(key, 0)
                        <= row["acquisitions"]
                        == row["samples"] + row["contended"]
                    )
                    before[key] = row["acquisitions"]
            finish(workers)
            # Later, a CPU that is going down cannot start a sub-buffer, and may drop a few.
            assert one(status()["watch"])["dropped"] == 0
    check_records(watch.result)
    totals, account = report("locks"), truth()
    for kind in KINDS:
        streamed, summed = (fixture_row(each["locks"], kind) for each in (watch.result, totals))
        assert streamed["acquisitions"] == summed["acquisitions"] == account[kind]["acquired"], (
            streamed,
            summed,
            account[kind],
        )
        assert streamed["contended"] == summed["contended"]
    assert sum(fixture_row(totals["locks"], kind)["contended"] for kind in KINDS) > 0


@case(guests=("parallel",))
def test_every_probe_at_rate_1_in_a_storm_of_locks_and_nmis():
    if IS_ARM64:
        skip("a module cannot send an NMI on arm64")
    load()
    load_fixture()
    run("insmod", f"{BUILD}/nmi_storm.ko")
    probes = "lock,hold,mmap,switch,syscall,func:fixture:fixture_take_once"
    probes += ",tracepoint:nmi_handler,tracepoint:sched_switch,tracepoint:lock:contention_*"
    ctl("set-rate", 1, probes)
    allocator = start("mapper", "malloc-forever", 5)
    time.sleep(1)
    with Watch(
        "--probe",
        f"{probes},malloc",
        "--comm",
        "worker,mapper",
        "--user-stack",
        "1k",
        "--stacks",
        "--buffer",
        "128M",
    ) as watch:
        with all_cpus():
            workers = storm()
            while any(worker.is_alive() for worker in workers):
                write("/sys/module/nmi_storm/parameters/send", 200)
            finish(workers)
        stop(allocator)
    ctl("set-rate", "off")
    check_records(watch.result)
    assert watch.result["records"]["dropped"] == 0 and watch.result["malloc"]

    totals, account = report("locks"), truth()
    for kind in KINDS:
        for result in watch.result, totals:
            assert fixture_row(result["locks"], kind)["acquisitions"] == account[kind]["acquired"]
    calls = sum(row["calls"] for row in select(watch.result["funcs"], function="fixture_take_once"))
    assert calls == sum(account[kind]["acquired"] for kind in KINDS)

    # An NMI that lands in a handler is counted as lost, and the others as acquisitions.
    acquired = int(read("/sys/module/nmi_storm/parameters/acquired"))
    seen = one(totals["locks"], lock="nmi_storm:nmi_storm_lock")["acquisitions"]
    assert 0 < seen < acquired <= seen + totals["lost"], (seen, acquired, totals["lost"])
