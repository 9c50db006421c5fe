# SPDX-License-Identifier: GPL-2.0
"""usage: reading.py DIRECTORY. The speed and the memory of report -i, on this machine."""

import json
import os
import subprocess
import sys

USUAL = 5_000_000
TARGET_PER_SECOND = 5_000_000


def measure(path, samples):
    subprocess.run(
        ["build/tests/make-recording", str(samples), path], check=True, capture_output=True
    )
    result = subprocess.run(
        [
            "/usr/bin/time",
            "-f",
            "%e %M",
            "./samptrace-ctl",
            "report",
            "locks",
            "--json",
            "-i",
            path,
        ],
        check=True,
        capture_output=True,
        text=True,
    )
    size = os.path.getsize(path)
    os.remove(path)
    assert sum(row["samples"] for row in json.loads(result.stdout)["locks"]) == samples
    seconds, kib = map(float, result.stderr.split()[-2:])
    speed = samples / seconds
    print(f"{samples:12,} {size / 2**20:9.0f} {seconds:8.2f} {speed:14,.0f} {kib / 1024:10.1f}")
    return speed, kib


def main(directory):
    print("\nreport locks -i\n     SAMPLES  FILE MiB  SECONDS      SAMPLES/S   PEAK MiB")
    (usual_speed, usual_memory), (speed, memory) = (
        measure(f"{directory}/recording", samples) for samples in (USUAL, 10 * USUAL)
    )
    if speed < max(TARGET_PER_SECOND, 0.7 * usual_speed) or memory > 1.2 * usual_memory:
        sys.exit("MISSED: 5 million samples a second, in linear time and flat memory")


if __name__ == "__main__":
    main(*sys.argv[1:])
