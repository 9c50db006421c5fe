# SPDX-License-Identifier: GPL-2.0
"""usage: reading.py DIRECTORY. The speed and the memory of report -i and diff, on this machine."""

import json
import os
import subprocess
import sys

USUAL = 5_000_000
TARGET_PER_SECOND = 5_000_000
MB = 10**6


def make_recording(*words):
    subprocess.run(
        ["build/tests/make-recording", *map(str, words)], check=True, capture_output=True
    )


def timed(*words):
    """What the client prints, its seconds, and its peak memory in KiB."""
    command = ["/usr/bin/time", "-f", "%e %M", "./samptrace-ctl", *words]
    result = subprocess.run(command, check=True, capture_output=True, text=True)
    return result.stdout, *map(float, result.stderr.split()[-2:])


def measure(path, samples):
    make_recording(samples, path)
    output, seconds, kib = timed("report", "locks", "--json", "-i", path)
    size = os.path.getsize(path)
    os.remove(path)
    assert sum(row["samples"] for row in json.loads(output)["locks"]) == samples
    speed = samples / seconds
    print(f"{samples:12,} {size / 2**20:9.0f} {seconds:8.2f} {speed:14,.0f} {kib / 1024:10.1f}")
    return speed, kib


def samples_miss(directory):
    print("\nreport locks -i\n     SAMPLES  FILE MiB  SECONDS      SAMPLES/S   PEAK MiB")
    (usual_speed, usual_memory), (speed, memory) = (
        measure(f"{directory}/recording", samples) for samples in (USUAL, 10 * USUAL)
    )
    if speed < max(TARGET_PER_SECOND, 0.7 * usual_speed) or memory > 1.2 * usual_memory:
        yield "5 million samples a second, in linear time and flat memory"


def print_scale(what, stacks, seconds, kib, output):
    peak, size = kib * 1024 / MB, len(output.encode()) / MB
    print(f"{what:24} {stacks:10,} {seconds:8.1f} {peak:8.0f} {size:10.2f}")
    return peak, size


def stacks_miss(directory):
    old, new = f"{directory}/old", f"{directory}/new"
    print(f"\n{'Many stacks':24}     STACKS  SECONDS  PEAK MB  OUTPUT MB")

    make_recording("--stacks", 1_000_000, 1, old)
    table, *costs = timed("report", "locks", "--by", "stack", "-i", old)
    assert "999980 more rows" in table.replace(",", ""), table
    if print_scale("report locks --by stack", 1_000_000, *costs, table)[0] > 500:
        yield "a report of a million stacks in 500 MB"

    for seed, path in enumerate((old, new)):
        make_recording("--stacks", 100_000, seed, path)
    page, *costs = timed("diff", old, new, "--format", "html")
    assert '"[merged]"' in page
    peak, size = print_scale("diff --format html", 100_000, *costs, page)
    if peak > 400 or size > 10:
        yield "a diff of 100,000 stacks in 400 MB, with a page of 10 MB"
    os.remove(old)
    os.remove(new)


def main(directory):
    if missed := [*samples_miss(directory), *stacks_miss(directory)]:
        sys.exit("\n".join(f"MISSED: {target}" for target in missed))


if __name__ == "__main__":
    main(*sys.argv[1:])
