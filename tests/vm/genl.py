# SPDX-License-Identifier: GPL-2.0
"""Raw generic netlink to the module, with the numbers of include/samptrace_netlink.h."""

import enum
import os
import re
import socket
import struct

from harness import PATIENCE, read

REQUEST, ACK, DUMP, NESTED = 0x1, 0x4, 0x300, 0x8000
ERROR, DONE = 2, 3
HEADER = struct.Struct("IHHII")
PROTOCOL = read(os.path.join(os.path.dirname(__file__), "../../include/samptrace_netlink.h"))


def numbers(prefix):
    names = re.findall(rf"^\tSAMPTRACE_{prefix}_(\w+)\b", PROTOCOL, re.M)
    return enum.IntEnum(prefix, names, start=0)


Cmd, Attr = numbers("CMD"), numbers("ATTR")
AllocatorAttr, ProbeAttr = numbers("ALLOCATOR_ATTR"), numbers("PROBE_ATTR")


def attribute(kind, payload=b""):
    return struct.pack("HH", 4 + len(payload), kind) + payload + bytes(-len(payload) % 4)


def u32(kind, value):
    return attribute(kind, struct.pack("I", value))


def u64(kind, value):
    return attribute(kind, struct.pack("Q", value))


def attributes(data):
    while data:
        length, kind = struct.unpack_from("HH", data)
        yield kind & ~NESTED, data[4:length]
        data = data[(length + 3) & ~3 :]


class Link(socket.socket):
    """Once it has asked for the family's number, it sends to that family alone."""

    def __init__(self):
        super().__init__(socket.AF_NETLINK, socket.SOCK_RAW, 16)
        self.settimeout(PATIENCE)
        self.setsockopt(270, 10, 1)  # NETLINK_CAP_ACK
        self.number = 16
        _, (reply,) = self.ask(3, attribute(2, b"samptrace\0"))
        (self.number,) = struct.unpack("H", dict(attributes(reply))[1])

    def message(self, command, payload=b"", flags=0, reserved=0, length=None):
        body = struct.pack("BBH", command, 1, reserved) + payload
        length = HEADER.size + len(body) if length is None else length
        return HEADER.pack(length, self.number, REQUEST | ACK | flags, 1, 0) + body

    def answer(self):
        """The error number, or 0, and the attributes of each reply before it."""
        replies = []
        while True:
            data = self.recv(65536)
            while data:
                length, kind, *_ = HEADER.unpack_from(data)
                if kind in (ERROR, DONE):
                    return -struct.unpack_from("i", data, HEADER.size)[0], replies
                replies.append(data[HEADER.size + 4 : length])
                data = data[(length + 3) & ~3 :]

    def ask(self, *parts, **options):
        self.send(self.message(*parts, **options))
        return self.answer()
