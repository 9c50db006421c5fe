# SPDX-License-Identifier: GPL-2.0
"""The malloc probe under each allocator, however that comes to be mapped."""

import ctypes
import glob
import os
import queue
import re
import shutil
import signal
import subprocess
import time

from harness import (
    NOBODY,
    Watch,
    Worker,
    assert_covers,
    case,
    ctl,
    function,
    load,
    one,
    parse_report,
    refusal,
    report,
    run,
    skip,
    start,
    status,
    stop,
    until,
    wait_until_in,
)

IN_C = set(
    "malloc calloc realloc_null realloc reallocarray aligned_alloc memalign memalign_small"
    " posix_memalign posix_memalign_small valloc strdup strndup either freed".split()
)
IN_CXX = (
    IN_C
    | {"pvalloc", "deleted", "deleted_sized", "deleted_array"}
    | {
        f"new{array}{aligned}{nothrow}"
        for array in ("", "_array")
        for aligned in ("", "_aligned")
        for nothrow in ("", "_nothrow")
    }
)
# An allocator's own have no return probe.
THROWING = {name for name in IN_CXX if name.startswith("new") and "nothrow" not in name}
LIBRARIES = {
    "jemalloc": "libjemalloc.so.2",
    "tcmalloc": "libtcmalloc_minimal.so.4",
    "mimalloc": "libmimalloc.so.2",
}
EXACT = "malloc", "--rate", 1, "--user-stack", 2048, "--buffer", "32M", "--by", "process,stack"


def prepare(method="direct"):
    if not shutil.which("allocs-glibc"):
        skip("the other allocators are installed for the host's architecture alone")
    load(method)


def live_bytes(name):
    """The first realloc() takes the last block of the site before it."""
    ended = name == "freed" or name.startswith("deleted")
    return 0 if ended else {"realloc_null": 9000, "realloc": 1000}.get(name, 10000)


def assert_exact(result, names, runs=1, unfollowed=()):
    """By the site on the stack, so that a call that is counted twice shows, whatever its caller."""
    found = {}
    for row in result["malloc"]:
        stack = [function(frame) for frame in row["stack"]]
        sites = [name[5:] for name in stack if name.startswith("site_")]
        # musl has no unwind tables, so a stack ends with the first of its callers.
        for name in sites or stack[1:2] * ("musl" in row["comm"]):
            calls, size, live = found.get(name, (0, 0, 0))
            live = -1 if row["live_bytes"] is None else live + row["live_bytes"]
            found[name] = calls + row["calls"], size + row["requested_bytes"], live
    if any("could not be followed" in each for each in result["warnings"]):
        unfollowed = {name for name in unfollowed if found[name][2] < 0}
        assert unfollowed, result["warnings"]
    else:
        unfollowed = ()
    wanted = {
        name: (10 * runs, 10000 * runs, -1 if name in unfollowed else live_bytes(name) * runs)
        for name in names
    }
    assert found == wanted, sorted(found.items() ^ wanted.items())
    assert not result["lost"] and not unseen(result), result["warnings"]


def unseen(result):
    return [each for each in result["warnings"] if "the malloc probe" in each]


@case("glibc", "static", "static-pie", "musl", "musl-static", *LIBRARIES)
def test_every_function_is_exact(allocator):
    prepare()
    names = IN_C if "musl" in allocator else IN_CXX
    own = {"mi_strdup", "mi_strndup"} if allocator == "mimalloc" else set()
    result = report(*EXACT, "--", "sh", "-c", f"ulimit -c unlimited; env allocs-{allocator}")
    assert_exact(result, names | own, unfollowed=THROWING if allocator in LIBRARIES else ())
    assert not glob.glob("core*")


@case("glibc", "musl", "jemalloc", "tcmalloc", "mimalloc")
def test_preload_is_exact(allocator):
    prepare()
    program = "allocs-glibc" if allocator == "mimalloc" else f"allocs-{allocator}"
    others = {"LD_PRELOAD": LIBRARIES[allocator]} if allocator == "mimalloc" else {}
    words = "report", "--json", "--preload", *EXACT, "--", "sh", "-c", f"env {program}; true"
    result = parse_report(ctl(*words, env={**os.environ, **others}).stdout)
    assert_exact(result, IN_C if allocator == "musl" else IN_CXX)
    assert not any("--preload" in each for each in result["warnings"]), result["warnings"]


def test_preload_says_what_it_cannot_reach():
    prepare()
    shutil.copy("/bin/true", "privileged")
    os.chown("privileged", 65534, 65534)
    os.chmod("privileged", 0o4755)
    script = "allocs-static; ./privileged; env -i /bin/false; large-new-jemalloc; allocs-mimalloc"
    said = ctl("report", "malloc", "--preload", "--", "sh", "-c", script)
    unreached = set(re.findall("--preload did not reach '(.*?)'", said.stderr))
    assert unreached == {"allocs-static", "privileged", "false", "large-new-jemal"}, said
    assert re.search(r"allocs-mimalloc, as it calls mi_strn?dup\(\)", said.stderr), said
    assert "some events not seen" in said.stdout, said
    assert "-- CMD" in refusal("report", "malloc", "--preload", "-p", 1, "-d", 1, status=2)
    assert "--probe malloc" in refusal("report", "locks", "--preload", "--", "true", status=2)


def test_an_installed_client_finds_its_library():
    prepare()
    os.mkdir("bin")
    client = shutil.copy(shutil.which("samptrace-ctl"), "bin")
    words = client, "report", "malloc", "--preload", "--rate", 1, "--top", 0, "--", "allocs-glibc"
    assert "make install-client" in run(*words, status=1).stderr
    os.makedirs("lib/samptrace")
    built = os.path.dirname(shutil.which("samptrace-ctl"))
    shutil.copy(f"{built}/libsamptrace-preload.so", "lib/samptrace")
    assert "site_malloc" in run(*words).stdout


def test_an_exception_passes_the_probes():
    prepare()
    script = "for each in glibc jemalloc tcmalloc; do THROW=1 allocs-$each || exit; done"
    for words in [], ["--preload"]:
        result = report("malloc", *words, "--user-stack", 0, "--", "sh", "-c", script)
        assert not any("'sh'" in each for each in result["warnings"]), result["warnings"]


@case(("jemalloc", "kprobe"), ("tcmalloc", "direct"), ("mimalloc", "direct"))
def test_preloaded_into_several_at_once(allocator, method):
    prepare(method)
    script = f"for i in 1 2 3; do LD_PRELOAD={LIBRARIES[allocator]} allocs-glibc & done; wait"
    assert_exact(report(*EXACT, "--", "sh", "-c", script), IN_CXX, 3, THROWING)


def test_loaded_later_by_a_process_that_is_chosen_by_name():
    prepare()
    with Watch(*EXACT, "--comm", "allocs") as watch:
        run("allocs", LIBRARIES["mimalloc"])
    assert_exact(watch.result, IN_C | {"loaded"})


def test_loaded_by_a_thread_that_is_not_chosen():
    prepare()
    libraries = queue.Queue()

    def allocate():
        library = libraries.get()
        for _ in range(10):
            library.mi_malloc(123457)

    worker = Worker(allocate)
    with Watch(
        "malloc", "--rate", 1, "--user-stack", 0, "--tid", worker.native_id, "--by", "type"
    ) as watch:
        libraries.put(ctypes.CDLL(LIBRARIES["mimalloc"]))
        worker.finish()
    assert one(watch.result["malloc"], type="malloc")["requested_bytes"] // 123457 == 10


def test_a_program_that_is_written_over():
    """The first one's breakpoints would be in the middle of the second one's instructions."""
    prepare()
    script = "for name in musl-static static musl-static; do "
    script += "cp -p $(which allocs-$name) x; ./x || exit; done"
    result = report(
        "malloc", "--rate", 1, "--user-stack", 0, "--by", "type", "--", "sh", "-c", script
    )
    assert not result["warnings"], result["warnings"]
    assert [row["calls"] for row in result["malloc"] if row["type"] == "valloc"] == [10 + 20 + 10]


def test_a_library_that_is_renamed_meanwhile_keeps_its_probes():
    prepare()
    shutil.copy(f"/lib/{os.uname().machine}-linux-gnu/libc.so.6", ".")
    process = start("env", "LD_LIBRARY_PATH=.", "hoarder", "later", stdin=subprocess.PIPE)
    assert process.stdout.readline() == "ready\n"
    with Watch("malloc", "--pid", process.pid, "--user-stack", 0, "--by", "process") as watch:
        os.rename("libc.so.6", "libc.so.6.old")
        process.communicate("\n5000\n")
    assert_covers(one(watch.result["malloc"]), "calls", 5000)


def test_what_cannot_be_probed_is_named():
    prepare()
    result = report("malloc", "--", "sh", "-c", "allocs-stripped; mapper32")
    static, foreign = unseen(result)
    assert "allocs-stripped, as it is static and has no symbol for malloc" in static, static
    assert "mapper32, as it is not 64-bit" in foreign, foreign
    said = ctl("report", "malloc", "--comm", "no-such-name", "-d", "100ms")
    assert "attached to nothing" in said.stderr, said

    other = start(*NOBODY, "sleep", 1000)
    wait_until_in(other, "nanosleep")
    limited = "setpriv", "--bounding-set=-all,+sys_admin"
    said = run(*limited, "samptrace-ctl", "report", "malloc", "--pid", other.pid, "-d", "100ms")
    assert f"/proc/{other.pid}/maps, as it cannot be read" in said.stderr, said
    assert "some events not seen" in said.stdout, said


def held(process):
    """Whether it has come to be, and not to its end."""

    def is_held():
        with open(f"/proc/{process.pid}/stack") as stack:
            return "[samptrace]" in stack.read()

    until(lambda: process.poll() is not None or is_held())
    return process.poll() is None


def test_a_stopped_client_holds_nobody_for_long():
    prepare()
    with Watch("malloc", "--comm", "allocs-musl,allocs-static") as watch:
        os.kill(watch.process.pid, signal.SIGSTOP)
        os.waitpid(watch.process.pid, os.WUNTRACED)
        killed = start("allocs-musl")
        assert held(killed)
        stop(killed)
        began = time.monotonic()
        run("allocs-musl")
        assert time.monotonic() - began > 4
        assert not held(start("allocs-static"))
        os.kill(watch.process.pid, signal.SIGCONT)
    assert any("too slow to attach" in each for each in unseen(watch.result)), watch.result


def test_a_killed_client_lets_go():
    prepare()
    client = start("samptrace-ctl", "report", "malloc", "--comm", "allocs-static", "-d", "1h")
    until(lambda: status()["watch"])
    client.send_signal(signal.SIGSTOP)
    os.waitpid(client.pid, os.WUNTRACED)
    program = start("allocs-static")
    assert held(program)
    stop(client)
    assert program.wait() == 0
