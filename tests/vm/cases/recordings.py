# SPDX-License-Identifier: GPL-2.0
"""record, however it ends, and report -i."""

import json
import os
import pty
import re
import signal
import stat
import subprocess
import time
from datetime import datetime

from harness import (
    NOBODY,
    PATIENCE,
    anonymous_bytes,
    ctl,
    fixture,
    fixture_row,
    load,
    load_fixture,
    one,
    parse_report,
    rates,
    read,
    refusal,
    report,
    run,
    start,
    status,
    stop,
    until,
    write,
)

MUTEX = "--probe", "mutex", "--rate", 1


def start_recorder(path, *words, **options):
    recorder = start("samptrace-ctl", "record", "-o", path, *words, **options)
    until(lambda: status()["watch"])
    return recorder


def mutex_count(result):
    return fixture_row(result["locks"], "mutex")["acquisitions"]


def test_it_reads_without_the_module_or_root():
    load()
    load_fixture()
    write("script", "echo entries mutex 50 0 0 >/proc/fixture; mapper sites 20")
    ctl("record", "--rate", 1, "--", "sh", "script")
    assert stat.S_IMODE(os.stat("samptrace.data").st_mode) == 0o600
    before = ctl("report", "--json", "-i", "samptrace.data").stdout
    size = os.path.getsize("samptrace.data")
    assert "--force" in refusal("record", "-d", 1)
    assert "overwrite" in refusal(
        "report", "-i", "samptrace.data", "-o", "samptrace.data", status=2
    )
    assert os.path.getsize("samptrace.data") == size

    run("rmmod", "samptrace", "fixture")
    with open("samptrace.data") as file:
        assert (
            run(*NOBODY, "samptrace-ctl", "report", "--json", "-i", "-", stdin=file).stdout
            == before
        )
    result = parse_report(before)
    assert mutex_count(result) == 250 and result["kernel"] == os.uname().release
    assert one(result["mmap"], comm="mapper")["failed"] == 20


def test_it_keeps_when_it_began_and_what_the_command_did():
    load()
    write("script", "for i in 1 2 3 4 5; do /bin/true; done; date +%s.%N >now; times >used; exit 3")
    before = time.time()
    ctl("record", *MUTEX, "--", "sh", "script")
    result = json.loads(ctl("report", "--json", "-i", "samptrace.data").stdout)
    began, ended = [
        datetime.fromisoformat(result[name].replace("Z", "+00:00")).timestamp()
        for name in ("start_time", "end_time")
    ]
    assert before < began < float(read("now")) < ended < time.time(), result
    usage = result["usage"]
    assert result["command_failed"] and usage["cpu_time_of"] == "command", result
    used = sum(float(seconds) for seconds in re.findall(r"m([\d.]+)s", read("used")))
    assert usage["tasks_started"] >= 6 and usage["cpu_time_ns"] > used * 0.99e9, (usage, used)
    assert report("--probe", "mutex", "-d", 0.1)["usage"]["cpu_time_of"] == "machine"


def test_signals_drain_the_buffers_and_finish_the_file():
    load()
    load_fixture()
    for ending in signal.SIGINT, signal.SIGTERM:
        recorder = start_recorder(ending.name, *MUTEX)
        fixture("pairs", "mutex", 1234)
        stop(recorder, ending)
        result = report("-i", ending.name)
        assert recorder.returncode == 0 and mutex_count(result) == 1234
        assert result["warnings"] == [] and rates() == {}


def test_nohup_is_honoured():
    load()
    load_fixture()
    recorder = start("nohup", "samptrace-ctl", "record", *MUTEX)
    until(lambda: status()["watch"])
    recorder.send_signal(signal.SIGHUP)
    time.sleep(1)
    fixture("pairs", "mutex", 77)
    stop(recorder, signal.SIGINT)
    assert mutex_count(report("-i", "samptrace.data")) == 77


def test_sigkill_keeps_all_but_the_last_moment():
    load()
    load_fixture()
    ctl("set-rate", 64, "mutex")
    recorder = start_recorder("killed", *MUTEX)
    fixture("pairs", "mutex", 1234)
    until(
        lambda: "1234"
        in ctl("report", "--json", "-L", "fixture_mutex", "-i", "killed", status=None).stdout
    )
    stop(recorder)
    result = report("-i", "killed")
    assert mutex_count(result) == 1234 and "cut short" in result["warnings"][0]
    assert rates() == {"mutex": 64}


def test_a_full_disk_keeps_what_fitted():
    load()
    load_fixture()
    os.mkdir("small")
    run("mount", "-t", "tmpfs", "-o", "size=64k", "none", "small")
    try:
        recorder = start_recorder("small/file", *MUTEX)
        while recorder.poll() is None:
            fixture("pairs", "mutex", 3000)
            time.sleep(0.2)
        assert recorder.returncode == 1 and "space" in recorder.stderr.read()
        result = report("-i", "small/file")
    finally:
        run("umount", "-l", "small")
    assert mutex_count(result) >= 3000 and "cut short" in result["warnings"][0] and rates() == {}


def test_a_full_disk_does_not_end_the_command():
    load()
    load_fixture()
    script = "until [ -e failed ]; do echo pairs mutex 3000 0 0 >/proc/fixture; sleep 0.2; done"
    script += "; echo whole"
    limited = "prlimit", "--fsize=20000", "samptrace-ctl", "record", *MUTEX
    recorder = start(*limited, "--", "sh", "-c", script)
    assert "size limit" in recorder.stderr.readline()
    assert "runs on unwatched" in recorder.stderr.readline() and rates() == {}
    write("failed", "")
    assert recorder.communicate()[0] == "whole\n" and recorder.returncode == 1


def test_a_stalled_pipe_takes_bounded_memory_and_yields_to_a_signal():
    load()
    load_fixture()
    recorder = start_recorder("-", *MUTEX, "--queue", "2M", "--buffer", "1M")
    # How many records fill the pipe depends on how well they compress and on when they are
    # written. So go on until the recorder has stopped reading: two whole rounds are dropped.
    with recorder.stdout:
        dropped = [0]
        while len(dropped) <= 12 or dropped[-1] - dropped[-3] < 200000:
            assert len(dropped) <= 40, dropped
            fixture("pairs", "mutex", 100000)
            dropped.append(status()["watch"][0]["dropped"])
        # The records of twelve rounds take 150 MB.
        size = anonymous_bytes(recorder)
        assert size < 100 << 20, (size, dropped)
        recorder.send_signal(signal.SIGTERM)
        assert recorder.wait(PATIENCE) == 1 and "stalled" in recorder.stderr.read()
    assert rates() == {}


def test_pipes_work_and_the_command_cannot_spoil_them():
    load()
    output = run(
        "bash",
        "-o",
        "pipefail",
        "-c",
        "samptrace-ctl record -o - --probe mmap --rate 1 -- mapper pairs 30 |"
        "samptrace-ctl report mmap --json --by caller -i -",
    ).stdout
    assert [
        row["calls"]
        for row in parse_report(output)["mmap"]
        if row["caller"].startswith("site_one_byte")
    ] == [30]


def test_recordings_merge_by_host():
    load()
    load_fixture()
    for host, count in ("left", 100), ("right", 11):
        run(
            "unshare",
            "--uts",
            "sh",
            "-c",
            f"hostname {host}; samptrace-ctl record -o {host} --probe mutex --rate 1 -- "
            f"sh -c 'echo pairs mutex {count} 0 0 >/proc/fixture'",
        )
    assert mutex_count(report("-i", "left", "right")) == 111
    rows = report("locks", "--by", "host", "--lock", "fixture_mutex", "-i", "left", "right")[
        "locks"
    ]
    assert {row["host"]: row["acquisitions"] for row in rows} == {"left": 100, "right": 11}


def test_progress_shows_on_a_terminal_only():
    load()
    assert "Watching" not in ctl("record", "-o", "quiet", "--probe", "mmap", "-d", "100ms").stderr
    ours, theirs = pty.openpty()
    subprocess.run(
        ["samptrace-ctl", "record", "--probe", "mmap", "-d", "1"], stderr=theirs, check=True
    )
    shown = os.read(ours, 4096).decode()
    os.close(ours)
    os.close(theirs)
    assert "Watching" in shown and "saved" in shown, shown
