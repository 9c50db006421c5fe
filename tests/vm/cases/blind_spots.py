# SPDX-License-Identifier: GPL-2.0
"""What a probe cannot see, it says."""

import pathlib
import re

from harness import (
    BUILD,
    SYS,
    Watch,
    case,
    ctl,
    fixture,
    fixture_row,
    load,
    load_fixture,
    needs_spinlock_samples,
    one,
    rates,
    refusal,
    report,
    run,
    setting,
    status,
)

SWITCH = "/sys/kernel/debug/kprobes/enabled"


def warned(result, text):
    return any(text in warning for warning in result["warnings"])


def test_kprobes_that_are_switched_off():
    load("kprobe")
    with setting(SWITCH, 0):
        assert f"echo 1 >{SWITCH}" in refusal("set-rate", 1, "mmap")
    ctl("set-rate", 1, "mmap")
    with setting(SWITCH, 1):
        assert not report("mmap")["warnings"]

    # Nothing asks the module while they are off.
    with Watch("mmap", "--user-stack", 0) as watch, setting(SWITCH, 0):
        pass
    for result in watch.result, report("mmap"), status():
        assert warned(result, "kprobes were switched off"), result["warnings"]
    ctl("reset")
    assert "nothing lost" in ctl("report").stdout


def test_direct_calls_go_on_while_kprobes_are_off():
    load()
    load_fixture()
    with setting(SWITCH, 0):
        ctl("set-rate", 1, "mutex")
        fixture("pairs", "mutex", 100)
        result = report("locks")
    assert fixture_row(result["locks"], "mutex")["acquisitions"] == 100
    # Waits for pages, for one, can be had in no other way.
    assert warned(result, "mutex probe did not see events while kprobes"), result["warnings"]


def load_with_hooks_on(replacements):
    """As on a kernel that has changed: the module looks for other names than it should."""
    module = bytearray(pathlib.Path(f"{BUILD}/samptrace.ko").read_bytes())
    # Which of these has the strings depends on the kernel. The table of symbols must stay as it is.
    headers = run("objdump", "-h", f"{BUILD}/samptrace.ko").stdout
    sections = [
        slice(int(offset, 16), int(offset, 16) + int(size, 16))
        for size, offset in re.findall(r" \.rodata\S* +(\w+) +\w+ +\w+ +(\w+)", headers)
    ]
    for old, new in replacements.items():
        old, new = f"{old}\0".encode(), new.ljust(len(old) + 1, "\0").encode()
        assert len(old) == len(new) and any(old in module[part] for part in sections), old
        for part in sections:
            module[part] = module[part].replace(old, new)
    pathlib.Path("samptrace.ko").write_bytes(module)
    run("insmod", "samptrace.ko", "cpu_budget=0")


def test_a_kernel_whose_lock_functions_have_changed():
    """One hook is on a function that nobody calls, and two are on none."""
    needs_spinlock_samples()
    load_with_hooks_on(
        {
            "_raw_read_lock_irqsave": f"{SYS}swapoff",
            "rwsem_down_write_slowpath": "no_such_slow_path",
            f"{SYS}mremap": "no_such_call",
        }
    )
    load_fixture()
    assert "no_such_call" in refusal("set-rate", 1, "mmap")
    assert "no_such_call" in ctl("set-rate", 1).stderr
    assert set(rates()) == {"spinlock", "rwlock", "mutex", "rwsem"}
    fixture("entries", count=10)
    with Watch("locks", "--probe", "rwlock,rwsem") as watch:
        pass
    totals = report("locks")
    for result in status(), totals, watch.result:
        assert warned(result, "read_lock_irqsave()") and warned(result, "no_such_slow_path"), result
        assert not warned(result, "mutex") and not warned(result, "spin"), result
    assert fixture_row(totals["locks"], "rwlock:W")["acquisitions"] == 60


@case(guests=("bare",))
def test_a_missing_option_takes_only_what_needs_it():
    load()
    load_fixture()
    ctl("set-rate", 1)
    assert set(rates()) == {"spinlock", "rwlock", "mutex", "rwsem", "mmap"}
    ctl("set-rate", 1, "switch", "syscall", "func:fixture:fixture_pairs")
    fixture("pairs", "mutex", 100)
    result = report()
    assert fixture_row(result["locks"], "mutex")["acquisitions"] == 100
    assert one(report("funcs")["funcs"])["calls"] == 1
    assert result["mmap"] and warned(result, "BTF")
    assert report("switches")["switches"] and report("syscalls")["syscalls"]
    assert "CONFIG_UPROBES" in ctl("status").stdout
    assert "CONFIG_RELAY" in refusal("report", "locks", "-d", 1)


@case(guests=("bare",))
def test_inlining_across_files_is_found():
    load()
    ctl("set-rate", 128)
    assert warned(report("locks"), "perhaps waits, that are inlined in the kernel")
