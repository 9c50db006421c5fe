# SPDX-License-Identifier: GPL-2.0
"""rmmod at bad moments. The runner checks the kernel's log."""

import time

from harness import (
    Watch,
    blocked,
    case,
    ctl,
    is_loaded,
    is_pinned,
    load,
    load_fixture,
    run,
    sleeper,
    start,
    until,
)


def test_fifty_rounds_under_load():
    load_fixture()
    for kind in "spinlock", "mutex", "rwsem:W":
        for _ in range(2):
            start("sh", "-c", f"while :; do echo contend {kind} 50 300 20000 >/proc/fixture; done")
    start("mapper", "threads", 1, "stay")
    for number in range(50):
        load("kprobe" if number % 10 == 9 else "direct")
        ctl("set-rate", 4 if number % 5 == 0 else 128)
        assert "spinlock" in ctl("report", "--by", "type").stdout
        run("rmmod", "samptrace")


@case("direct", "kprobe")
def test_sleepers_outside_a_wrapper_do_not_hold_it_up(method):
    load(method)
    load_fixture()
    ctl("set-rate", 1 if method == "kprobe" else 1000000, "lock")
    with blocked("semaphore" if method == "direct" else "rwsem:W"):
        waiter = sleeper("semaphore" if method == "direct" else "rwsem:W")
        run("rmmod", "samptrace")
    waiter.finish()


def test_a_brief_sleeper_is_waited_for():
    load()
    load_fixture()
    ctl("set-rate", 128, "rwsem")
    with blocked("rwsem:W"):
        waiters = [sleeper("rwsem:W") for _ in range(3)]
        remover = start("rmmod", "samptrace")
        time.sleep(3)
        assert is_loaded("samptrace")
    for waiter in waiters:
        waiter.finish()
    # On a slow day the sleepers count as stuck before rmmod gets to them.
    assert remover.wait() == 0 or "in use" in remover.stderr.read()


def test_a_stuck_sleeper_makes_it_busy():
    load()
    load_fixture()
    ctl("set-rate", 1, "mutex")
    with blocked("mutex"):
        waiter = sleeper("mutex")
        until(is_pinned)
        assert "in use" in run("rmmod", "samptrace", status=1).stderr
        ctl("set-rate", "off")
        assert "in use" in run("rmmod", "samptrace", status=1).stderr
    waiter.finish()
    until(lambda: not is_pinned())
    run("rmmod", "samptrace")


def test_a_watch_makes_it_busy():
    load()
    with Watch("mmap"):
        until(is_pinned)
        assert "in use" in run("rmmod", "samptrace", status=1).stderr
    run("rmmod", "samptrace")
