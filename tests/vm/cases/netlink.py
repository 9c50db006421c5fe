# SPDX-License-Identifier: GPL-2.0
"""Malformed requests get the right error, and change nothing. SAMPTRACE_SEED varies the batch."""

import contextlib
import mmap
import os
import random
import struct
from errno import E2BIG, EAGAIN, EBADF, EBUSY, EINVAL, EIO, ENOENT, EOPNOTSUPP, ERANGE, ESRCH

from genl import DUMP, NESTED, AllocatorAttr, Attr, Cmd, Link, ProbeAttr
from genl import attribute, attributes, u32, u64
from harness import PAGE, SYS, case, is_pinned, load, read, run, until

MMAP, MALLOC, FUNC, FAULT, KMALLOC = 1 << 4, 1 << 5, 1 << 9, 1 << 14, 1 << 15
DUMPS = Cmd.GET_TOTALS, Cmd.GET_CGROUP_TOTALS, Cmd.GET_WAITS, Cmd.GET_TARGETS
COMMANDS = [command for command in Cmd if command not in (Cmd.UNSPEC, Cmd.MAPPED)]
FILTERS = {Attr.FILTER_PIDS: 4, Attr.FILTER_TIDS: 4, Attr.FILTER_COMMS: 16, Attr.FILTER_CGROUPS: 8}
RATE = u32(Attr.RATE, 8)


def function(name):
    return attribute(Attr.FUNCTION, name + b"\0")


def watch(probes=MMAP):
    return u32(Attr.PROBES, probes) + u32(Attr.BUFFER_SIZE, 512 << 10)


def allocator(*members):
    return attribute(Attr.ALLOCATOR | NESTED, b"".join(members))


def allocator_in(descriptor, offset=0):
    return allocator(
        u32(AllocatorAttr.FD, descriptor),
        u64(AllocatorAttr.OFFSET, offset),
        u32(AllocatorAttr.FUNCTION, 0),
    )


# With these alone, each command would be carried out.
VALID = {command: b"" for command in COMMANDS} | {
    Cmd.SET_RATE: RATE + u32(Attr.PROBES, MMAP),
    Cmd.WATCH: watch(),
    Cmd.GET_SYMBOL: u64(Attr.ADDRESS, 0),
    Cmd.GET_CACHE: u32(Attr.CACHE, 0),
    Cmd.TAKE_LOCK: u32(Attr.LOCK_TYPE, 0) + u32(Attr.COUNT, 1),
}

# What SET_RATE and WATCH both refuse, whatever else they are given.
BAD_SETTINGS = [
    (u32(Attr.RATE, 1000001), ERANGE),
    (u32(Attr.RATE, 2**31), ERANGE),
    (u32(Attr.RATE, 2**32 - 1), ERANGE),
    (u32(Attr.RATE | NESTED, 8), EINVAL),
    (u32(Attr.PROBES, 0), ERANGE),
    (u32(Attr.PROBES, 1 << 16 | MMAP), ERANGE),
    (u32(Attr.PROBES, 1 << 17 | MMAP), ERANGE),
    (u32(Attr.PROBES, 2**32 - 1), ERANGE),
    (u64(Attr.PROBES, 1 << 32 | MMAP), ERANGE),
    (u64(Attr.PROBES, 1 << 63 | MMAP), ERANGE),
    (attribute(Attr.PROBES, struct.pack("III", MMAP, 0, 0)), EINVAL),
    (attribute(Attr.FUNCTION), EINVAL),
    (attribute(Attr.FUNCTION, b"vfs_read"), EINVAL),
    (function(b"f" * 128), EINVAL),
    (function(b"f" * 60000), EINVAL),
    (function(b"f\0" + b"f" * 200), ERANGE),
]
BAD_WATCHES = [
    (u32(Attr.RATE, 0), ERANGE),
    (u32(Attr.BUFFER_SIZE, (512 << 10) - 1), ERANGE),
    (u32(Attr.BUFFER_SIZE, (256 << 20) + 1), ERANGE),
    (u32(Attr.USER_STACK_SIZE, (60 << 10) + 1), ERANGE),
    (u32(Attr.SAMPLE_STACKS, 1), ERANGE),
    *((attribute(kind, bytes(33 * size)), ERANGE) for kind, size in FILTERS.items()),
    (attribute(Attr.ALLOCATOR, u32(AllocatorAttr.FD, 0)), EINVAL),
    (attribute(Attr.ALLOCATOR | NESTED, b"ab"), ERANGE),
    (allocator(u32(AllocatorAttr.UNSPEC, 0)), EINVAL),
    (allocator(u32(AllocatorAttr.END, 0)), EINVAL),
    (allocator(u32(AllocatorAttr.FUNCTION, 14)), ERANGE),
    (allocator(u32(AllocatorAttr.RESULT, 1)), ERANGE),
    (allocator(u32(AllocatorAttr.DELEGATES, 1)), ERANGE),
    (allocator(allocator(allocator())), EINVAL),
]
BAD_TAKES = [
    (u32(Attr.LOCK_TYPE, 6), ERANGE),
    (u32(Attr.COUNT, 0), ERANGE),
    (u32(Attr.COUNT, 100001), ERANGE),
]
BAD = {Cmd.SET_RATE: BAD_SETTINGS, Cmd.WATCH: BAD_SETTINGS + BAD_WATCHES, Cmd.TAKE_LOCK: BAD_TAKES}

TAKEN = {command: set() for command in COMMANDS} | {
    Cmd.SET_RATE: {Attr.RATE, Attr.PROBES, Attr.FUNCTION},
    Cmd.WATCH: {Attr.RATE, Attr.PROBES, Attr.FUNCTION, Attr.BUFFER_SIZE, Attr.USER_STACK_SIZE}
    | {Attr.SAMPLE_STACKS, Attr.FOLLOW, Attr.ALLOCATOR, Attr.MAPPED_PORT, *FILTERS}
    | {Attr.OWN_DIRECTORY, Attr.SLOW},
    Cmd.SNAPSHOT: {Attr.PROBES, Attr.BEGAN_AFTER, Attr.BEGAN_BY},
    Cmd.ADD_ALLOCATORS: {Attr.ALLOCATOR, Attr.TICKET},
    Cmd.GET_SYMBOL: {Attr.ADDRESS},
    Cmd.GET_CACHE: {Attr.CACHE},
    Cmd.TAKE_LOCK: {Attr.LOCK_TYPE, Attr.COUNT, Attr.CONTENDED},
}


def flags_for(command):
    return DUMP if command in DUMPS else 0


def expect(link, error, command, payload=b"", **options):
    options.setdefault("flags", flags_for(command))
    found = link.ask(command, payload, **options)
    assert found == (error, []), (command, payload[:200], options, error, found)


def make_totals(link):
    expect(link, 0, Cmd.SET_RATE, u32(Attr.RATE, 1) + u64(Attr.PROBES, MMAP))
    mmap.mmap(-1, PAGE).close()
    expect(link, 0, Cmd.SET_RATE, u32(Attr.RATE, 0))


def state(link):
    error, (status,) = link.ask(Cmd.GET_STATUS)
    totals = link.ask(Cmd.GET_TOTALS, flags=DUMP)
    assert error == 0 and totals[0] == 0 and totals[1]
    settings = [
        [member for member in attributes(value) if member[0] != ProbeAttr.DURATION]
        for kind, value in attributes(status)
        if kind == Attr.PROBE
    ]
    return (
        settings,
        [dict(attributes(status)).get(kind) for kind in (Attr.WATCHER, Attr.WATCH_END)],
        b"".join(dict(attributes(reply))[Attr.RECORDS] for reply in totals[1]),
        read("/sys/kernel/tracing/enabled_functions"),
        [files for _, _, files in os.walk("/sys/kernel/debug/samptrace") if files],
    )


@contextlib.contextmanager
def unchanged():
    """A link to a module that has totals and settings to lose. Nothing calls the armed function."""
    load()
    with Link() as link:
        make_totals(link)
        armed = u32(Attr.RATE, 64) + u32(Attr.PROBES, FUNC) + function(f"{SYS}swapoff".encode())
        expect(link, 0, Cmd.SET_RATE, armed)
        before = state(link)
        yield link
        assert state(link) == before
        # A refusal has left nothing behind that would stand in the way of a good request.
        expect(link, 0, Cmd.WATCH, watch())


def check_headers(link):
    reset = link.message(Cmd.RESET)
    # Without a whole header, there is nobody to answer. The next answer is to the next request.
    for size in range(1, len(reset)):
        link.send(reset[:size])
    for length in 0, 15, len(reset) + 1, 2**31, 2**32 - 1:
        link.send(link.message(Cmd.RESET, length=length))
    expect(link, ENOENT, Cmd.FREEZE)
    for length in range(16, len(reset)):
        link.send(link.message(Cmd.RESET, length=length)[:length])
        assert link.answer() == (EINVAL, [])

    for command in 0, Cmd.MAPPED, *range(len(Cmd), 256):
        expect(link, EOPNOTSUPP, command, flags=DUMP * (command % 2))
    for command in COMMANDS:
        expect(link, EOPNOTSUPP, command, VALID[command], flags=flags_for(command) ^ DUMP)
        expect(link, EINVAL, command, VALID[command], reserved=1)
        for flags in 0x2, 0x100, 0x200, 0x700, 0x8000:
            expect(link, EINVAL, command, VALID[command], flags=flags)


def check_lengths(link):
    """The kernel logs each of these, and past ten of a kind it would log that it has stopped."""
    for command, payload in [
        (Cmd.SET_RATE, attribute(Attr.RATE)),
        (Cmd.SET_RATE, RATE + attribute(Attr.PROBES, b"\x10")),
        (Cmd.WATCH, watch() + u64(Attr.FOLLOW, 1)),
        (Cmd.WATCH, watch() + allocator(u32(AllocatorAttr.OFFSET, 0))),
        (Cmd.GET_SYMBOL, u32(Attr.ADDRESS, 0)),
        (Cmd.GET_CACHE, attribute(Attr.CACHE, b"ab")),
        # From here on, bytes are left over.
        (Cmd.RESET, b"\4"),
        (Cmd.GET_TOTALS, b"\4\0"),
        (Cmd.SET_RATE, RATE[:-1]),
        (Cmd.SET_RATE, RATE + struct.pack("HH", 0, Attr.FUNCTION)),
        (Cmd.SET_RATE, RATE + struct.pack("HH", 3, Attr.FUNCTION)),
        (Cmd.WATCH, watch() + struct.pack("HHI", 65535, Attr.FILTER_PIDS, 1)),
        (Cmd.WATCH, watch() + allocator(struct.pack("HHI", 12, AllocatorAttr.OFFSET, 0)) + RATE),
    ]:
        expect(link, EINVAL, command, payload)


def check_attributes(link):
    for command in COMMANDS:
        for kind in {*range(len(Attr) + 1), 0x3FFF} - TAKEN[command]:
            expect(link, EINVAL, command, VALID[command] + u32(kind, 1))
        for payload, error in BAD.get(command, []):
            expect(link, error, command, VALID[command] + payload)
            # The last of two is the one that counts, but the first is checked too.
            expect(link, error, command, payload + VALID[command])
        if VALID[command]:
            expect(link, EINVAL, command)
    expect(link, EINVAL, Cmd.SET_RATE, u32(Attr.PROBES, MMAP))
    expect(link, EINVAL, Cmd.WATCH, RATE)


def random_request(chance):
    """Good attributes in any number and order, and among them one or more bad ones."""
    command = chance.choice(COMMANDS + [Cmd.SET_RATE, Cmd.WATCH] * 4)
    unknown = chance.choice([*set(range(len(Attr))) - TAKEN[command], chance.randrange(256, 16384)])
    noise = attribute(unknown | chance.randrange(4) << 14, chance.randbytes(chance.randrange(99)))
    bad = chance.choices([(noise, EINVAL), *BAD.get(command, [])], k=chance.randint(1, 3))
    parts = bad + [(VALID[command], 0)] * chance.choice([0, 1, 1, 2, 300])
    chance.shuffle(parts)
    return command, b"".join(part for part, _ in parts), next(error for _, error in parts if error)


def check_random_requests(link):
    seed = int(os.environ.get("SAMPTRACE_SEED", 1))
    chance = random.Random(seed)
    try:
        for _ in range(500):
            command, payload, error = random_request(chance)
            expect(link, error, command, payload)
        for _ in range(100):
            expect(link, ENOENT, Cmd.GET_CACHE, u32(Attr.CACHE, chance.randrange(2**16, 2**32)))
            address = chance.choice([0, 2**63, 2**64 - 2**32]) + chance.getrandbits(32)
            error, replies = link.ask(Cmd.GET_SYMBOL, u64(Attr.ADDRESS, address))
            assert (error, len(replies)) in [(0, 1), (ENOENT, 0)], hex(address)
    except AssertionError as failure:
        raise AssertionError(f"with SAMPTRACE_SEED={seed}") from failure


@case(provokes=";netlink: ")
def test_malformed_requests():
    with unchanged() as link:
        check_headers(link)
        check_lengths(link)
        check_attributes(link)
        check_random_requests(link)


def check_filters(link):
    for kind, size in FILTERS.items():
        for length in 0, size - 1, 32 * size - 1:
            expect(link, EINVAL, Cmd.WATCH, watch() + attribute(kind, b"\1" * length))
    for pid in 0, 4 << 20, 2**32 - 1:
        expect(link, ESRCH, Cmd.WATCH, watch() + u32(Attr.FOLLOW, pid))
    for ids in [0], [1, 2**64 - 1]:
        cgroups = attribute(Attr.FILTER_CGROUPS, struct.pack(f"{len(ids)}Q", *ids))
        expect(link, ENOENT, Cmd.WATCH, watch() + cgroups)


def check_functions(link):
    arm = RATE + u32(Attr.PROBES, FUNC)
    for name in b"", b":", b"a:", b":a", b"a:b:c", b"%n%s\xff\n", b"f" * 127, b"m" * 125 + b":f":
        expect(link, ENOENT, Cmd.SET_RATE, arm + function(name))
    expect(
        link, ENOENT, Cmd.SET_RATE, arm + function(f"{SYS}swapon".encode()) + function(b"no_such")
    )
    for only_in_a_watch in MALLOC, FAULT, KMALLOC:
        expect(link, EINVAL, Cmd.SET_RATE, RATE + u32(Attr.PROBES, only_in_a_watch | MMAP))
    expect(link, EINVAL, Cmd.WATCH, watch(FUNC))


def check_allocators(link):
    chosen = watch(MALLOC) + u32(Attr.FILTER_PIDS, os.getpid())
    with open("unmapped", "w+b", 0) as file, open("/proc/version") as without_pages:
        file.write(b"\x90" * PAGE)
        good = allocator_in(file.fileno())
        expect(link, EINVAL, Cmd.WATCH, watch(MALLOC) + good)
        for payload, error in [
            (b"", EINVAL),
            (allocator(), EINVAL),
            (good + allocator(u32(AllocatorAttr.FD, file.fileno())), EINVAL),
            (good + allocator_in(999), EBADF),
            (allocator_in(2**32 - 1), EBADF),
            (allocator_in(link.fileno()), EBADF),
            (allocator_in(file.fileno(), 2**63), EBADF),
            (allocator_in(file.fileno(), PAGE + 1), EINVAL),
            (allocator_in(without_pages.fileno()), EIO),
            (good * 257, E2BIG),
        ]:
            expect(link, error, Cmd.WATCH, chosen + payload)
    # A file that the module still held open for writing would give ETXTBSY.
    os.chmod("unmapped", 0o755)
    run("sh", "-c", "echo '#!/bin/true' >unmapped && exec ./unmapped")


def test_well_formed_but_impossible_requests():
    with unchanged() as link:
        check_filters(link)
        check_functions(link)
        check_allocators(link)


def test_refusals_leave_a_watch_alone():
    load()
    with Link() as holder, Link() as other:
        make_totals(other)
        expect(holder, 0, Cmd.WATCH, u32(Attr.RATE, 1000) + watch() + u32(Attr.FOLLOW, 1))
        assert is_pinned() and "in use" in run("rmmod", "samptrace", status=1).stderr
        before = state(other)
        for link in holder, other:
            expect(link, EBUSY, Cmd.WATCH, RATE + watch())
            expect(link, EINVAL, Cmd.WATCH, RATE + attribute(Attr.SAMPLE_STACKS))
            expect(link, EINVAL, Cmd.FREEZE, RATE)
            for payload, error in BAD[Cmd.WATCH]:
                expect(link, error, Cmd.WATCH, payload)
        expect(other, EINVAL, Cmd.WATCH, RATE)
        expect(other, ENOENT, Cmd.FREEZE)
        expect(holder, ENOENT, Cmd.ADD_ALLOCATORS)
        assert state(other) == before


def test_abandoned_dumps():
    load()
    with Link() as link, Link() as stalled:
        make_totals(link)
        before = state(link)
        for command in DUMPS * 20:
            with Link() as abandoned:
                abandoned.send(abandoned.message(command, flags=DUMP))
        until(lambda: not is_pinned())
        assert state(link) == before

        stalled.send(stalled.message(Cmd.GET_TOTALS, flags=DUMP) * 2)
        assert is_pinned() and "in use" in run("rmmod", "samptrace", status=1).stderr
        expect(link, 0, Cmd.RESET)
        assert [stalled.answer()[0] for _ in range(2)] == [EBUSY, EAGAIN]
        expect(stalled, 0, Cmd.GET_TOTALS)
