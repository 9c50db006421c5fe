# SPDX-License-Identifier: GPL-2.0
"""Other tracers on the same functions."""

from harness import (
    ctl,
    fixture,
    fixture_row,
    load,
    load_fixture,
    one,
    read,
    report,
    select,
    setting,
    start,
    status,
    stop,
    until,
    write,
)

TRACING = "/sys/kernel/tracing"


def check_mutex_counts():
    ctl("reset")
    fixture("entries", count=100)
    rows = report("locks", "--by", "lock,type,caller", "--lock", "fixture_mutex")["locks"]
    row = fixture_row(rows, "mutex")
    assert row["acquisitions"] == 500 and row["caller"].startswith("fixture_mutex_entries"), row


def test_a_function_that_bpf_has_claimed_falls_back_alone():
    load()
    load_fixture()
    tracer = start("bpftrace", "-e", "kfunc:mutex_lock_killable { @calls = count(); }")
    until(
        lambda: tracer.poll() is not None
        or "mutex_lock_killable" in read(f"{TRACING}/enabled_functions")
    )
    assert tracer.poll() is None, tracer.communicate()
    ctl("set-rate", 1, "mutex")
    hooks = status()["hooks"]
    assert one(hooks, method="kprobe")["function"] == "mutex_lock_killable"
    assert len(select(hooks, method="direct")) == 7
    assert "mutex_lock_killable" in ctl("status").stdout
    check_mutex_counts()
    stop(tracer)


def test_callers_are_right_under_other_tracers():
    load()
    load_fixture()
    ctl("set-rate", 1, "mutex")
    with setting(f"{TRACING}/set_ftrace_filter", "mutex_lock*", back=""):
        with setting(f"{TRACING}/current_tracer", "function_graph"):
            check_mutex_counts()
    write(f"{TRACING}/kprobe_events", "r:neighbour mutex_lock")
    try:
        with setting(f"{TRACING}/events/kprobes/neighbour/enable", 1):
            check_mutex_counts()
    finally:
        write(f"{TRACING}/kprobe_events", "")
