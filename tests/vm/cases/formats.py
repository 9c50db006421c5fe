# SPDX-License-Identifier: GPL-2.0
"""The output formats, on the module's own totals."""

import mmap
import os
import re
import shlex

from harness import (
    Worker,
    blocked,
    counters_in,
    ctl,
    fixture,
    load,
    load_fixture,
    read,
    run,
    setting,
    sleeper,
)

SERVICE = "/mnt/src/packaging/systemd/samptrace-prometheus.service"
MUTEX = '{lock="fixture:fixture_mutex",type="mutex"}'
COMM = '=1;"\n\x1b</a>'


def run_service():
    """Its command with its capabilities, since this guest has no systemd."""
    unit = dict(re.findall(r"^(\w+)=(.*)", read(SERVICE), re.M))
    kept = unit["CapabilityBoundingSet"].lower().replace("cap_", ",+").replace(" ", "")
    words = shlex.split(unit["ExecStart"].replace("${TEXTFILE_DIRECTORY}", os.getcwd()))
    run("setpriv", f"--bounding-set=-all{kept}", "samptrace-ctl", *words[1:], umask=0o077)
    assert os.stat("samptrace.prom").st_mode & 0o777 == 0o644
    values = counters_in(read("samptrace.prom"))
    assert len(values) < 2500 and not any("pid=" in name for name in values)
    return values


def test_prometheus_counters_never_fall_or_go():
    highest = {}

    def scrape():
        values = run_service()
        counters = {name: value for name, value in values.items() if re.match(r"\w+_total\b", name)}
        assert all(value >= highest.get(name, 0) for name, value in counters.items()), [
            (name, highest[name]) for name in counters if counters[name] < highest.get(name, 0)
        ]
        assert all(name in counters for name in highest), set(highest) - set(counters)
        highest.update(counters)
        return values

    load()
    load_fixture()
    assert scrape()["samptrace_warnings"] == 1
    ctl("set-rate", 1, "mutex", "switch")
    ctl("set-rate", 16, "spinlock", "mmap", "syscall")
    fixture("pairs", "mutex", 1000)
    with blocked("mutex"):
        waiter = sleeper("mutex")
        assert scrape()["samptrace_locks_oldest_wait_seconds"] > 0
    waiter.finish()
    run("hackbench", "-g", 1, "-f", 4, "-l", 20)
    values = scrape()
    assert values[f"samptrace_top_locks_acquisitions_total{MUTEX}"] == 1002
    assert values[f"samptrace_top_locks_contended_total{MUTEX}"] == 1
    assert any('lock="rq_lock"' in name for name in values)
    causes = [name for name in values if name.startswith("samptrace_top_switches_by_cause_total")]
    assert any(
        name.endswith('{comm="hackbench",cause="pipe or socket"}') for name in causes
    ), causes

    # More names than there are series, or rows in the module, at another rate.
    ctl("set-rate", 1, "spinlock")
    Worker("classes", cpu=1).finish()
    ctl("set-rate", "off")
    values = scrape()
    assert values['samptrace_totals_full{view="locks"}'] == 1
    assert values['samptrace_top_rows_left_out{view="locks"}'] > 4000
    run("rmmod", "fixture")
    kinds = {name: value for name, value in values.items() if name.startswith("samptrace_locks_")}
    assert kinds.items() <= scrape().items()

    ctl("reset")
    assert run_service()["samptrace_armed_seconds_total"] == 0


def test_every_format_reads_the_totals():
    load()
    load_fixture()
    ctl("set-rate", 1, "mutex", "mmap")
    fixture("pairs", "mutex", 1000)
    with setting("/proc/self/comm", COMM, back="python3"):
        mmap.mmap(-1, 1).close()
    ctl("set-rate", "off")

    def text(name, *words):
        return ctl("report", "--format", name, *words).stdout

    path = "locks acquisitions;fixture:fixture_mutex;mutex;fixture_pairs 1000\n"
    assert path in text("folded", "--sort", "acquisitions")
    assert r'mmap mapped_bytes;=1\x3b"\x0a\x1b</a>;mmap ' in text("folded", "mmap")
    assert '''"'=1;""''' + r'\x0a\x1b</a>"' in text("csv")
    assert r'{comm="=1;\"\\x0a\\x1b</a>"}' in text("prometheus")
    assert r'"=1;\"\\x0a\\x1b\u003c/a>"' in text("html")
    text("pprof", "-o", "profile")
    assert "fixture_pairs" in run("gzip", "-dc", "profile").stdout
