#!/usr/bin/python3 -B
# SPDX-License-Identifier: GPL-2.0
"""Whoever does what report's refusals say, in any order, never comes back to the same line."""

import itertools
import re
import subprocess
from typing import NamedTuple

from typed import CLIENT, main

SOURCES = {"totals": [], "watch": ["-d", "1"], "recording": ["-i", "sample"]}
OPTIONS = [
    "--by errno",
    "--by holder,errno",
    "--sort samples",
    "--pid 1",
    "--not tid=1",
    "--comm a",
    "--cgroup /a",
    "--type mutex",
    "--caller f",
    "--only cause=poll",
    "--where arg:a=1",
    "--from 1",
    "--interval 1",
    "--worst 1",
    "--rate 1",
]


class Line(NamedTuple):
    view: str
    source: str
    form: str
    option: str

    def refusal(self):
        """An output that cannot be written ends it after the checks, and before the module."""
        words = [*self.view.split(), *SOURCES[self.source], *self.option.split()]
        command = [CLIENT, "report", *words, "--format", self.form, "-o", "no/such"]
        result = subprocess.run(command, capture_output=True, text=True)
        assert result.returncode == 2 or "no/such" in result.stderr, result
        return result.stderr.strip() if result.returncode == 2 else None


def cured(line, message):
    """The lines that the cures in @message lead to."""
    cure = message.split("; ", 1)[1]
    if "leave out -d" in cure or cure == "drop one":
        yield line._replace(source="totals")
    if "-d SECS" in cure:
        yield line._replace(source="watch")
    if re.search(r" -i\b", cure):
        yield line._replace(source="recording")
    if re.search(r"leave it out|drop ", cure):
        yield line._replace(option="")
    if "with --comm or --lock" in cure:
        yield from (line._replace(option=each) for each in ("--comm a", "--lock a"))
    if found := re.search(r"use --format (.*)", cure):
        yield from (line._replace(form=each) for each in found[1].split(" or "))
    if found := re.search(r"has it: (.*)", cure):
        yield from (line._replace(view=each) for each in found[1].split(", "))


def follow(line, path, done):
    assert line not in path, [*path.items(), line]
    if line in done:
        return
    if message := line.refusal():
        onward = list(cured(line, message))
        assert onward, f"no cure that is known here: {line}: {message}"
        for each in onward:
            follow(each, {**path, line: message}, done)
    done.add(line)


def test_no_circles():
    done = set()
    forms = "table", "prometheus", "trace", "folded"
    for view, form, option in itertools.product(["", "mmap", "malloc"], forms, OPTIONS):
        for source in "totals", "watch":
            follow(Line(view, source, form, option), {}, done)


if __name__ == "__main__":
    main(globals())
