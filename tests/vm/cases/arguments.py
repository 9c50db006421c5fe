# SPDX-License-Identifier: GPL-2.0
"""The arguments of tracepoints and functions, their sums, and the times of functions."""

import struct
import subprocess
import time
from errno import EINVAL, ENOENT

from genl import DUMP, Attr, Cmd, Link, attribute, u32
from harness import (
    BUILD,
    IS_ARM64,
    VERSION,
    Watch,
    assert_covers,
    case,
    ctl,
    load,
    one,
    rates,
    refusal,
    report,
    run,
    select,
    skip,
    start,
    status,
    wait_until_in,
    write,
)

ENTER = "tracepoint:raw_syscalls:sys_enter"
FIRST = "arg:regs.orig_x0" if IS_ARM64 else "arg:regs.di"
GETPPID = 173 if IS_ARM64 else 110
LARGE = 500_000_000


def warns(result, text):
    return any(text in each for each in result["warnings"])


@case("watch", "totals")
def test_values_of_every_type(source):
    load()
    wanted = {
        "arg:skb.len": 108,
        "arg:skb.protocol": 0x800,
        "arg:skb->dev->name": "lo",
        "arg:skb.ip_summed": 3,
    }
    if VERSION >= (5, 17):
        wanted["arg:reason"] = "SKB_DROP_REASON_NO_SOCKET"
    probe, keys = "tracepoint:skb:kfree_skb", ",".join([*wanted, "arg:location"])
    if source == "totals":
        ctl("set-rate", 1, probe, "--arg", keys)
        run("eventful", "drops", 40)
        # Armed again, it keeps its arguments.
        ctl("set-rate", 1, probe)
        run("eventful", "drops", 10)
        words = ()
    else:
        words = "--probe", probe, "--rate", 1, "--", "eventful", "drops", 50
    row = one(
        report("tracepoints", "--by", keys, "--where", "arg:skb.len>100", *words)["tracepoints"]
    )
    assert row == row | wanted | {"events": 50} and "udp" in row["arg:location"], row


def test_one_that_is_passed_on_the_stack():
    """The NUMA node is the sixth, and is -1 for any."""
    load()
    probe = "tracepoint:kmem:kmalloc" + ("" if VERSION >= (6, 1) else "_node")
    words = "--probe", probe, "--rate", 1, "--by", "arg:node", "--sum", "arg:node"
    row = one(report(*words, "--", "ls", "/proc/self/")["tracepoints"], **{"arg:node": -1})
    assert row["sum"] == -row["events"] < 0, row


@case("direct", "kprobe")
def test_user_strings_and_bad_pointers(method):
    load(method)
    keys = "arg:buf,arg:count,arg:file.f_path.dentry.d_name.name"
    ctl("set-rate", 1, "func:vfs_write", "--arg", keys)
    command = "--probe", "func:vfs_write", "--", "eventful", "writes", 30
    for words in command, ():
        found = report("funcs", "--by", keys, "--where", f"{keys.split(',')[2]}=memfd:w*", *words)
        found = {(row["arg:buf"], row["arg:count"], row["calls"]) for row in found["funcs"]}
        assert found == {("hello", 5, 30), ("(unreadable)", 7, 30)}, found
    result = report("funcs", "--sum", "arg:file.f_inode.i_pipe.head", *command)
    assert one(result["funcs"])["sum"] == 0 and warns(result, "unreadable"), result


def test_faults_of_the_handlers_do_not_swell_the_real_ones():
    """Each write has the handler fault five times, before the kernel itself does."""
    if IS_ARM64:
        skip("arm64 has no tracepoints for faults")
    load()
    counts = []
    for rate in 1, 8:
        ctl("set-rate", 1, "func:vfs_write", "--arg", "buf,buf[0],buf[1],buf[2],buf[3]")
        words = "--probe", "tracepoint:exceptions:page_fault_kernel", "--rate", rate
        counts += report(*words, "--", "eventful", "writes", 1500)["tracepoints"]
    assert_covers(counts[1], "events", counts[0]["events"])


def test_a_large_value_does_not_hide():
    load()
    words = "--probe", ENTER, "--rate", 4096, "--", "eventful", "values", 30000
    # A parameter itself is compared with a limit in every event.
    result = report("--sum", "arg:id", *words)
    row = one(result["tracepoints"])
    assert LARGE <= row["sum_low"] and row["sum_high"] < 1.2 * LARGE and row["samples"] < 500, row
    assert not warns(result, "could hide"), result
    # What it points to is read for samples alone.
    result = report("--sum", FIRST, "--where", f"arg:id={GETPPID},{LARGE}", *words)
    assert warns(result, "could hide"), result
    assert all(row["sum_high"] > LARGE for row in result["tracepoints"]), result


def test_signed_sums_and_histograms():
    load()
    ctl("record", "--probe", ENTER, "--arg", "id", "--rate", 1, "--", "eventful", "signed", 200)
    words = "--sum", "arg:id", "--where", f"arg:id=-7,{GETPPID}", "--histogram"
    result = report("-i", "samptrace.data", *words)
    assert one(result["tracepoints"])["sum"] == 200 * (GETPPID - 7)
    buckets = {row["below"]: row["count"] for row in result["tracepoints_histogram"]}
    assert buckets == {0: 200, 1 << GETPPID.bit_length(): 200}, buckets

    ctl("set-rate", 16, ENTER, "--arg", "id")
    run("eventful", "signed", 20000)
    row = one(report("tracepoints", *words[:-1])["tracepoints"])
    assert_covers(row, "sum", 20000 * (GETPPID - 7))


def test_the_totals_overflow_into_one_row():
    load()
    ctl("set-rate", 1, ENTER, "--arg", f"id,{FIRST}", "--sum", "id")
    run("taskset", "-c", 1, "eventful", "spread", 5000)
    ctl("set-rate", "off")
    result = report("tracepoints", "--by", f"arg:id,{FIRST}", "--cpu", 1, "--top", 3)
    overflow = one(result["tracepoints"], **{"arg:id": "(overflow)"})["events"]
    assert overflow > 3000 and warns(result, "no room"), result
    kept = report("tracepoints", "--where", f"arg:id={GETPPID}", "--cpu", 1)["tracepoints"]
    assert one(kept)["events"] <= 1024 and one(kept)["events"] + overflow >= 5000
    # The count and the module's own sum have every event.
    result = report("tracepoints", "--sum", "arg:id", "--cpu", 1)
    assert one(result["tracepoints"])["sum"] >= 5000 * GETPPID and not result["warnings"], result
    assert "--arg regs.sp" in refusal("report", "tracepoints", "--by", "arg:regs.sp")


def test_times_and_failures():
    load()
    ctl("set-rate", 1, "func:vfs_write", "--latency", "--arg", "count")
    ctl("record", "--probe", "func:vfs_write", "--latency", "--", "eventful", "writes", 40)
    found = report("funcs", "-i", "samptrace.data", "--by", "errno")["funcs"]
    assert {row["errno"]: (row["calls"], row["failed"]) for row in found} == {
        None: (40, 0),
        "EFAULT": (40, 40),
    }
    # A watch without times leaves those of the totals alone.
    plain = report("--probe", "func:vfs_write", "--", "eventful", "writes", 10)["funcs"]
    assert one(plain)["calls"] == 20 and one(plain)["time_total_ns"] is None, plain
    row = one(report("funcs", "--where", "arg:count=7")["funcs"])
    assert row["calls"] >= row["failed"] == 50 and row["time_total_ns"] > 0, row

    words = "--probe", "func:hrtimer_nanosleep", "--latency", "--histogram"
    result = report(*words, "--", "sh", "-c", "sleep 0.3; sleep 0.6")
    row = one(result["funcs"])
    assert 0.9e9 <= row["time_total_ns"] <= result["duration_ns"] and row["time_p99_ns"] > 0.58e9
    assert sum(bucket["count"] for bucket in result["funcs_histogram"]) == 2


def test_a_timed_call_that_never_returns_does_not_hold_the_module():
    load()
    ctl("set-rate", 1, "func:vfs_read,func:do_exit", "--latency")
    with Watch("--probe", "func:vfs_read", "--latency", "--comm", "cat") as watch:
        reader = start("cat", stdin=subprocess.PIPE)
        wait_until_in(reader, "pipe_read")
        run("true")
    assert not select(watch.result["funcs"], failed=None)
    # A call that began before the reset has only its time since.
    earlier = start("cat", stdin=subprocess.PIPE)
    wait_until_in(earlier, "pipe_read")
    time.sleep(3)
    ctl("reset")
    earlier.communicate("")
    result = report("funcs")
    assert max(row["time_max_ns"] for row in result["funcs"]) <= result["duration_ns"], result
    run("rmmod", "samptrace")
    assert reader.communicate("still here")[0] == "still here"


def target(name=b"x:emitter_event", module=b"emitter", probe=11, timing=0, rate=0, arguments=()):
    head = struct.pack("IBBBB128s56s", rate, probe, timing, len(arguments), 0, name, module)
    return attribute(Attr.TARGET, head + b"".join(arguments))


def argument(name=b"a", index=0, steps=0, size=8, shift=0, bits=64, form=0, flags=4, offset=0):
    return struct.pack(
        "64s6I6BH", name, *[offset] * 6, index, steps, size, shift, bits, form, flags
    )


ARM = u32(Attr.RATE, 1) + u32(Attr.PROBES, 1 << 11)


def test_one_tracepoint_under_many_names():
    load()
    names = b"".join(target(b"s%d:sched_process_exec" % each, b"") for each in range(25))
    with Link() as link:
        assert link.ask(Cmd.SET_RATE, ARM + names) == (0, [])
    for _ in range(3):
        run("true")
    rows = report("tracepoints")["tracepoints"]
    assert len(rows) == 25 and {row["events"] for row in rows} == {4}, rows


def test_code_keeps_its_name_and_wild_pointers_do_no_harm():
    """The module has no BTF, so the request says where the arguments are."""
    load()
    run("insmod", f"{BUILD}/emitter.ko")
    arguments = [
        argument(b"code", index=1, form=3),
        argument(b"wild", index=1, steps=6, offset=2**32 - 1),
        argument(b"text", steps=1, size=64, form=4),
        argument(b"past_the_end", index=11, flags=0),
    ]
    with Link() as link:
        assert link.ask(Cmd.SET_RATE, ARM + target(arguments=arguments))[0] == 0
    write("/sys/module/emitter/parameters/emit", 5000)
    run("rmmod", "emitter")
    row = one(report("tracepoints", "--by", "arg:code,arg:wild,arg:text")["tracepoints"])
    found = row["arg:code"], row["arg:wild"], row["arg:text"], row["events"]
    assert found == ("emitter_fire", "(unreadable)", "(unreadable)", 5000), row


def test_malformed_targets_are_refused():
    load()
    text, good = argument(steps=1, form=4), target(b"kfree", b"")
    faults = [
        {"name": b"n" * 64},
        {"index": 12},
        {"steps": 7},
        {"size": 0},
        {"size": 9},
        {"bits": 0},
        {"shift": 1},
        {"form": 5},
        {"form": 4},
        {"form": 4, "steps": 1, "size": 65},
        {"form": 4, "steps": 1, "flags": 8},
        {"flags": 16},
    ]
    malformed = [
        *(target(arguments=[argument(**fault)]) for fault in faults),
        *(
            target(arguments=many)
            for many in ([text] * 3, [argument(flags=8)] * 2, [argument()] * 7)
        ),
        *(attribute(Attr.TARGET, bytes(size)) for size in (0, 4, 191, 193)),
        target(name=b"n" * 128),
        target(module=b"m" * 56),
        target(probe=0),
        target(timing=1),
        target(rate=1000001),
        target(probe=9, arguments=[argument(index=6)]),
        good,
    ]
    with Link() as link:
        for each in malformed:
            assert link.ask(Cmd.SET_RATE, ARM + good + each)[0] == EINVAL, each
        for each in target(), target(b"no_such", b""), target(b"kmalloc", b"samptrace"):
            assert link.ask(Cmd.SET_RATE, ARM + good + each)[0] == ENOENT, each
        assert link.ask(Cmd.GET_TARGETS, flags=DUMP) == (0, [])
    assert rates() == {} and status()["targets"] == []
