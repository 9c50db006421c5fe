# SPDX-License-Identifier: GPL-2.0
"""samptrace-ctl selftest, and how every output tells of what a probe did not see."""

import json

from cases.blind_spots import SWITCH, load_with_hooks_on
from harness import (
    IS_ARM64,
    SYS,
    Watch,
    ctl,
    is_sampled,
    load,
    needs_spinlock_samples,
    one,
    rates,
    refusal,
    report,
    select,
    setting,
    status,
)

CHECKED = set("spinlock rwlock mutex rwsem hold syscall switch func tracepoint".split())
CHECKED |= {"mmap", "malloc", "fault", "kmalloc"}
LOCK_TYPES = {"spinlock", "rwlock:R", "rwlock:W", "mutex", "rwsem:R", "rwsem:W"}


def test_it_passes_and_leaves_the_totals_alone():
    load()
    ctl("set-rate", 4, "mmap")
    ctl("set-rate", "off")
    before = report("mmap")
    result = json.loads(ctl("selftest", "--json").stdout)
    after = report("mmap")
    assert before["mmap"] and after == before and rates() == {}

    usable = CHECKED - {row["probe"] for row in status()["obstacles"]}
    assert {check["probe"] for check in select(result["checks"], result="ok")} == usable, result
    for check in result["checks"]:
        if not is_sampled(check["probe"]) and check["result"] == "skipped":
            assert "inlines" in check["reason"], check
        else:
            assert check["probe"] not in usable or check["counted"] == check["expected"] > 0, check
    bare, sampled = ("bare_ns", "sampled_ns") if IS_ARM64 else ("bare_cycles", "sampled_cycles")
    timed = {row["type"] for row in result["costs"] if row[bare] and row[sampled]}
    assert timed == {
        name for name in LOCK_TYPES if name.split(":")[0] in usable and is_sampled(name)
    }, result


def test_it_fails_on_a_wrong_count_and_skips_what_cannot_be_had():
    needs_spinlock_samples()
    load_with_hooks_on({"_raw_write_lock": "ksys_sync", f"{SYS}mremap": "no_such_call"})
    assert "no_such_call" in one(status()["obstacles"], probe="mmap")["reason"]
    ctl("set-rate", 1000, "rwsem")
    failure = ctl("selftest", "--json", status=1)
    result = json.loads(failure.stdout)
    checks = result["checks"]
    assert one(checks, check="rwlock:W alone", expected=1000, counted=0, result="failed")
    assert {check["probe"] for check in select(checks, result="failed")} == {"rwlock"}, checks
    assert "no_such_call" in one(checks, probe="mmap", result="skipped")["reason"]
    assert {row["type"] for row in result["costs"]} == LOCK_TYPES - {"rwsem:R", "rwsem:W"}
    for text in "the rwlock probe did not see", "cannot be timed", "do not trust":
        assert text in failure.stderr, failure.stderr
    assert rates() == {"rwsem": 1000}

    left_out = "the mmap probe is left out, as this kernel does not let no_such_call be traced"
    assert left_out in ctl("record", "-d", "1ms").stderr
    assert "no_such_call" in refusal("record", "--probe", "lock,mmap", "-o", "other")


def test_what_was_not_seen_is_in_status_and_in_recordings():
    load("kprobe")
    ctl("set-rate", 1000, "mmap")
    options = "--probe", "mmap", "--user-stack", 0
    with Watch("mmap", *options):
        with setting(SWITCH, 0):
            state = status()
    assert state["unseen"] and {row["probe"] for row in state["not_seen"]} == {"mmap"}
    assert [row["missing_from"] for row in state["not_seen"]] == ["totals", "watch"]

    warning = "warning: the mmap probe did not see events while kprobes were switched off"
    flip = f"echo 0 >{SWITCH}; echo 1 >{SWITCH}"
    assert warning in ctl("record", *options, "--", "sh", "-c", flip).stderr
    replay = ctl("report", "-i", "samptrace.data")
    assert warning in replay.stderr and "1 in 1000, some events not seen" in replay.stdout, replay
