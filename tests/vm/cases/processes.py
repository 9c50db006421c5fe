# SPDX-License-Identifier: GPL-2.0
"""Namespaces, reused pids, users without privileges, and programs of odd shapes."""

import glob
import os
import stat

from harness import (
    IS_ARM64,
    NOBODY,
    PAGE,
    Watch,
    ctl,
    function,
    load,
    needs,
    one,
    parse_report,
    report,
    run,
    select,
    start,
    stop,
)

DEBUGFS = "/sys/kernel/debug"


def test_a_process_in_namespaces_is_seen_from_outside():
    load()
    ctl("set-rate", 1, "mmap")
    inside = "unshare", "--user", "--map-root-user", "--pid", "--net", "--fork"
    rows = report("mmap", "--by", "process,caller", "--", *inside, "mapper", "sites", 20)["mmap"]
    row = one([row for row in rows if function(row["caller"]) == "site_leak"])
    assert row["calls"] == 20 and row["pid"] > 1, row
    assert select(report("mmap")["mmap"], pid=row["pid"], comm="mapper")

    seen = run("unshare", "--pid", "--fork", "samptrace-ctl", "report", "mmap", "--json")
    assert "the host's" in parse_report(seen.stdout)["warnings"][0]


def with_pid(pid, *command):
    """Other threads are quiet, and on this CPU nothing comes between the write and the fork."""
    script = f'echo {pid - 1} >/proc/sys/kernel/ns_last_pid; "$@" & test $! = {pid} && wait $!'
    run("sh", "-c", script, "-", *command)


def test_a_reused_pid_is_another_process():
    load()
    ctl("set-rate", 1, "mmap")
    with Watch("mmap", "--by", "process,caller") as watch:
        with_pid(20000, "mapper", "sites", 20)
        with_pid(20000, "oddities", "stack", 0)
    rows = select(watch.result["mmap"], pid=20000)
    leak = one([row for row in rows if function(row["caller"]) == "site_leak"])
    assert (leak["comm"], leak["exit_bytes"], leak["live_bytes"]) == ("mapper", 40 * PAGE, 0), leak
    callers = {function(row["caller"]) for row in select(rows, comm="oddities")}
    assert callers & {"stacks", "main"} and not any("site_" in name for name in callers), callers
    assert {"mapper", "oddities"} <= {
        row["comm"] for row in select(report("mmap")["mmap"], pid=20000)
    }

    for option in "--pid", "--tid":
        first = start("sleep", "1h")
        with Watch("mmap", option, first.pid) as watch:
            stop(first)
            with_pid(first.pid, "mapper", "sites", 20)
        assert not select(watch.result["mmap"], comm="mapper"), watch.result


def test_only_the_watcher_reads_the_stream():
    load()
    ctl("record", "--", "true")
    assert stat.S_IMODE(os.stat("samptrace.data").st_mode) == 0o600
    mode = os.stat(DEBUGFS).st_mode
    os.chmod(DEBUGFS, 0o755)
    try:
        with Watch("mmap"):
            (stream,) = glob.glob(f"{DEBUGFS}/samptrace/*/cpu0")
            assert "denied" in run(*NOBODY, "cat", stream, status=1).stderr
            assert "not permitted" in run("cat", stream, status=1).stderr
            os.chmod(stream, 0o444)
            assert "not permitted" in run(*NOBODY, "cat", stream, status=1).stderr
    finally:
        os.chmod(DEBUGFS, mode)
    budget = "/sys/module/samptrace/parameters/cpu_budget"
    assert "denied" in run(*NOBODY, "sh", "-c", f"echo 1 >{budget}", status=2).stderr


def test_a_garbage_stack_pointer_spoils_only_the_stack():
    load()
    rows = report("mmap", "--rate", 1, "--by", "stack", "--", "oddities", "stack", 5)["mmap"]
    rows = [
        row for row in rows if row["mapped_bytes"] == row["calls"] * 7 * PAGE and row["calls"] >= 5
    ]
    assert sum(row["calls"] for row in rows) == 40, rows
    for row in rows:
        assert function(row["stack"][0]) == "map_on" and row["stack"][-1].startswith("["), row


def test_a_32_bit_process_is_counted():
    needs("COMPAT" if IS_ARM64 else "IA32_EMULATION")
    load()
    ctl("set-rate", 1, "mmap")
    ctl("record", "--probe", "mmap,syscall", "--rate", 1, "--", "mapper32")
    for words in [], ["-i", "samptrace.data"]:
        row = one(report("mmap", "--comm", "mapper32", *words)["mmap"])
        assert (row["calls"], row["mapped_bytes"]) == (200, 500 * PAGE), row
    rows = report("mmap", "--by", "stack", "--comm", "mapper32", "-i", "samptrace.data")["mmap"]
    assert rows and all(row["stack"] == ["_start", "[cut]"] for row in rows), rows
    rows = report("syscalls", "-i", "samptrace.data")["syscalls"]
    # i386 has a second call for half of them.
    assert one(rows, comm="mapper32", syscall="mmap2")["calls"] == (200 if IS_ARM64 else 100)
