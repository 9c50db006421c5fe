# SPDX-License-Identifier: GPL-2.0
"""The systemd units, in a guest that systemd has booted."""

import glob
import os
import shutil

from cases.flight import stall
from harness import (
    case,
    ctl,
    is_pinned,
    load,
    load_fixture,
    read,
    report,
    run,
    status,
    until,
    write,
)

UNITS = "/run/systemd/system"


def systemctl(*words, **options):
    return run("systemctl", *words, **options).stdout


def install():
    for path in glob.glob("/mnt/src/packaging/systemd/*"):
        text = read(path).replace("/usr/bin/samptrace-ctl", shutil.which("samptrace-ctl"))
        write(f"{UNITS}/{os.path.basename(path)}", text)
    systemctl("daemon-reload")


@case(guests=("systemd",))
def test_the_flight_recorder():
    unit = "samptrace-flight"
    install()
    load()
    load_fixture()
    systemctl("start", unit)
    until(lambda: status()["watch"])
    stall(0.5)
    until(lambda: glob.glob("/var/lib/samptrace/flight-*"))
    assert os.stat("/var/lib/samptrace").st_mode & 0o777 == 0o700

    run("systemd-run", "--wait", "--unit=shop", shutil.which("mapper"), "needle", 1)
    systemctl("kill", "-s", "USR1", unit)

    def large_mappings():
        files = glob.glob("/var/lib/samptrace/flight-*")
        result = report("mmap", "--by", "cgroup,caller", "-i", *files)
        assert all("lack" in each or "names" in each for each in result["warnings"]), result
        return [row for row in result["mmap"] if row["cgroup_name"] == "shop.service"]

    until(large_mappings)
    assert "mapper.c" in large_mappings()[0]["caller"], large_mappings()

    systemctl("kill", "-s", "KILL", unit)
    until(lambda: systemctl("show", "-P", "NRestarts", unit) == "1\n" and status()["watch"])
    ctl("stop")
    until(lambda: systemctl("is-active", unit, status=None) == "inactive\n")
    assert systemctl("show", "-P", "Result", unit) == "success\n" and not is_pinned()


@case(guests=("systemd",))
def test_the_timer_writes_the_counters():
    path = "/var/lib/prometheus/node-exporter/samptrace.prom"
    install()
    os.makedirs(os.path.dirname(path))
    systemctl("start", "samptrace-prometheus.service")
    assert not os.path.exists(path)

    load()
    ctl("set-rate", 1, "mmap")
    run("systemd-run", "--wait", "--unit=shop", shutil.which("mapper"), "pairs", 100)
    systemctl("start", "samptrace-prometheus.timer")
    until(lambda: os.path.exists(path))
    systemctl("stop", "samptrace-prometheus.timer", "samptrace-prometheus.service")
    assert 'info{cgroup="/system.slice/shop.service",name="shop.service"} 1' in read(path)
    assert "\nsamptrace_warnings 0\n" in read(path) and os.listdir("/run/samptrace")
