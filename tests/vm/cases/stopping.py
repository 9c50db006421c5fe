# SPDX-License-Identifier: GPL-2.0
"""The emergency stop, and who is said to hold the probes on."""

import os

from cases.top import EXACT, MUTEX, begin
from harness import (
    PATIENCE,
    ctl,
    fixture,
    fixture_row,
    is_pinned,
    load,
    load_fixture,
    one,
    rates,
    read,
    report,
    start,
    status,
    until,
    write,
)


def test_stop_ends_a_recording_whole_and_spares_its_command():
    load()
    load_fixture()
    assert ctl("stop").stdout == "Nothing was armed or watched.\n"
    ctl("set-rate", 64, "mmap", "rwsem")
    os.mkfifo("gate")
    script = "echo pairs mutex 100 0 0 >/proc/fixture; : >ready; read word <gate; exit $word"
    words = "--probe", "mutex", "--rate", 1, "--", "sh", "-c", script
    recorder = start("samptrace-ctl", "record", *words)
    until(lambda: os.path.exists("ready"))

    who = f"samptrace-ctl (pid {recorder.pid})"
    holder = f"{who} holds mutex on for a watch; 'samptrace-ctl stop' stops everything"
    assert ctl("set-rate", "off", "rwsem").stderr == ""
    assert holder in ctl("set-rate", "off").stderr
    assert ctl("status").stdout.splitlines()[0] == holder
    assert one(status()["watch"], comm="samptrace-ctl", held_probes="mutex", ended=False)

    ctl("set-rate", 64, "mmap")
    assert ctl("stop").stdout.splitlines() == [
        "Disarmed mmap. The totals are kept.",
        f"Stopped the watch of {who}, which held mutex on.",
    ]
    assert read("/sys/kernel/tracing/enabled_functions") == "" and rates() == {}

    assert any("runs on unwatched" in line for line in recorder.stderr)
    until(lambda: not is_pinned())
    result = report("locks", "-i", "samptrace.data")
    assert fixture_row(result["locks"], "mutex")["acquisitions"] == 100 and not result["lost"]
    stopped = [text for text in result["warnings"] if "BTF" not in text]
    assert len(stopped) == 1 and "'samptrace-ctl stop' ended the watch" in stopped[0], stopped
    assert recorder.poll() is None
    write("gate", "7\n")
    assert recorder.wait(PATIENCE) == 0 and "exited with status 7" in recorder.stderr.read()


def test_top_stays_stopped_until_it_is_told():
    terminal = begin()
    terminal.resize(130, 24)
    terminal.top(EXACT)
    fixture("pairs", "mutex", 12)
    terminal.sees(f"{MUTEX} 12 ")
    ctl("stop")
    terminal.sees("stopped by 'samptrace-ctl stop'", f"{MUTEX} 12 ")
    assert not status()["watch"] and rates() == {}
    terminal.press("p")
    terminal.sees("now 1 in")
    terminal.press("q")
    terminal.is_back()
