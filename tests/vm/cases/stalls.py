# SPDX-License-Identifier: GPL-2.0
"""User locks, the run queue, hangs, and the chains that explain follows."""

import collections
import json
import os
import signal
import subprocess
import time

from cases.flight import Flight
from harness import (
    Watch,
    assert_near,
    case,
    configured,
    ctl,
    function,
    load,
    load_fixture,
    needs,
    one,
    read,
    report,
    run,
    select,
    start,
    stop,
    until,
    write,
)

ROOTS = {"sleep": "sleep", "fsync": "disk", "busy": "running", "queue": "run queue"}


def explain(*words):
    result = ctl("explain", "--json", *words)
    return json.loads(result.stdout), result.stderr


def stalls_of(stalls, line):
    return [stall for stall in stalls if stall["chain"][0]["tid"] == int(line.split()[0])]


def judge(stalls, line):
    """Whether the victim's longest stall has the right root; None if it names none."""
    _, root, *_, kind = line.split()
    found = stalls_of(stalls, line)
    if not found or not found[0]["root"]:
        return None
    last = found[0]["chain"][-1]
    named = found[0]["root"], last["tid"], function(last["caller"])
    return named == (ROOTS[kind], int(root), f"root_{kind}")


def truths(text):
    return [line for line in text.splitlines() if line[:1].isdigit()]


@case(20, 100)
def test_seeded_chains_lead_to_their_roots(count):
    needs("BLOCK", "INET", "SCHED_INFO")
    load()
    load_fixture()
    result, errors = explain("--rate", 128, "--comm", "victim", "--", "staller", 18, count)
    verdicts = {line: judge(result["stalls"], line) for line in truths(errors)}
    counts = collections.Counter(verdicts.values())
    print(f"right {counts[True]}, wrong {counts[False]}, no root {counts[None]}")
    failures = [
        (
            line,
            stall["root"],
            stall["trail_ends"],
            [(step["comm"], step["cause"], step["caller"]) for step in stall["chain"]],
        )
        for line, verdict in verdicts.items()
        if not verdict
        for stall in stalls_of(result["stalls"], line)[:1]
    ]
    print(*failures, sep="\n")
    assert len(verdicts) == count and not result["lost"], errors
    assert counts[True] >= min(0.95 * count, count - 3) and counts[False] <= 1


def test_a_flight_recorders_file_tells_the_story():
    load()
    flight = Flight("--keep", "2s", "--trigger", "futexes:150ms")
    (truth,) = truths(run("staller", 1, 1, "mutex", "pipe", "sleep").stdout)
    flight.says(": saved ")
    path = flight.end()[0]
    stall = explain("-i", path, "--comm", "victim")[0]["stalls"][0]
    assert judge([stall], truth) and stall["explained_pct"] > 70, stall
    steps = [(step["comm"], step["cause"], step["type"]) for step in stall["chain"]]
    assert steps == [
        ("victim", "futex", "mutex"),
        ("middle", "pipe or socket", None),
        ("root", "sleep", None),
    ]
    text = ctl("explain", "-i", path, "--comm", "victim", "--top", 1).stdout
    print(text)
    for part in "waited for mutex lock@wait_for", "held by", "which slept on a timer":
        assert part in text, text


def test_a_trail_that_leaves_the_recording_ends_there():
    load()
    ctl("record", "--probe", "stall", "--comm", "victim", "--", "staller", 1, 1, "pipe", "busy")
    stall = explain("-i", "samptrace.data")[0]["stalls"][0]
    assert stall["root"] is None and "recorded" in stall["trail_ends"], stall
    assert [(step["comm"], step["cause"]) for step in stall["chain"]] == [
        ("victim", "pipe or socket"),
        ("root", None),
    ]


def test_user_locks_have_names_and_types():
    load()
    ctl("record", "--probe", "futex", "--", "lockers", "types")
    rows = report("futexes", "-i", "samptrace.data")["futexes"]
    found = {row["lock"]: row["type"] for row in rows if row["wait_max_ns"] > 100e6}
    assert found == {
        "cart_lock": "mutex",
        "pi_lock": "mutex",
        "shared_lock": "mutex",
        "shop+0x100": "mutex",
        "lock@add_item": "mutex",
        "index_lock": "rwlock",
        "tickets": "semaphore",
        "bare_word": "other",
        "work_came": "condvar",
        "lock@types": "join",
    }, rows
    assert [row["type"] for row in rows if row["idle"]] == ["condvar", "join"]
    assert rows[-2]["wait_total_ns"] > rows[0]["wait_total_ns"] and rows[-2]["idle"], rows
    words = "-i", "samptrace.data", "--lock", "cart_lock", "--by", "waker_stack", "--worst", 1
    result = report("futexes", *words)
    assert "check_out" in map(function, one(result["futexes"])["waker_stack"]), result
    assert function(one(result["futexes_worst"])["caller"]) == "add_item"
    busy, idle = ctl("report", "futexes", "-i", "samptrace.data").stdout.split("Idle:")
    assert "cart_lock" in busy and "work_came" in idle and "work_came" not in busy


def test_a_threads_time_adds_up():
    needs("SCHED_INFO", "PERF_EVENTS")
    load()
    words = "--probe", "oncpu,switch", "--slow", "100us", "--", "lockers", "life"
    tid, lifetime, delay = map(int, ctl("record", *words).stdout.split())
    source = "-i", "samptrace.data", "--tid", tid
    rows = report("wall", *source)["wall"]
    assert_near(sum(row["wall_ns"] for row in rows), lifetime, 5)
    assert_near(one(rows, cause="run queue")["wall_ns"], delay, 5)
    assert one(rows, cause="sleep")["wall_ns"] > 0.99e9 and delay > 0.2e9
    assert_near(
        one(report("switches", *source, "--by", "thread")["switches"])["queued_ns"], delay, 5
    )
    ahead = report("switches", *source, "--by", "ahead", "--sort", "queued")["switches"]
    assert ahead[0]["ahead"] == "rival", ahead
    assert function(report("oncpu", *source)["oncpu"][0]["caller"]) == "compute"
    graph = ctl("report", "wall", *source, "--format", "folded").stdout
    assert ";running;" in graph and ";sleep;" in graph and ";compute" in graph, graph


def test_the_totals_have_the_time_queued():
    needs("SCHED_INFO")
    load()
    ctl("set-rate", 1, "switch")
    run("lockers", "life")
    row = one(
        report("switches", "--comm", "lockers", "--by", "cause")["switches"], cause="preempted"
    )
    assert row["queued_ns"] == row["off_cpu_ns"] > 0.5e9 and not row["idle"], row
    row = one(report("switches", "--comm", "lockers", "--by", "cause")["switches"], cause="sleep")
    assert 0 < row["queued_ns"] < row["off_cpu_ns"] / 2 and row["idle"], row


def test_a_quota_is_told_from_a_crowd():
    needs("CFS_BANDWIDTH", "SCHED_INFO")
    load()
    write("/sys/fs/cgroup/cgroup.subtree_control", "+cpu")
    os.makedirs("/sys/fs/cgroup/tight/inner")
    write("/sys/fs/cgroup/tight/cpu.max", "20000 200000")
    script = "echo $$ >/sys/fs/cgroup/tight/inner/cgroup.procs; exec staller 1 1 pipe busy"
    try:
        stalls = explain("--", "sh", "-c", script)[0]["stalls"]
    finally:
        run("rmdir", "/sys/fs/cgroup/tight/inner", "/sys/fs/cgroup/tight")
        write("/sys/fs/cgroup/cgroup.subtree_control", "-cpu")
    roots = [stall["root"] for stall in stalls if stall["duration_ns"] > 120e6]
    assert roots.count("throttled") > len(roots) / 2, stalls
    stalls = explain("--", "staller", 1, 1, "pipe", "queue")[0]["stalls"]
    last = [stall for stall in stalls if stall["chain"][0]["comm"] == "victim"][0]["chain"][-1]
    assert (last["cause"], last["ahead"], function(last["ahead_caller"])) == (
        "run queue",
        "hog",
        "hog",
    )


@case("host", "namespace")
def test_a_deadlock_from_before_the_watch(where):
    load()
    prefix = ("unshare", "--pid", "--kill-child") if where == "namespace" else ()
    began = time.monotonic()
    stuck = start(*prefix, "lockers", "deadlock")
    assert stuck.stdout.readline() == "stuck\n"
    time.sleep(1.5)
    for _ in range(2):
        result = report("switches", "--comm", "lockers", "-d", "100ms")
        rows = result["switches_waiting"]
        found = {(row["lock"], function(row["caller"])) for row in rows}
        assert found == {("stock_lock", "deadlock"), ("index_lock", "restock")}, rows
        least = 1.2e9 if configured("SCHED_INFO") else 0.1e9
        assert all(least < row["wait_ns"] < (time.monotonic() - began) * 1e9 for row in rows), rows
        assert not result["switches"]
    stall = one(explain("--comm", "lockers", "-d", "100ms")[0]["stalls"])
    assert stall["root"] == "deadlock" and stall["unfinished"], stall
    steps = {(step["comm"], step["lock"], step["type"]) for step in stall["chain"]}
    assert steps == {("lockers", "stock_lock", "mutex"), ("restocker", "index_lock", "rwlock")}
    print(ctl("explain", "--comm", "lockers", "-d", "100ms").stdout)
    stop(stuck, signal.SIGKILL)


def leave_asleep(reader, seconds):
    """Counted from when it is off the CPU. A timer of its own could run out before that."""
    while read(f"/proc/{reader.pid}/syscall").split()[1:2] != ["0x0"]:
        os.sched_yield()
    time.sleep(seconds)


def echo(reader):
    print(file=reader.stdin, flush=True)
    assert reader.stdout.readline() == "\n"


def test_slow_takes_every_long_event_for_its_own_watch_alone():
    load()
    os.symlink("/bin/cat", "sleeper")
    reader = start("./sleeper", stdin=subprocess.PIPE)
    echo(reader)
    leave_asleep(reader, 0)
    words = "--probe", "switch,syscall", "--rate", 1_000_000, "--comm", "sleeper", "--worst", 200
    with Watch(*words, "--slow", "1ms") as fine, Watch(*words) as coarse:
        for seconds in *[0.002] * 30, 0.3:
            echo(reader)
            leave_asleep(reader, seconds)
        reader.communicate()
    told_apart = []
    for view, keys, usual_limit in (
        ("switches", {"cause": "pipe or socket"}, 100e6),
        ("syscalls", {"syscall": "read"}, 10e6),
    ):
        assert one(fine.result[view], **keys)["samples"] == 31, fine.result[view]
        assert select(coarse.result[f"{view}_worst"], **keys)[0]["wait_ns"] > 0.29e9
        # Any watch takes what lasts over half of the usual limit, and at most every other one
        # of the rest. On a slow kernel, every read lasts that long.
        events = select(fine.result[f"{view}_worst"], **keys)
        short = sum(event["wait_ns"] <= usual_limit / 2 for event in events)
        taken = one(coarse.result[view], **keys)["samples"]
        assert len(events) == 31 and taken >= 31 - short, (taken, events)
        if short >= 20:
            assert taken < 31, coarse.result[view]
            told_apart.append(view)
    assert told_apart


def test_the_timer_follows_cpus_and_rates():
    needs("HOTPLUG_CPU", "PERF_EVENTS")
    load()
    online = "/sys/devices/system/cpu/cpu1/online"
    words = "oncpu", "--comm", "yes", "--by", "cpu", "--user-stack", 0
    with Watch(*words, "--rate", 25) as fine, Watch(*words, "--rate", 100) as coarse:
        write(online, 0)
        write(online, 1)
        busy = start("sh", "-c", "exec taskset -c 1 yes >/dev/null")
        until(lambda: sum(map(int, read(f"/proc/{busy.pid}/stat").split()[13:15])) > 200)
        stop(busy, signal.SIGKILL)
    fine, coarse = (one(watch.result["oncpu"], cpu=1) for watch in (fine, coarse))
    assert 1.5e9 < fine["on_cpu_ns"] < 4e9 and fine["samples"] > 2 * coarse["samples"] > 0
