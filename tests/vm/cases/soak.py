# SPDX-License-Identifier: GPL-2.0
"""Everything at once, for $MINUTES."""

import os
import random
import signal
import time

from harness import (
    Worker,
    assert_covers,
    case,
    ctl,
    finish,
    fixture,
    is_pinned,
    load,
    load_fixture,
    report,
    run,
    select,
    set_online,
    start,
    status,
    stop,
    truth,
    until,
    write,
)

KINDS = "spinlock", "rwlock:R", "rwlock:W", "mutex", "rwsem:R", "rwsem:W"
PROBES = "spinlock", "rwlock", "rwsem", "hold", "mmap", "switch", "syscall", "func:vfs_read"
PROBES += "tracepoint:kmem:kmalloc", "tracepoint:sched:sched_wak*"
PROGRAMS = (
    "hackbench -g 1 -f 4 -l 20",
    "mapper sites 100",
    "mapper reshape 0",
    "mapper32",
    "oddities crowd 100",
    "oddities stack 2",
    "switcher futex 100",
    "switcher disk 20",
    "stress-ng --temp-path . --dentry 1 --timeout 1",
)


def disturb(dice):
    cpu = dice.randrange(1, 4)
    dice.choice(
        [
            lambda: ctl("set-rate", dice.choice([1, 16, 128, 4096]), dice.choice(PROBES)),
            lambda: ctl("set-rate", "off", dice.choice(PROBES)),
            lambda: report(dice.choice(["locks", "mmap", "switches", "syscalls", "funcs"])),
            lambda: ctl("reset"),
            lambda: (set_online([cpu], False), set_online([cpu], True)),
            lambda: run(*dice.choice(PROGRAMS).split()),
            lambda: run(*dice.choice(PROGRAMS).split()),
        ]
    )()


def record_one_round(dice):
    """Returns the counts of its records."""
    fixture("zero")
    probes = ",".join({"mutex", *dice.sample(PROBES + ("fault", "kmalloc"), 4)})
    rate = dice.choice([1, 16, 128])
    recorder = start(
        "samptrace-ctl",
        "record",
        "--force",
        "--probe",
        probes,
        "--rate",
        rate,
        "--user-stack",
        "2k",
        "--buffer",
        dice.choice(["1M", "32M"]),
    )
    until(lambda: recorder.poll() is not None or status()["watch"])
    workers = [
        Worker("contend", kind, 150, 30, 3000) for kind in dice.sample(KINDS, 2) + ["mutex"] * 2
    ]
    for _ in range(4):
        disturb(dice)
    finish(workers)
    _, errors = stop(recorder, signal.SIGINT)
    assert recorder.returncode == 0 and "report this" not in errors, errors

    result = report("locks", "-i", "samptrace.data")
    records = result["records"]
    assert records["read"] + records["dropped"] == records["produced"], records
    if not result["lost"]:
        (row,) = select(result["locks"], lock="fixture:fixture_mutex", type="mutex")
        assert_covers(row, "acquisitions", truth()["mutex"]["acquired"])
    return records


@case(guests=("soak",))
def test_every_record_is_accounted_for():
    dice, sums, rounds = random.Random(1), {}, 0
    end = time.monotonic() + 60 * float(os.environ["MINUTES"])
    load_fixture()
    while time.monotonic() < end:
        load(dice.choice(["direct", "direct", "kprobe"]))
        write("/sys/module/samptrace/parameters/cpu_budget", dice.choice([2, 25]))
        for _ in range(3):
            if time.monotonic() < end:
                for name, count in record_one_round(dice).items():
                    sums[name] = sums.get(name, 0) + count
                rounds += 1
        ctl("set-rate", "off")
        until(lambda: not is_pinned())
        run("rmmod", "samptrace")
        print(f"{rounds} recordings: {sums}", flush=True)
    assert sums["read"] > 0
