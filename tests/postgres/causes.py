# SPDX-License-Identifier: GPL-2.0
"""usage: causes.py TREE. Nearly every switch of a busy database's machine has a named cause."""

import collections
import os
import sys

import guest
from harness import NOBODY, ctl, load, report, run, start, until

PROGRAMS = "/tmp/postgres/usr/lib/postgresql/15/bin"


def serve(tree):
    # From memory, as the host's files come over a network file system that a server would not use.
    run("cp", "-r", tree, "/tmp/postgres")
    os.chmod(".", 0o777)
    run(*NOBODY, f"{PROGRAMS}/initdb", "--no-sync", "--no-locale", "data", timeout=900)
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


if __name__ == "__main__":
    log = os.open("/dev/kmsg", os.O_RDONLY | os.O_NONBLOCK)
    os.lseek(log, 0, os.SEEK_END)
    problems, _ = guest.run_case(few_switches_are_other, sys.argv[1:], log)
    print("FAIL" if problems else "ok", "postgres few_switches_are_other", *problems)
    sys.exit(bool(problems))
