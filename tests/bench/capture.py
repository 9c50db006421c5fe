# SPDX-License-Identifier: GPL-2.0
"""Leaves in /mnt the records of a watch of locks under real programs, and the kernel's symbols."""

import glob
import shutil

import programs
from genl import Attr, Cmd, Link, u32
from harness import load
from stopwatch import session

LOCK_PROBES = 0xF


def main():
    load()
    request = u32(Attr.PROBES, LOCK_PROBES) + u32(Attr.BUFFER_SIZE, 256 << 20)
    with Link() as link, open("/mnt/records", "wb") as records:
        assert link.ask(Cmd.WATCH, request) == (0, [])
        programs.costs(1)
        assert link.ask(Cmd.FREEZE)[0] == 0
        for path in glob.glob("/sys/kernel/debug/samptrace/cpu*"):
            with open(path, "rb", 0) as stream:
                shutil.copyfileobj(stream, records)
    with open("/proc/kallsyms", "rb") as source, open("/mnt/kallsyms", "wb") as copy:
        shutil.copyfileobj(source, copy)


if __name__ == "__main__":
    with session(), programs.prepared():
        main()
