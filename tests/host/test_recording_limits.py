#!/usr/bin/python3 -B
# SPDX-License-Identifier: GPL-2.0
"""
A recording at a limit of docs/recording-format.md is read, and one past it is refused.
The client has 128 MiB of address space unless a test says otherwise, and a limit on CPU time.
"""

import json
import pathlib
import re
import struct

import zstandard

from crafting import CHECKPOINT, END, EVENTS, FRAMES, STACKS, STRINGS, TASKS
from crafting import checkpoint, events, pack, table
from typed import MIB, ctl, main, output, refuses

UNKNOWN = 1000
ROWS = 65536


def recording(chunks):
    pathlib.Path("file").write_bytes(pack([checkpoint(), *chunks, (END, b"")]))
    return "report", "-i", "file"


def refused(chunks, cause, **options):
    """Returns the offset of the chunk that was refused."""
    return int(re.search(r"at byte (\d+)", refuses(recording(chunks), cause, 1, **options))[1])


def zeros(size, window_log=20):
    """A zstd frame that does not state its size, made of blocks that repeat one byte."""
    block = (128 << 10) << 3 | 2
    blocks = struct.pack("<I", block) * (size // (128 << 10) - 1) + struct.pack("<I", block | 1)
    return b"\x28\xb5\x2f\xfd\0" + bytes([(window_log - 10) << 3]) + blocks


def test_each_limit_of_a_chunk():
    for make, limit, cause in [
        (lambda size: (UNKNOWN, bytes(size)), 4 * MIB, "a chunk is larger"),
        (lambda size: (CHECKPOINT, b"{".ljust(size - 1) + b"}"), 256 << 10, "checkpoint is larger"),
        (lambda count: checkpoint(warnings=["w"] * count), 256, "too many"),
        (lambda rows: events(rows, kind=1), ROWS, "more rows"),
        (lambda rows: (FRAMES, table(rows, {})), ROWS, "more rows"),
        (lambda size: (STRINGS, b"x" * size + b"\0"), 65535, "a string is longer"),
        (lambda depth: (STACKS, struct.pack("<I", depth) + bytes(4 * depth)), 4096, "is deeper"),
    ]:
        output(*recording([make(limit)]))
        refused([make(limit + 1)], cause)
    refused([(UNKNOWN, bytes(4 * MIB + (64 << 10) + 1), 0)], "a chunk is larger")


def test_huge_claims():
    refused([(STRINGS, zeros(MIB), 2**32 - 1)], "a chunk is larger")
    refused([events(2**32 - 1, kind=1)], "more rows")
    refused([(STACKS, b"\xff" * 8)], "runs past")
    refused([(CHECKPOINT, b"[" * (256 << 10))], "not a JSON object")


def test_a_frame_that_holds_more_than_its_chunk_says():
    assert zstandard.decompress(zeros(MIB), MIB) == bytes(MIB)
    refused([(UNKNOWN, zeros(100 << 30), 4 * MIB)], "does not decompress")
    refused([(UNKNOWN, zeros(4 * MIB) * 20000, 4 * MIB)], "does not decompress")


def test_a_frame_that_asks_for_a_huge_window():
    output(*recording([(UNKNOWN, zeros(MIB, window_log=31), MIB)]))
    refused([(UNKNOWN, zeros(MIB, window_log=41), MIB)], "does not decompress")


def test_many_chunks_that_are_each_within_the_limits():
    """Reading any of these to its end would take from seconds to many minutes."""
    for chunk in [
        (UNKNOWN, bytes(4 * MIB)),
        (CHECKPOINT, b'{"new":[' + b"0," * 50000 + b"0]}"),
        events(ROWS, kind=1, weight=1),
        (EVENTS, events(ROWS, kind=1)[1] + struct.pack("<HBBQ", 100, 60, 0, 0) + bytes(60 * ROWS)),
    ]:
        assert refused([chunk] * 50000, "unpack to more than the format allows") < 100000


def test_too_many_names():
    """All are distinct, which is what takes memory."""
    chunks = [(TASKS, table(ROWS, {1: 1 + pid, 2: range(ROWS)})) for pid in range(2000)]
    offset = refused(chunks, "more names than", memory=512 * MIB)
    assert offset == len(pack([checkpoint(), *chunks[:64]]))
    refused([(STRINGS, bytes(4 * MIB))] * 2000, "more names than")


def test_too_many_bytes_of_names():
    def strings(first):
        texts = (b"%d" % number for number in range(first, first + 64))
        return STRINGS, b"".join(text.ljust(65535) + b"\0" for text in texts)

    offset = refused(map(strings, range(0, 64 * 66, 64)), "take more bytes", memory=384 * MIB)
    assert offset < MIB
    refused([(STACKS, (struct.pack("<I", 4095) + bytes(4 * 4095)) * 256)] * 2000, "take more bytes")


def test_a_timeline_to_the_end_of_time():
    words = recording([checkpoint(duration_ns=2**64 - 1)])
    rows = json.loads(output(*words, "funcs", "--interval", "100d", "--json"))["funcs_timeline"]
    assert len(rows) == 2**64 // (100 * 86400 * 10**9), len(rows)


def test_more_rows_than_memory():
    for options, fields in [
        (["--by", "cpu"], lambda part: dict(kind=12, cpu=range(part << 16, part + 1 << 16))),
        (["--json"], lambda part: dict(kind=3)),
        ([], lambda part: dict(kind=4, space=1 + part, address=range(ROWS), size=1)),
    ]:
        words = recording(events(ROWS, weight=1, **fields(part)) for part in range(100))
        for memory in 64, 99, 128:
            result = ctl(*words, *options, memory=memory * MIB)
            assert result.returncode == 1 and not result.stdout, result
            assert b"samptrace-ctl: out of memory; " in result.stderr, result


if __name__ == "__main__":
    main(globals())
