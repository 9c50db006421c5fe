# SPDX-License-Identifier: GPL-2.0
"""Watches: every record is accounted for, and the settings come back."""

import signal
import time

from harness import (
    INLINES_SPINLOCKS,
    Watch,
    Worker,
    case,
    ctl,
    finish,
    fixture,
    fixture_row,
    load,
    load_fixture,
    rates,
    report,
    select,
    start,
    status,
    stop,
    until,
    write,
)

SHARED = "rwsem" if INLINES_SPINLOCKS else "rwlock"
ALL_AT_64 = dict.fromkeys(["spinlock", "rwlock", "mutex", "rwsem", "mmap"], 64)


@case("direct", "kprobe")
def test_a_reader_that_keeps_up_loses_nothing(method):
    load(method)
    load_fixture()
    with Watch("locks", "--probe", SHARED, "--rate", 1) as watch:
        finish([Worker("contend", f"{SHARED}:R", 25000, cpu=cpu) for cpu in range(4)])
    records = watch.result["records"]
    assert records["read"] == records["produced"] >= 100000 and records["dropped"] == 0, records
    assert fixture_row(watch.result["locks"], f"{SHARED}:R")["acquisitions"] == 100000


def test_a_paused_reader_is_told_what_it_lost():
    load()
    load_fixture()
    with Watch("locks", "--probe", SHARED, "--rate", 1, "--buffer", "512k") as watch:
        for _ in range(3):
            watch.process.send_signal(signal.SIGSTOP)
            fixture("pairs", f"{SHARED}:W", 20000)
            watch.process.send_signal(signal.SIGCONT)
            time.sleep(0.5)
    result, records = watch.result, watch.result["records"]
    assert records["read"] + records["dropped"] == records["produced"], records
    assert result["lost"] == records["dropped"] > 30000, records
    assert any("were dropped" in warning for warning in result["warnings"])
    seen = fixture_row(result["locks"], f"{SHARED}:W")["acquisitions"]
    assert seen < 60000 <= seen + records["dropped"]


def test_a_command_is_followed_with_its_children():
    load()
    load_fixture()
    write(
        "script",
        "(echo pairs mutex 300 0 0 >/proc/fixture); echo pairs mutex 40 0 0 >/proc/fixture;"
        "echo noise; exit 3",
    )
    outsider = start(
        "sh", "-c", "while :; do echo pairs rwsem:W 9 0 0 >/proc/fixture; sleep .1; done"
    )
    words = "locks", "--probe", "mutex,rwsem", "--rate", 1, "--lock", "fixture_*"
    result = report(*words, "--", "sh", "script")
    assert [(row["type"], row["acquisitions"]) for row in result["locks"]] == [("mutex", 340)]
    assert "exited with status 3" in result["warnings"][0]
    assert select(report(*words, "-a", "--", "sleep", 2)["locks"], type="rwsem:W")
    stop(outsider)
    assert rates() == {} and report()["locks"] == []


def test_settings_come_back_however_a_watch_ends():
    load()
    ctl("set-rate", 64)
    for ending in signal.SIGINT, signal.SIGTERM, signal.SIGKILL:
        watcher = start("samptrace-ctl", "report", "-d", "1h", "--rate", 8, "--probe", "mutex")
        until(lambda: status()["watch"])
        assert rates() == {**ALL_AT_64, "mutex": 8}
        output, _ = stop(watcher, ending)
        assert ending == signal.SIGKILL or (watcher.returncode == 0 and "1 in 8," in output)
        assert rates() == ALL_AT_64 and not status()["watch"]
    assert 0.5e9 <= report("-d", "500ms")["duration_ns"]
    assert rates() == ALL_AT_64
