# SPDX-License-Identifier: GPL-2.0
"""diff on real recordings."""

import json
import os
import tempfile

from harness import HAS_LOCKDEP, ctl, function, load, one, redis_server, run, start, until


def diff(*words, status=0):
    return json.loads(ctl("diff", "--json", *words, status=status).stdout)["diff"]


def test_rates_do_not_matter_and_a_tripled_site_stands_alone():
    load()
    count, low, high = (1500, 2, 6) if HAS_LOCKDEP else (15000, 10, 100)
    for name, rate, mode in (
        ("old", low, "twins"),
        ("same", high, "twins"),
        ("new", high, "tripled"),
    ):
        # The stacks come to 36 MiB. One buffer has room for them all, however late the reader is.
        words = "record", "-o", name, "--probe", "mmap", "--rate", rate, "--buffer", "64M"
        said = ctl(*words, "--", "mapper", mode, count).stderr
        assert "nothing lost" in said, said
    # The 5% is by design, and the unit tests hold diff to it. Here chance must not decide.
    words = (
        "mmap",
        "--by",
        "caller",
        "--totals",
        "--metric",
        "mapped_bytes",
        "--check",
        "--threshold",
        25,
    )
    rows = diff(*words, "old", "same")
    assert all(row["p_value"] > 1e-7 for row in rows), rows
    rows = diff(*words, "old", "new", status=3)
    assert function(rows[0]["caller"]) == "site_odd" and rows[0]["significant"], rows
    assert 2.3 < rows[0]["ratio"] < 3.8 and all(row["p_value"] > 1e-7 for row in rows[1:]), rows


def record_redis(name, fsync, probe="switch", place="/mnt"):
    with tempfile.TemporaryDirectory(dir=place) as directory:
        socket = os.path.abspath("socket")
        server = start(
            redis_server(),
            "--port",
            0,
            "--unixsocket",
            socket,
            "--dir",
            directory,
            "--save",
            "",
            "--appendonly",
            "yes",
            "--appendfsync",
            fsync,
        )
        until(lambda: run("redis-cli", "-s", socket, "ping", status=None).stdout == "PONG\n")
        ctl(
            "record",
            "-o",
            name,
            "--probe",
            probe,
            "--rate",
            4,
            "--buffer",
            "32M",
            "--pid",
            server.pid,
            "-a",
            "--",
            "redis-benchmark",
            "-s",
            socket,
            "-t",
            "set",
            "-n",
            1000,
            "-c",
            1,
            "-q",
        )
        run("redis-cli", "-s", socket, "shutdown", "nosave")
        server.wait()


def test_the_top_row_names_the_cause_and_the_function_in_redis():
    load()
    record_redis("old", "no")
    record_redis("new", "always")
    print(ctl("diff", "--totals", "old", "new").stdout)
    # How often a write to the host's share has to sleep depends on how busy the host is.
    rows = diff("--totals", "old", "new")
    top = next(row for row in rows if row["top_caller"] != "p9_client_rpc")
    assert (top["comm"], top["cause"], top["significant"]) == (
        "redis-server",
        "disk I/O",
        True,
    ), top
    assert function(top["top_caller"]) == "flushAppendOnlyFile", top


def test_a_bare_diff_opens_with_fdatasync_and_its_caller():
    load()
    # Only reads and writes can outrank it, and the five lines have room for three rows.
    record_redis("old", "no", "syscall", ".")
    record_redis("new", "always", "syscall", ".")
    lines = ctl("diff", "old", "new").stdout.splitlines()[:5]
    assert lines[0].startswith("Both sides ran the same command"), lines
    (finding,) = (line for line in lines if "fdatasync from flushAppendOnlyFile" in line)
    page = ctl("diff", "--format", "html", "old", "new").stdout
    assert finding in json.JSONDecoder().raw_decode(page.split('"heading":')[1])[0][:5]
    usage = json.loads(ctl("diff", "--json", "old", "new").stdout)["diff_usage"]
    assert one(usage, metric="cpu_time_ns")["new"] > 0, usage
