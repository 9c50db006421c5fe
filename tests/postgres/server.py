# SPDX-License-Identifier: GPL-2.0
"""usage: server.py CASE TREE. Each needs a guest of its own."""

import collections
import json
import os
import sys

import guest
from harness import NOBODY, ctl, load, report, run, start, until, write

PROGRAMS = "/tmp/postgres/usr/lib/postgresql/15/bin"


def serve(tree, *words):
    # From memory, as the host's files come over a network file system that a server would not use.
    run("cp", "-r", tree, "/tmp/postgres")
    os.chmod(".", 0o777)
    run(*NOBODY, f"{PROGRAMS}/initdb", "--no-sync", "--no-locale", *words, "data", timeout=900)
    start(*NOBODY, f"{PROGRAMS}/postgres", "-D", "data", "-k", "/tmp", "-c", "jit=off")
    until(lambda: not pgbench("--initialize", status=None).returncode)


def pgbench(*words, **options):
    return run(*NOBODY, f"{PROGRAMS}/pgbench", "--host=/tmp", *words, "postgres", **options)


def few_switches_are_other(tree):
    serve(tree)
    load()
    ctl("set-rate", 1, "switch")
    pgbench("--client=8", "--jobs=2", "--time=30")
    ctl("set-rate", "off")
    rows = report("switches", "--by", "cause")["switches"]
    shares = collections.Counter({row["cause"]: row["switches"] for row in rows})
    print(
        *(f"{cause}: {count / shares.total():.2%}" for cause, count in shares.most_common()),
        sep="\n",
    )
    assert shares.total() > 10000 and shares["other"] < 0.02 * shares.total(), shares.total()


def a_commit_behind_a_slow_disk(tree):
    """The log is on a disk that takes a few writes a second."""
    for module in "loop", "crc32c_generic", "ext4":
        run("modprobe", "-d", f"{os.environ['KERNEL_FILES']}/root", module)
    run("truncate", "--size=100M", "/tmp/disk")
    run("mkfs.ext2", "-q", "/tmp/disk")
    device = run("losetup", "--find", "--show", "/tmp/disk").stdout.strip()
    os.mkdir("/tmp/log")
    run("mount", "-t", "ext4", device, "/tmp/log")
    os.chmod("/tmp/log", 0o777)
    write("/sys/fs/cgroup/cgroup.subtree_control", "+io")
    os.mkdir("/sys/fs/cgroup/postgresql.service")
    write("/sys/fs/cgroup/postgresql.service/cgroup.procs", os.getpid())
    serve(tree, "--waldir=/tmp/log/wal")
    number = os.stat(device).st_rdev
    write(
        "/sys/fs/cgroup/postgresql.service/io.max", f"{os.major(number)}:{os.minor(number)} wiops=5"
    )
    load()
    bench = *NOBODY, f"{PROGRAMS}/pgbench", "--host=/tmp", "--time=10", "postgres"
    ctl("record", "--probe", "stall", "-a", "--", *bench)
    words = "explain", "-i", "samptrace.data", "--comm", "pgbench", "--idle"
    print(ctl(*words, "--top", 2).stdout)
    stalls = json.loads(ctl(*words, "--json").stdout)["stalls"]
    found = [
        stall
        for stall in stalls
        if stall["root"] == "disk"
        and [step["comm"] for step in stall["chain"]][:2] == ["pgbench", "postgres"]
        and stall["chain"][-1]["syscall"] == "fdatasync"
        and any(frame.startswith("XLogFlush") for frame in stall["chain"][-1]["stack"])
    ]
    assert sum(stall["duration_ns"] for stall in found) > 5e9, stalls[:3]


if __name__ == "__main__":
    log = os.open("/dev/kmsg", os.O_RDONLY | os.O_NONBLOCK)
    os.lseek(log, 0, os.SEEK_END)
    problems, _ = guest.run_case(globals()[sys.argv[1]], sys.argv[2:], log)
    print("FAIL" if problems else "ok", "postgres", sys.argv[1], *problems)
    sys.exit(bool(problems))
