# SPDX-License-Identifier: GPL-2.0
"""rmmod at bad moments. The runner checks the kernel's log."""

import contextlib
import ctypes
import errno
import os
import re
import time

from harness import (
    IS_ARM64,
    Watch,
    Worker,
    blocked,
    case,
    ctl,
    finish,
    fixture,
    fixture_row,
    is_loaded,
    is_pinned,
    load,
    load_fixture,
    one,
    rates,
    read,
    report,
    run,
    sleeper,
    start,
    status,
    stop,
    until,
)

DELETE_MODULE, PIDFD_GETFD = 106 if IS_ARM64 else 176, 438


@case(10, 50)
def test_rounds_under_load(rounds):
    load_fixture()
    for kind in "spinlock", "mutex", "rwsem:W":
        for _ in range(2):
            start("sh", "-c", f"while :; do echo contend {kind} 50 300 20000 >/proc/fixture; done")
    start("mapper", "threads", 1, "stay")
    for number in range(rounds):
        load("kprobe" if number % 10 == 9 else "direct")
        ctl("set-rate", 4 if number % 5 == 0 else 128)
        assert "spinlock" in ctl("report", "--by", "type").stdout
        run("rmmod", "samptrace")


@case("direct", "kprobe")
def test_sleepers_outside_a_wrapper_do_not_hold_it_up(method):
    load(method)
    load_fixture()
    ctl("set-rate", 1 if method == "kprobe" else 1000000, "lock")
    with blocked("idle" if method == "direct" else "rwsem:W"):
        waiter = sleeper("idle" if method == "direct" else "rwsem:W")
        run("rmmod", "samptrace")
    waiter.finish()


def delete_module():
    """Without rmmod's start and its look at the use count, so that a new sleeper is still new."""
    libc = ctypes.CDLL(None, use_errno=True)
    return ctypes.get_errno() if libc.syscall(DELETE_MODULE, b"samptrace", os.O_NONBLOCK) else 0


def test_a_new_sleeper_gets_rmmod_refused_and_not_stuck():
    load()
    load_fixture()
    ctl("set-rate", 128, "rwsem")
    with blocked("rwsem:W"):
        waiter = sleeper("rwsem:W")
        results = []
        Worker(lambda: results.append(delete_module())).finish()
        assert results == [errno.EAGAIN] and is_pinned() and rates() == {"rwsem": 128}
    waiter.finish()

    ctl("set-rate", 1, "rwsem")
    ctl("reset")
    fixture("pairs", "rwsem:R", 100)
    assert fixture_row(report("locks")["locks"], "rwsem:R")["acquisitions"] == 100

    with blocked("rwsem:W"):
        until(lambda: not is_pinned())
        waiter = sleeper("rwsem:W")
        ctl("set-rate", "off")
        Worker(lambda: results.append(delete_module())).finish()
        assert results == [errno.EAGAIN] * 2
    waiter.finish()
    until(lambda: not read("/sys/kernel/tracing/enabled_functions"))


@case(guests=("counted",))
def test_a_brief_sleeper_is_waited_for():
    """In this guest, the host cannot stretch half a second past the module's patience."""
    load()
    load_fixture()
    ctl("set-rate", 128, "rwsem")
    with blocked("rwsem:W"):
        waiter = sleeper("rwsem:W")
        results = []
        remover = Worker(lambda: results.append(delete_module()))
        time.sleep(0.5)
        assert not results and is_loaded("samptrace"), results
    finish([waiter, remover])
    assert results == [0] and not is_loaded("samptrace")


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


def test_an_open_stream_file_makes_it_busy():
    """The file outlives its watch, in another process."""
    load()
    watcher = start("samptrace-ctl", "report", "mmap", "-d", "1h")
    until(is_pinned)
    files = f"/proc/{watcher.pid}/fd"
    until(lambda: any(re.search("samptrace/.*cpu", link) for link in links_in(files).values()))
    number = next(
        name for name, link in links_in(files).items() if re.search("samptrace/.*cpu", link)
    )
    process = os.pidfd_open(watcher.pid)
    with open(ctypes.CDLL(None).syscall(PIDFD_GETFD, process, int(number), 0), "rb", 0) as stream:
        os.close(process)
        stop(watcher)
        assert not status()["watch"] and "in use" in run("rmmod", "samptrace", status=1).stderr
        with Watch("mmap"):
            try:
                stream.read(4096)
                raise AssertionError("the file of an ended watch could be read")
            except OSError as error:
                assert error.errno == errno.EIO
    run("rmmod", "samptrace")


def links_in(folder):
    links = {}
    for name in os.listdir(folder):
        with contextlib.suppress(FileNotFoundError):
            links[name] = os.readlink(f"{folder}/{name}")
    return links


def test_clients_race_each_other_and_rmmod():
    """Each command works, or fails with one line that says why."""
    racing, worked = True, set()

    def race(*commands):
        def work():
            while racing:
                for words in commands:
                    result = ctl(*words.split(), status=None)
                    if result.returncode:
                        assert result.returncode == 1 and not result.stdout, result
                        assert re.search("insmod|watches are taken|reset", result.stderr), result
                    else:
                        worked.add(words)

        return Worker(work)

    commands = (
        ("set-rate 16 mutex mmap", "set-rate off"),
        ("set-rate 128 rwsem", "reset"),
        ("report", "report mmap -d 100ms --user-stack 0"),
    )
    workers = [race(*each) for each in commands]
    try:
        for number in range(6):
            load()
            if not number:
                until(lambda: len(worked) == 6 or any(worker.failure for worker in workers))
            time.sleep(0.3 * number)
            until(lambda: run("rmmod", "samptrace", status=None).returncode == 0)
    finally:
        racing = False
        finish(workers)
    assert read("/sys/kernel/tracing/enabled_functions") == ""


def test_another_module_goes_during_a_watch():
    load()
    load_fixture()
    probes = "mutex,hold,func:fixture:fixture_take_once"
    ctl("set-rate", 1, probes)
    with Watch("--probe", probes) as watch:
        fixture("contend", "mutex", 100)
        # Its names are asked for as its records are read.
        time.sleep(3)
        run("rmmod", "fixture")
        load_fixture()
        fixture("pairs", "mutex", 10)
    for locks, funcs in (watch.result, watch.result), (report("locks"), report("funcs")):
        row = fixture_row(locks["locks"], "mutex")
        assert row["acquisitions"] == row["hold_samples"] == 110, row
        assert one(funcs["funcs"], function="fixture_take_once")["calls"] == 100
