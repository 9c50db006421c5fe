# SPDX-License-Identifier: GPL-2.0
"""usage: carts.py DIRECTORY. The contended lock of each program there is found, and its holder."""

import json
import os
import sys

import guest
from harness import ctl, function, load, report

JAVA = (
    "java -Xcomp -XX:CompileOnly=Cart -XX:TieredStopAtLevel=1 -XX:+PreserveFramePointer"
    " -XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit -XX:-UsePerfData -cp {} Cart"
)
# Its command, its lock, and the function that waits. A JVM's lock is on its heap.
PROGRAMS = {
    "c++": ("{}/cart-cc", "shop::cart_lock", "shop::add_item()"),
    "rust": ("{}/cart-rs", "cart::CART_LOCK", "cart::add_item"),
    "java": (JAVA, "lock@void Cart.addItem()", "void Cart.addItem()"),
}


def find_lock(directory, command, lock, waiter):
    load()
    ctl("record", "--probe", "stall", "--", *command.format(directory).split(), timeout=600)
    print(ctl("explain", "-i", "samptrace.data", "--top", 1).stdout)
    row = report("futexes", "-i", "samptrace.data", "--type", "mutex")["futexes"][0]
    assert row["lock"].startswith(lock) and function(row["top_caller"]).startswith(waiter), row
    stalls = json.loads(ctl("explain", "-i", "samptrace.data", "--json").stdout)["stalls"]
    stall = [each for each in stalls if each["chain"][0]["lock"] == row["lock"]][0]
    assert stall["root"] in ("sleep", "timeout") and len(stall["chain"]) > 1, stall


if __name__ == "__main__":
    log = os.open("/dev/kmsg", os.O_RDONLY | os.O_NONBLOCK)
    os.lseek(log, 0, os.SEEK_END)
    failed = False
    for name, program in PROGRAMS.items():
        problems, _ = guest.run_case(find_lock, [sys.argv[1], *program], log)
        print("FAIL" if problems else "ok", "languages", name, *problems)
        failed |= bool(problems)
    sys.exit(failed)
