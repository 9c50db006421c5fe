# SPDX-License-Identifier: GPL-2.0
"""The names of user frames in real programs: stripped ones, Go, JIT code and the loader."""

import ftplib
import io
import os
import re
import shutil
import signal
import socket
import subprocess

from harness import (
    NOBODY,
    VERSION,
    case,
    ctl,
    function,
    is_pinned,
    load,
    one,
    parse_report,
    read,
    report,
    select,
    skip,
    start,
    status,
    stop,
    until,
    write,
)

MEBIBYTE = 1 << 20
GO_SOURCE = "/mnt/src/tests/workloads/grower.go"


def program(name):
    if os.path.exists(f"/mnt/src/build/tests/{name}") and not shutil.which(name):
        skip(f"{name} is built only for the host's own architecture")
    return shutil.which(name)


def watching(*command):
    process = start(*command)
    until(lambda: process.poll() is not None or is_pinned() and status()["watch"])
    assert process.poll() is None, process.communicate()
    return process


def go_frame(name):
    lines = read(GO_SOURCE).splitlines()
    (number,) = (i for i, line in enumerate(lines, 1) if line.endswith(f"line of {name}"))
    return f"main.{name} grower.go:{number}"


def short(frame):
    return re.sub(r"\(.*/(.*)\)$", r"\1", frame)


@case("grower", "grower-stripped")
def test_go_stacks_lead_to_the_program(name):
    load()
    ctl("record", "--probe", "mmap", "--rate", 1, "--", program(name))
    result = report("mmap", "--by", "caller,stack,type", "-i", "samptrace.data")
    assert result["warnings"] == [], result["warnings"]
    rows = select(result["mmap"], type="anon")
    for row in rows:
        row["caller"], row["stack"] = short(row["caller"]), [*map(short, row["stack"])]
    for caller, size in ("take", 128), ("inGoroutine", 64), ("fromKernel", 5):
        own = select(rows, caller=go_frame(caller))
        mapped = sum(row["mapped_bytes"] for row in own)
        assert not any("newproc" in frame for row in own for frame in row["stack"]), own
        assert all(row["stack"][-1].startswith("runtime.goexit ") for row in own), own
        # The heap grows in steps of 4 MiB, and has tables of its own.
        assert size - 4 <= mapped / MEBIBYTE <= size * 1.1 + 4, (caller, mapped, rows)
    stack = max(rows, key=lambda row: row["mapped_bytes"])["stack"]
    assert stack[-5:-2] == [*map(go_frame, ("take", "fromHeap", "main"))], stack
    names = [frame.split()[0] for frame in stack]
    assert names[0] == "runtime.sysMmap" and "runtime.systemstack" in names, stack
    assert names[-7:-5] == ["runtime.mallocgc", "runtime.makeslice"], stack
    assert names[-2:] == ["runtime.main", "runtime.goexit"], stack


@case("libstdc++", "jemalloc", "tcmalloc", "mimalloc")
def test_the_caller_is_outside_operator_new(allocator):
    load()
    rows = report("mmap", "--rate", 1, "--by", "caller", "--", program(f"large-new-{allocator}"))
    callers = {row["caller"] for row in rows["mmap"] if row["mapped_bytes"] >= 90 * MEBIBYTE}
    assert len(callers) == 8 and all(each.startswith("site_") for each in callers), callers


def test_the_loader_is_one_caller():
    load()
    result = report("mmap", "--rate", 1, "--by", "caller", "--", "true")
    assert [row["caller"] for row in result["mmap"]] == ["[dynamic loader]"], result
    assert result["warnings"] == [], result["warnings"]


def test_a_jit_map_at_exit_names_earlier_samples():
    load()
    ctl("record", "--probe", "mmap", "--rate", 1, "--", "jitter")
    for source in ("-i", "samptrace.data"), ("--rate", 1, "--", "jitter"):
        result = report("mmap", "--by", "caller", "--caller", "Shop.*", *source)
        assert one(result["mmap"], caller="Shop.checkOut")["calls"] == 5
        assert result["warnings"] == [], result["warnings"]


def callers_with(capabilities):
    """Of a process of another user's, which was there before the watch."""
    other = start(*NOBODY, "cat", stdin=subprocess.PIPE)

    def echo():
        print("hello", file=other.stdin, flush=True)
        assert other.stdout.readline() == "hello\n"

    echo()
    limited = "setpriv", f"--bounding-set=-all,{capabilities}", "samptrace-ctl"
    words = "report", "syscalls", "--json", "--rate", 1, "--by", "caller", "-d", "1h"
    watcher = watching(*limited, *words, "--pid", other.pid)
    # The second shows that the calls of the first have returned.
    echo()
    echo()
    result = parse_report(stop(watcher, signal.SIGINT)[0])
    warnings = [each for each in result["warnings"] if "may not be read" in each]
    return {row["caller"] for row in result["syscalls"]}, warnings


def test_too_few_capabilities_are_not_silent():
    load()
    callers, warnings = callers_with("+sys_admin")
    # Later kernels show the mappings to whoever may use perf.
    if VERSION <= (6, 12) or "[unknown]" in callers:
        assert callers == {"[unknown]"} and "add CAP_SYS_PTRACE" in warnings[0], (callers, warnings)
    callers, warnings = callers_with("+sys_admin,+sys_ptrace,+dac_read_search")
    assert callers and all(each.startswith("cat+0x") for each in callers), callers
    assert not warnings


def serve_files():
    os.makedirs("files/in")
    write("files/hello", "hello\n" * 10000)
    settings = {
        "listen": "YES",
        "listen_address": "127.0.0.1",
        "listen_port": 2121,
        "run_as_launching_user": "YES",
        "seccomp_sandbox": "NO",
        "anonymous_enable": "YES",
        "ftp_username": "root",
        "anon_root": os.path.abspath("files"),
        "write_enable": "YES",
        "anon_upload_enable": "YES",
    }
    write("settings", "".join(f"{name}={value}\n" for name, value in settings.items()))
    server = start(program("vsftpd"), os.path.abspath("settings"))

    def listens():
        assert server.poll() is None, server.communicate()
        with socket.socket() as probe:
            return not probe.connect_ex(("127.0.0.1", 2121))

    until(listens)


def use_server(session):
    with ftplib.FTP() as client:
        client.connect("127.0.0.1", 2121)
        client.login()
        client.retrlines("LIST", len)
        client.retrbinary("RETR hello", len)
        client.storbinary(f"STOR in/{session}", io.BytesIO(bytes(100000)))


def named_share(*words):
    result = report("syscalls", "--by", "caller,syscall", "-i", "samptrace.data", *words)
    rows = result["syscalls"]
    named = [row for row in rows if re.fullmatch(r"\w+", function(row["caller"]))]
    total = sum(row["samples"] for row in rows)
    assert total > 500, total
    return 100 * sum(row["samples"] for row in named) / total, total, result


def test_a_stripped_server_is_named_afterwards():
    load()
    serve_files()
    words = "record", "--probe", "syscall", "--rate", 1, "--buffer", "32M", "--comm", "vsftpd"
    recorder = watching("samptrace-ctl", *words)
    for session in range(5):
        use_server(session)
    assert "functions in vsftpd (build ID " in stop(recorder, signal.SIGINT)[1]
    before, total, result = named_share()
    assert before < 5 and "vsftpd (build ID " in result["warnings"][0], result
    after, _, result = named_share("--debug-dir", program("vsftpd") + "-debug")
    print(f"vsftpd: of {total} samples, {before:.1f}% had a named caller and {after:.1f}% have")
    assert after > 95 and result["warnings"] == [], result["warnings"]
    (sender,) = select(result["syscalls"], syscall="sendfile")
    assert sender["caller"].startswith("do_sendfile (./sysdeputil.c:"), sender
