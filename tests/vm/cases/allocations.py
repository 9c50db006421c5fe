# SPDX-License-Identifier: GPL-2.0
"""Who maps and allocates memory, against call sites with known counts."""

import os
import shutil
import signal

from harness import (
    HAS_LOCKDEP,
    PAGE,
    Watch,
    assert_covers,
    case,
    ctl,
    function,
    load,
    one,
    redis_server,
    refusal,
    report,
    run,
    select,
    start,
    stop,
    strace_counts,
    until,
    write,
)

MAP_CALLS = "mmap", "munmap", "mremap", "brk"


def by_site(rows):
    return {
        function(row["caller"]): row for row in rows if function(row["caller"]).startswith("site_")
    }


def record(*words, probe="mmap", rate=1):
    return ctl("record", "--force", "--probe", probe, "--rate", rate, *words)


def recorded(view, *words):
    result = report(view, *words, "-i", "samptrace.data")
    warnings = [each for each in result["warnings"] if "are shown as offsets" not in each]
    assert result["lost"] == 0 and warnings == [], warnings
    return result[view]


@case("direct", "kprobe")
def test_sites_are_exact_at_rate_1(method):
    load(method)
    record("--buffer", "32M", "--", "mapper", "sites", 300)
    sites = by_site(recorded("mmap", "--by", "caller"))
    assert {
        name: (row["calls"], row["failed"], row["mapped_bytes"] // PAGE, row["exit_bytes"] // PAGE)
        for name, row in sites.items()
    } == {
        "site_one_byte": (300, 0, 300, 0),
        "site_failing": (300, 300, 0, 0),
        "site_even": (300, 0, 1200, 0),
        "site_odd": (300, 0, 1200, 0),
        "site_leak": (300, 0, 600, 600),
    }
    leak = sites["site_leak"]
    assert leak["live_bytes"] == 0 and "mapper.c:" in leak["caller"]
    assert (
        0
        < leak["time_p50_ns"]
        <= leak["time_p99_ns"]
        <= leak["time_max_ns"]
        <= leak["time_total_ns"]
    )
    assert one(recorded("mmap", "--by", "errno"), errno="EBADF")["calls"] == 300
    stack = one(recorded("mmap", "--by", "stack", "--caller", "site_leak"))["stack"]
    names = [function(frame) for frame in stack]
    assert "mmap" in names[0] and names[-1] == "_start", stack
    assert names[names.index("site_leak") :][:3] == ["site_leak", "sites", "main"], stack


def test_alternating_sites_get_equal_shares_at_128():
    load()
    count, rate = (3000, 16) if HAS_LOCKDEP else (12000, 128)
    record("--buffer", "32M", "--", "mapper", "twins", count, rate=rate)
    sites = by_site(recorded("mmap", "--by", "caller"))
    for name in "site_even", "site_odd":
        assert_covers(sites[name], "calls", count)
        assert_covers(sites[name], "mapped_bytes", count * 4 * PAGE)
        assert 80 < sites[name]["samples"] < 320
    assert_covers(sites["site_leak"], "exit_bytes", count * 2 * PAGE)


def test_a_gibibyte_among_small_mappings():
    load()
    count = 5000 if HAS_LOCKDEP else 100000
    record("--", "mapper", "needle", count, rate=128)
    sites = by_site(recorded("mmap", "--by", "caller"))
    assert (sites["site_huge"]["calls"], sites["site_huge"]["mapped_bytes"]) == (1, 1 << 30)
    assert_covers(sites["site_one_byte"], "calls", count)


@case("reshape", "exec")
def test_still_mapped_follows_every_change(mode):
    load()
    with Watch("mmap", "--rate", 1, "--comm", "mapper,exe", "--by", "caller,type") as watch:
        mapper = start("mapper", mode, 0, "stay")
        assert mapper.stdout.readline() == "ready\n"
    kept, gone = ("live_bytes", "exit_bytes")[:: 1 if mode == "reshape" else -1]
    sites = by_site(watch.result["mmap"])
    assert {
        name: (row["type"], row["mapped_bytes"] // PAGE, row[kept] // PAGE)
        for name, row in sites.items()
    } == {
        "site_reserve": ("reserved", 100, 90),
        "site_fixed": ("anon", 10, 10),
        "site_file": ("file", 3, 3),
        "site_punched": ("anon", 20, 13),
        "site_moved": ("anon", 8, 6),
        "site_grow": ("remap", 992, 992),
        "site_brk": ("heap", 30, 18),
    }
    assert not any(row[gone] for row in sites.values())


def test_a_timeline_tells_a_spike_from_a_leak():
    load()
    record("--", "mapper", "phases", 200)
    steps = report("mmap", "--interval", "500ms", "-i", "samptrace.data")["mmap_timeline"]
    spike = one([step for step in steps if step["mapped_bytes"] >= 1 << 30])
    assert select(steps, calls=0) and steps[1]["time_ns"] == 500_000_000
    after = f"{spike['time_ns'] + 1_000_000_000}ns"
    assert set(by_site(recorded("mmap", "--by", "caller", "--from", after))) == {"site_leak"}
    assert set(by_site(recorded("mmap", "--by", "caller", "--to", after))) == {"site_huge"}
    text = ctl("report", "mmap", "--interval", "500ms", "-i", "samptrace.data").stdout
    assert "#" * 30 in text and "not resident memory" in text


def test_short_lived_hidden_and_replaced_binaries_keep_their_names():
    load()
    shutil.copy(shutil.which("mapper"), "program")
    os.mkdir("private")
    write(
        "script",
        """
        ./program pairs 3
        unshare --mount sh -c 'mount -t tmpfs none private; cp program private/inner
                               private/inner twins 5; sleep 1'
        sleep 1; cp /bin/true new; mv new program; ./program""",
    )
    record("--", "sh", "script")
    rows = recorded("mmap", "--by", "process,caller")
    assert by_site(select(rows, comm="program"))["site_one_byte"]["calls"] == 3
    assert by_site(select(rows, comm="inner"))["site_even"]["calls"] == 5


def test_a_cut_stack_says_so():
    load()
    record("--user-stack", 16, "--", "mapper", "pairs", 3)
    assert (
        one(recorded("mmap", "--by", "stack", "--caller", "site_one_byte"))["stack"][-1] == "[cut]"
    )


def test_filters_apply_in_the_kernel():
    load()
    os.makedirs("/sys/fs/cgroup/outer/inner", exist_ok=True)
    shutil.copy(shutil.which("mapper"), "chosen")
    for words in ["--comm", "chosen"], ["--cgroup", "/sys/fs/cgroup/outer"], ["--pid"]:
        chosen = start(
            "sh",
            "-c",
            "echo $$ >/sys/fs/cgroup/outer/inner/cgroup.procs; kill -STOP $$;"
            "exec ./chosen pairs 20",
        )
        os.waitpid(chosen.pid, os.WUNTRACED)
        words += [chosen.pid] * (len(words) == 1)
        with Watch("mmap", "--rate", 1, "--by", "cgroup,caller", *words) as watch:
            chosen.send_signal(signal.SIGCONT)
            run("mapper", "pairs", 3000)
            chosen.wait()
        row = by_site(watch.result["mmap"])["site_one_byte"]
        assert (row["calls"], row["cgroup"]) == (20, "/outer/inner"), row
        assert watch.result["records"]["produced"] < 300, watch.result["records"]


def check_against_strace(rows, counts):
    assert {row["syscall"]: row["calls"] for row in rows} == {
        call: counts[call] for call in MAP_CALLS if call in counts
    }


def test_python_agrees_with_strace_and_leads_to_the_code():
    load()
    write(
        "hog.py",
        "import mmap\nkept = [mmap.mmap(-1, 1 << 20) for _ in range(40)]\n"
        "big = [bytearray(8 << 20) for _ in range(12)]\n",
    )
    record("--", "strace", "-c", "-o", "counts", "/usr/bin/python3", "-S", "hog.py")
    check_against_strace(
        recorded("mmap", "--by", "syscall", "--comm", "python3"), strace_counts("counts")
    )
    top, second = recorded("mmap", "--by", "stack", "--comm", "python3")[:2]
    assert top["calls"] == 12 and "PyByteArray_Resize" in map(function, top["stack"]), top
    assert second["mapped_bytes"] == 40 << 20 and function(second["stack"][-1]) == "_start", second


def test_redis_agrees_with_strace_and_leads_to_the_code():
    load()
    recorder = start(
        "samptrace-ctl",
        "record",
        "--probe",
        "mmap",
        "--rate",
        1,
        "--",
        "strace",
        "-f",
        "-c",
        "-o",
        "counts",
        redis_server(),
        "--port",
        0,
        "--unixsocket",
        "socket",
        "--save",
        "",
        "--logfile",
        "log",
    )
    until(lambda: os.path.exists("socket"))
    run("redis-cli", "-s", "socket", "setrange", "key", 100 << 20, "x")
    run("redis-cli", "-s", "socket", "shutdown", "nosave")
    assert recorder.wait() == 0
    check_against_strace(
        recorded("mmap", "--by", "syscall", "--comm", "redis-server"), strace_counts("counts")
    )
    top = recorded("mmap", "--by", "stack", "--comm", "redis-server")[0]
    assert "setrangeCommand" in map(function, top["stack"]), top


def test_malloc_is_exact_at_rate_1():
    load()
    assert "chosen processes" in refusal("report", "malloc", "-d", 1, status=2)
    assert "chosen processes" in refusal("set-rate", 1, "malloc", status=2)
    # The buffer has room for every stack, however late the reader is.
    said = record("--buffer", "32M", "--", "mapper", "malloc", 100, probe="malloc").stderr
    assert "traps every allocator call" in said
    sites = by_site(recorded("malloc"))
    assert {name: (row["calls"], row["requested_bytes"]) for name, row in sites.items()} == {
        "site_malloc": (100, 10000),
        "site_calloc": (100, 30000),
        "site_realloc": (100, 500000),
        "site_realloc_null": (100, 7000),
        "site_aligned": (100, 64000),
        "site_barely_aligned": (100, 4800),
        "site_posix_memalign": (100, 90000),
        "site_big_malloc": (1, 64 << 20),
    }
    stack = one(recorded("malloc", "--by", "stack", "--caller", "site_calloc"))["stack"]
    assert [function(frame) for frame in stack[1:4]] == [
        "site_calloc",
        "allocations",
        "main",
    ], stack


def test_malloc_is_weighed_by_size_at_128():
    load()
    record("--", "mapper", "malloc", 4000, probe="malloc", rate=128)
    sites = by_site(recorded("malloc"))
    assert_covers(sites["site_malloc"], "calls", 4000)
    assert_covers(sites["site_realloc"], "requested_bytes", 4000 * 5000)
    assert sites["site_realloc"]["samples"] > sites["site_malloc"]["samples"]
    assert sites["site_big_malloc"]["requested_bytes"] == 64 << 20


def has_breakpoints(pid):
    """A uprobe gives the process a private copy of a page of libc's code."""
    with open(f"/proc/{pid}/smaps") as file:
        code = file.read().split("r-xp")[2]
    assert "libc" in code.splitlines()[0]
    return int(code.split("Anonymous:")[1].split()[0]) > 0


def test_malloc_traps_only_the_chosen_and_lets_go():
    load()
    chosen, other = (start("mapper", "malloc-forever", 2) for _ in range(2))
    until(lambda: all("libc" in open(f"/proc/{each.pid}/maps").read() for each in (chosen, other)))
    with Watch("malloc", "--rate", 1, "--pid", chosen.pid, "--by", "process") as watch:
        assert has_breakpoints(chosen.pid) and not has_breakpoints(other.pid)
        run("sleep", 0.5)
    assert one(watch.result["malloc"])["pid"] == chosen.pid
    run("rmmod", "samptrace")
    assert chosen.poll() is None and not has_breakpoints(chosen.pid)
    stop(chosen)
