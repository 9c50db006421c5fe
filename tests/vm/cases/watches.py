# SPDX-License-Identifier: GPL-2.0
"""Several watches at once."""

import contextlib
import os
import signal

from cases.flight import Flight
from cases.top import Terminal
from genl import Attr, Cmd, Link, u32
from harness import (
    SYS,
    Watch,
    Worker,
    assert_covers,
    case,
    ctl,
    fixture,
    fixture_row,
    function,
    is_watching,
    load,
    load_fixture,
    one,
    rates,
    refusal,
    report,
    run,
    scrape,
    select,
    start,
    status,
    stop,
    until,
    wait_until_in,
)

PAIRS = 30_000
SMALL = "--buffer", "1M", "--user-stack", 0


def assert_sampled_at(row, column, truth, rate):
    """Only the first has no margin for chance; the others' is six standard deviations."""
    if rate == 1:
        assert row[column] == truth, row
    assert_covers(row, column, truth)
    assert abs(row["samples"] - truth / rate) <= 6 * (truth / rate) ** 0.5, (rate, row)


def test_eight_have_their_own_rates_and_a_ninth_is_refused():
    load()
    load_fixture()
    ctl("set-rate", 16, "mutex", "hold")
    with contextlib.ExitStack() as stack:
        watches = {
            rate: stack.enter_context(
                Watch("locks", "--probe", "mutex,hold", "--rate", rate, "--comm", "worker")
            )
            for rate in (1, 2, 3, 7, 16, 50, 128, 200)
        }
        assert "all 8 watches are taken" in refusal("record", "-o", "ninth")
        assert not os.path.exists("ninth") and rates() == {"mutex": 1, "hold": 1}
        assert sorted(each["rate"] for each in status()["watch"]) == list(watches)
        Worker("pairs", "mutex", PAIRS // 2).finish()
    for rate, result in [(16, report("locks"))] + [(n, w.result) for n, w in watches.items()]:
        row = fixture_row(result["locks"], "mutex")
        assert_sampled_at(row, "acquisitions", PAIRS // 2, rate)
        assert abs(row["hold_samples"] * rate - PAIRS // 2) <= 6 * (PAIRS // 2 * rate) ** 0.5, row
        assert result["rates"]["mutex"] == {"min": rate, "max": rate} and not result["lost"], result
    assert rates() == {"mutex": 16, "hold": 16}


@case("direct", "kprobe")
def test_every_probe_is_shared_out(method):
    """The coarser watch comes first, and ends first."""
    calls = 3000
    load(method)
    probes = "mmap", "syscall", "switch", f"func:{SYS}getppid", "tracepoint:raw_syscalls:sys_enter"
    ctl("set-rate", 8, *probes[:4])
    ctl("set-rate", 8, probes[4], "--arg", "id")
    recorders = {}
    for rate in 20, 1:
        words = "--probe", ",".join(probes), "--rate", rate, "--user-stack", 0
        recorders[rate] = start("samptrace-ctl", "record", "-o", rate, "--comm", "worker", *words)
        until(lambda: is_watching(recorders[rate]))

    def work():
        for _ in range(calls):
            os.getppid()

    Worker(work).finish()
    for recorder in recorders.values():
        stop(recorder, signal.SIGINT)
    exact = report("-i", 1)
    events = one(exact["tracepoints"])["events"]
    assert one(exact["funcs"])["calls"] == calls <= events
    assert one(exact["syscalls"], syscall="getppid")["calls"] == calls
    coarse = report("-i", 20)
    assert_sampled_at(one(coarse["funcs"]), "calls", calls, 20)
    assert_covers(one(coarse["tracepoints"]), "events", events)
    assert one(coarse["tracepoints"])["samples"] < events / 5, coarse
    for rate, rows in (20, coarse["syscalls"]), (8, report("syscalls")["syscalls"]):
        row = one(rows, pid=os.getpid(), syscall="getppid")
        assert_covers(row, "calls", calls)
        assert row["samples"] < 2.5 * calls / rate, row
    assert_sampled_at(one(report("funcs")["funcs"]), "calls", calls, 8)
    number = 173 if "arm64" in SYS else 110
    row = one(report("tracepoints", "--by", "arg:id")["tracepoints"], **{"arg:id": number})
    assert_covers(row, "events", calls)


def test_each_has_the_threads_that_still_sleep():
    load()
    ctl("set-rate", 1000, "switch")
    with Watch("switches", "--comm", "sleep", *SMALL) as last:
        with Watch("switches", "--comm", "sleep", *SMALL) as first:
            start("sleep", "1h")
            run("sleep", 1)
    for watch in first, last:
        assert len(select(watch.result["switches"], cause="sleep")) == 2, watch.result


def test_what_began_before_a_watch_is_not_its_whoever_else_saw_it():
    load()
    words = "--probe", "switch,syscall", "--rate", 1, "--comm", "sleep", *SMALL
    with Watch(*words) as early:
        sleeping = start("sleep", "1h")
        wait_until_in(sleeping, "nanosleep")
        with Watch(*words) as late:
            stop(sleeping, signal.SIGKILL)
    for watch, count in (early, 1), (late, 0):
        assert len(select(watch.result["switches"], cause="sleep")) == count, watch.result
        assert len(select(watch.result["syscalls"], syscall="clock_nanosleep")) == count


def test_two_count_one_allocator_and_leave_each_other_alone():
    load()
    words = "malloc", "--rate", 1, "--comm", "mapper"
    with Watch(*words) as long:
        with Watch(*words) as short:
            run("mapper", "malloc-pairs", 50)
        run("mapper", "malloc-pairs", 50)
    once, twice = (max(row["calls"] for row in each.result["malloc"]) for each in (short, long))
    assert (once, twice) == (50, 100), (short.result, long.result)


def test_a_program_of_the_first_release_finds_its_files():
    load()
    request = u32(Attr.PROBES, 1 << 4) + u32(Attr.RATE, 1) + u32(Attr.FOLLOW, os.getpid())
    with Watch("mmap", "--rate", 1000, *SMALL), Link() as link:
        assert link.ask(Cmd.WATCH, request) == (0, [])
        with Watch("mmap", "--rate", 1000, *SMALL):
            Worker(lambda: None, cpu=0).finish()
            files = [open(f"/sys/kernel/debug/samptrace/cpu{cpu}", "rb", 0) for cpu in range(4)]
            assert any(file.read(4096) for file in files)
            for file in files:
                file.close()


@case("nobody", "top", "flight", "record")
def test_top_recorders_and_a_scrape_agree_whoever_is_lost(lost):
    """The one that is lost is stopped for a third of the work, and then killed."""
    load()
    load_fixture()
    ctl("set-rate", 32, "mutex")
    terminal = Terminal()
    terminal.top("--probe mutex --rate 1 --interval 1h --lock fixture_mutex")
    flight = Flight("--keep", "10m", "--probe", "mutex", "--rate", 5)
    words = "--probe", "mutex", "--rate", 2, "--comm", "chosen", "--buffer", "4M"
    recorder = start("samptrace-ctl", "record", *words)
    until(lambda: is_watching(recorder))
    victim = {"top": terminal.pid, "flight": flight.process.pid, "record": recorder.pid}.get(lost)

    if victim:
        os.kill(victim, signal.SIGSTOP)
    Worker("pairs", "mutex", PAIRS // 3, comm="chosen").finish()
    if victim:
        os.kill(victim, signal.SIGKILL)
    fixture("pairs", "mutex", 2 * PAIRS // 3)

    values = scrape()
    name = 'samptrace_top_locks_%s_total{lock="fixture:fixture_mutex",type="mutex"}'
    assert values[name % "acquisitions"] == 32 * values[name % "samples"]
    assert_sampled_at(fixture_row(report("locks")["locks"], "mutex"), "acquisitions", PAIRS, 32)
    assert abs(values[name % "samples"] - PAIRS / 32) <= 6 * (PAIRS / 32) ** 0.5
    if lost != "top":
        terminal.sees(f"^fixture:fixture_mutex mutex {PAIRS:,} ")
    if lost != "flight":
        row = fixture_row(report("locks", "-i", flight.save())["locks"], "mutex")
        assert_sampled_at(row, "acquisitions", PAIRS, 5)
    if lost != "record":
        stop(recorder, signal.SIGINT)
        row = fixture_row(report("locks", "-i", "samptrace.data")["locks"], "mutex")
        assert_sampled_at(row, "acquisitions", PAIRS // 3, 2)
        assert function(row["top_caller"]) == "fixture_pairs"
    ctl("stop")
    terminal.press("q")


def test_one_that_is_stopped_drops_only_its_own():
    load()
    load_fixture()
    words = "locks", "--probe", "mutex", "--rate", 1, "--comm", "worker"
    with Watch(*words, "--buffer", "512k") as stopped, Watch(*words) as reading:
        stopped.process.send_signal(signal.SIGSTOP)
        Worker("pairs", "mutex", PAIRS, cpu=1).finish()
        stopped.process.send_signal(signal.SIGCONT)
    assert stopped.result["lost"] > PAIRS / 2 and not reading.result["lost"]
    assert fixture_row(reading.result["locks"], "mutex")["acquisitions"] == PAIRS
