# SPDX-License-Identifier: GPL-2.0
"""Filters that the module cannot apply, in a watch and on the totals."""

import os

from harness import ctl, load, needs, one, report, run, select

CGROUP = "/sys/fs/cgroup/apart"


def test_patterns_and_negations_stay_out_of_the_module():
    load()
    watch = "mmap", "--rate", 1, "--user-stack", 0, "--by", "comm"
    command = "--", "sh", "-c", "mapper pairs 100; true"
    mapper = one(report(*watch, "--comm", "map*", *command)["mmap"])
    assert mapper["comm"] == "mapper" and mapper["calls"] >= 200
    assert one(report(*watch, "--not", "comm=mapper", *command)["mmap"])["comm"] == "sh"
    said = ctl("record", "--probe", "mmap", "--comm", "pyhton3", "-d", "100ms").stderr
    assert "'pyhton3' matches no event; nearest to it: 'python3'" in said, said


def test_the_totals_can_leave_a_cgroup_out():
    needs("CGROUPS")
    load()
    os.mkdir(CGROUP)
    ctl("set-rate", 1, "mmap")
    run("sh", "-c", f"echo $$ >{CGROUP}/cgroup.procs; exec mapper pairs 300")
    run("mapper", "pairs", 100)
    ctl("set-rate", "off")
    os.rmdir(CGROUP)

    def calls(*words):
        return one(report("mmap", "--by", "comm", *words)["mmap"], comm="mapper")["calls"]

    inside, outside = calls("--cgroup", "/apa*"), calls("--not", "cgroup=/apart")
    assert inside - outside == 400 and inside + outside == calls()
    assert not select(report("mmap", "--not", "comm=mapper")["mmap"], comm="mapper")
