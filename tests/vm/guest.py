# SPDX-License-Identifier: GPL-2.0
"""usage: guest.py GUEST PATTERN PART/PARTS

Runs the cases for this kind of guest whose names match, and appends a verdict
for each to /mnt/verdicts. A case passes only if the modules then unload and the
kernel has logged nothing amiss. A kernel with kmemleak is scanned at the end.
"""

import glob
import importlib
import os
import re
import shutil
import sys
import tempfile
import time
import traceback

import harness

KMEMLEAK = "/sys/kernel/debug/kmemleak"
WARNING_LEVEL = 4
# What an unsigned module, a slow emulator, CPU hotplug and bpftrace cause by themselves.
EXPECTED = re.compile(
    "loading out-of-tree module|hrtimer: interrupt took|no longer affine to cpu"
    "|Automounting of tracing to debugfs is deprecated"
)


def find_cases(guest, pattern):
    for path in sorted(glob.glob(os.path.join(os.path.dirname(__file__), "cases", "*.py"))):
        topic = os.path.basename(path)[:-3]
        for name, test in list(vars(importlib.import_module(f"cases.{topic}")).items()):
            if not name.startswith("test_") or guest not in getattr(test, "guests", ["native"]):
                continue
            for variant in getattr(test, "variants", ()) or [()]:
                arguments = variant if isinstance(variant, tuple) else (variant,)
                label = "-".join([f"{topic}.{name[5:]}", *map(str, arguments)])
                if re.search(pattern, label):
                    yield label, test, arguments


def kernel_complaints(log, provoked):
    complaints = []
    while True:
        try:
            record = os.read(log, 8192).decode(errors="replace")
        except BlockingIOError:
            return complaints
        expected = EXPECTED.search(record) or (provoked and provoked in record)
        if int(record.split(",")[0]) % 8 <= WARNING_LEVEL and not expected:
            complaints.append(record.rstrip())


def clean_up():
    while harness.started:
        harness.stop(harness.started.pop())
    if harness.is_loaded("samptrace"):
        harness.until(lambda: not harness.is_pinned())
        harness.run("rmmod", "samptrace")
    for module in "fixture", "nmi_storm", "saboteur":
        if harness.is_loaded(module):
            harness.run("rmmod", module)


def check_debug_kernel():
    """Kmemleak reports an object once it is 5 s old, and unchanged between two scans."""
    for _ in range(3):
        time.sleep(6)
        harness.write(KMEMLEAK, "scan")
    leaks = harness.read(KMEMLEAK)
    assert not leaks, leaks[:5000]
    assert re.search(r"debug_locks: +1", harness.read("/proc/lockdep_stats"))


def run_case(test, arguments, log):
    problems = []
    os.chdir(tempfile.mkdtemp())
    for step in lambda: test(*arguments), clean_up:
        try:
            step()
        except Exception:
            problems.append(traceback.format_exc()[-6000:])
    shutil.rmtree(os.getcwd())
    return problems + kernel_complaints(log, getattr(test, "provokes", None))


def main(guest, pattern, part):
    log = os.open("/dev/kmsg", os.O_RDONLY | os.O_NONBLOCK)
    os.lseek(log, 0, os.SEEK_END)
    number, parts = map(int, part.split("/"))
    cases = list(find_cases(guest, pattern))[number - 1 :: parts]
    # Lockdown closes the file.
    if cases and os.path.exists(KMEMLEAK) and guest != "lockdown":
        cases.append((f"no_leaks-{number}", check_debug_kernel, ()))
    for label, test, arguments in cases:
        began = time.monotonic()
        problems = run_case(test, arguments, log)
        verdict = f"{'FAIL' if problems else 'ok'} {os.uname().release} {guest} {label}"
        print(f"{verdict} ({time.monotonic() - began:.0f} s)", *problems, sep="\n", flush=True)
        with open("/mnt/verdicts", "a") as verdicts:
            print(verdict, file=verdicts)


if __name__ == "__main__":
    main(*sys.argv[1:])
