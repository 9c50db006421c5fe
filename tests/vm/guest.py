# SPDX-License-Identifier: GPL-2.0
"""usage: guest.py GUEST CASE...

Runs the cases, and prints a verdict for each. A case passes only if the modules
then unload and the kernel has logged nothing amiss. The debug kernel is scanned
for leaks at the end.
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
MS_BIND = 4096
WARNING_LEVEL = 4
# What an unsigned module, a slow emulator, CPU hotplug and bpftrace cause by themselves.
EXPECTED = re.compile(
    "loading out-of-tree module|hrtimer: interrupt took|no longer affine to cpu"
    "|Automounting of tracing to debugfs is deprecated|Fair server disabled"
    # An IPI that reached a CPU as it went down is still pending when it comes back.
    "|APIC: Stale IRR: [0-9a-f,]+ ISR: [0,]+$"
)


def find_cases(topics=None):
    """Each case's function and arguments, by its name."""
    cases = {}
    paths = glob.glob(os.path.join(os.path.dirname(__file__), "cases", "*.py"))
    for topic in sorted(topics or (os.path.basename(path)[:-3] for path in paths)):
        for name, test in list(vars(importlib.import_module(f"cases.{topic}")).items()):
            if not name.startswith("test_"):
                continue
            for variant in getattr(test, "variants", ()) or [()]:
                arguments = variant if isinstance(variant, tuple) else (variant,)
                cases["-".join([f"{topic}.{name[5:]}", *map(str, arguments)])] = test, arguments
    return cases


def settle_in():
    """Opening a file of the host's is slow, and the client needs twenty each time it starts."""
    client = shutil.which("samptrace-ctl")
    os.mkdir("/run/copies")
    for library in re.findall(r"=> (/\S+)", harness.run("ldd", client).stdout):
        copy = shutil.copy(library, "/run/copies")
        assert harness.LIBC.mount(copy.encode(), library.encode(), None, MS_BIND, None) == 0
    # No case may depend on debug information that only some hosts have, and it is slow to unpack.
    if os.path.isdir("/usr/lib/debug"):
        harness.run("mount", "-t", "tmpfs", "none", "/usr/lib/debug")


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
    for module in "fixture", "nmi_storm", "saboteur", "injector", "planted", "emitter", "leaker":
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
    """Returns what went wrong, and the reason if the case was skipped."""
    problems, skipped = [], None
    directory = tempfile.mkdtemp()
    os.chdir(directory)
    for step in lambda: test(*arguments), clean_up:
        try:
            step()
        except harness.Skipped as reason:
            skipped = reason
        except Exception:
            problems.append(traceback.format_exc()[-6000:])
    shutil.rmtree(directory)
    return problems + kernel_complaints(log, getattr(test, "provokes", None)), skipped


def main(guest, *names):
    log = os.open("/dev/kmsg", os.O_RDONLY | os.O_NONBLOCK)
    os.lseek(log, 0, os.SEEK_END)
    settle_in()
    names, failed = list(names), False
    cases = find_cases({name.split(".")[0] for name in names})
    if harness.HAS_LOCKDEP:
        cases["no_leaks"] = check_debug_kernel, ()
        # Lockdown, which comes last, closes kmemleak's file.
        names.insert(len(names) - names[-1].startswith("lockdown."), "no_leaks")
    for name in names:
        began = time.monotonic()
        problems, skipped = run_case(*cases[name], log)
        title = f"{os.uname().release} {guest} {name}"
        if skipped and not problems:
            print(f"skip {title}: {skipped}", flush=True)
        else:
            verdict = f"{'FAIL' if problems else 'ok'} {title} ({time.monotonic() - began:.0f} s)"
            print(verdict, *problems, sep="\n", flush=True)
        failed |= bool(problems)
    return failed


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
