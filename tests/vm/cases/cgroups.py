# SPDX-License-Identifier: GPL-2.0
"""Cgroups that come and go, in a watch and in the totals, and hosts that mount them otherwise."""

import os
import signal
import time

from harness import (
    PAGE,
    SYS,
    VERSION,
    Watch,
    needs_spinlock_samples,
    read,
    blocked,
    case,
    ctl,
    fixture_row,
    load,
    load_fixture,
    needs,
    one,
    parse_report,
    refusal,
    report,
    run,
    scrape,
    select,
    start,
    until,
)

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
    assert refusal("report", "--by", "cgroup", prefix=prefix) == message

    script = first + "mount -t cgroup2 none unified; mkdir unified/hybrid; "
    script += (
        f"samptrace-ctl report mmap --json --rate 1 --by cgroup --cgroup {ROOT}/unified/hybrid -- "
    )
    script += (
        "sh -c 'echo $$ >unified/hybrid/cgroup.procs; exec mapper pairs 3'; rmdir unified/hybrid"
    )
    rows = parse_report(run("unshare", "--mount", "sh", "-ec", script).stdout)["mmap"]
    assert [row["cgroup"] for row in rows] == ["/hybrid"], rows


def start_in(path, script):
    os.makedirs(ROOT + path, exist_ok=True)
    return start("sh", "-c", f"echo $$ >{ROOT}{path}/cgroup.procs; {script}")


def run_in(path, script):
    assert start_in(path, script).wait() == 0
    os.rmdir(ROOT + path)


def contend(times):
    """Each cgroup waits for the fixture's mutex that many times, and is left in place."""
    for path, count in times.items():
        with blocked("mutex"):
            waiters = [
                start_in(path, "echo contend mutex 1 0 0 >/proc/fixture") for _ in range(count)
            ]
            for waiter in waiters:
                until(lambda: "fixture_take_once" in read(f"/proc/{waiter.pid}/stack"))
        assert [waiter.wait() for waiter in waiters] == [0] * count


def test_two_that_contend_keep_their_ratio_in_the_totals_and_in_prometheus():
    needs("CGROUPS")
    load()
    load_fixture()
    ctl("set-rate", 128)
    times = {"/shop.service": 6, f"/docker-{'ab' * 32}.scope": 2}
    contend(times)
    rows = report("locks", "--by", "cgroup", "--lock", "fixture_mutex")["locks"]
    waits = {row["cgroup"]: row["contended"] for row in rows if row["contended"]}
    assert waits == times and one(rows, contended=2)["cgroup_name"] == "container abababababab"
    rows = report("locks", "--cgroup", f"{ROOT}/shop.service")["locks"]
    assert fixture_row(rows, "mutex")["contended"] == 6
    for path, count in times.items():
        os.rmdir(ROOT + path)
        name = f'samptrace_cgroup_locks_contended_total{{cgroup="{path}",type="mutex"}}'
        rows = report("locks", "--by", "cgroup,type")["locks"]
        assert scrape()[name] == one(rows, cgroup=path, type="mutex")["contended"] >= count
        name = 'samptrace_top_locks_contended_total{lock="fixture:fixture_mutex",type="mutex"}'
        assert scrape("--cgroup", path)[name] == count


def test_every_view_has_them():
    needs("CGROUPS")
    load()
    ctl("set-rate", 1, "mmap", "switch", "syscall", f"func:{SYS}getppid")
    ctl("set-rate", 1, "tracepoint:raw_syscalls:sys_enter", "--arg", "id")
    for path, count in ("/a", 100), ("/a/b", 30), ("/c", 7):
        script = f"switcher calls {count}; switcher sleep {count // 7}; mapper pairs {count}"
        assert start_in(path, script).wait() == 0
    ctl("set-rate", "off")
    for path in "/a/b", "/a", "/c":
        os.rmdir(ROOT + path)

    def by_cgroup(view, column, key, **keys):
        rows = select(report(view, "--by", f"cgroup,{key}")[view], **keys)
        return [one(rows, cgroup=path)[column] for path in ("/a", "/a/b", "/c")]

    assert by_cgroup("funcs", "calls", "function") == [100, 30, 7]
    assert by_cgroup("syscalls", "calls", "syscall", syscall="getppid") == [100, 30, 7]
    assert by_cgroup("switches", "switches", "cause", cause="sleep") == [14, 4, 1]
    most, more, least = by_cgroup("mmap", "calls", "syscall", syscall="munmap")
    assert (most - least, more - least) == (93, 23)
    getppid = "arg:id=" + ("173" if "arm64" in SYS else "110")
    rows = report("tracepoints", "--cgroup", "/a", "--where", getppid)["tracepoints"]
    assert one(rows)["events"] == 130


@case(600, 5000)
def test_short_lived_ones_crowd_nobody_out(count):
    needs("CGROUPS")
    load()
    load_fixture()
    os.makedirs(f"{ROOT}/jobs")
    ctl("set-rate", 1, "mmap", "mutex", "rwsem")
    name = 'samptrace_cgroup_mmap_calls_total{cgroup="/shop.service",syscall="munmap"}'
    run_in("/shop.service", "mapper pairs 1000")
    first = scrape("mmap")[name]
    for _ in range(2):
        run_in("/shop.service", "mapper pairs 1000")
        assert start_in("/shop.service", "mapper pairs 1000").wait() == 0
        run("churn", f"{ROOT}/jobs", count // 2, 1)
    until(lambda: len(report("mmap", "--by", "cgroup")["mmap"]) <= 256 + 4)
    assert scrape("mmap")[name] == 5 * first

    result = report("mmap", "--by", "cgroup", "--cgroup", "/jobs")
    assert sum(row["mapped_bytes"] for row in result["mmap"]) == count * 7 * PAGE, result
    assert select(result["mmap"], cgroup="/jobs/(removed)") and not result["warnings"], result
    assert len([row for row in result["mmap"] if row["cgroup_name"]]) >= 32
    rows = report("mmap", "--comm", "job")["mmap"]
    assert sum(row["mapped_bytes"] for row in rows) == count * 7 * PAGE

    contend({"/late": 3})
    result = report("locks", "--cgroup", "/late")
    assert fixture_row(result["locks"], "mutex")["contended"] == 3
    for warning in result["warnings"]:
        # Modules have BTF from Linux 5.11 on.
        assert VERSION < (5, 11) and "have no names, as it has no BTF" in warning, warning
    for path in "/late", "/jobs", "/shop.service":
        os.rmdir(ROOT + path)


def test_paths_that_are_cut_alike_are_not_each_others_heirs():
    needs("CGROUPS")
    load()
    parent = "/" + "/".join(["x" * 220] * 5)
    ctl("set-rate", 1, "mmap")
    for path in parent, f"{parent}/child":
        os.makedirs(ROOT + path)
        run("sh", "-c", f"echo $$ >{ROOT}{path}/cgroup.procs; exec mapper pairs 10")
    ctl("set-rate", "off")
    for depth in range(6, 0, -1):
        os.rmdir(ROOT + "/".join(f"{parent}/child".split("/")[: depth + 1]))
    report("mmap", "--by", "cgroup")
    ctl("set-rate", 1, "mmap")
    for count in 255, 1, 1:
        run("churn", ROOT, count, 1)
        time.sleep(0.5)
    until(lambda: not select(report("mmap", "--by", "cgroup")["mmap"], cgroup=parent[:1023]))


def test_past_their_room_both_sums_stay_whole():
    """One cgroup has more classes of lock than the rows in cgroups can hold."""
    needs("CGROUPS")
    needs_spinlock_samples()
    load()
    load_fixture()
    ctl("set-rate", 1, "spinlock", "mutex")
    script = "taskset -c 1 sh -c 'echo %s >/proc/fixture'"
    assert start_in("/shop", script % "pairs mutex 50 0 0").wait() == 0
    assert start_in("/filler", script % "classes spinlock 1 0 0").wait() == 0
    assert start_in("/late", script % "pairs mutex 70 0 0").wait() == 0
    ctl("set-rate", "off")
    for path in "/shop", "/filler", "/late":
        os.rmdir(ROOT + path)
    by_type = {row["type"]: row["samples"] for row in report("locks", "--by", "type")["locks"]}
    rows = report("locks", "--by", "cgroup,type")["locks"]
    for kind, samples in by_type.items():
        assert sum(row["samples"] for row in select(rows, type=kind)) == samples
    assert one(rows, cgroup="/filler", type="spinlock")["samples"] >= 8000
    result = report("locks", "--cgroup", "/filler")
    assert any("--by cgroup alone is whole" in each for each in result["warnings"]), result
