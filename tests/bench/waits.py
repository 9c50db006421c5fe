# SPDX-License-Identifier: GPL-2.0
"""Which waits samptrace and perf lock see, in one run, beside the fixture's own count."""

import os

from harness import (
    ctl,
    fixture,
    fixture_row,
    load,
    load_fixture,
    perf_lock_waits,
    read,
    report,
    truth,
)


def main():
    load()
    load_fixture()
    ctl("set-rate", 128, "lock")
    flavour = "hypervisor" if "hypervisor" in read("/proc/cpuinfo") else "native"
    print(f"\nWaits of two contenders; {os.uname().release}, {flavour} spinlocks")
    print("LOCK       FOUND HELD  SAMPTRACE  PERF LOCK")
    for kind in "spinlock", "rwlock:W", "mutex", "rwsem:W":
        fixture("zero")
        ctl("reset")
        theirs = perf_lock_waits(kind, contenders=2, count=2500)
        ours = fixture_row(report("locks")["locks"], kind)["contended"]
        print(f"{kind:10} {truth()[kind]['found_held']:10,} {ours:10,} {theirs:10,}")


if __name__ == "__main__":
    main()
