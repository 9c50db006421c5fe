# SPDX-License-Identifier: GPL-2.0
"""Memory that runs out, and more things than there is room for."""

import json
import os
import re

from harness import (
    BUILD,
    Watch,
    case,
    ctl,
    fixture,
    is_loaded,
    is_pinned,
    load,
    load_fixture,
    needs_spinlock_samples,
    one,
    rates,
    read,
    report,
    run,
    select,
    status,
    until,
    write,
)

SABOTEUR = "/sys/module/saboteur/parameters"
# What the module calls that needs memory, by what it returns without any.
NULLS = (
    r"_*(k[mv]|vz|pcpu_)\w*alloc\w*|pcpu_alloc\w*|__alloc_(percpu|skb)|_*kmem_cache_create\w*"
    r"|relay_open"
)
ERRORS = (
    r"register_(k(ret)?probe|ftrace_\w+|(tracepoint_)?module_notifier)|ftrace_set_filter_ip"
    r"|tracepoint_probe_register(_prio)?|(genl|netlink)_register_\w+|uprobe_register"
    r"|__cpuhp_(setup_state|state_add_instance)"
)
# These only sound like it: variables, a step of the self-test, and an address for a filter.
HARMLESS = (
    r"kmalloc_caches|vmalloc_base|\w*asan\w*"
    r"|blocking_notifier_chain_register|register_reboot_notifier"
)
MIB = 1 << 20


def load_saboteur():
    imports = re.findall(r" U (\w+)", run("nm", "-u", f"{BUILD}/samptrace.ko").stdout)
    imports = [name for name in imports if not re.fullmatch(HARMLESS, name)]
    nulls, errors = (
        [name for name in imports if re.fullmatch(pattern, name)] for pattern in (NULLS, ERRORS)
    )
    suspects = {name for name in imports if re.search("alloc|(?<!un)register", name)}
    overlooked = suspects - {*nulls, *errors}
    assert not overlooked, overlooked
    run("insmod", f"{BUILD}/saboteur.ko", "nulls=" + ",".join(nulls), "errors=" + ",".join(errors))


def each_failure(*command, is_honest=None):
    """Runs it with one step after another failing, and lastly with none. Yields the failures.

    With is_honest(), any run may succeed all the same, if that approves of its result.
    """
    survived = {}
    for step in range(1, 1000):
        write(f"{SABOTEUR}/countdown", step)
        result = run(*command, status=None)
        failed = read(f"{SABOTEUR}/failed").strip()
        write(f"{SABOTEUR}/countdown", 0)
        if not failed:
            assert result.returncode == 0, result
            # No more than attaching that one hook takes: each function once, one after another.
            assert len(set(survived.values())) == len(survived), survived
            assert all(later - min(survived) < len(survived) for later in survived), survived
            return
        if result.returncode == 0 and command[0] != "insmod":
            # Without its gate on rmmod, the module arms all the same, and tries the gate again.
            if is_honest:
                assert is_honest(result), (step, failed, result)
            elif "the rate is set, but" not in result.stderr:
                survived[step] = failed
            if command[1] == "set-rate":
                # Kprobes wrap no call, so that there is nothing for rmmod to wait for.
                wraps = read("/sys/module/samptrace/parameters/force_kprobes").strip() == "N"
                assert (is_pinned() or "delete_module" in hooked()[0]) == wraps, (failed, result)
            ctl("set-rate", "off")
            until(lambda: not is_pinned())
            continue
        assert result.returncode != 0 and "memory" in result.stderr, (step, failed, result)
        yield failed
    raise AssertionError("it never succeeded")


def module_memory():
    """Bytes that the module has from vmalloc, which is all of its tables."""
    lines = [line for line in read("/proc/vmallocinfo").splitlines() if "[samptrace]" in line]
    return sum(int(line.split()[1]) for line in lines)


def hooked():
    """Apart from the saboteur's own."""
    return read("/sys/kernel/tracing/enabled_functions"), read("/sys/kernel/debug/kprobes/list")


def test_loading_unwinds_at_every_step():
    load_saboteur()
    before, steps = hooked(), []
    for failed in each_failure("insmod", f"{BUILD}/samptrace.ko"):
        steps.append(failed)
        assert not is_loaded("samptrace") and not os.path.exists("/sys/kernel/debug/samptrace")
        assert hooked() == before and "samptrace" not in read(
            "/sys/devices/system/cpu/hotplug/states"
        )
    assert {"register_kprobe", "genl_register_family", "__cpuhp_setup_state"} <= set(steps), steps


@case(
    ("direct", "mutex"),
    ("kprobe", "rwsem"),
    ("direct", "spinlock,rwlock,mmap"),
    ("direct", "hold"),
    ("direct", "switch,syscall"),
    ("direct", "func:vfs_read"),
    ("direct", "tracepoint:kmem:kfree,tracepoint:9p:9p_client_req,tracepoint:skb:kfree_skb"),
)
def test_arming_unwinds_at_every_step(method, probes):
    load_saboteur()
    load(method)
    load_fixture()
    before, steps = hooked(), []
    for failed in each_failure("samptrace-ctl", "set-rate", 1, probes):
        steps.append(failed)
        assert rates() == {} and hooked() == before, steps
    assert len(steps) >= 5 and rates(), steps
    ctl("set-rate", 1, "mutex")
    fixture("pairs", "mutex", 100)
    assert one(report("locks", "--lock", "fixture_mutex")["locks"])["acquisitions"] == 100


def test_a_watch_unwinds_at_every_step():
    load_saboteur()
    load()
    before, steps = hooked(), []

    def is_honest(result):
        found = json.loads(result.stdout)
        return found.get("unseen") or sum(row["calls"] for row in found["malloc"]) >= 50

    words = "--json", "--rate", 1, "--user-stack", 0, "--", "mapper", "malloc-pairs", 50
    for failed in each_failure("samptrace-ctl", "report", "malloc", *words, is_honest=is_honest):
        steps.append(failed)
        until(lambda: not status()["watch"])
        assert hooked() == before and not os.listdir("/sys/kernel/debug/samptrace"), steps
        assert module_memory() == 0, steps
    assert {"relay_open", "uprobe_register", "tracepoint_probe_register_prio"} <= set(steps), steps


def test_a_watch_of_pages_unwinds_at_every_step():
    load_saboteur()
    load()
    before, steps = hooked(), []
    words = "--json", "--probe", "fault,kmalloc", "--user-stack", 0, "-d", "10ms"

    def is_honest(result):
        return {"faults", "kmalloc"} <= set(json.loads(result.stdout))

    for failed in each_failure("samptrace-ctl", "report", *words, is_honest=is_honest):
        steps.append(failed)
        until(lambda: not status()["watch"])
        assert hooked() == before and module_memory() == 0, steps
    assert "tracepoint_probe_register_prio" in steps, steps


def test_a_million_locks_take_no_more_memory():
    needs_spinlock_samples()
    count = 1000000
    load()
    load_fixture()
    ctl("set-rate", 1, "spinlock")
    before = module_memory()
    fixture("crowd", count=count)
    assert module_memory() == before <= 4 * 1.1 * MIB + 1 * MIB
    result = report("locks", "--caller", "fixture_crowd", "--by", "address")
    assert one(result["locks"], lock="unnamed@fixture_crowd")["acquisitions"] == count
    assert result["lost"] == 0


@case(5000, 100000)
def test_a_crowd_of_processes_takes_no_more_memory(count):
    load()
    ctl("set-rate", 1, "mmap", "syscall")
    before = module_memory()
    with Watch("mmap", "--by", "syscall", "--user-stack", 0, "--buffer", "32M") as watch:
        ctl("reset")
        # Each CPU has its own table, and one of them is to fill up.
        run("taskset", "-c", 1, "oddities", "crowd", count, timeout=3600)
        ctl("set-rate", "off", "mmap")
    assert module_memory() == before <= 4 * (0.6 + 1.9) * MIB + 9 * MIB, before
    result = report("mmap", "--by", "process,syscall")
    rows = select(result["mmap"], syscall="mremap")
    assert sum(row["failed"] for row in rows) == count
    assert select(rows, comm="(overflow)")
    assert any("totals are full" in warning for warning in result["warnings"])
    assert one(watch.result["mmap"], syscall="mremap")["failed"] == count
    assert watch.result["lost"] == report("syscalls")["lost"] == 0
