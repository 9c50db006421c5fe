#!/usr/bin/python3 -B
# SPDX-License-Identifier: GPL-2.0
"""The counters, as promtool, node_exporter and Prometheus take them."""

import json
import math
import os
import re
import shutil
import urllib.parse
import urllib.request

from hosting import (
    AWKWARD,
    PATIENCE,
    ROOT,
    VIEWS,
    as_json,
    assert_plain,
    ctl,
    example,
    main,
    refusal,
    run,
    scratch,
    start,
    tool,
    until,
)

DOC = (ROOT / "docs/prometheus.md").read_text()
NOBODY = {"user": 65534, "group": 65534, "extra_groups": []} if os.geteuid() == 0 else {}
direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def write(kind, *words, **options):
    return ctl("report", *words, "-i", example(kind), "--format", "prometheus", **options)


def series(kind, *words):
    lines = [line for line in write(kind, *words).stdout.splitlines() if line[0] != "#"]
    values = {name: float(value) for name, value in (line.rsplit(" ", 1) for line in lines)}
    assert len(values) == len(lines)
    return values


def test_promtool_accepts_every_view():
    for words in [("awkward",), ("old", "--comm", "nobody")] + [("old", view) for view in VIEWS]:
        text = write(*words).stdout
        assert_plain(text)
        result = run(tool("promtool"), "check", "metrics", input=text)
        assert not result.stdout + result.stderr


def test_metrics_are_documented_and_have_no_pids():
    for name in series("old"):
        metric = name.split("{")[0]
        stem = re.fullmatch("samptrace_(?:top_|cgroup_)?(.*?)(?:_by_cause)?(?:_total)?", metric)[1]
        assert metric in DOC or f"`{stem}`" in DOC, metric
        labels = set(re.findall(r'(\w+)="', name))
        known = "lock type comm syscall cause function tracepoint probe view version cgroup name"
        assert labels <= set(known.split())


def test_values_are_in_base_units_and_estimates_say_so():
    values, text = series("old"), write("old").stdout
    assert values['samptrace_locks_wait_seconds_total{type="rwsem:W"}'] == 0.2
    assert values['samptrace_top_mmap_mapped_bytes_total{comm="server"}'] == 200 * 8 * 4096
    assert values['samptrace_top_mmap_samples_total{comm="server"}'] == 200
    assert 'samptrace_locks_acquisitions_total{type="semaphore"}' not in values
    assert re.search("HELP samptrace_locks_acquisitions_total .* Estimated", text)
    assert re.search("HELP samptrace_locks_contended_total .* Exact", text)


def test_losses_and_stuck_waits_are_metrics():
    values = series("awkward")
    assert values["samptrace_dropped_records_total"] == 7
    assert values["samptrace_missed_events_total"] == 2 and values["samptrace_warnings"] == 3
    assert values["samptrace_locks_oldest_wait_seconds"] == 3


def test_counters_grow_and_stay_few_while_the_leaders_change():
    highest = {}
    for seconds in range(4, 11):
        values = series("crowd", "locks", "--to", seconds)
        for name, value in values.items():
            if "_total" in name:
                assert value >= highest.get(name, 0), name
                highest[name] = value
        assert sum(name.startswith("samptrace_top_locks_contended") for name in values) == 100
        assert values['samptrace_top_rows_left_out{view="locks"}'] == 30 * seconds - 100
        assert values['samptrace_locks_contended_total{type="mutex"}'] == 2 * 30 * seconds
    assert len(highest) > 2 * len(values)


def test_the_file_is_replaced_whole_and_is_public():
    scratch("files").mkdir()
    path, link = scratch("files/samptrace.prom"), scratch("link.prom")
    write("old", "-o", path, umask=0o077)
    assert path.stat().st_mode & 0o777 == 0o644
    owners = (65534, 65534) if NOBODY else (os.geteuid(), os.getegid())
    os.chown(path, *owners)
    path.chmod(0o640)
    with open(path) as reader:
        write("new", "-o", path)
        assert reader.read() == write("old").stdout
    status = path.stat()
    assert (status.st_mode & 0o777, status.st_uid, status.st_gid) == (0o640, *owners)
    link.symlink_to(path)
    assert "symbolic link" in write("old", "-o", link, status=1).stderr
    assert path.read_text() == write("new", "-o", "/dev/stdout").stdout
    assert os.listdir(scratch("files")) == [path.name]


def test_what_would_not_be_a_counter_is_refused():
    for words, cause in [
        (("report", "-d", 5), "starts from zero"),
        (("report", "--by", "process"), "fixed labels"),
        (("report", "--pid", 1), "make a counter fall"),
        (("report", "--lock", "0xffff888000001000"), "make a counter fall"),
        (("report", "malloc"), "has no totals"),
        (("diff", "old", "new"), "a diff is no counter"),
    ]:
        assert cause in refusal(*words, "--format", "prometheus")


def test_the_alerts_fire_as_meant_on_metrics_that_exist():
    run(tool("promtool"), "test", "rules", ROOT / "tests/host/alerts.yml")
    rules = (ROOT / "packaging/prometheus/samptrace.rules.yml").read_text()
    cases = (ROOT / "tests/host/alerts.yml").read_text()
    assert re.findall(r"alert: (\w+)", rules) == re.findall(r"alertname: (\w+)", cases)
    assert set(re.findall(r"samptrace_\w+", rules)) <= {
        name.split("{")[0] for name in series("old")
    }


def serve(name, *command, **options):
    """On a port of its own choice, which it logs."""
    with open(scratch(f"{name}.log"), "w") as log:
        process = start(*command, "--web.listen-address=127.0.0.1:0", stderr=log, **options)

    def address():
        text = scratch(f"{name}.log").read_text()
        assert process.poll() is None, text
        return re.search(r'"Listening on" address=(127\.0\.0\.1:\d+)', text)

    return until(address)[1]


class Fleet:
    """A Prometheus, and a node_exporter for each recording."""

    def __init__(self, *hosts):
        scratch("").chmod(0o711)
        exporter = shutil.copy(tool("prometheus-node-exporter"), scratch("node_exporter"))
        targets = []
        for host in hosts:
            scratch(host).mkdir()
            scratch(host).chmod(0o755)
            only_files = "--collector.disable-defaults", "--collector.textfile"
            files = f"--collector.textfile.directory={scratch(host)}"
            address = serve(host, exporter, *only_files, files, **NOBODY)
            targets.append({"targets": [address], "labels": {"instance": host}})
        job = {"job_name": "node", "scrape_interval": "1s", "static_configs": targets}
        scratch("config.yml").write_text(json.dumps({"scrape_configs": [job]}))
        flags = f"--config.file={scratch('config.yml')}", f"--storage.tsdb.path={scratch('tsdb')}"
        self.address = serve("prometheus", tool("prometheus"), *flags)
        until(lambda: "Server is ready" in scratch("prometheus.log").read_text())

    def query(self, text, label="instance"):
        url = f"http://{self.address}/api/v1/query?{urllib.parse.urlencode({'query': text})}"
        with direct.open(url, timeout=PATIENCE) as reply:
            rows = json.load(reply)["data"]["result"]
        return {row["metric"].get(label): float(row["value"][1]) for row in rows}

    def advance(self, **seconds):
        """Has each host write that much of its recording, and waits for the scrapes."""
        wanted = {}
        for host, time in seconds.items():
            write(host, "--to", time, "-o", scratch(f"{host}/samptrace.prom"), umask=0o077)
            rows = as_json("report", "locks", "-i", example(host), "--to", time)["locks"]
            wanted[host] = sum(row["samples"] for row in rows)
        query = "sum by (instance) (samptrace_locks_samples_total)"
        until(lambda: wanted.items() <= self.query(query).items())


def test_the_documented_queries_in_a_real_prometheus():
    by_host, overall, by_lock, waiting, doubtful = re.findall("```promql\n(.*?)```", DOC, re.S)
    fleet = Fleet("old", "new", "awkward")
    fleet.advance(old=1, new=1, awkward=10)
    fleet.advance(old=10, new=5)
    fleet.advance(old=2)
    until(lambda: len(fleet.query("rate(samptrace_armed_seconds_total[5m])")) == 3)
    assert fleet.query("node_textfile_scrape_error") == {"old": 0, "new": 0, "awkward": 0}
    assert fleet.query('resets(samptrace_locks_contended_total{type="spinlock"}[5m])') == {
        "old": 1,
        "new": 0,
    }

    old, new = 100 * (1 + 8) / (41 + 168), 100 * (10 + 8) / (50 + 168)
    percents = fleet.query(by_host)
    assert math.isclose(percents["old"], old) and math.isclose(percents["new"], new), percents
    assert old < fleet.query(overall)[None] < new
    locks = fleet.query(by_lock, "lock")
    assert set(locks) == {"rq_lock", "mm_struct.mmap_lock"}
    assert math.isclose(locks["rq_lock"], 100 * 8 / 168)
    assert fleet.query(waiting)["new"] > 0 == fleet.query(waiting)["awkward"]

    # This host's file was written only once.
    assert set(fleet.query(doubtful)) == {"awkward"}
    for condition in doubtful.split(" or "):
        assert "armed" in condition or not fleet.query(condition), condition
        assert len(fleet.query(re.split(" [>=]+ ", condition)[0])) == 3, condition

    names = fleet.query('samptrace_top_mmap_calls_total{instance="awkward"}', "comm")
    assert set(names) == {*AWKWARD, r"half\x5cxe6\x5cx9c"}, names


main(globals())
