# SPDX-License-Identifier: GPL-2.0
"""Any tracepoint: its counts, its rates, and its coming and going."""

import json
import os
import re
import signal
import threading

from harness import (
    BUILD,
    HAS_LOCKDEP,
    IS_ARM64,
    PATIENCE,
    VERSION,
    Watch,
    assert_covers,
    case,
    configured,
    ctl,
    function,
    load,
    one,
    parse_report,
    rates,
    read,
    refusal,
    report,
    run,
    select,
    skip,
    start,
    status,
    stop,
    until,
    wait_until_in,
    write,
)

TEN = (
    "raw_syscalls:sys_enter sched:sched_switch kmem:kmalloc skb:kfree_skb net:netif_receive_skb "
    "signal:signal_generate task:task_rename timer:hrtimer_start filelock:flock_lock_inode "
    "sock:inet_sock_set_state"
).split()
# BPF drops an event that interrupts a program, and hides it from perf too. These come in none.
SUMS = {"id": "raw_syscalls:sys_enter", "skb.len": "net:netif_receive_skb"}
EMITTER = "tracepoint:emitter:emitter_event"
# The kernel says this once, to whichever tool enables one of them.
SCHEDSTATS = "require the kernel parameter schedstats=enable"


def probes(names):
    return ",".join(f"tracepoint:{name}" for name in names)


def rows(*words):
    return report("tracepoints", *words)["tracepoints"]


def emit(count):
    write("/sys/module/emitter/parameters/emit", count)


def armed():
    return {row["probe"]: row["rate"] for row in select(status()["targets"], armed=True)}


def listed(pattern):
    return [
        row["probe"] for row in json.loads(ctl("list", "--json", pattern).stdout)["tracepoints"]
    ]


def count_beside_perf(rate, rounds):
    """The workload stands still while the tools start and stop. Gives its pid, and the counts."""
    workload = start("eventful", "mixed", rounds)
    pid = workload.pid
    wait_until_in(workload, "do_signal_stop")
    words = "--pid", pid, "--rate", rate, "--probe", probes(TEN), "--arg", ",".join(SUMS)
    recorder = start("samptrace-ctl", "record", "-o", rate, "--user-stack", 0, *words)
    until(lambda: status()["watch"])
    script = f"kill -CONT {pid}; until grep -q do_signal_stop /proc/{pid}/stack; do sleep 0.2; done"
    perf = "perf", "stat", "-x,", "-e", ",".join(TEN), "-p", pid, "--", "sh", "-c", script
    counts = re.findall(r"^(\d+),,(\S+?),", run(*perf).stderr, re.M)
    stop(recorder, signal.SIGINT)
    until(lambda: not status()["watch"])
    return pid, {name: int(count) for count, name in counts}


def test_ten_subsystems_match_perf_and_bpftrace():
    load()
    program = (
        'tracepoint:raw_syscalls:sys_enter /comm == "eventful"/ { @id[pid] = sum(args->id); }'
        'tracepoint:net:netif_receive_skb /comm == "eventful"/ { @len[pid] = sum(args->len); }'
        'tracepoint:signal:signal_generate /comm == "eventful" && args->sig == 19 && !@began[pid]/'
        "{ @began[pid] = 1; delete(@id[pid]); }"
        # It ends itself, since bpftrace 0.17 can overlook a signal.
        'tracepoint:sched:sched_process_exec /comm == "true"/ { exit(); }'
    )
    bpftrace = start("bpftrace", "-e", program)
    wait_until_in(bpftrace, "ep_poll", "epoll")
    runs = {rate: count_beside_perf(rate, rounds) for rate, rounds in ((1, 200), (128, 1500))}
    run("true")
    sums = bpftrace.communicate(timeout=PATIENCE)[0]

    for rate, (pid, counts) in runs.items():
        assert set(counts) == set(TEN) and min(counts.values()) >= 10, counts
        check = assert_covers if rate > 1 else assert_exact
        found = rows("-i", rate)
        for name, count in counts.items():
            check(one(found, tracepoint=name), "events", count)
        for argument, name in SUMS.items():
            truth = int(re.search(rf"@{argument.split('.')[-1]}\[{pid}\]: (\d+)", sums)[1])
            check(one(rows("-i", rate, "--sum", argument), tracepoint=name), "sum", truth)
    hot = one(found, tracepoint="raw_syscalls:sys_enter")
    assert hot["samples"] < hot["events"] / 5, hot


def assert_exact(row, name, truth):
    assert row[f"{name}_low"] == row[name] == row[f"{name}_high"] == truth, (name, truth, row)


@case(provokes=SCHEDSTATS)
def test_a_rare_one_beside_many_and_rates_of_their_own():
    load()
    run("insmod", f"{BUILD}/emitter.ko")
    many = "tracepoint:kmem:*,tracepoint:sched:*,tracepoint:net:*,tracepoint:t*:*"
    ctl("set-rate", 1000000, many, "tracepoint:task:task_rename@1", EMITTER, "tracepoint:sys_enter")
    before = armed()
    assert len(before) >= 64 and before["tracepoint:task:task_rename"] == 1, before
    emit(3)
    with Watch("--probe", "tracepoint:raw_syscalls/sys_enter@1", "--comm", "eventful") as watch:
        run("eventful", "values", 3000)
    for _ in range(100):
        write("/proc/self/comm", "python3")
    result = report("tracepoints")
    found = result["tracepoints"]
    assert ("sched_schedstats=1" in str(result["warnings"])) == configured("SCHEDSTATS"), result
    assert_exact(one(found, tracepoint="emitter:emitter_event"), "events", 3)
    assert one(found, tracepoint="task:task_rename")["samples"] >= 100
    assert_exact(one(found, tracepoint="tcp:tcp_retransmit_skb"), "events", 0)
    # The watch has a countdown of its own.
    assert one(watch.result["tracepoints"])["samples"] > 3000
    hot = one(found, tracepoint="raw_syscalls:sys_enter")
    assert hot["samples"] < 1000 and hot["events_high"] > 1e6, hot

    ctl("set-rate", "off", "tracepoint:t*:*", "tracepoint:sched:*")
    ctl("set-rate", 64)
    assert set(armed().values()) == {64} and "tracepoint:task:task_rename" not in armed()
    assert one(rows(), tracepoint="task:task_rename")["samples"] >= 100
    ctl("reset")
    emit(50000)
    found = rows()
    assert_covers(one(found, tracepoint="emitter:emitter_event"), "events", 50000)
    assert not select(found, tracepoint="task:task_rename")


def test_its_module_can_be_unloaded():
    load()
    run("insmod", f"{BUILD}/emitter.ko")
    ctl("set-rate", 1, EMITTER)
    with Watch("--probe", EMITTER, "--by", "stack", "--buffer", "32M") as watch:
        emit(500)
        until(lambda: select(status()["targets"], output="watch", samples=500))
        run("rmmod", "emitter")
    assert one(watch.result["tracepoints"])["events"] == 500
    assert any("its module was unloaded" in each for each in watch.result["warnings"])
    assert rates() == {} and armed() == {}

    run("insmod", f"{BUILD}/emitter.ko")
    emit(7)
    ctl("set-rate", 1, EMITTER)
    emit(20)
    assert one(rows("--by", "caller"), caller="emitter_emit")["events"] == 520
    run("rmmod", "samptrace")
    emit(1)


def test_stacks_go_from_the_tracepoint_to_the_program():
    """With a second callback there, the kernel calls them from a loop, which is left out too."""
    load()
    for others in "", "tracepoint:raw_syscalls:sys_enter":
        if others:
            ctl("set-rate", 128, others)
        words = "--probe", "tracepoint:raw_syscalls:sys_enter", "--rate", 1, "--by", "stack"
        stack = one(rows(*words, "--", "eventful", "values", 300), events=300)["stack"]
        assert re.match("(syscall_trace|trace_syscall)_enter", stack[0]), stack
        assert "site_values" in map(function, stack), stack
    words = "--probe", "func:vfs_write", "--rate", 1, "--by", "stack"
    for row in report("funcs", *words, "--", "eventful", "writes", 50)["funcs"]:
        assert row["calls"] == 50 and "site_writes" in map(function, row["stack"]), row
        assert row["stack"][0] == "ksys_write", row


def test_an_event_in_a_handler_or_an_nmi_is_taken_or_counted():
    if IS_ARM64:
        skip("arm64 has no tracepoints for faults, and a module cannot send an NMI")
    load()
    # Reading the bad pointer faults, inside the handler.
    faults = "tracepoint:exceptions:page_fault_kernel"
    ctl("set-rate", 1, faults, "func:vfs_write", "--arg", "buf")
    run("eventful", "writes", 100)
    assert report("tracepoints")["lost"] >= 100 <= one(status()["targets"], probe=faults)["lost"]
    ctl("set-rate", "off")

    run("insmod", f"{BUILD}/nmi_storm.ko")
    ctl("set-rate", 1, "tracepoint:nmi:nmi_handler,tracepoint:timer:*", "--arg", "handler")
    ctl("reset")
    write("/sys/module/nmi_storm/parameters/send", 200)
    ctl("set-rate", "off")
    seen = one(rows("--by", "arg:handler"), **{"arg:handler": "on_nmi"})["events"]
    lost = one(status()["targets"], probe="tracepoint:nmi:nmi_handler")["lost"]
    acquired = int(read("/sys/module/nmi_storm/parameters/acquired"))
    assert 0 < seen <= 600 and acquired <= seen + lost, (seen, lost, acquired)


@case(provokes=SCHEDSTATS)
def test_every_one_at_rate_1_under_load():
    load()
    names, size = listed("tracepoint:*"), 64 if HAS_LOCKDEP else 256
    events = read("/sys/kernel/tracing/available_events").split()
    assert {f"tracepoint:{each}" for each in events if "syscalls:" != each[:9]} <= set(names)
    fired = set()
    for first in range(0, len(names), size):
        batch = ",".join(names[first : first + size])
        ctl("set-rate", 1, batch)
        words = "--probe", batch, "--rate", 1, "--user-stack", 512, "--buffer", "1M", "-a"
        work = "eventful drops 20; eventful writes 20; switcher pipe 20; mapper pairs 20"
        ctl("record", "-f", *words, "--", "sh", "-c", work)
        ctl("set-rate", "off")
        found = rows()
        assert {f"tracepoint:{row['tracepoint']}" for row in found} == set(batch.split(","))
        fired |= {row["tracepoint"] for row in found if row["events"]}
        ctl("reset")
    print(f"{len(names)} tracepoints were armed, and {len(fired)} fired")
    assert len(fired) > 50, fired


def test_modules_come_and_go_while_it_is_armed_again_and_again():
    load()
    done = threading.Event()

    def churn():
        while not done.is_set():
            run("insmod", f"{BUILD}/emitter.ko")
            emit(2000)
            done.wait(1)
            run("rmmod", "emitter")

    thread = threading.Thread(target=churn)
    thread.start()
    try:
        results = [ctl("set-rate", 1, EMITTER, status=None) for _ in range(15)]
    finally:
        done.set()
        thread.join()
    assert all(not each.returncode or "no tracepoint" in each.stderr for each in results), results
    assert any(not each.returncode for each in results) and armed() == {}


def test_recordings_diff_and_prometheus():
    load()
    drops = "--probe", "tracepoint:skb:kfree_skb", "--arg", "skb.len", "--rate", 1
    ctl("record", "-o", "old", *drops, "--", "eventful", "drops", 100)
    ctl("record", "-o", "new", *drops, "--probe", probes(TEN[:1]), "--", "eventful", "drops", 400)
    words = "--totals", "--by", "arg:skb.len", "--sum", "arg:skb.len", "old", "new"
    result = parse_report(ctl("diff", "--json", *words).stdout)
    changes = {
        row["metric"]: (row["arg:skb.len"], row["old"], row["new"]) for row in result["diff"]
    }
    assert changes == {"events": (108, 100, 400), "sum": (108, 10800, 43200)}, result
    assert any("sys_enter was not armed in every" in each for each in result["warnings"]), result
    assert "record --arg reason" in refusal("report", "-i", "old", "--by", "arg:reason")
    folded = ctl("report", "-i", "old", "--sum", "skb.len", "--format", "folded").stdout
    assert re.search(r"^tracepoints sum;skb:kfree_skb;.*udp.* 10800$", folded, re.M), folded

    ctl("set-rate", 1, drops[1])
    run("eventful", "drops", 30)
    metrics = ctl("report", "--format", "prometheus").stdout
    assert 'samptrace_tracepoints_events_total{tracepoint="skb:kfree_skb"} 30\n' in metrics


def completions(line):
    script = (
        ". /usr/share/bash-completion/bash_completion; . /mnt/src/packaging/samptrace-ctl.bash; "
        "COMP_WORDS=($COMP_LINE); COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); COMP_POINT=${#COMP_LINE}; "
        '_samptrace_ctl samptrace-ctl; echo "${COMPREPLY[@]}"'
    )
    environment = {**os.environ, "COMP_LINE": f"samptrace-ctl {line}"}
    return run("bash", "-c", script, env=environment).stdout.split()


def test_completion_knows_tracepoints_and_arguments():
    if not os.path.exists("/usr/share/bash-completion/bash_completion"):
        skip("this guest has no bash-completion")
    for line, word in [
        ("report --probe lock,tracepoint:skb:kf", "kfree_skb"),
        ("report --probe tracepoint:net:netif_rx --by cpu,arg:skb.dev.nam", "skb.dev.name"),
        ("set-rate 8 func:vfs_read --sum cou", "count"),
    ]:
        assert word in completions(line), line


def test_list_and_slips():
    arguments = json.loads(ctl("list", "--json", "tracepoint:net:netif_receive_skb").stdout)
    assert one(arguments["arguments"], argument="arg:skb")["type"] == "struct sk_buff *"
    assert "arg:file.f_inode.i_ino" in ctl("list", "vfs_read", "arg:file.f_inode").stdout
    load()
    skb = "tracepoint:net:netif_receive_skb"
    for words, reason in [
        (["tracepoint:skb:kfre_skb"], "did you mean tracepoint:skb:kfree_skb?"),
        ([skb, "--arg", "len"], "did you mean arg:skb.len?"),
        ([skb, "--sum", "skb.dev.name"], "no number"),
        (["tracepoint:*"], "at most 256"),
    ]:
        assert reason in refusal("set-rate", 1, "mutex", *words, status=2)
    assert rates() == {} and status()["targets"] == []
    if VERSION >= (5, 11) and os.path.exists("/sys/kernel/btf/9pnet"):
        words = "--probe", "tracepoint:9p:9p_client_req", "--by", "arg:clnt.trans_mod.name"
        assert one(rows(*words, "--", "ls", "/mnt"))["arg:clnt.trans_mod.name"] == "virtio"
