# SPDX-License-Identifier: GPL-2.0
"""What a bare report costs. It leaves the files that naming reads in /mnt, for name-locks."""

import os
import shutil
import time

import programs
from harness import ctl, load, report, run
from stopwatch import print_heading, print_row, session


def main():
    load()
    ctl("set-rate", 128)
    programs.costs(3)
    rows = len(report("--by", "lock,caller")["locks"])
    costs = []
    for _ in range(3):
        began = time.monotonic_ns()
        run("samptrace-ctl", "report", timeout=None)
        costs.append(time.monotonic_ns() - began)
    print_heading("A bare report, kernel's share included", ["rows", "M instr."])
    print_row("by lock and caller", [f"{rows}", min(costs) / 1e6])

    for path in "/proc/kallsyms", "/sys/kernel/btf/vmlinux":
        os.makedirs(f"/mnt{os.path.dirname(path)}", exist_ok=True)
        with open(path, "rb") as source, open(f"/mnt{path}", "wb") as copy:
            shutil.copyfileobj(source, copy)


if __name__ == "__main__":
    with session(), programs.prepared():
        main()
