# SPDX-License-Identifier: GPL-2.0
"""Cgroups that come and go during a watch, and hosts that mount them otherwise."""

import os
import signal

from harness import Watch, load, needs, parse_report, refusal, run

ROOT = "/sys/fs/cgroup"


def map_in(path, count):
    """It removes the cgroup afterwards."""
    os.makedirs(ROOT + path, exist_ok=True)
    run("sh", "-c", f"echo $$ >{ROOT}{path}/cgroup.procs; exec mapper pairs {count}")
    os.rmdir(ROOT + path)


def test_a_filter_follows_the_path_and_removed_ones_keep_their_names():
    needs("CGROUPS")
    load()
    os.makedirs(f"{ROOT}/shop.service/old")
    words = "--cgroup", "0::/shop.service", "--by", "cgroup", "--caller", "site_one_byte*"
    with Watch("mmap", "--rate", 1, *words) as watch:
        # The client reads nothing until they have all gone.
        watch.process.send_signal(signal.SIGSTOP)
        map_in("/shop.service/old", 3)
        map_in("/shop.service/job", 5)
        map_in("/shop.service", 7)
        map_in("/shop.service", 10)
        map_in("/shop.service2", 100)
        watch.process.send_signal(signal.SIGCONT)
    found = {row["cgroup"]: row["calls"] for row in watch.result["mmap"]}
    assert found == {"/shop.service/old": 3, "/shop.service/job": 5, "/shop.service": 17}, found


def test_hybrid_hosts_and_those_with_the_first_version_alone():
    needs("CGROUPS")
    load()
    first = f"umount {ROOT}; mount -t tmpfs none {ROOT}; cd {ROOT}; mkdir named unified; "
    first += "mount -t cgroup -o none,name=samptrace none named; "
    prefix = "unshare", "--mount", "sh", "-ec", first + 'exec "$@"', "sh"
    message = refusal("report", "--cgroup", "/a", "-d", 1, prefix=prefix)
    assert "v1 alone" in message and "mount -t" not in message, message

    script = first + "mount -t cgroup2 none unified; mkdir unified/hybrid; "
    script += (
        f"samptrace-ctl report mmap --json --rate 1 --by cgroup --cgroup {ROOT}/unified/hybrid -- "
    )
    script += (
        "sh -c 'echo $$ >unified/hybrid/cgroup.procs; exec mapper pairs 3'; rmdir unified/hybrid"
    )
    rows = parse_report(run("unshare", "--mount", "sh", "-ec", script).stdout)["mmap"]
    assert [row["cgroup"] for row in rows] == ["/hybrid"], rows
