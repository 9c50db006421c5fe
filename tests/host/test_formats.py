#!/usr/bin/python3 -B
# SPDX-License-Identifier: GPL-2.0
"""Tables on a terminal, CSV, folded stacks and pprof."""

import collections
import csv
import fcntl
import io
import os
import re
import struct
import subprocess
import termios
import unicodedata
from xml.etree import ElementTree

from hosting import (
    AWKWARD,
    CTL,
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
)

COLOUR = re.compile("\x1b\\[[0-9;]*m")
MEASURES = {
    "locks": "wait_total_ns",
    "mmap": "mapped_bytes",
    "malloc": "requested_bytes",
    "switches": "switches",
    "syscalls": "calls",
    "funcs": "calls",
    "tracepoints": "events",
}


def report(kind, *words):
    return "report", *words, "-i", example(kind)


def diff(*words):
    return "diff", *words, example("old"), example("new")


def on_terminal(width, *words, status=0, **variables):
    ours, theirs = os.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 24, width, 0, 0))
    process = start(CTL, *words, stdout=theirs, env={"TERM": "xterm", **variables})
    os.close(theirs)
    output = b""
    with open(ours, "rb", buffering=0) as screen:
        try:
            while data := screen.read(4096):
                output += data
        except OSError:  # which is how a terminal ends
            pass
    assert process.wait(PATIENCE) == status
    return output.decode().replace("\r\n", "\n")


def width_of(line):
    return sum(1 + (unicodedata.east_asian_width(c) == "W") for c in line)


def test_tables_fit_the_terminal():
    commands = [report("old"), report("awkward"), diff(), report("old", "--by", "cgroup,stack")]
    commands += [report("awkward", "--by", "arg:name")]
    commands.append(report("old", "locks", "--interval", "5s", "--histogram"))
    for words in commands:
        for width in 70, 80, 120:
            text = COLOUR.sub("", on_terminal(width, *words))
            assert max(map(width_of, text.splitlines())) <= width, (width, text)


def test_a_narrow_table_keeps_what_matters_and_says_what_it_left_out():
    words = report("old", "mmap", "--by", "cgroup,caller")
    text = on_terminal(80, *words, NO_COLOR="1")
    assert re.search(r"^…\w+\.scope/web +grow_buffer.* ~3.12 MiB", text, re.M), text
    assert "::rebuild…" in text and "No room for SAMPLES" in text, text
    assert on_terminal(200, *words, NO_COLOR="1", COLUMNS="80") == text
    assert (
        "MAX WAIT" in on_terminal(50, *report("old", "locks", "--sort", "wait_max")).split("\n")[2]
    )


def test_samples_go_first_and_the_longest_and_its_caller_last():
    for view in VIEWS:
        whole = ctl(*report("old", view)).stdout.split("\n")[2]
        findings = re.findall("MAX WAIT|MAX TIME|LONGEST|TOP CALLER", whole)
        for width in 60, 70, 80:
            titles = on_terminal(width, *report("old", view), NO_COLOR="1").split("\n")[2]
            if width == 80 or "SAMPLES" in titles:
                assert all(title in titles for title in findings), (width, titles)


def test_a_slice_has_its_own_length_in_every_format():
    words = report("old", "locks", "--from", 2, "--to", 4)
    assert ctl(*words).stdout.startswith("2.00 s of 10.0 s (2.000 s to 4.000 s), ")
    assert as_json(*words)["duration_ns"] == 2e9
    assert sheet(*words)[0]["duration_ns"] == "2000000000"
    profile(*words)
    assert "Duration: 2s" in pprof("-top")
    words = *report("old", "locks", "--from", 4), "-i", example("new")
    assert as_json(*words)["duration_ns"] == 7e9
    late = as_json(*words, "--from", 12)
    assert late["duration_ns"] == 0 and "past the end, at 10.000 s" in late["warnings"][0], late


def test_no_format_says_that_nothing_is_lost_from_a_cut_file():
    scratch("cut").write_bytes(example("old").read_bytes()[:-1])
    words = "report", "locks", "-i", scratch("cut")
    for name in "table", "html", "trace":
        text = ctl(*words, "--format", name).stdout
        assert "1 in 8, cut short" in text and "nothing lost" not in text, name
    assert "[incomplete]" in ctl(*words, "--format", "folded").stdout
    profile(*words)
    assert "1 in 8, cut short" in pprof("-comments")


def test_pipes_and_wide_tables_are_whole():
    words = report("old", "mmap", "--by", "cgroup,caller", "--wide")
    piped = ctl(*words, env={"TERM": "xterm", "COLUMNS": "40"}).stdout
    assert "/system.slice/system-containers.slice/" in piped and "…" not in piped
    assert on_terminal(40, *words, NO_COLOR="1") == piped
    on_terminal(40, *words[:-3], "-o", scratch("table"), *words[-2:])
    assert "…" not in scratch("table").read_text() and "\x1b" not in scratch("table").read_text()


def test_colour_needs_a_terminal_and_consent():
    plain, coloured = ctl(*diff()).stdout, on_terminal(200, *diff())
    assert "\x1b[1;31mUP\x1b[m" in coloured and COLOUR.sub("", coloured) == plain
    assert on_terminal(200, *diff(), NO_COLOR="") == coloured
    assert on_terminal(200, *diff(), NO_COLOR="1") == plain
    assert on_terminal(200, *diff(), TERM="dumb") == plain
    assert "\x1b" not in plain


def test_awkward_names_in_tables_and_json():
    words = report("awkward", "--by", "thread,stack")
    result = ctl(*words)
    assert_plain(result.stdout + result.stderr)
    assert all(name in result.stdout for name in AWKWARD) and "9 lost" in result.stdout
    assert_plain(COLOUR.sub("", on_terminal(60, *words)))
    names = {row["comm"] for row in as_json(*words)["mmap"]}
    assert names >= {"two\nlines\r", "=SUM(1)", r"half\xe6\x9c", AWKWARD[0], AWKWARD[3]}


def sheet(*words):
    text = ctl(*words, "--format", "csv").stdout
    assert_plain(text)
    assert len({len(row) for row in csv.reader(io.StringIO(text), strict=True)}) == 1
    return list(csv.DictReader(io.StringIO(text)))


def assert_same_rows(rows, truths):
    assert len(rows) == len(truths) > 0
    for row, truth in zip(rows, truths):
        for name, value in truth.items():
            if isinstance(value, list):
                assert row[name] == " < ".join(value)
            elif isinstance(value, bool):
                assert row[name] == str(value).lower()
            elif value is None or isinstance(value, str):
                assert row[name] == (value or ""), (name, row)
            else:
                assert float(row[name]) == value, (name, row)


def test_csv_has_the_rows_of_json():
    extras = report("old", "--by", "stack", "--interval", "5s", "--worst", 2, "--histogram")
    for words, tables in [
        (report("old"), VIEWS),
        (extras, VIEWS + ("worst_waits", "mmap_histogram")),
        (diff(), ["diff"]),
    ]:
        rows, truth = sheet(*words), as_json(*words)
        assert not any("timeline" in row["table"] for row in rows)
        for table in tables:
            assert_same_rows([row for row in rows if row["table"] == table], truth[table])


def test_csv_holds_no_formula():
    words = report("awkward", "--by", "thread,cgroup,stack")
    wanted = set(AWKWARD) - {"=SUM(1)", "1e5", "a;b; =1+1"} | {"'=SUM(1)", "'1e5", r"a;b\x3b =1+1"}
    assert {row["comm"] for row in sheet(*words)} == wanted
    text = ctl(*words, "--format", "csv").stdout
    for separator in ",;":
        for row in csv.reader(io.StringIO(text), delimiter=separator):
            assert not any(re.match(r'[ "]*[-=+@]', cell) for cell in row), row


def test_csv_shows_losses_and_warnings():
    for filters in (), ("--lock", "stuck_lock"):
        first, *others = sheet(*report("awkward", "locks", *filters))
        assert first["lost"] == "9" and "7 of 1000 records" in first["warnings"]
        assert "1 lock wait of 100 ms or more had not ended" in first["warnings"]
        assert bool(others) != bool(filters) and not any(row["lost"] for row in others)
    assert "past --top" in sheet(*report("old", "locks", "--top", 1))[0]["warnings"]


def folded(*words):
    """Read as flamegraph.pl does, which takes as many final numbers as it finds."""
    text = ctl(*words, "--format", "folded").stdout
    assert_plain(text)
    stacks = {}
    for line in text.splitlines():
        path, amounts = re.fullmatch(r"(.*?)((?: \d+(?:\.\d*)?){1,2})", line).groups()
        assert len(amounts.split()) == (2 if words[0] == "diff" else 1) and path not in stacks
        stacks[path] = [float(amount) for amount in amounts.split()]
    return stacks


def test_folded_gives_stacks_by_default():
    root = "locks ~wait_total_ns"
    assert folded(*report("old", "locks")) == {
        f"{root};mm_struct.mmap_lock;rwsem:W;do_syscall_64;vm_mmap_pgoff": [200e6],
        f"{root};console_sem;semaphore;do_syscall_64;console_lock": [100e6],
        f"{root};rq_lock;spinlock;do_syscall_64;futex_wake;try_to_wake_up": [8e6],
    }
    maps = folded(*report("old", "mmap"))
    assert maps["mmap ~mapped_bytes;server;main;grow_buffer"] == [200 * 8 * 4096]
    assert folded(*report("old", "locks", "--by", "process")) == {
        "locks wait_total_ns;pid=100;server": [308e6]
    }
    assert folded(*report("old", "mmap", "--by", "cpu", "--sort", "samples")) == {
        "mmap samples;cpu=0": [300]
    }


def test_long_waits_alone_do_not_make_a_stack_exact():
    for lock, total in ("mmap_lock", 200e6), ("console_sem", 100e6):
        words = report("old", "locks", "--lock", lock)
        assert [path.split(";")[0] for path in folded(*words)] == ["locks ~wait_total_ns"]
        [row] = as_json(*words, "--by", "stack")["locks"]
        assert row["wait_total_ns_low"] == row["wait_total_ns"] == total < row["wait_total_ns_high"]


def test_folded_falls_back_on_callers():
    stacks = folded(*report("old", "locks", "--sort", "acquisitions"))
    assert stacks["locks ~acquisitions;rq_lock;spinlock;try_to_wake_up"] == [100 * 20 * 8]
    assert sum(amount for amount, in stacks.values()) == 4100 + 16800


def test_folded_says_what_it_lacks():
    assert any("this is locks without mmap" in path for path in folded(*report("old")))
    assert "mmap ~live_bytes" in next(iter(folded(*report("old", "--sort", "live_bytes"))))
    [path] = folded(*report("old", "mmap", "--sort", "failed"))
    assert path.startswith("[warning];no row has any failed")
    stacks = folded(*report("awkward", "mmap"))
    assert [amount for path, amount in stacks.items() if "7 of 1000 records" in path] == [[0]]


def test_awkward_names_in_folded():
    paths = [path.split(";") for path in folded(*report("awkward", "mmap"))]
    paths = [path for path in paths if path[0] != "[warning]"]
    names = {name.replace(";", r"\x3b").replace(" 12", r"\x2012") for name in AWKWARD}
    assert sorted(paths) == sorted(
        ["mmap ~mapped_bytes [incomplete]", n, "outer", n] for n in names
    )


def test_folded_diff():
    stacks = folded(*diff("locks"))
    path = "mm_struct.mmap_lock;rwsem:W;do_syscall_64;vm_mmap_pgoff"
    assert stacks[f"locks ~wait_total_ns/s;{path}"] == [20e6, 200e6]
    stacks = folded(*diff("--metric", "contended", "--by", "lock", "--totals"))
    assert stacks["locks contended;console_sem"] == [100, 0]


def test_flamegraph_pl_draws_reports_and_diffs():
    def titles(*words):
        stacks = ctl(*words, "--format", "folded").stdout
        result = run("perl", tool("flamegraph.pl"), input=stacks)
        assert not result.stderr, result.stderr
        return [node.text for node in ElementTree.fromstring(result.stdout).iterfind(".//{*}title")]

    boxes = titles(*report("awkward", "mmap"))
    assert "all (360,448 samples, 100%)" in boxes and not any("warning" in box for box in boxes)
    assert f"{AWKWARD[4]} (32,768 samples, 9.09%)" in boxes, boxes
    assert any(re.match(r"vm_mmap_pgoff .*; \+89.64%", box) for box in titles(*diff("locks")))


def profile(*words):
    ctl(*words, "--format", "pprof", "-o", scratch("profile"))
    assert scratch("profile").read_bytes()[:2] == b"\x1f\x8b"


def pprof(*words):
    result = run(tool("pprof"), *words, scratch("profile"))
    assert not result.stderr, result.stderr
    assert_plain(result.stdout)
    return result.stdout


def pprof_sums():
    """By "type/unit", from the profile as pprof has parsed it."""
    types, *lines = pprof("-raw").split("Samples:\n")[1].split("Locations")[0].splitlines()
    sums = collections.Counter(dict.fromkeys(types.split(), 0))
    for line in lines:
        if re.match(r"[ \d-]+: ", line):
            sums.update(dict(zip(types.split(), map(int, line.split(":")[0].split()))))
    return sums


def test_every_view_adds_up_in_folded_and_pprof():
    units = {"ns": "nanoseconds", "bytes": "bytes"}
    for view, measure in MEASURES.items():
        rows = as_json(*report("old", view))[view]
        total = sum(amount for amount, in folded(*report("old", view)).values())
        assert total == sum(row[measure] for row in rows) > 0
        profile(*report("old", view))
        sums = pprof_sums()
        assert [kind.split("/")[0] for kind in sums if kind.endswith("[dflt]")] == [measure]
        for kind, total in sums.items():
            name, unit = kind.removesuffix("[dflt]").split("/")
            assert unit == units.get(name.split("_")[-1], "count"), kind
            if (view, name) != ("locks", "samples"):
                assert total == sum(row[name] or 0 for row in rows), (view, kind)


def test_pprof_shows_lines_labels_and_estimates():
    profile(*report("old", "mmap"))
    text = pprof("-top", "-lines", "-sample_index=calls", "-tagfocus=comm=server")
    assert re.search(r"^ +800 .* grow_buffer buffer.c:30$", text, re.M), text
    assert "rebuild" not in text and "Estimated from samples: calls, failed, mapped_bytes" in text
    assert "search::Index<std::string>::rebuild(int, bool)\n" in pprof("-top")
    profile(*report("old", "locks", "--by", "lock"))
    text = pprof("-top")
    assert "Duration: 10s, Total samples = 308ms" in text, text
    assert "Estimated from samples: acquisitions\n" in text


def test_awkward_names_and_losses_in_pprof():
    profile(*report("awkward", "mmap"))
    top, tags = pprof("-top"), pprof("-tags")
    assert all(f"  {name}\n" in top and f": {name}\n" in tags for name in AWKWARD), (top, tags)
    assert "9 lost" in top and "Warning: 7 of 1000 records" in top


def test_pprof_diff():
    profile(*diff("locks"))
    assert pprof_sums() == {
        "wait_total_ns/nanoseconds[dflt]": 50 * (9 * 2_000_000 - 1_000_000),
        "acquisitions/count": 50 * 9,
    }
    text = pprof("-top", "-tagfocus=verdict=GONE")
    assert re.search(r"-50ms .* console_lock", text) and "vm_mmap_pgoff" not in text, text
    assert "of 154ms total" in text


def test_an_empty_profile_opens():
    for words in report("old", "--comm", "nobody"), diff("--comm", "nobody"):
        profile(*words)
        assert set(pprof_sums().values()) == {0}


def test_every_format_takes_every_view_and_diff():
    old = ROOT / "tests/data/format-1.samptrace"
    for name in "table", "json", "csv", "folded", "pprof", "html":
        commands = [("report", "-i", old, example("old")), ("diff", old, old)]
        commands += [words for view in VIEWS for words in (report("old", view), diff(view))]
        for words in commands:
            assert len(ctl(*words, "--format", name, encoding=None).stdout) > 50, (name, words)


def test_check_does_not_depend_on_the_format():
    for name in "csv", "folded", "pprof", "html":
        options = "--check", "--format", name, "-o", scratch("checked")
        wanted = ctl(*diff("--check"), status=3).stderr.splitlines()[-1]
        assert ctl(*diff(*options), status=3).stderr.splitlines()[-1] == wanted


def test_a_recording_can_come_from_a_pipe():
    with open(example("old")) as file:
        page = subprocess.check_output([CTL, "report", "-i", "-", "--format", "html"], stdin=file)
    assert page.decode() == ctl(*report("old"), "--format", "html").stdout


def test_what_a_profile_cannot_hold_is_refused_before_reading():
    missing = scratch("missing")
    for words, cause in [
        (("--format", "folded", "--sort", "wait_max"), "sum of wait_max_ns means nothing"),
        (("--format", "pprof", "--worst", 3), "drop --worst"),
        (("--format", "folded", "--histogram"), "drop --histogram"),
    ]:
        assert cause in refusal("report", "-i", missing, *words)
    two = "--metric", "calls,failed", "--format", "folded"
    assert "one metric" in refusal("diff", missing, missing, *two)
    for words in report("old"), diff():
        assert on_terminal(80, *words, "--format", "pprof", status=2) == ""


main(globals())
