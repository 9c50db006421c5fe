#!/usr/bin/python3 -B
# SPDX-License-Identifier: GPL-2.0
"""What people type works, or gets a message that names the cause."""

import os
import pathlib
import shutil
import subprocess

import crafting
from crafting import SECOND
from typed import ctl, main, output, refuses, report

REPORT = "report", "-i", "sample"

# set-rate refuses this probe last of all, and before it would open the module.
UNDERSTOOD = "the malloc probe is for chosen processes"


def test_rates():
    for rate in "128", "1/128", "1:128", "1k", "1K", "1M", "1 in 128", "128\r", "OFF", "off\r":
        refuses(["set-rate", rate, "malloc"], UNDERSTOOD)
    for words in "1 in 128", "1 / 128", "1/ 128", "1 k", "1 in 2 k":
        refuses(["set-rate", *words.split(), "malloc"], UNDERSTOOD)
    for rate in "1/128", "1k":
        refuses([*REPORT, "--rate", rate], "--rate is for a watch")


def test_bad_rates():
    for rate, cause in [
        ("0", "or 'off' to stop"),
        ("-1", "from 1 to 1000000"),
        ("2M", "from 1 to 1000000"),
        ("1%", "to sample 1 in N"),
        ("1,000", "without a comma or a point"),
        ("0.01", "without a comma or a point"),
        ("mutex", "the rate comes before the probes"),
    ]:
        refuses(["set-rate", rate, "malloc"], cause)
    refuses(["set-rate", "1", "000", "malloc"], "unknown probe '000'")
    refuses(["set-rate", "1", "", "malloc"], "probe is empty")


def test_durations():
    for text, seconds in [
        ("10", 10),
        ("10s", 10),
        ("10 seconds", 10),
        ("10\u00a0s", 10),
        ("500ms", 0.5),
        (".5", 0.5),
        ("2m", 120),
        ("1m30s", 90),
    ]:
        timeline = report("funcs", "--interval", text)["funcs_timeline"]
        assert timeline[1]["time_ns"] == seconds * SECOND, (text, timeline[:2])
        refuses([*REPORT, "-d", text], "--duration is for a watch")
    for text, cause in [
        ("1,5", "has a comma"),
        ("1:30", "write it like"),
        ("1h30", "write it like"),
        ("-1", "write it like"),
        ("0", "1ms or more"),
        ("999d", "over a year"),
    ]:
        refuses([*REPORT, "-d", text], cause)


def test_sizes():
    for text in "1M", "1mb", "1 MiB", "1024k", "1.5M", "1048576":
        refuses([*REPORT, "--buffer", text], "--buffer is for a watch")
    refuses([*REPORT, "--buffer", "1G"], "from 512k to 256M")
    refuses([*REPORT, "--buffer", "1,5M"], "has a comma")


def test_a_flight_recorder():
    for words, cause in [
        ("--keep 30s", "-o DIR"),
        ("--keep 2h -o saved", "up to 1h"),
        ("--keep 30s -o saved --force", "leave out --force"),
        ("--keep 30s -o sample", "give -o a directory"),
        ("--trigger locks:1s -o saved", "add --keep"),
        ("--dir-size 10G -o saved", "add --keep"),
        ("--keep 30s -o saved --trigger lock:1s", "did you mean 'locks'?"),
        ("--keep 30s -o saved --trigger 100ms", "like locks:100ms"),
        ("--keep 30s -o saved --keep-size 32", "from 1M"),
    ]:
        assert cause in ctl("record", *words.split()).stderr.decode(), words
    assert os.listdir() == ["sample"]


def test_any_case():
    rows = report("LOCKS", "--type", "MUTEX", "--by", "Type", "--sort", "Total Wait")["locks"]
    assert [(row["type"], row["contended"]) for row in rows] == [("mutex", 2)], rows
    refuses(["SET-RATE", "1", "MUTEX", "Malloc"], UNDERSTOOD)
    assert output("Report", "-i", "sample", "--format", "JSON").startswith("{")


def test_lists_with_spaces():
    for option, items in ("--by", ["cpu", "type"]), ("--cpu", ["0", "2-3"]), ("--pid", ["1", "2"]):
        wanted = report("locks", option, ",".join(items))["locks"]
        assert wanted != report("locks", option, items[0])["locks"]
        for between in ", ", " ", " , ", ",\u00a0", "\r\n":
            assert report("locks", option, f" {between.join(items)},")["locks"] == wanted, between
    assert report("--comm", "a, b")["locks"] == report("--comm", "a,b")["locks"]
    refuses(["set-rate", "1", "mutex,", "rwsem", ",mmap, malloc"], UNDERSTOOD)
    refuses([*REPORT, "--by", " , "], "--by is empty")


def test_lists_that_the_shell_has_split():
    assert report("--by", "cpu,", "type,", "lock", "locks") == report("locks", "--by=cpu,type,lock")
    assert report("--pid", "1,", "2,", "--top", "1") == report("--pid", "1,2", "--top", "1")


def test_a_view_after_a_comma():
    assert report("--comm", "a,", "mmap") == report("mmap", "--comm", "a")
    assert report("mmap", "--comm", "a,", "malloc")["scope"].endswith("--comm a,malloc")
    assert report("syscalls", "--not", "syscall=a,", "b")["scope"].endswith("--not syscall=a,b")


def test_words_that_are_left_over():
    for words, cause in [
        ("locks --by lock caller", "--by lock,caller"),
        ("mmap --pid 1 2", "--pid 1,2"),
        ("--comm a b", "--comm a,b"),
        ("--only cause=poll futex", "--only cause=poll,futex"),
        ("--from 5 ms", "--from '5 ms'"),
        ("--sort total wait", "--sort 'total wait'"),
        ("lock", "did you mean 'locks'?"),
        ("--comm a lcoks", "did you mean 'locks'?"),
        ("locks mmap", "both views"),
    ]:
        refuses([*REPORT, *words.split()], cause)
        refuses(["report", *words.split(), "-i", "sample"], cause)
    for command in "top", "record", "explain", "diff":
        refuses([command, "--pid", "1", "2"], "--pid 1,2")
    refuses([*REPORT, "--pid", "1", "gone.data"], "gone.data", status=1)
    shutil.copy("sample", "2")
    assert report("--pid", "1", "2")["duration_ns"] == 2 * report()["duration_ns"]


def test_the_same_recording_twice():
    os.link("sample", "hard")
    os.symlink("sample", "soft")
    for command in "report", "explain":
        for again in "sample", "./sample", "hard", "soft", "-":
            with open("sample") as stdin:
                refuses([command, "-i", "sample", again], "the same recording", stdin=stdin)
    refuses(["report", "-i", "-", "-i", "-"], "the same recording")


def test_the_name_of_the_output_chooses_its_format():
    names = {"a.html": "html", "A.JSON": "json", "a.csv": "csv", "a.folded": "folded"}
    names |= {"a.pb.gz": "pprof", "a.txt": "table", "json": "table"}
    for command in REPORT, ["diff", "sample", "sample"], ["explain", "-i", "sample"]:
        for name, form in names.items():
            wanted = ctl(*command, "--format", form)
            assert ctl(*command, "-o", name).returncode == wanted.returncode
            assert wanted.returncode or pathlib.Path(name).read_bytes() == wanted.stdout, name
    for words in ["--format", "table"], ["--json"]:
        output(*REPORT, *words, "-o", "a.html")
        assert pathlib.Path("a.html").read_text() == output(*REPORT, *words)
    refuses(["report", "-d", "1", "-o", "a.prom"], "-o a.prom stands for --format prometheus")


def test_explain_can_show_its_own():
    assert ctl("explain", "-i", "sample", "--own").returncode == 0


def test_long_options_with_one_dash():
    for option in "-json", "-top=5", "-wide", "-all", "-lock":
        refuses([*REPORT, option, "5"], f"write -{option}")
    refuses(["record", "-force", "extra"], "write --force")
    assert output(*REPORT, "--comm", "-json", "-to", "out") == ""
    assert sorted(os.listdir()) == ["out", "sample"]


def test_misspellings():
    for words, meant in [
        (["repot"], "'report'"),
        (["recrod"], "'record'"),
        (["setrate", "1"], "'set-rate'"),
        (["set", "rate", "1"], "'set-rate'"),
        (["help", "dif"], "'diff'"),
        (["set-rate", "1", "mutexes"], "'mutex'"),
        (["report", "lock", "-i", "sample"], "'locks'"),
        ([*REPORT, "--by", "threads"], "'thread'"),
        ([*REPORT, "--jsno"], "--json"),
    ]:
        refuses(words, f"did you mean {meant}?")
    refuses(["frobnicate"], "choose from set-rate, report")
    assert "\x1b" not in refuses(["\x1b[2J\n"], "unknown command")


def test_pasted_command_lines():
    refuses(["report", "\u2013json", "-i", "sample"], "typographic dash")
    refuses([*REPORT, "--by", "\u201clock\u201d"], "typographic dash or quote")
    for typed, plain in [
        (["locks\r"], ["locks"]),
        (["--wide\r", "\r"], []),
        (["--sort", "TOTAL\u00a0WAIT\r"], ["--sort", "wait_total_ns"]),
        (["--comm", "\u201ca\u201d"], ["--comm", "a"]),
        (["--comm", "[a]\nb"], ["--comm", "a,b"]),
        (["--only", 'cause = "disk I/O"'], ["--only", "cause=disk I/O"]),
        (["--by", "pid", "--top", "all"], ["--by", "process"]),
        (["-E=1"], ["--top", "1"]),
    ]:
        assert report(*typed) == report(*plain), typed
    refuses([*REPORT, ""], "one of the words is empty")


def test_a_comma_decimal_locale():
    subprocess.run(["localedef", "-i", "de_DE", "-f", "UTF-8", "./de_DE.UTF-8"], check=True)
    german = {**os.environ, "LOCPATH": os.getcwd(), "LC_ALL": "de_DE.UTF-8"}
    assert subprocess.check_output(["locale", "decimal_point"], env=german) == b",\n"
    for words in [
        [*REPORT, "--wide", "--interval", "90.5s", "--from", "0.5", "--histogram"],
        [*REPORT, "--json", "--to", "2.5m"],
        ["diff", "sample", "sample", "--check", "--threshold", "2.5%"],
        ["diff", "sample", "sample", "--json"],
    ]:
        assert output(*words, env=german) == output(*words, env={"LC_ALL": "C.UTF-8"}), words
    refuses([*REPORT, "--from", "0,5"], "write decimals with a point", env=german)
    refuses(["diff", "sample", "sample", "--check", "--threshold", "2,5"], "2.5%", env=german)


def outputs():
    """Commands that warn of nothing, with outputs from below a stream's buffer to far above it."""
    rows = crafting.events(3000, kind=12, weight=1, cpu=range(3000))
    pathlib.Path("long").write_bytes(crafting.pack([crafting.checkpoint(), rows, (7, b"")]))
    yield from (["--help"], ["--version"], ["report", "--help"], ["diff", "long", "long", "--json"])
    for top in "1", "100", "0":
        yield ["report", "-i", "long", "--by", "cpu", "--top", top]
        yield ["report", "-i", "long", "--by", "cpu", "--top", top, "--json"]


def test_a_closed_pipe():
    for words in outputs():
        reader, writer = os.pipe()
        os.close(reader)
        result = ctl(*words, stdout=writer)
        assert (result.returncode, result.stderr) == (0, ctl(*words).stderr), result
        assert ctl(*words, stdout=writer, stderr=writer).returncode == 0
        os.close(writer)


def test_a_full_disk():
    with open("/dev/full", "wb") as full:
        for words in outputs():
            result = ctl(*words, stdout=full)
            assert result.returncode == 1 and b"No space left" in result.stderr, result


if __name__ == "__main__":
    main(globals())
