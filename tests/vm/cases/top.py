# SPDX-License-Identifier: GPL-2.0
"""top on a real terminal, which tmux provides."""

import contextlib
import glob
import os
import re
import signal
import subprocess
import termios

from genl import Attr, Cmd, Link, attribute, u32
from harness import (
    Worker,
    blocked,
    ctl,
    fixture,
    fixture_row,
    load,
    load_fixture,
    rates,
    read,
    refusal,
    report,
    run,
    sleeper,
    start,
    status,
    until,
    write,
)

EXACT = "--probe mutex --rate 1 --interval 1h"
MUTEX = "fixture:fixture_mutex mutex"
COLOUR = re.compile(r"\x1b\[(\d+;)*[34][0-8][;m]")


class Terminal:
    """dash has job control and, unlike bash, repairs no terminal modes."""

    def __init__(self):
        tmux = "tmux", "-S", "socket", "-f", "/dev/null", "-u"
        self.server = start(*tmux, "-D")
        until(lambda: run(*tmux, "-N", "set", "-g", "status", "off", status=None).returncode == 0)
        # One client in control mode, since starting one for each command is slow in a guest.
        session = "new-session", "-f", "no-output", "env", "PS1=status $?>", "dash", "-i"
        self.client = start(*tmux, "-N", "-C", *session, stdin=subprocess.PIPE)
        self.reply()
        self.resize(80, 24)
        self.sees("status 0>")
        self.tty = self.ask("#{pane_tty}").strip()
        self.found = self.state()

    def reply(self):
        text = ""
        for line in self.client.stdout:
            assert not line.startswith("%error "), text
            if line.startswith("%end "):
                return text
            text = "" if line.startswith("%begin ") else text + line
        raise AssertionError("tmux has gone")

    def tmux(self, *words):
        print(*[f"'{word}'" for word in words], file=self.client.stdin, flush=True)
        return self.reply()

    def ask(self, question):
        return self.tmux("display-message", "-p", question)

    def resize(self, width, height):
        self.tmux("resize-window", "-x", width, "-y", height)

    def state(self):
        descriptor = os.open(self.tty, os.O_RDONLY | os.O_NOCTTY)
        modes = termios.tcgetattr(descriptor)
        os.close(descriptor)
        return modes, self.ask("#{alternate_on} #{cursor_flag} #{keypad_cursor_flag}")

    def press(self, *keys):
        self.tmux("send-keys", *keys)

    def sees(self, *patterns):
        """Waits for a screen, its spaces squeezed, that has all of them."""

        def is_there():
            self.screen = re.sub(" +", " ", self.tmux("capture-pane", "-p"))
            return all(re.search(pattern, self.screen, re.MULTILINE) for pattern in patterns)

        try:
            until(is_there)
        except AssertionError as failure:
            raise AssertionError(f"{patterns} is not on:\n{self.screen}") from failure

    def top(self, words, program="samptrace-ctl"):
        self.press(f"{program} top {words}", "Enter")
        self.sees("now 1 in")
        self.pid = status()["watch"][0]["pid"]

    def is_back(self, exit_status=0):
        self.sees(rf"status {exit_status}>\s*\Z")
        assert self.state() == self.found

    def has_colour(self):
        return bool(COLOUR.search(self.tmux("capture-pane", "-p", "-e")))


def begin():
    load()
    load_fixture()
    return Terminal()


def process_state(pid):
    return read(f"/proc/{pid}/stat").rsplit(")", 1)[1].split()[0]


def test_rows_callers_and_stacks_of_known_locks():
    terminal = begin()
    terminal.resize(130, 24)
    terminal.top(f"{EXACT} --probe rwsem -L fixture_mutex,fixture_rwsem")
    until(terminal.has_colour)
    fixture("pairs", "mutex", 1234)
    fixture("pairs", "rwsem:W", 2000)
    with blocked("mutex"):
        waiter = sleeper("mutex", comm="patient")
        terminal.sees(
            rf"^1 still waiting; .* patient \({waiter.native_id}\) for fixture:fixture_mutex"
        )
    waiter.finish()
    rwsem = "fixture:fixture_rwsem rwsem:W 2,000 "
    terminal.sees(f"TOTAL WAIT.*\n{MUTEX} 1,236 (1,235 )?1 .*\n{rwsem}", "nothing lost")
    terminal.press("s")
    terminal.sees("^saved the last ")
    saved = report("locks", "-i", *glob.glob("top-*.data"))
    assert fixture_row(saved["locks"], "mutex")["acquisitions"] == 1236, saved
    assert saved["kernel"] == os.uname().release and not saved["warnings"], saved
    terminal.press("Home")
    terminal.sees(r"\A(?![\s\S]*still waiting)[\s\S]*q quit")

    terminal.press("Enter")
    terminal.sees("^LOCK fixture:fixture_mutex", "^fixture_take_once 1 ", "^fixture_pairs 1,234 ")
    terminal.press("Enter")
    terminal.sees("^THE STACK.*\n fixture_take_once\n fixture_contend\n fixture_write\n")
    terminal.press("BSpace", "BSpace", *["Left"] * 5)
    terminal.sees(f"^{rwsem}.*\n{MUTEX}")
    terminal.press("/mutex", "Enter")
    terminal.sees(f"^/mutex row 1 of 1.*\n.*\n{MUTEX}.*\n\n")
    terminal.press("Escape")
    terminal.sees(rwsem)

    for width, height, pattern in (
        (160, 40, "TOP CALLER"),
        (12, 2, r"\A.*\nlast.*\n\Z"),
        (80, 24, "cols"),
    ):
        terminal.resize(width, height)
        terminal.sees(pattern)
    terminal.press("?")
    terminal.sees("^Keys", "where it ends")
    terminal.press("q", "q")
    terminal.is_back()


def test_rate_views_and_pause():
    terminal = begin()
    ctl("set-rate", 500, "mutex")
    terminal.top(f"--probe mutex --interval 1h --pid {os.getpid()}")
    terminal.sees("now 1 in 500$")
    terminal.press("r1", "Enter")
    terminal.sees("now 1 in 1$", "1 in 1 to 1 in 500")
    assert rates() == {"mutex": 1}
    terminal.press("z/fixture", "Enter")
    terminal.sees("CPUs, 1 in 1, ", "^/fixture")
    fixture("pairs", "mutex", 77)
    terminal.sees(f"^{MUTEX} 77 ")

    terminal.press("p")
    until(lambda: not status()["watch"])
    assert rates() == {"mutex": 500}
    fixture("pairs", "mutex", 5)
    terminal.press("Enter")
    terminal.sees("PAUSED", "^fixture_pairs 77 ")
    with contextlib.ExitStack() as stack:
        request = (
            u32(Attr.PROBES, 1 << 2)
            + u32(Attr.BUFFER_SIZE, 512 << 10)
            + attribute(Attr.OWN_DIRECTORY)
        )
        for _ in range(8):
            assert stack.enter_context(Link()).ask(Cmd.WATCH, request) == (0, [])
        terminal.press("p")
        terminal.sees("PAUSED", "watches are taken")

    terminal.press("5p/getppid", "Enter")
    terminal.sees("now 1 in 1$", "SYSCALL")
    assert rates() == {"mutex": 1, "syscall": 1}
    for _ in range(321):
        os.getppid()
    terminal.sees(f"^ ?{os.getpid()} python3 getppid 321 ")
    terminal.press("6fixture_write", "Enter")
    terminal.sees("now 1 in 1$", "FUNCTION")
    for _ in range(3):
        fixture("pairs")
    terminal.sees("^fixture_write proc_reg_write 3 3$")
    terminal.press("7task_rename", "Enter")
    terminal.sees("now 1 in 1$", "^task:task_rename 0 0")
    terminal.press("barg:comm", "Enter")
    terminal.sees("now 1 in 1$", "^COMM")
    until(lambda: any(row["captures"] for row in status()["targets"]))
    write("/proc/self/comm", "python3")
    terminal.sees("^python3 1 1")
    terminal.press("q")
    terminal.is_back()
    assert rates() == {"mutex": 500}


def test_suspension_and_every_ending_put_everything_back():
    terminal = begin()
    ctl("set-rate", 500, "mutex")
    words = "--probe mutex --rate 64"
    terminal.top(words)
    running = terminal.state()
    assert running != terminal.found
    terminal.press("C-z")
    terminal.is_back(148)
    terminal.press("bg", "Enter")
    terminal.is_back()
    until(lambda: process_state(terminal.pid) == "T")
    assert rates() == {"mutex": 500} and terminal.state() == terminal.found

    terminal.press("fg", "Enter")
    until(lambda: rates() == {"mutex": 64})
    terminal.sees("now 1 in 64$", "row 1 of")
    assert terminal.state() == running
    terminal.press("C-c")
    terminal.is_back()
    assert rates() == {"mutex": 500}

    for number, exit_status in (signal.SIGTERM, 0), (signal.SIGHUP, 0), (signal.SIGUSR1, 138):
        terminal.top(words)
        os.kill(terminal.pid, number)
        terminal.is_back(exit_status)
        assert rates() == {"mutex": 500}

    terminal.press("samptrace-ctl top --probe mutex -d 1ms && echo ended", "Enter")
    terminal.sees("^ended")
    terminal.is_back()

    # As a shell's kill does to a stopped job.
    terminal.top(words)
    terminal.press("C-z")
    terminal.is_back(148)
    os.kill(terminal.pid, signal.SIGTERM)
    os.kill(terminal.pid, signal.SIGCONT)
    until(lambda: not os.path.exists(f"/proc/{terminal.pid}/fd/0"))

    # With no SIGHUP to say so, it finds out by itself that the terminal has gone.
    terminal.top(words, "env --ignore-signal=HUP samptrace-ctl")
    terminal.server.kill()
    until(lambda: rates() == {"mutex": 500})


def take_lock_as(names, count):
    def take():
        comm = os.open("/proc/thread-self/comm", os.O_WRONLY)
        lock = os.open("/proc/fixture", os.O_WRONLY)
        for name in names:
            os.write(comm, name)
            os.write(lock, b"pairs mutex %d 0 0" % count)
        os.close(comm)
        os.close(lock)

    Worker(take).finish()


def test_names_do_not_pile_up_and_stay_text_without_colour():
    terminal = begin()
    terminal.resize(130, 24)
    words = f"{EXACT} -t -L fixture_mutex --pid {os.getpid()}"
    terminal.top(words, "NO_COLOR=1 samptrace-ctl-cramped")
    # Each takes some 280 bytes, and this client has room for 1 MiB.
    take_lock_as([b"name%d" % number for number in range(5000)], 1)
    terminal.sees("started afresh", "now 1 in 1$")

    names = {
        b"\x1b[2J\x1b[31mred": r"\x1b[2J\x1b[31mred",
        b"two\nlines": r"two\x0alines",
        b"half\xe6\x97": r"half\xe6\x97",
        "日本".encode(): "日本",
    }
    for name in names:
        take_lock_as([name], 9)
    terminal.sees(*[f" {re.escape(shown)} 9 " for shown in names.values()])
    assert not terminal.has_colour()


def test_refusals():
    assert "needs a terminal" in refusal("top", status=2)
    assert "runs no command" in refusal("top", "--", "true", status=2)
    assert "top has no --worst" in refusal("top", "--worst", 3, status=2)
    terminal = Terminal()
    for command, exit_status, words in (
        ("samptrace-ctl top >file", 2, "needs a terminal"),
        ("TERM=dumb samptrace-ctl top", 1, "type 'dumb'"),
        ("TERM=absent samptrace-ctl top", 1, "type 'absent'"),
        ("samptrace-ctl top", 1, "not loaded"),
    ):
        terminal.press(command, "Enter")
        terminal.sees(words)
        terminal.is_back(exit_status)
