# SPDX-License-Identifier: GPL-2.0
"""usage: stepper.py KERNEL DIRECTORY

Where the added instructions go. It single-steps a guest through QEMU's gdb
server, which sees what no profiler in the guest can: code with interrupts off.
Every address is left in DIRECTORY/steps.
"""

import bisect
import collections
import os
import pathlib
import re
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time

RIP = slice(16 * 16, 17 * 16)  # in the hexadecimal dump of the registers


class Guest:
    def __init__(self, path):
        self.socket = socket.socket(socket.AF_UNIX)
        self.socket.connect(path)
        self.pending = b""
        self.reply()  # that it has stopped for us

    def reply(self):
        while not (packet := re.search(rb"\$([^#]*)#..", self.pending)):
            data = self.socket.recv(4096)
            if not data:
                sys.exit("the guest ended early")
            self.pending += data
        self.pending = self.pending[packet.end() :]
        self.socket.sendall(b"+")
        return packet[1].decode()

    def ask(self, text):
        self.socket.sendall(f"${text}#{sum(text.encode()) % 256:02x}".encode())
        return self.reply()

    def steps(self, end):
        """The addresses run from the next breakpoint up to `end`."""
        self.ask("c")
        while (address := int.from_bytes(bytes.fromhex(self.ask("g")[RIP]), "little")) != end:
            yield address
            self.ask("s")


class Symbols:
    def __init__(self, path):
        rows = [line.split() for line in path.read_text().splitlines()]
        self.addresses = {row[2]: int(row[0], 16) for row in rows}
        self.table = sorted((int(row[0], 16), row[2]) for row in rows if row[1] in "tTwW")

    def describe(self, address):
        start, name = self.table[bisect.bisect(self.table, (address + 1,)) - 1]
        return name, address - start


def profile(guest, share, log):
    symbols = Symbols(share / "kallsyms")
    guest.ask(f"Z1,{symbols.addresses['stopwatch_profile']:x},1")
    (share / "attached").touch()
    for label in (share / "labels").read_text().splitlines():
        bare, traced = (
            [symbols.describe(each) for each in guest.steps(symbols.addresses["stopwatch_stop"])]
            for _ in range(2)
        )
        print(label, *(f"{name}+{offset:#x}" for name, offset in traced), sep="\n", file=log)
        added = collections.Counter(name for name, _ in traced)
        added.subtract(name for name, _ in bare)
        print(f"\n{len(traced) - len(bare):6} added to {len(bare)}: {label}")
        for name, count in added.most_common():
            if count:
                print(f"{count:6}   {name}")
    guest.ask("D")


def main(kernel, directory):
    share = pathlib.Path(directory)
    shutil.rmtree(share, ignore_errors=True)
    print(f"\nInstructions by function; {kernel}")
    with tempfile.TemporaryDirectory() as private:
        boot = subprocess.Popen(
            ["tests/vm/boot", "-k", kernel, "-c", "1", "-m", "icount", "-d", share]
            + ["-g", f"{private}/gdb", "tests/bench/part", "profiled"],
            start_new_session=True,
        )
        try:
            while not (share / "ready").exists():
                if boot.poll() is not None:
                    sys.exit("the guest ended early")
                time.sleep(0.2)
            with open(share / "steps", "w") as log:
                profile(Guest(f"{private}/gdb"), share, log)
            sys.exit(boot.wait())
        finally:
            if boot.poll() is None:
                os.killpg(boot.pid, signal.SIGTERM)


if __name__ == "__main__":
    main(*sys.argv[1:])
