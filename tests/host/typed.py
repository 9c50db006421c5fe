# SPDX-License-Identifier: GPL-2.0
"""What the tests of the real client's input are written with. None of them reaches the module."""

import json
import pathlib
import re
import resource
import subprocess

import crafting
import hosting

CLIENT = pathlib.Path(__file__).resolve().parents[2] / "samptrace-ctl"
MIB = 1 << 20
SAMPLE = crafting.pack(crafting.sample_chunks())

# The slowest test takes 3 s of it. Unlike a clock, it does not run while others have the CPU.
CPU_SECONDS = 30


def ctl(*words, memory=128 * MIB, **options):
    def limit():
        resource.setrlimit(resource.RLIMIT_AS, (memory, memory))
        resource.setrlimit(resource.RLIMIT_CPU, (CPU_SECONDS, CPU_SECONDS))
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))

    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options}
    if "stdin" not in options:
        options.setdefault("input", b"")
    return subprocess.run([CLIENT, *words], preexec_fn=limit, **options)


def output(*words, **options):
    result = ctl(*words, **options)
    assert result.returncode == 0, result
    return result.stdout.decode()


def report(*words, **options):
    return json.loads(output("report", "-i", "sample", "--json", *words, **options))


def views():
    """The keys of each, as --help lists them, without the arguments."""
    listed = re.search(r"^Views.*?\n(.*?)\n\n", output("report", "--help"), re.M | re.S)[1]
    lines = (re.findall(r"[\w:]+", line) for line in re.split(r"\n(?=  \w)", listed))
    return {view: [key for key in keys if ":" not in key] for view, *keys in lines}


def refuses(words, cause, status=2, **options):
    """With one line, which has the cause and then a cure."""
    result = ctl(*words, **options)
    message = result.stderr.decode()
    assert result.returncode == status and not result.stdout, result
    assert message.count("\n") == 1 and "; " in message and cause in message, (cause, result)
    return message


def main(tests):
    """Each test's folder has the recording 'sample'."""
    hosting.main(tests, lambda: pathlib.Path("sample").write_bytes(SAMPLE))
