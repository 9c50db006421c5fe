# SPDX-License-Identifier: GPL-2.0
"""What each tool adds to lock pairs, to mmap and to whole programs, on one CPU."""

import dataclasses
import statistics
import time

import programs
import tools
from harness import run
from stopwatch import UNIT, from_ns, measure, print_heading, print_row, require, session

PAIRS = "spinlock", "rwlock:W", "mutex", "rwsem:R", "rwsem:W", "slab"
PROBES = "lock", "mmap"


@dataclasses.dataclass
class Setting:
    label: str
    tool: object
    # Few enough that most runs fall between two timer ticks.
    pairs: int = 20_000
    # The lock calls that it sees.
    sees: tuple = PAIRS
    repeats: int = 41


def samptrace(rate, *more, method="direct"):
    return tools.loaded(tools.armed(rate, *PROBES, *more), method)


def settings():
    return [
        Setting("no tracing", tools.nothing(), sees=()),
        Setting("loaded, not armed", tools.loaded(tools.nothing()), sees=()),
        Setting("wait", tools.loaded(tools.armed(128, "wait")), sees=()),
        Setting("1 in 1024", samptrace(1024)),
        Setting("1 in 128", samptrace(128), repeats=401),
        Setting("1 in 16", samptrace(16), 5000),
        Setting("1 in 1", samptrace(1), 500),
        Setting("recording", tools.loaded(tools.recording(128, "lock,mmap", "--user-stack", 0))),
        Setting("with hold", samptrace(128, "hold"), repeats=401),
        Setting("kprobe fallback", samptrace(128, method="kprobe"), 1000),
        Setting("bpftrace kfunc", tools.bpftrace("kfunc"), 1000),
        Setting("bpftrace kprobe", tools.bpftrace("kprobe"), 1000),
        Setting("perf record -c 128", tools.perf_on_kprobes(), 512),
        Setting("perf lock record", tools.perf_lock(), sees=()),
        Setting("klockstat", tools.klockstat(), 50, ("mutex", "rwsem:R", "rwsem:W")),
    ]


def mmap_pair(pairs=2000):
    """Many, since freeing comes in batches; alone on the CPU, and always at the same addresses."""

    def once():
        time.sleep(0.5)
        command = "chrt", "--fifo", 1, "setarch", "-R", "./mapper", "pairs", pairs
        return from_ns(int(run(*command).stdout)) / pairs

    return min(once() for _ in range(3))


def try_out(setting):
    with setting.tool as tool:
        with tool.reader_paused():
            pairs = [
                statistics.median(
                    measure("pairs", kind, setting.pairs) for _ in range(setting.repeats)
                )
                for kind in PAIRS
            ]
            mmap = mmap_pair()
        whole = programs.costs(3)

    # Peers know the slab lock by an address that is not known here.
    made = setting.repeats * setting.pairs * len(set(setting.sees) - {"slab"})
    if made:
        assert 0.8 * made < tool.acquisitions < 1.5 * made, (setting, tool.acquisitions, made)
    return {"pairs": pairs, "mmap": [mmap], "whole": whole}


def added(results, label, part):
    return [cost - bare for cost, bare in zip(results[label][part], results["no tracing"][part])]


def percent(results, label, part):
    bare = results["no tracing"][part]
    return [100 * more / base for more, base in zip(added(results, label, part), bare)]


def print_tables(results):
    bare, labels = results["no tracing"], list(results)[1:]
    print_heading(f"{UNIT.capitalize()} added to a lock/unlock pair", PAIRS)
    print_row("(bare)", bare["pairs"])
    for label in labels:
        print_row(label, added(results, label, "pairs"))
    print_heading("Percent added", ["mmap pair", *programs.PROGRAMS])
    print_row(
        f"(bare, thousands of {UNIT})", [each / 1000 for each in bare["mmap"] + bare["whole"]]
    )
    for label in labels:
        print_row(label, percent(results, label, "mmap") + percent(results, label, "whole"))


def check_targets(results):
    ours = added(results, "1 in 128", "pairs")
    peers = "bpftrace kfunc", "bpftrace kprobe", "perf record -c 128"
    best = [min(costs) for costs in zip(*(added(results, peer, "pairs") for peer in peers))]
    with_hold = added(results, "with hold", "pairs")
    require("nothing when not armed", max(added(results, "loaded, not armed", "pairs")) < 0.05)
    require("nothing with the wait probe", max(added(results, "wait", "pairs")) < 0.05)
    require("6 for a pair", max(ours) <= 6)
    require("a 30th of the best peer", all(30 * us <= them for us, them in zip(ours, best)))
    require("7 for a recorded pair", max(added(results, "recording", "pairs")) <= 7)
    require("8 more with hold", all(more <= usual + 8 for more, usual in zip(with_hold, ours)))
    require("2% for an mmap pair", percent(results, "1 in 128", "mmap")[0] <= 2)


def main():
    results = {}
    for setting in settings():
        print(f"{setting.label}...", end=" ", flush=True)
        results[setting.label] = try_out(setting)
    print()
    print_tables(results)
    check_targets(results)


if __name__ == "__main__":
    with session(), programs.prepared():
        main()
