# SPDX-License-Identifier: GPL-2.0
"""What the guest's test cases are written with."""

import contextlib
import ctypes
import json
import os
import re
import signal
import subprocess
import threading
import time

BUILD = os.environ["BUILD"]
PAGE = os.sysconf("SC_PAGE_SIZE")
IS_ARM64 = os.uname().machine == "aarch64"
# What the name of a system call's function starts with.
SYS = "__arm64_sys_" if IS_ARM64 else "__x64_sys_"
VERSION = tuple(map(int, os.uname().release.replace("-", ".").split(".")[:2]))
IS_RT = "PREEMPT_RT" in os.uname().version
# That kernel is some twenty times slower, so the largest workloads are smaller there.
HAS_LOCKDEP = os.path.exists("/proc/lockdep_stats")
HAS_CONTENTION_TRACEPOINTS = VERSION >= (5, 19)
PATIENCE = 600 if HAS_LOCKDEP else 180
NOBODY = "setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"
FIXTURE_LOCKS = {
    "spinlock": "fixture:fixture_spinlock",
    "irq": "fixture:fixture_irq_lock",
    "rwlock": "fixture:fixture_rwlock",
    "mutex": "fixture:fixture_mutex",
    "rwsem": "fixture:fixture_rwsem",
    "rtmutex": "fixture:fixture_rtmutex",
    "semaphore": "fixture:fixture_semaphore",
    "pcpu-sem": "fixture:fixture_pcpu_sem",
    "socket": "sock.sk_lock",
    "page": "page.PG_locked",
    "bit": "buffer_head.b_state",
    "rqspinlock": "fixture:fixture_rqspinlock",
}
# Hooks on functions that have no ftrace site, or that tasks idle in.
ALWAYS_KPROBES = {
    "__down_interruptible",
    "folio_wait_bit_common",
    "resilient_queued_spin_lock_slowpath",
    "wait_on_page_bit_common",
}
SLOW_PATHS = "slowpath", "kretprobe_trampoline", *ALWAYS_KPROBES
# No case names an address in these.
TOOLS = "samptrace-ctl", "insmod", "rmmod", "setpriv", "tmux", "redis-cli"
ADDR_NO_RANDOMIZE = 0x40000
LIBC = ctypes.CDLL(None)

started = []


def configured(option):
    """Whether the guest's kernel has it, by a witness other than samptrace."""
    with contextlib.suppress(FileNotFoundError), open("/mnt/kernel-config") as file:
        return f"\nCONFIG_{option}=y\n" in file.read()
    return False


# And rwlocks. Their probes then have only waits.
INLINES_SPINLOCKS = configured("INLINE_SPIN_LOCK")
# What status calls a hook that is no kprobe.
DIRECT = "direct" if configured("DYNAMIC_FTRACE_WITH_DIRECT_CALLS") else "ftrace"
NAMES_VARIABLES = configured("KALLSYMS_ALL")
if VERSION >= (6, 6) and not configured("BUFFER_HEAD"):
    FIXTURE_LOCKS["bit"] = "fixture:fixture_buffer"
if not NAMES_VARIABLES:
    FIXTURE_LOCKS["irq"] = FIXTURE_LOCKS["spinlock"]


class Skipped(Exception):
    pass


def case(*variants, guests=("native",), provokes=None):
    """Runs a test for each variant, in each named guest. It may provoke one kernel message."""

    def mark(test):
        test.variants = variants
        test.guests = guests
        test.provokes = provokes
        return test

    return mark


def skip(reason):
    """Ends a case that this kernel cannot run."""
    raise Skipped(reason)


def is_sampled(kind):
    """Whether this kernel lets acquisitions of that kind of lock be counted."""
    return not INLINES_SPINLOCKS or kind.split(":")[0] not in ("spinlock", "irq", "rwlock")


def needs_spinlock_samples():
    if INLINES_SPINLOCKS:
        skip("this kernel inlines spinlocks and rwlocks, so only their waits are seen")


def needs(*options):
    for option in options:
        if not configured(option):
            skip(f"this kernel lacks CONFIG_{option}")


@contextlib.contextmanager
def launching(command):
    """Gives its words. A tool starts twice as fast at addresses that QEMU has seen it at before.

    What is measured keeps its random addresses, and so does a client that starts it.
    """
    LIBC.personality(ADDR_NO_RANDOMIZE if command[0] in TOOLS and "--" not in command else 0)
    try:
        yield [str(word) for word in command]
    finally:
        LIBC.personality(0)


def run(*command, status=0, **options):
    options.setdefault("errors", "replace")
    options.setdefault("stdin", subprocess.DEVNULL)
    options.setdefault("timeout", PATIENCE)
    with launching(command) as words:
        result = subprocess.run(words, capture_output=True, **options)
    assert status is None or result.returncode == status, result
    return result


def start(*command, **options):
    """In a process group of its own, which ends with the test."""
    for stream in "stdout", "stderr":
        options.setdefault(stream, subprocess.PIPE)
    options.setdefault("stdin", subprocess.DEVNULL)
    with launching(command) as words:
        started.append(subprocess.Popen(words, text=True, start_new_session=True, **options))
    return started[-1]


def stop(process, how=signal.SIGKILL):
    if process.poll() is None:
        os.killpg(process.pid, how)
    return process.communicate(timeout=PATIENCE)


def read(path):
    with open(path, errors="replace") as file:
        return file.read()


def write(path, text):
    with open(path, "w") as file:
        file.write(str(text))


@contextlib.contextmanager
def setting(path, value, back=None):
    back = read(path) if back is None else back
    write(path, value)
    try:
        yield
    finally:
        write(path, back)


def anonymous_bytes(process):
    return int(read(f"/proc/{process.pid}/status").split("RssAnon:")[1].split()[0]) << 10


def until(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)


def wait_until_in(process, *functions):
    def arrived():
        assert process.poll() is None, process.communicate()
        # In 5.10, wchan is always 0.
        innermost = "".join(read(f"/proc/{process.pid}/stack").splitlines()[:1])
        return any(each in innermost for each in functions)

    until(arrived)


def set_online(cpus, online):
    for cpu in cpus:
        # 6.12 counts its fair server as a task, and warns if that is queued on a dying CPU.
        server = f"/sys/kernel/debug/sched/fair_server/cpu{cpu}/runtime"
        if VERSION == (6, 12) and not online and int(read(server)):
            write(server, 0)
        write(f"/sys/devices/system/cpu/cpu{cpu}/online", int(online))
    os.sched_setaffinity(0, range(4))


def is_loaded(module):
    return os.path.exists(f"/sys/module/{module}/refcnt")


def load(method="direct"):
    """Without the overhead guard, so that rate 1 stays exact however slow the guest is."""
    forced = int(method == "kprobe")
    run("insmod", f"{BUILD}/samptrace.ko", f"force_kprobes={forced}", "cpu_budget=0")


def shown_as(method):
    return DIRECT if method == "direct" else method


def load_fixture():
    run("insmod", f"{BUILD}/fixture.ko")


def is_pinned():
    return int(read("/sys/module/samptrace/refcnt")) > 0


def ctl(*words, **options):
    return run("samptrace-ctl", *words, **options)


def refusal(*words, status=1, prefix=()):
    """The one line with which the client refuses."""
    result = run(*prefix, "samptrace-ctl", *words, status=status)
    assert result.stdout == "" and len(result.stderr.splitlines()) == 1, result
    return result.stderr


def status():
    return json.loads(ctl("status", "--json").stdout)


def rates():
    return {
        probe["probe"]: probe["current_rate"]
        for probe in status()["probes"]
        if probe["current_rate"]
    }


def is_watching(process):
    """Asking the client any sooner would take the emulator's time from the one that is starting."""
    assert process.poll() is None, process.communicate()
    return is_pinned() and select(status()["watch"], pid=process.pid)


def counters_in(text):
    lines = [line for line in text.splitlines() if line[0] != "#"]
    values = {name: float(value) for name, value in (line.rsplit(" ", 1) for line in lines)}
    assert len(values) == len(lines)
    return values


def scrape(*words):
    return counters_in(ctl("report", "--format", "prometheus", *words).stdout)


def check_estimates(rows):
    for row in rows:
        for name, value in row.items():
            if value is not None and f"{name}_low" in row:
                assert row[f"{name}_low"] <= value <= row[f"{name}_high"], (name, row)
                assert row[f"{name}_low"] >= 0 or name == "sum", (name, row)
        assert (row.get("contended_pct_high") or 0) <= 100, row


def parse_report(text):
    result = json.loads(text)
    assert result["schema"] == 1
    for value in result.values():
        if isinstance(value, list) and value and isinstance(value[0], dict):
            check_estimates(value)
    return result


def for_this_kernel(words):
    """The fixture's functions start like the locks that they take."""
    return [
        f"unnamed@{word}*" if before == "--lock" and not NAMES_VARIABLES else word
        for before, word in zip(("", *words), words)
    ]


def with_fixture_names(result):
    """Where variables have no names, the fixture's locks are known by their callers and types."""
    if NAMES_VARIABLES or "locks" not in result:
        return result
    for row in result["locks"]:
        lock = row.get("lock", "")
        assert not lock.startswith("fixture:"), row
        if lock.startswith("unnamed@fixture_"):
            assert any("static locks have no names" in each for each in result["warnings"]), result
            by_type = FIXTURE_LOCKS[row["type"].split(":")[0]]
            row["lock"] = "fixture:fixture_ww_mutex" if "_ww_" in lock else by_type
    return result


def report(*words):
    output = ctl("report", "--json", *for_this_kernel(words)).stdout
    return with_fixture_names(parse_report(output))


class Watch:
    """A report on what happens inside a with block; afterwards it is .result."""

    def __init__(self, *words):
        self.words = words

    def __enter__(self):
        words = for_this_kernel(self.words)
        self.process = start("samptrace-ctl", "report", "--json", "-d", "1h", *words)
        until(lambda: is_watching(self.process))
        return self

    def __exit__(self, failure, *details):
        output, errors = stop(self.process, signal.SIGINT)
        if not failure:
            assert self.process.returncode == 0, errors
            self.result = with_fixture_names(parse_report(output))


def redis_server():
    """Debian's server is this tool under another name. Its own package would start a service."""
    if not os.path.exists("redis-server"):
        os.symlink("/usr/bin/redis-check-rdb", "redis-server")
    return "./redis-server"


def strace_counts(path):
    """Calls by name, from the table of strace -c."""
    rows = [line.split() for line in read(path).splitlines()]
    return {
        row[-1]: int(row[3])
        for row in rows
        if len(row) > 4 and row[3].isdigit() and row[-1] != "total"
    }


def function(frame):
    return (frame or "").split(" (")[0]


def select(rows, **keys):
    return [row for row in rows if all(row[name] == value for name, value in keys.items())]


def brief(row):
    return {
        name: value for name, value in row.items() if value and not name.endswith(("_low", "_high"))
    }


def one(rows, **keys):
    found = select(rows, **keys)
    assert len(found) == 1, (keys, [brief(row) for row in found or rows[:40]])
    return found[0]


def fixture_row(rows, kind, **keys):
    lock_type = "spinlock" if kind == "irq" else kind
    return one(rows, lock=FIXTURE_LOCKS[kind.split(":")[0]], type=lock_type, **keys)


def assert_near(value, truth, percent):
    assert abs(value - truth) <= truth * percent / 100, (value, truth)


def assert_covers(row, name, truth):
    """Three times the stated 95% margin, which chance passes once in 10^8 runs."""
    value, low, high = row[name], row[f"{name}_low"], row[f"{name}_high"]
    assert value - 3 * (value - low) <= truth <= value + 3 * (high - value), (name, truth, row)


def assert_short_waits(total_ns, known, least_share):
    """The fixture also times the way to the slow path and back, where the host may stall."""
    low, high = least_share * known["capped_wait_ns"], 1.01 * known["taking_ns"]
    assert low <= total_ns <= high, (total_ns, known)


def fixture(command, kind="spinlock", count=1, hold_us=0, gap_us=0):
    descriptor = os.open("/proc/fixture", os.O_WRONLY)
    try:
        os.write(descriptor, f"{command} {kind} {count} {hold_us} {gap_us}".encode())
    finally:
        os.close(descriptor)


def truth():
    return json.loads(read("/proc/fixture"))


def perf_lock_waits(kind, contenders, count):
    """Has the fixture's lock contended under perf lock, and returns the waits that it saw."""
    write(
        "script",
        f"for cpu in $(seq {contenders}); do taskset -c $cpu sh -c "
        f"'echo contend {kind} {count} 60 20 >/proc/fixture' & done; wait",
    )
    run("perf", "lock", "record", "-N", "-B", "-m", "16M", "-o", "perf.data", "--", "sh", "script")
    table = run("perf", "lock", "contention", "-i", "perf.data").stderr
    os.remove("perf.data")
    return sum(
        int(line.split()[0])
        for line in table.splitlines()
        if f" {kind} " in line and "fixture_" in line
    )


class Worker(threading.Thread):
    """A thread with a name, and perhaps a CPU, that runs one fixture command or a function."""

    def __init__(self, *command, cpu=None, comm="worker"):
        super().__init__(daemon=True)
        self.command, self.cpu, self.comm = command, cpu, comm
        self.failure = None
        self.start()

    def run(self):
        try:
            write(f"/proc/self/task/{self.native_id}/comm", self.comm)
            if self.cpu is not None:
                os.sched_setaffinity(0, {self.cpu})
            if callable(self.command[0]):
                self.command[0]()
            else:
                fixture(*self.command)
        except Exception as failure:
            self.failure = failure

    def sleeps_on_lock(self):
        # Before 5.16, the kernel's own stacks end at a kretprobe.
        stack = read(f"/proc/self/task/{self.native_id}/stack")
        # On x86-64 its trampoline is shown as the very end of the function before it.
        is_cut = any(map(stack.count, SLOW_PATHS)) or re.search(r"\+(0x\w+)/\1$", stack)
        return "fixture_take_once" in stack or (VERSION < (5, 16) and bool(is_cut))

    def finish(self):
        self.join(PATIENCE)
        assert not self.is_alive() and not self.failure, self.failure


def finish(workers):
    for worker in workers:
        worker.finish()


@contextlib.contextmanager
def blocked(kind):
    """Holds one of the fixture's sleeping locks."""
    holder = Worker("block", kind, comm="blocker")
    until(lambda: truth()["holders"])
    try:
        yield holder
    finally:
        fixture("release")
        holder.finish()


def sleeper(kind, **options):
    """A worker that is asleep waiting for the lock."""
    worker = Worker("contend", kind, **options)
    until(worker.sleeps_on_lock)
    return worker
