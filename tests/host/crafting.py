# SPDX-License-Identifier: GPL-2.0
"""Recordings made from docs/recording-format.md, without the client's writer."""

import functools
import json
import struct

import xxhash
import zstandard

CHECKPOINT, STRINGS, FRAMES, STACKS, TASKS, EVENTS, END = range(1, 8)
EVENT_FIELDS = (
    "kind subtype time duration address size old_address old_size space flags cpu weight "
    "stack_weight error task name caller stack other_task other_caller syscall spun arguments"
).split()
SECOND = 10**9


def sealed(header):
    return header + struct.pack("<Q", xxhash.xxh64_intdigest(header))


@functools.lru_cache(maxsize=4)
def compress(payload):
    return zstandard.compress(payload, 1)


def pack(chunks):
    """A chunk is (type, payload), or (type, stored data, the size that it claims)."""
    parts, checksum = [sealed(b"\x89SAMPTRC\r\n\x1a\n\1\0\0\0")], 0
    for sequence, (kind, data, *claim) in enumerate(chunks):
        stored, size = (data, claim[0]) if claim else (compress(data), len(data))
        checksum = xxhash.xxh64_intdigest(stored, checksum)
        parts += sealed(struct.pack("<4IQ", kind, sequence, len(stored), size, checksum)), stored
    return b"".join(parts)


def checkpoint(rate=128, **members):
    probes = [{"id": probe, "min_rate": rate, "max_rate": rate} for probe in (*range(10), 11)]
    run = {"host": "here", "duration_ns": 180 * SECOND, "cpus": 4, "probes": probes, **members}
    return CHECKPOINT, json.dumps(run).encode()


def column(number, values):
    """One number stands for every row, and a range is stored as steps."""
    if isinstance(values, int):
        return struct.pack("<HBBQ", number, 0, 0, values)
    if isinstance(values, range):
        base = (values.start - values.step) % 2**64
        cell = struct.pack("<H", 2 * values.step)
        return struct.pack("<HBBQ", number, len(cell), 1, base) + cell * len(values)
    width = (max(values).bit_length() + 7) // 8
    cells = b"".join(value.to_bytes(width, "little") for value in values)
    return struct.pack("<HBBQ", number, width, 0, 0) + cells


def table(rows, columns):
    return struct.pack("<I", rows) + b"".join(column(*each) for each in sorted(columns.items()))


def events(rows, **fields):
    return EVENTS, table(rows, {EVENT_FIELDS.index(name) + 1: fields[name] for name in fields})


def sample_chunks():
    """A few events of every kind, over three minutes."""
    strings = b"alpha\0b.c\0f.isra.0\0libx.so.1+0x10\0a\0b\0/a\0\x1b[2J\xff\0x@f.cold\0"
    strings += b"a=s0:b=t1:x\0a=u3:ONEb=?0:\0"
    common = {
        "time": [SECOND // 4, 3 * SECOND // 4, 5 * SECOND, 150 * SECOND],
        "duration": [1000, 20000, 300000, 200000000],
        "cpu": [0, 1, 2, 3],
        "task": [1, 2, 3, 1],
        "caller": [1, 2, 3, 0],
        "stack": [1, 2, 0, 1],
        "stack_weight": [128, 1, 0, 128],
    }
    sampled = {**common, "weight": [128, 128, 128, 1]}
    lock = {"subtype": [3, 3, 0, 4], "name": [1, 1, 2, 9], "address": [16, 16, 32, 1 << 63]}
    other = {"other_task": [2, 1, 0, 3], "other_caller": [2, 1, 0, 3], "flags": [0, 1, 2, 4]}
    mapping = {
        "subtype": [0, 2, 1, 3],
        "address": [0x10000, 0x40000, 0, 0x90000],
        "size": [0x4000, 0x8000, 0, 0x1000],
        "old_address": [0, 0x11000, 0x41000, 0],
        "old_size": [0, 0x2000, 0x1000, 0],
        "flags": [1, 0, 0, 2],
    }
    arguments = [["a", 4096, "knw"], ["b", 0, "k"]]
    target = {"name": "alpha", "probe": 11, "max_rate": 128, "arguments": arguments}
    later = {6: [0, 1, 0], 7: [0, 5, 0], 8: [0, 0, 1], 9: [0, 16, 32]}
    return [
        checkpoint(
            targets=[target],
            warnings=["a warning"],
            scope="only -- true",
            sample_stacks=True,
            missed=1,
        ),
        (STRINGS, strings),
        (FRAMES, table(3, {1: [3, 4, 8], 2: [0, 4, 8], 3: [1, 0, 8], 4: 7, 5: [1, 4, 2], **later})),
        (STACKS, struct.pack("<5I", 2, 1, 2, 1, 3)),
        (TASKS, table(3, {1: [1, 2, 0], 2: [1, 2, 0], 3: [5, 6, 8], 4: [5, 6, 8], 5: 7})),
        events(4, kind=1, **sampled, **lock),
        events(4, kind=2, weight=1, size=[0, 5, 0, 0], **common, **lock, **other),
        events(4, kind=[8, 3, 7, 7], **sampled, **lock, **other),
        events(4, kind=4, space=1, error=[0, 0, 0, 12], **sampled, **mapping),
        events(2, kind=[5, 9], space=1, task=1, duration=SECOND, time=151 * SECOND),
        events(4, kind=6, subtype=[0, 1, 2, 5], size=[8, 100, 4096, 1 << 20], **sampled),
        events(4, kind=10, subtype=[1, 3, 9, 10], syscall=5, name=[0, 0, 1, 0], **sampled, **other),
        events(4, kind=[11, 11, 12, 12], syscall=5, name=3, error=[0, 2, 0, 0], **sampled),
        events(
            4, kind=13, name=1, arguments=[10, 11, 10, 0], address=[7, 1, 2**64 - 2, 0], **sampled
        ),
        (END, b""),
    ]
