# SPDX-License-Identifier: GPL-2.0
"""The commands that the manual's pages show."""

import collections
import pathlib
import re

ROOT = pathlib.Path(__file__).resolve().parents[2]
PROGRAM = r"(?:sudo )?(?:\./)?(?:samptrace-ctl|insmod|rmmod) "
# A line of an indented block, with the output below it if it has a prompt; or a span in the text.
COMMAND = re.compile(
    rf"^    \$ (?P<prompted>{PROGRAM}.*)\n(?P<output>(?:(?!    \$ )(?:    .*)?\n)*)"
    rf"|^    (?P<bare>{PROGRAM}.*)"
    rf"|`(?P<span>{PROGRAM}[^`]*)`",
    re.M,
)

Command = collections.namedtuple("Command", "line output")


def commands(page):
    """In their order. @page is a path from the root."""
    text = re.sub(r" *\\\n *", " ", (ROOT / page).read_text())
    return [
        Command(found["prompted"] or found["bare"] or found["span"], found["output"] or "")
        for found in COMMAND.finditer(text)
    ]
