# SPDX-License-Identifier: GPL-2.0
"""Other tracers on the same functions."""

import contextlib

from harness import (
    ALWAYS_KPROBES,
    HAS_LOCKDEP,
    PATIENCE,
    VERSION,
    Worker,
    case,
    ctl,
    fixture,
    function,
    load,
    load_fixture,
    read,
    report,
    run,
    select,
    setting,
    start,
    status,
    until,
    write,
)

TRACING = "/sys/kernel/tracing"
LOCK = "mutex_lock_nested" if HAS_LOCKDEP else "mutex_lock"
RARE_LOCK = "mutex_lock_killable_nested" if HAS_LOCKDEP else "mutex_lock_killable"


def check_mutex_counts(caller_known=True):
    ctl("reset")
    fixture("entries", count=100)
    rows = report("locks", "--by", "lock,type,caller", "--lock", "fixture_mutex")["locks"]
    assert sum(row["acquisitions"] for row in rows) == 500, rows
    callers = {function(row["caller"]).split(".")[0] for row in rows}
    assert callers <= {"fixture_mutex_entries", *([] if caller_known else ["[unknown]"])}, rows


def test_bpf_and_samptrace_in_either_order():
    load()
    load_fixture()
    # It ends itself, since bpftrace 0.17 can overlook a signal.
    program = f'kfunc:{RARE_LOCK} {{ @calls = count(); if (comm == "last") {{ exit(); }} }}'
    tracer = start("bpftrace", "-e", program)
    until(lambda: tracer.poll() is not None or RARE_LOCK in read(f"{TRACING}/enabled_functions"))
    assert tracer.poll() is None, tracer.communicate()
    ctl("set-rate", 1, "mutex")
    kprobes = {hook["function"] for hook in select(status()["hooks"], method="kprobe")}
    assert kprobes - ALWAYS_KPROBES == {RARE_LOCK}, kprobes
    assert RARE_LOCK in ctl("status").stdout
    check_mutex_counts()
    Worker("entries", comm="last").finish()
    assert int(tracer.communicate(timeout=PATIENCE)[0].split("@calls:")[1]) >= 100

    ctl("set-rate", "off")
    until(lambda: RARE_LOCK not in read(f"{TRACING}/enabled_functions"))
    ctl("set-rate", 1, "mutex")
    assert "ttach" in run("bpftrace", "-e", program, status=255).stderr
    check_mutex_counts()


@contextlib.contextmanager
def graph_tracer():
    with setting(f"{TRACING}/set_ftrace_filter", "mutex_lock*", back=""):
        with setting(f"{TRACING}/current_tracer", "function_graph"):
            yield
            assert LOCK in run("head", "-n", 200, f"{TRACING}/trace").stdout


@contextlib.contextmanager
def kprobes():
    write(f"{TRACING}/kprobe_events", f"p:before {LOCK}\nr:after {LOCK}")
    try:
        with setting(f"{TRACING}/events/kprobes/enable", 1):
            yield
            hits = [int(line.split()[1]) for line in read(f"{TRACING}/kprobe_profile").splitlines()]
            assert len(hits) == 2 and min(hits) >= 100, hits
    finally:
        write(f"{TRACING}/kprobe_events", "")


# The graph tracer's unwind data is wrong for one instruction, which an interrupt can land on.
@case("direct", "kprobe", provokes="wrong direction? at return_to_handler")
def test_other_tracers_in_either_order(method):
    load(method)
    load_fixture()
    for neighbour in graph_tracer, kprobes:
        # Older kernels cannot unwind through another tool's kretprobe.
        caller_known = neighbour is graph_tracer or VERSION >= (5, 16)
        with neighbour():
            ctl("set-rate", 1, "mutex")
            check_mutex_counts(caller_known)
        check_mutex_counts()
        with neighbour():
            check_mutex_counts(caller_known)
            ctl("set-rate", "off")
