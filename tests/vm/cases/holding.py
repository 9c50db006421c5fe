# SPDX-License-Identifier: GPL-2.0
"""Who holds the memory: live blocks, resident pages, and the kernel's own."""

import os
import re
import shutil
import subprocess

from cases.flight import Flight
from harness import (
    BUILD,
    HAS_LOCKDEP,
    PAGE,
    VERSION,
    Watch,
    assert_covers,
    assert_near,
    case,
    configured,
    ctl,
    function,
    load,
    needs,
    one,
    parse_report,
    read,
    report,
    run,
    select,
    skip,
    start,
    until,
    write,
)

MIB = 1 << 20
# Room for every stack, however late the reader is.
SMALL_STACKS = "--user-stack", 1024, "--buffer", "32M"


def record(*words):
    """Returns the numbers that the command has printed."""
    output = ctl("record", "--force", *SMALL_STACKS, *words).stdout
    return [int(word) for word in output.split()]


def recorded(view, *words):
    result = report(view, "-i", "samptrace.data", *words)
    assert not result["lost"], result["warnings"]
    assert not any("no build ID" in each for each in result["warnings"]), result["warnings"]
    return result[view]


def site_of(row):
    frames = map(function, row.get("stack") or [row.get("caller")])
    return next((name[5:] for name in frames if name.startswith("site_")), None)


def by_site(rows, *columns):
    """Sums, or else the site's first row."""
    sites = {}
    for row in filter(site_of, rows):
        sites.setdefault(site_of(row), []).append(row)
    return {
        site: tuple(total(row[name] for row in own) for name in columns) if columns else own[0]
        for site, own in sites.items()
    }


def total(values):
    known = [value for value in values if value is not None]
    return sum(known) if known else None


@case("traps", "preload")
def test_a_leak_amid_churn_and_mappings(way):
    load()
    rounds = 4000
    words = ["--preload"] * (way == "preload")
    (growth,) = record("--probe", "malloc,mmap,fault", *words, "--", "hoarder", "mixed", rounds)

    blocks = recorded("malloc", "--sort", "live")
    assert function(blocks[0]["caller"]) == "site_leak", blocks
    assert_covers(blocks[0], "live_bytes", 1000 * rounds)
    churn = by_site(blocks)["churn"]
    assert churn["live_bytes"] == 0 and churn["freed_bytes"] == churn["requested_bytes"], churn
    assert_covers(churn, "requested_bytes", 20000 * rounds)
    table = ctl("report", "malloc", "-i", "samptrace.data").stdout
    assert table.index("site_leak") < table.index("site_churn"), table

    mappings = by_site(recorded("mmap", "--by", "stack"), "mapped_bytes", "resident_bytes")
    assert mappings["reserve"] == (5120 * MIB, 0) and mappings["touch"] == (100 * MIB,) * 2
    touches = by_site(recorded("faults", "--by", "stack"))
    assert_covers(touches["touch"], "resident_bytes", 100 * MIB)
    assert_covers(touches["touch"], "faults", 100 * MIB // PAGE)

    process = one(recorded("memory"), comm="hoarder")
    assert_near(process["resident_bytes"], growth, 5)
    assert_near(process["resident_bytes"], process["rss_bytes"], 2)
    assert_near(process["mapped_bytes"], 5220 * MIB, 1)
    assert_covers(process, "heap_bytes", 1000 * rounds)
    text = " ".join(ctl("report", "memory", "-i", "samptrace.data").stdout.split())
    assert "is mapped but not resident: never touched" in text and "hoarder.c" in text, text


@case("traps", "preload")
def test_blocks_are_followed_to_their_end(way):
    load()
    words = ["--preload"] * (way == "preload")
    record("--probe", "malloc", "--rate", 1, *words, "--", "hoarder", "blocks")
    columns = "calls", "failed", "requested_bytes", "freed_bytes", "live_bytes", "peak_bytes"
    assert by_site(recorded("malloc"), *columns) == {
        "for_thread": (100, 0, 10000, 10000, 0, 0),
        "inherited": (100, 0, 40000, 0, 40000, 40000),
        "in_child": (100, 0, 50000, 0, 50000, 0),
        "at_peak": (100, 0, 10**7, 10**7, 0, 10**7),
        "outgrown": (100, 0, 20000, 20000, 0, 0),
        "grown": (100, 0, 300000, 0, 300000, 0),
        "not_grown": (100, 100, 0, None, None, None),
        "refused": (100, 100, 0, None, None, None),
    }
    steps = report("malloc", "-i", "samptrace.data", "--interval", "100ms", "--caller", "site_*")
    levels = [row["live_bytes"] for row in steps["malloc_timeline"]]
    assert levels.count(10**7 + 40000) >= 2 and levels.count(340000) >= 2, levels


def test_a_stack_goes_through_a_call_that_has_a_return_probe():
    load()
    record("--probe", "malloc,mmap", "--", "mapper", "malloc", 1)
    stack = recorded("mmap", "--by", "stack")[0]["stack"]
    assert {"site_big_malloc", "main"} <= set(map(function, stack)), stack


@case("direct", "kprobe")
def test_pages_are_followed_to_their_end(method):
    if method == "kprobe" and VERSION < (5, 14):
        skip("this kernel's kprobes count a read past the end of a user stack as a missed call")
    load(method)
    words = "--probe", "fault", "--rate", 1, "--", "taskset", "-c", 1, "hoarder"
    minor, major, left = record(*words, "pages", "/dev/vda")
    rows = recorded("faults", "--by", "stack", "--comm", "hoarder")
    touched = by_site(rows, "touched_bytes", "resident_bytes")
    assert touched["reclaimed"][1] <= left < MIB == touched["reclaimed"][0], (left, touched)
    del touched["reclaimed"]
    # A site's own code comes in with some of them.
    assert {name: tuple(each // (MIB // 4) for each in pair) for name, pair in touched.items()} == {
        "half_given_back": (4, 2),
        "touched_first": (4, 0),
        "touched_again": (1, 1),
        "unmapped": (4, 0),
        "moved": (4, 4),
        "only_read": (0, 0),
        "populated": (4, 4),
        "file": (4, 4),
    }, touched
    sites = list(filter(site_of, rows))
    assert 0 <= minor + major - sum(row["faults"] for row in sites) <= 5, (minor, major, sites)
    assert 0 < sum(row["major"] for row in sites) == major, (major, sites)
    assert by_site(rows, "time_total_ns")["file"][0] >= 3e6

    mapped = by_site(recorded("mmap", "--by", "stack"), "resident_bytes")
    assert mapped.pop("reclaimed")[0] <= left
    assert mapped == {
        "half_given_back": (MIB // 2,),
        "touched_first": (MIB // 4,),
        "unmapped": (0,),
        "moved": (MIB,),
        "only_read": (0,),
        "populated": (MIB,),
        "file": (MIB,),
    }, mapped
    kinds = by_site(recorded("faults", "--by", "stack,type"))
    assert (kinds["file"]["type"], kinds["moved"]["type"]) == ("file", "anon"), kinds


def test_huge_pages_are_all_taken():
    needs("TRANSPARENT_HUGEPAGE")
    if PAGE != 4096:
        skip("the workload is for huge pages of 2 MiB")
    load()
    (huge,) = record("--probe", "fault", "--", "hoarder", "huge")
    rows = by_site(select(recorded("faults", "--by", "stack,type"), type="huge"))
    assert rows["huge"]["resident_bytes"] == huge == 2 * MIB * rows["huge"]["faults"] > 0, rows
    assert rows["huge_zeroes"]["resident_bytes"] == 0, rows
    mapped = by_site(recorded("mmap", "--by", "stack"), "resident_bytes")
    assert mapped == {"huge": (66 * MIB,), "huge_zeroes": (0,)}, mapped


def test_what_was_there_before_has_its_own_line():
    load()
    process = start("hoarder", "later", stdin=subprocess.PIPE)
    assert process.stdout.readline() == "ready\n"
    with Watch("memory", "--pid", process.pid) as watch:
        print(file=process.stdin, flush=True)
        assert process.stdout.readline() == "done\n"
    status = dict(re.findall(r"(\w+):\s+(\d+) kB", read(f"/proc/{process.pid}/status")))
    row, before = one(watch.result["memory"]), one(watch.result["memory_before"])
    assert row["mapped_bytes"] == 16 * MIB <= row["resident_bytes"] < 16.5 * MIB, row
    assert 32 * MIB < before["resident_bytes"] < 36 * MIB, before
    assert row["vm_size_bytes"] == 1024 * int(status["VmSize"]), (row, status)
    assert_near(row["rss_bytes"], 1024 * int(status["VmRSS"]), 2)
    assert_near(row["rss_bytes"], row["resident_bytes"] + before["resident_bytes"], 2)
    code = watch.result["memory_by_code"][0]
    assert "hoarder.c" in code["caller"] and code["resident_bytes"] == 16 * MIB, code


def test_the_flight_recorder_saves_a_census_and_stop_takes_none():
    load()
    process = start("hoarder", "later", stdin=subprocess.PIPE)
    assert process.stdout.readline() == "ready\n"
    words = "--probe", "fault,kmalloc", "--pid", process.pid, "--user-stack", 0
    with Watch("faults", *words, "--by", "process") as stopped:
        flight = Flight("--keep", "10m", *words)
        print(file=process.stdin, flush=True)
        assert process.stdout.readline() == "done\n"
        saved = flight.save()
        ctl("stop")
        stopped.process.wait()
    assert one(report("mmap", "-i", saved)["mmap"])["resident_bytes"] == 16 * MIB
    row = one(stopped.result["faults"])
    assert row["faults"] and row["resident_bytes"] is None, row


def anonymous_bytes():
    return 1024 * int(re.search(r"AnonPages: +(\d+)", read("/proc/meminfo"))[1])


def test_a_process_that_is_slow_to_close_its_files_gives_back_its_memory():
    load()
    run("insmod", f"{BUILD}/leaker.ko")
    process = start("sh", "-c", "exec hoarder later 3</proc/leaker", stdin=subprocess.PIPE)
    assert process.stdout.readline() == "ready\n"
    with Watch("faults", "--pid", process.pid, "--user-stack", 0, "--by", "process") as watch:
        print(file=process.stdin, flush=True)
        assert process.stdout.readline() == "done\n"
        before = anonymous_bytes()
        process.kill()
        until(lambda: anonymous_bytes() < before - 40 * MIB)
        assert process.poll() is None
        write("/sys/module/leaker/parameters/closes", 1)
        process.wait()
    assert_covers(one(watch.result["faults"]), "resident_bytes", 16 * MIB)
    assert watch.result["faults"][0]["resident_bytes"] > 0


def test_a_crowd_exits_while_watches_come_and_go():
    load()
    crowd = start("sh", "-c", "while :; do hoarder faults 600 & hoarder faults 9; wait; done >&-")
    with Watch("faults", "--comm", "hoarder", "--user-stack", 0) as watch:
        for _ in range(2):
            assert report("kmalloc", "--probe", "fault,kmalloc", "-d", "200ms")["kmalloc"]
    assert crowd.poll() is None
    assert any(row["resident_bytes"] for row in watch.result["faults"]), watch.result


def test_the_peak_agrees_with_heaptrack():
    if not shutil.which("heaptrack") or HAS_LOCKDEP:
        skip("heaptrack is installed for the host's architecture alone, and slow under lockdep")
    load()
    program = (
        "perl",
        "-e",
        '{ my %h; $h{$_} = "x" x ($_ % 3000) for 1..8000; undef %h } $_ = "y" x 1e6',
    )
    run("heaptrack", "-o", "trace", *program)
    summary = run("heaptrack_print", "-p0", "-a0", "-T0", *os.listdir()).stdout
    number, unit = re.search(r"peak heap memory consumption: ([\d.]+)(\w)", summary).groups()
    known = float(number) * {"K": 1e3, "M": 1e6}[unit]
    output = ctl("report", "malloc", "--json", "--preload", "--by", "process", "--", *program)
    row = one(parse_report(output.stdout)["malloc"])
    print(f"heaptrack {known:.0f}; {row['peak_bytes_low']} to {row['peak_bytes_high']}")
    assert_covers(row, "peak_bytes", known)
    assert row["live_bytes"] < known / 3 and row["peak_bytes_high"] < 2 * known, row


def leak(rounds):
    write("/sys/module/leaker/parameters/rounds", rounds)


def test_a_leak_in_a_module_amid_other_load():
    load()
    run("insmod", f"{BUILD}/leaker.ko")
    rounds = 12000
    start("sh", "-c", "while :; do chores files 200; chores exec 5; done")
    with Watch("kmalloc") as watch:
        leak(rounds)
    rows = watch.result["kmalloc"]
    assert rows[0]["caller"] == "leaker_leak" and rows[0]["cache"].endswith("-1k"), rows[:3]
    assert_covers(rows[0], "live_blocks", rounds)
    assert rows[0]["live_bytes"] == rows[0]["live_blocks"] * rows[0]["size_max_bytes"], rows[0]
    bulk = one(rows, caller="leaker_free_in_bulk", cache="leaker_bulk")
    assert bulk["live_bytes"] == 0 and not watch.result["lost"], bulk
    assert_covers(bulk, "calls", rounds)


@case("direct", "kprobe")
def test_the_kernel_s_blocks_are_exact_at_rate_1(method):
    load(method)
    run("insmod", f"{BUILD}/leaker.ko")
    with Watch("kmalloc", "--rate", 1, "--pid", os.getpid(), "--by", "caller,type") as watch:
        leak(300)
    rows = {
        (row["caller"][7:], row["type"]): row
        for row in watch.result["kmalloc"]
        if row["caller"].startswith("leaker_")
    }
    found = {key: (row["calls"], row["live_blocks"]) for key, row in rows.items()}
    assert found == {
        ("leak", "slab"): (300, 300),
        ("leak_pages", "pages"): (3, 3),
        ("churn", "slab"): (300, 0),
        ("churn", "pages"): (300, 0),
        ("free_in_bulk", "slab"): (301, 0),
        ("free_by_rcu", "slab"): (300, 0),
    }, found
    assert rows["leak_pages", "pages"]["live_bytes"] == 6 * PAGE
    # KASAN's red zones double an object.
    assert rows["leak", "slab"]["live_bytes"] == 300 * 1024 * (1 + configured("KASAN"))
