# SPDX-License-Identifier: GPL-2.0
"""What the tests that need no guest are written with."""

import contextlib
import functools
import json
import os
import pathlib
import signal
import subprocess
import sys
import tempfile
import time
import traceback

ROOT = pathlib.Path(__file__).resolve().parents[2]
CTL = ROOT / "samptrace-ctl"
PATIENCE = 180
VIEWS = "locks", "mmap", "malloc", "switches", "syscalls", "funcs", "tracepoints"

# Each of make-example's awkward names, as printable text.
AWKWARD = [
    "say \"hi\", 'you'",
    "a;b; =1+1",
    r"two\x0alines\x0d",
    "</script><img src=x onerror=alert(1)><!--",
    "=SUM(1)",
    r"\x1b[2J\x1b]0;x\x07\xc2\x9b",
    r"half\xe6\x9c",
    r"half\xe6\x9c",
    "ends in 12",
    "1e5",
    "日本語",
]

directory = tempfile.TemporaryDirectory(prefix="samptrace-", ignore_cleanup_errors=True)
started = []


def scratch(name):
    return pathlib.Path(directory.name, name)


def run(*command, status=0, **options):
    options.setdefault("encoding", "utf-8")
    if "input" not in options:
        options["stdin"] = subprocess.DEVNULL
    result = subprocess.run([*map(str, command)], capture_output=True, timeout=PATIENCE, **options)
    assert result.returncode == status, result
    return result


def start(*command, **options):
    """In a process group of its own, which ends with the tests."""
    options = {"stdin": subprocess.DEVNULL, "stderr": subprocess.DEVNULL, **options}
    started.append(subprocess.Popen([*map(str, command)], start_new_session=True, **options))
    return started[-1]


def stop_all():
    for process in started:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def until(condition):
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.1)
    return result


def ctl(*words, **options):
    return run(CTL, *words, **options)


def as_json(*words):
    return json.loads(ctl(*words, "--json").stdout)


def refusal(*words):
    """The one line, with a cause and a cure, in which the client refuses."""
    result = ctl(*words, status=2)
    assert not result.stdout and result.stderr.count("\n") == 1 and "; " in result.stderr, result
    return result.stderr


@functools.cache
def tool(name):
    return subprocess.check_output([ROOT / "tests/host/fetch-tool", name], text=True).strip()


@functools.cache
def example(kind):
    """One of the recordings that make-example.c describes."""
    run(ROOT / "build/tests/make-example", kind, scratch(f"{kind}.data"))
    return scratch(f"{kind}.data")


def assert_plain(text):
    assert all(c == "\n" or c.isprintable() for c in text), repr(text)


def main(tests, prepare=lambda: None):
    """Runs each test_ function in a new folder, after @prepare."""
    topic, failed = pathlib.Path(sys.argv[0]).stem[5:], False
    if not __debug__:
        sys.exit(f"FAIL {topic}: PYTHONOPTIMIZE turns every check off")
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    try:
        for name, test in list(tests.items()):
            if not name.startswith("test_"):
                continue
            try:
                os.chdir(tempfile.mkdtemp(dir=directory.name))
                prepare()
                test()
                print(f"ok {topic}.{name[5:]}", flush=True)
            except Exception:
                print(f"FAIL {topic}.{name[5:]}\n{traceback.format_exc()[-3000:]}", flush=True)
                failed = True
    finally:
        stop_all()
        directory.cleanup()
    sys.exit(failed)
