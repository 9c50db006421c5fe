# SPDX-License-Identifier: GPL-2.0
"""The commands of the README and the guide, as a reader would type them.

Each must succeed, and print the headings that its page shows.
"""

import contextlib
import mmap
import os
import re
import shlex
import shutil
import signal
import time

import pages
from harness import (
    BUILD,
    NOBODY,
    PAGE,
    PATIENCE,
    Worker,
    blocked,
    finish,
    is_watching,
    load,
    load_fixture,
    read,
    redis_server,
    run,
    sleeper,
    start,
    until,
    write,
)

# What the pages leave to the reader, what a guest lacks, and what would take too long.
STAND_INS = {
    r"\bCMD\b": "/bin/ls",
    r"\bPID\b|(?<=--pid )800": str(os.getpid()),
    r"\bDIR\b": "stalls",
    r"(?<= -d )\d+": "1h",  # until Ctrl-C, which comes once there has been something to see
    r"(?<= -n )3000": "100",
    r"pgbench --time=10": "./pgbench 0.1",
}
# A part of a command, and why it is not run.
NOT_RUN = {}

# What goes on meanwhile, by a part of the command. Without it a table would have no rows.
SCENES = {}


def scene(*parts):
    def register(function):
        SCENES.update(dict.fromkeys(parts, contextlib.contextmanager(function)))

    return register


def redis(*words, socket="s", status=0):
    return run("redis-cli", "-s", socket, *words, status=status).stdout


def wait_for_redis(socket):
    until(lambda: os.path.exists(socket) and redis("ping", socket=socket, status=None) == "PONG\n")


@scene("locks --top 3", "--type mutex --top 1")
def a_wait_that_has_ended_and_one_that_goes_on():
    with blocked("mutex"):
        first = sleeper("mutex")
    first.finish()
    with blocked("mutex"):
        second = sleeper("mutex")
        time.sleep(0.1)  # a table leaves out younger waits
        yield
    second.finish()


@scene("--lock rq_lock", "-o wall.data")
def requests():
    run("redis-benchmark", "-s", "s", "-t", "set", "-n", 1000, "-c", 1, "-q")
    yield


@scene("--lock mmap_lock")
def threads_that_map_and_a_reader_of_their_maps():
    def churn():
        for _ in range(1500):
            mmap.mmap(-1, PAGE).close()

    reader = start("mapper", "read-maps", os.getpid())
    finish([Worker(churn), Worker(churn)])
    reader.kill()
    yield


@scene("redis.conf")
def a_list_that_grows():
    wait_for_redis("grows")
    redis("eval", "for i=1,500 do redis.call('rpush',0,('j'):rep(9000)) end", 0, socket="grows")
    redis("shutdown", socket="grows")
    yield


@scene("kmalloc --top")
def a_leak_in_a_module():
    run("insmod", f"{BUILD}/leaker.ko")
    write("/sys/module/leaker/parameters/rounds", 3000)
    yield


@scene("-o new.data")
def a_sync_for_each_request():
    redis("config", "set", "appendfsync", "always")
    yield


@scene("kfree_skb")
def dropped_packets():
    run("eventful", "drops", 20)
    yield


@scene("rtnl_mutex", "rtnetlink_rcv_msg")
def a_change_of_a_link():
    run("ip", "link", "set", "lo", "up")
    yield


def headings(text):
    """The lines that have only capitals in several columns, as lists."""
    rows = (re.split("  +", line.strip()) for line in text.splitlines())
    return [row for row in rows if len(row) > 1 and re.fullmatch("[A-Z][^a-z]*", " ".join(row))]


def is_within(shown, printed):
    """A terminal may have had no room for some columns."""
    rest = iter(printed)
    return all(title in rest for title in shown)


def perform(line, words, path):
    """Returns what it has printed. A watch or a server begins before its scene."""
    needs_ctrl_c = "--" not in words and {"-d", "top", "record"} & set(words)
    meanwhile = next((SCENES[part] for part in SCENES if part in line), contextlib.nullcontext)
    options = {"env": os.environ | {"PATH": path, "TERM": "xterm"}}
    with contextlib.ExitStack() as stack:
        if "top" in words:
            _, terminal = (stack.enter_context(open(end, "rb")) for end in os.openpty())
            options.update(stdin=terminal, stdout=terminal)
        process = start(*words, **options) if needs_ctrl_c or "redis.conf" in words else None
        if needs_ctrl_c:
            until(lambda: is_watching(process))
        stack.enter_context(meanwhile())
        process = process or start(*words, **options)
        if needs_ctrl_c:
            process.send_signal(signal.SIGINT)
        output, errors = process.communicate(timeout=PATIENCE)
    assert process.returncode == 0, (line, process.returncode, errors)
    return output or ""


def follow(page, path, as_typed=list):
    """Yields each command once it has passed."""
    commands = pages.commands(page)
    mentions = re.findall(r"(?:samptrace-ctl|insmod|rmmod) ", read(pages.ROOT / page))
    assert len(commands) == len(mentions), "a command is in a form that is not recognized"
    assert any(headings(command.output) for command in commands), commands
    for line, shown in commands:
        if any(part in line for part in NOT_RUN):
            continue
        typed = line
        for pattern, stand_in in STAND_INS.items():
            typed = re.sub(pattern, stand_in, typed)
        output = perform(line, as_typed(shlex.split(typed, comments=True)), path)
        for heading in headings(shown):
            assert any(is_within(heading, each) for each in headings(output)), (heading, output)
        yield line


def test_the_readme_after_a_plain_make():
    """Nothing is installed, and only sudo gives root."""
    os.chmod(".", 0o777)
    os.symlink(shutil.which("samptrace-ctl"), "samptrace-ctl")
    os.symlink(f"{BUILD}/samptrace.ko", "samptrace.ko")
    load_fixture()
    for line in follow(
        "README.md",
        "/usr/sbin:/usr/bin:/sbin:/bin",
        lambda words: words[1:] if words[0] == "sudo" else [*NOBODY, *words],
    ):
        if "-o old.data" in line:
            shutil.copy("old.data", "new.data")
    assert not os.path.exists("/sys/module/samptrace")


def test_the_guide():
    load()
    load_fixture()
    os.symlink("/bin/sleep", "pgbench")
    write("redis.conf", "port 0\nunixsocket grows\nsave ''\n")
    start(redis_server(), "--port", 0, "--unixsocket", "s", "--save", "", "--appendonly", "yes")
    wait_for_redis("s")
    assert list(follow("docs/guide.md", f"{os.environ['PATH']}:."))
