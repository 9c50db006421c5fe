#!/usr/bin/python3 -B
# SPDX-License-Identifier: GPL-2.0
"""usage: seeds.py FOLDER

Writes the fuzzers' first inputs and their dictionaries.
"""

import itertools
import pathlib
import random
import re
import shlex
import struct
import subprocess
import sys

ROOT = pathlib.Path(__file__).resolve().parents[2]
sys.path.append(str(ROOT / "tests/host"))

import crafting  # noqa: E402

AS_STORED, AS_IS = 0x40, 0x80
ANY_VIEW = 6
EDGES = [0, 1], [1, 2**63], [0, 1, 2**31, 2**64 - 4096, 2**64 - 1], [2**64 - 1]
COMMANDS = "report", "diff", "set-rate", "status"
LINES = [
    "report -i a",
    "report locks -i a b --by lock,thread --sort wait --top 3 --wide --worst 2 --histogram",
    "report mmap -i a --json --interval 1m30s --from 0.5 --to 2m",
    "report -i a --pid '1, 2' --tid 1 --comm a --cgroup /a --cpu 0-3,8 --format table",
    "report -i a -Y MUTEX,rwsem:W -L 'b.*,0x10' -S f -tl",
    "report -i a --only 'caller=f(a<b, c*>, d),…g…' --not comm='k*,\\x1b' --only arg:a!=1 -o x.csv",
    "report -d 10s --rate 1/128 --probe lock,func:vfs_read --buffer 1M --user-stack 16k",
    "report --probe tracepoint:a:b@8 --by arg:a.b[1] --sum c --arg d --where arg:e>=0x10 --latency",
    "report syscalls -a --stacks -o out -- true",
    "diff locks a b --metric wait,contended --check --threshold 2.5% --totals",
    "diff --old a b --new c d --by stack --same-build --json",
    "set-rate 1k mutex 'rwsem, mmap'",
    "set-rate 1 in 128",
    "set-rate off func:a",
    "status --json",
]


def bare(chunks):
    return b"".join(struct.pack("<BH", kind, len(data)) + data for kind, data in chunks)


def extreme_chunks(edges):
    """Events of every kind, whose numbers are drawn from @edges. Mutation is slow to reach them."""
    chance = random.Random(1)
    rows = 36

    def draw(names, bits):
        return {
            name: [edge % 2**bits for edge in chance.choices(edges, k=rows)] for name in names
        }

    wide = draw("time duration address size old_address old_size".split(), 64)
    narrow = draw("flags cpu weight stack_weight error".split(), 32)
    kinds = [1 + row % 12 for row in range(rows)]
    return [
        crafting.events(rows, kind=kinds, task=1, name=1, caller=1, stack=1, **wide, **narrow),
        crafting.checkpoint(
            edges[-1] % 2**32, duration_ns=edges[-1], dropped=edges[-1], missed=1
        ),
    ]


def recording_seeds():
    chunks = crafting.sample_chunks()
    names = [chunk for chunk in chunks if chunk[0] < crafting.EVENTS]
    questions = re.findall(
        r'^\t"(?:report|diff) ', (ROOT / "tests/fuzz/recording.c").read_text(), re.M
    )
    for question in range(len(questions)):
        for view, edges in itertools.product([question % ANY_VIEW, ANY_VIEW], EDGES):
            yield bytes([view, question]) + bare(names + extreme_chunks(edges))
        for view in range(ANY_VIEW + 1):
            yield bytes([view, question]) + bare(chunks)
    # Small inputs run faster, and a change to one is more likely to matter.
    for chunk in chunks[len(names) : -1]:
        yield bytes([ANY_VIEW, 3]) + bare(names + [chunk, chunk])
    yield b"\6\0" + bare([(AS_IS, crafting.pack(names))])
    yield b"\6\0" + bare([(AS_STORED | crafting.CHECKPOINT, b"\2" + crafting.compress(b"{}"))])


def recording_words():
    for bits in 31, 32, 53, 63, 64:
        yield struct.pack("<Q", 2**bits - 1)
        yield str(2**bits - 1).encode()
    for number in range(1, len(crafting.EVENT_FIELDS) + 2):
        yield crafting.column(number, 1)
        yield crafting.column(number, 2**64 - 1)
    for key in "kernel release started produced records dropped missed".split():
        yield f'"{key}": 1, '.encode()


def option_words():
    """From the help, so that new options are tried without being listed here."""
    for command in COMMANDS:
        text = subprocess.check_output([ROOT / "samptrace-ctl", command, "--help"])
        yield from (b"\0" + word + b"\0" for word in re.findall(rb"(?<= )--?[a-zA-Z][\w-]*", text))
        yield from re.findall(rb"(?<=[ |])[a-z_]{3,}(?=,|  )", text)
    yield from (word.encode() for word in "ms us min h d k M 1/ 1: , . - * [ \u00a0".split(" "))


def write(folder, name, seeds, words):
    (folder / f"{name}-seeds").mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(seeds):
        (folder / f"{name}-seeds" / str(number)).write_bytes(seed)
    escaped = ("".join(f"\\x{byte:02x}" for byte in word) for word in sorted(set(words)))
    (folder / f"{name}.dict").write_text("".join(f'"{word}"\n' for word in escaped))


def main(folder):
    lines = ("\0".join(shlex.split(line)).encode() for line in LINES)
    write(folder, "recording", recording_seeds(), recording_words())
    write(folder, "options", lines, option_words())
    (folder / "sample.samptrace").write_bytes(crafting.pack(crafting.sample_chunks()))


if __name__ == "__main__":
    main(pathlib.Path(sys.argv[1]))
