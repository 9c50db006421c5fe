#!/usr/bin/python3 -B
# SPDX-License-Identifier: GPL-2.0
"""Whatever a report has as a key works as a filter, and a filter that matches nothing says so."""

import json
import math
import re

from hosting import ROOT
from typed import main, output, refuses, report, views

DATA = ROOT / "tests/data"

# A thread's row has the last of its names, and a filter goes by each in its time.
OF_TASKS = {"process": ["pid", "comm"], "thread": ["tid"]}
OF_TASKS |= {key: [f"{key}_tid"] for key in ("holder", "waker", "ahead")}


def rows(view, path, *words):
    return json.loads(output("report", view, "-i", path, "--json", *words))[view]


def amount(of_rows):
    """A column that counts differently by stack and by holder, if there is one."""
    return sum(row.get("wait_total_ns", row.get("samples", 1)) or 0 for row in of_rows)


def as_typed(value):
    return "-" if value is None else json.dumps(value) if isinstance(value, bool) else str(value)


def check_key(view, key, path):
    """Returns whether the filter had to tell values apart."""
    all_rows = rows(view, path, "--by", key)
    for field in OF_TASKS.get(key, [key]):
        known = [row[field] for row in all_rows if amount([row])]
        known = [value for value in known if value or not field.endswith("id")]
        if not known:
            return False
        value = known[len(known) // 2]
        if key.endswith("stack"):
            value = next((frame for stack in known for frame in stack or []), None)
            chosen = [row for row in all_rows if value in (row[key] or [None])]
        else:
            chosen = [row for row in all_rows if row[field] == value]
        test = f"{key}={as_typed(value)}"
        only = amount(rows(view, path, "--by", "host", "--only", test))
        rest = amount(rows(view, path, "--by", "host", "--not", test))
        # These also find a thread by its process, a cgroup's children, and a function's copies.
        if key in ("comm", "cgroup") or (key.endswith(("caller", "stack")) and only):
            assert only >= amount(chosen) - len(chosen), (view, test)
        else:
            assert math.isclose(only, amount(chosen), abs_tol=len(chosen)), (view, test)
        assert math.isclose(only + rest, amount(all_rows), abs_tol=len(all_rows)), (view, test)
    return only and rest


def test_every_key_of_every_view():
    told_apart = set()
    for view, keys in views().items():
        path = DATA / ("contended.samptrace" if view == "locks" else "sampled.samptrace")
        path = path if rows(view, path) else "sample"
        told_apart |= {key for key in keys if check_key(view, key, path)}
    wanted = "lock type address holder holder_caller stack caller process thread comm cpu cause"
    assert told_apart >= {*wanted.split(), "waker", "function", "syscall", "errno"}, told_apart


def test_other_spellings():
    for view, *same in [
        ("mmap", "--type heap", "--only TYPE=Heap", "--only type==heap", "--not type!=heap"),
        ("locks", "--type rwsem", "--only type=rwsem", "--only type=rwsem:*"),
        ("syscalls", "--only errno=ENOENT", "--only errno=2", "--only errno=-2", "--not errno=-"),
        ("switches", "--only waker=b", "--only waker=2", "--only waker_pid=2"),
        ("tracepoints", "--where a!=0", "--not arg:a=0", "--only arg:a!=0"),
    ]:
        first, *others = [report(view, *words.split())[view] for words in same]
        assert first and first != report(view)[view], same
        assert all(other == first for other in others), same


def test_rows_by_comm():
    path = DATA / "exact.samptrace"
    for view, keys in views().items():
        assert ("comm" in keys) == ("process" in keys), view
    by_process = rows("syscalls", path, "--by", "process")
    by_comm = rows("syscalls", path, "--by", "comm")
    assert len(by_comm) < len(by_process) and "pid" not in by_comm[0]
    for row in by_comm:
        assert row["calls"] == sum(one["calls"] for one in by_process if one["comm"] == row["comm"])
    assert rows("syscalls", path, "--by", "comm,process") == by_process


def test_a_filter_that_matches_nothing():
    for words, warning in [
        ("locks --lock mmap", "--lock 'mmap' .* 'mm_struct.mmap_lock'"),
        ("locks --lock mmap_lock,mmap_lcok", "--lock 'mmap_lcok' .*: 'mm_struct.mmap_lock'$"),
        ("mmap --comm maper --cpu 0", "--comm 'maper' .*: 'mapper'"),
        ("switches --not cause=premted", "--not cause='premted' .*: 'preempted'"),
        ("mmap --pid 4000000", "--pid '4000000' matches no event; .* --by process"),
        ("syscalls --only syscall=mmap --not syscall=m*", "together leave no event"),
    ]:
        text = output("report", "-i", DATA / "sampled.samptrace", "--json", *words.split())
        warnings = json.loads(text)["warnings"]
        assert len(warnings) == 1 and re.search(warning, warnings[0]), (words, warnings)
    assert "nearest to it: 'ONE'" in report("tracepoints", "--where", "a=ONF")["warnings"][-1]


def test_a_match_in_any_recording_or_view_will_do():
    words = "-i", "sample", DATA / "exact.samptrace", "--comm", "a,mapper", "--json"
    assert "matches no" not in output("report", *words)


def test_guesses_lead_to_the_option():
    for words, cure in [
        ("switches --where cause=futex", "write --only cause=futex"),
        ("switches --cause futex", "write --only cause=LIST"),
        ("--not-comm a", "write --not comm=LIST"),
        ("locks --only cause=futex", "name a view that has it: switches"),
        ("locks --type anon", "choose from"),
    ]:
        refuses(["report", "-i", "sample", *words.split()], cure)
    refuses(["report", "-i", "sample", "--where", "cause=futex"], "--only cause=", status=1)


def test_what_the_module_must_choose_takes_no_pattern():
    refuses(["record", "--comm", "hack*"], "give the pattern to report -i")
    refuses(["report", "malloc", "--comm", "hack*", "-d", "1"], "give whole names or --pid")
    refuses(["report", "malloc", "--not", "pid=1", "-d", "1"], "needs chosen processes")


if __name__ == "__main__":
    main(globals())
