# SPDX-License-Identifier: GPL-2.0
"""The flight recorder."""

import contextlib
import glob
import os
import signal
import threading
import time

from harness import (
    PAGE,
    Worker,
    anonymous_bytes,
    blocked,
    case,
    ctl,
    fixture,
    fixture_row,
    function,
    load,
    load_fixture,
    needs,
    one,
    read,
    refusal,
    report,
    run,
    select,
    sleeper,
    start,
    stop,
    until,
    write,
)

MUTEX = "--probe", "mutex", "--comm", "victim,load"


class Flight:
    def __init__(self, *words, directory="saved"):
        self.directory = directory
        with open("flight.log", "w") as log:
            self.process = start("samptrace-ctl", "record", "-o", directory, *words, stderr=log)
        self.says("keeping the last")

    def says(self, text, times=1):
        def has_said():
            assert self.process.poll() is None, read("flight.log")
            return read("flight.log").count(text) >= times

        until(has_said)

    def files(self):
        return sorted(glob.glob(f"{self.directory}/flight-2*"), key=os.path.getmtime)

    def save(self):
        before = read("flight.log").count(": saved ")
        self.process.send_signal(signal.SIGUSR1)
        self.says(": saved ", before + 1)
        return self.files()[-1]

    def end(self, status=0):
        stop(self.process, signal.SIGTERM)
        assert self.process.returncode == status, read("flight.log")
        return self.files()

    def memory(self):
        return anonymous_bytes(self.process)


@contextlib.contextmanager
def busy(work):
    done = threading.Event()

    def loop():
        while not done.is_set():
            work()

    worker = Worker(loop, comm="load")
    try:
        yield
    finally:
        done.set()
        worker.finish()


def take_some():
    fixture("pairs", "mutex", 3000)
    time.sleep(0.05)


def stall(seconds):
    with blocked("mutex"):
        victim = sleeper("mutex", comm="victim")
        time.sleep(seconds)
    victim.finish()


def check_stall(path, keep):
    """It has the stall, its stack, and the load from @keep seconds before it."""
    result = report(
        "locks", "-i", path, "--worst", 9, "--interval", "1s", "--lock", "fixture_mutex"
    )
    wait = one(result["worst_waits"], comm="victim")
    assert wait["wait_ns"] >= 300e6 and "fixture_take_once" in wait["stack"], wait
    assert "the trigger of locks" in result["trigger"] and "fixture_mutex" in result["trigger"]
    assert abs(wait["time_ns"] - keep * 1e9) < 0.5e9 and not result["warnings"], result
    assert wait["time_ns"] < result["duration_ns"] < wait["time_ns"] + 20e9, result["duration_ns"]
    steps = result["locks_timeline"][:keep]
    assert sum(bool(step["samples"]) for step in steps) >= keep - 1, steps
    assert "saved on the trigger" in ctl("report", "-i", path).stdout


def test_a_stall_makes_one_file_with_what_came_before():
    load()
    load_fixture()
    flight = Flight("--keep", "3s", "--trigger", "locks:200ms", "--rate", 8, *MUTEX)
    assert "another flight recorder" in refusal("record", "--keep", "1s", "-o", "saved")
    with busy(take_some):
        time.sleep(8)
        assert os.listdir("saved") == []
        stall(0.3)
        flight.says(": saved ")
    (path,) = flight.end()
    assert os.listdir("saved") == [os.path.basename(path)]
    check_stall(path, 3)


@case("locks", "syscalls", "switches")
def test_a_stall_that_goes_on_fires_too(view):
    load()
    load_fixture()
    flight = Flight("--keep", "2s", "--trigger", f"{view}:1s", "--comm", "victim", "--rate", 1000)
    with blocked("mutex"):
        victim = sleeper("mutex", comm="victim")
        flight.says(": saved ")
        (path,) = flight.end()
    victim.finish()
    result = report(view, "-i", path, "--by", "thread,stack")
    assert f"trigger of {view}" in result["trigger"] and "still held up" in result["trigger"]
    rows, column = {
        "locks": ("waiting", "wait_ns"),
        "syscalls": ("syscalls", "time_max_ns"),
        "switches": ("switches", "off_cpu_max_ns"),
    }[view]
    row = one([row for row in result[rows] if row[column] >= 2e9], tid=victim.native_id)
    assert "fixture_take_once" in row["stack"], row


def test_a_storm_is_saved_a_few_times():
    load()
    load_fixture()
    flight = Flight("--keep", "1s", "--trigger", "locks:20ms", *MUTEX)
    for _ in range(60):
        stall(0.05)
    assert 1 <= len(flight.end()) <= 10, read("flight.log")


def test_the_directory_stays_within_its_size_and_a_full_one_ends_nothing():
    load()
    load_fixture()
    os.mkdir("saved")
    run("mount", "-t", "tmpfs", "-o", "size=4M", "none", "saved")
    try:
        ctl("record", "-d", "1ms", "-o", "saved/mine.data")
        own = "saved/flight-20200101T000000Z.data", "saved/flight-20200102T000000Z.data"
        for path in own:
            run("cp", "saved/mine.data", path)
            os.truncate(path, 600_000)
        write("saved/flight-20190101T000000Z.data", "notes " * 200_000)
        os.symlink("mine.data", "saved/flight-20190102T000000Z.data")
        before = set(os.listdir("saved"))
        flight = Flight("--keep", "1s", "--dir-size", "1M", *MUTEX)
        assert report("-i", flight.save())["trigger"] == "SIGUSR1"
        assert before - set(os.listdir("saved")) == {os.path.basename(own[0])}

        run("dd", "if=/dev/zero", "of=saved/filler", "bs=4k", status=1)
        flight.process.send_signal(signal.SIGUSR1)
        flight.says("a recording is lost")
        os.remove("saved/filler")
        flight.save()
        flight.end(status=1)
        assert not glob.glob("saved/.*")
    finally:
        run("umount", "-l", "saved")


def test_names_outlast_their_renewal_and_their_owners():
    """A thread with many names makes the recorder start its own afresh."""
    needs("CGROUPS")
    load()
    flight = Flight(
        "--keep",
        "10m",
        "--probe",
        "mmap,syscall",
        "--rate",
        1,
        "--user-stack",
        "1k",
        "--comm",
        "job,switcher",
    )
    run("churn", "/sys/fs/cgroup", 3, 2)
    run("switcher", "names", 40_000)
    run("churn", "/sys/fs/cgroup", 1, 2)
    path = flight.save()
    rows = report("mmap", "-i", path, "--by", "cgroup,caller", "--comm", "job")["mmap"]
    assert len(rows) == 4 and all(row["mapped_bytes"] == 14 * PAGE for row in rows), rows
    for row in rows:
        assert function(row["caller"]) == "site_job" and row["cgroup"] == "/" + row["cgroup_name"]
    result = report("syscalls", "-i", path, "--by", "syscall", "--comm", "switcher")
    assert one(result["syscalls"], syscall="prctl")["calls"] + result["lost"] >= 40_000


def test_too_little_room_is_told():
    load()
    load_fixture()
    flight = Flight("--keep", "10m", "--keep-size", "1M", "--rate", 1, *MUTEX)
    for _ in range(10):
        Worker("pairs", "mutex", 70_000, comm="load").finish()
    result = report("locks", "-i", flight.save())
    assert any("--keep-size" in warning for warning in result["warnings"]), result
    assert 0 < fixture_row(result["locks"], "mutex")["acquisitions"] < 700_000


@case(guests=("weeks",))
def test_one_stall_in_ten_minutes_of_load():
    load()
    load_fixture()
    flight = Flight("--keep", "30s", "--trigger", "locks:250ms")

    def work():
        take_some()
        run("mapper", "sites", 100)
        run("switcher", "pipe", 300)

    with busy(work):
        time.sleep(420)
        stall(0.3)
        time.sleep(180)
    (path,) = flight.end()
    check_stall(path, 30)


@case(guests=("weeks",))
def test_memory_is_flat_while_processes_and_cgroups_come_and_go():
    """100,000 processes, 5,000 cgroups and 1,000 binaries."""
    load()
    ctl("set-rate", 128)
    flight = Flight("--keep", "30s", "--probe", "lock,mmap,switch,syscall", "--rate", 16)
    began, sizes = time.monotonic(), []
    for number in range(1000):
        run("cp", "/mnt/src/build/tests/churn", f"churn-{number}")
        run(f"./churn-{number}", "/sys/fs/cgroup", 5, 20)
        os.remove(f"churn-{number}")
        sizes.append(flight.memory())
    peaks = [max(sizes[first : first + 200]) for first in range(0, 1000, 200)]
    print(f"{time.monotonic() - began:.0f} s; MiB:", *(f"{peak / 2**20:.1f}" for peak in peaks))
    assert max(peaks) < 100 << 20 and max(peaks[3:]) < 1.25 * max(peaks[:2]), peaks
    rows = report("mmap", "-i", flight.save(), "--by", "cgroup,caller")["mmap"]
    assert select(rows, caller=None) != rows and not any("cgroup:" in r["cgroup"] for r in rows)
    flight.end()
    assert not report("--by", "cgroup")["warnings"]
