#!/usr/bin/python3 -B
# SPDX-License-Identifier: GPL-2.0
"""The manual's links lead somewhere, and the client takes its command lines."""

import itertools
import re
import shlex
import sys

from hosting import ROOT, ctl, main

sys.path.append(str(ROOT / "tests/vm"))
import pages  # noqa: E402

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
# What a reader is to fill in, or to have made.
STAND_INS = {"PID": "1", "symbols": "."}


def prose(page):
    return re.sub(r"^```.*?^```|^    [^\n]*", "", page.read_text(), flags=re.M | re.S)


def anchors(page):
    titles = re.findall(r"^#+ (.*)", prose(page), re.M)
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def links(page):
    found = re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page))
    return [((page.parent / name).resolve() if name else page, anchor) for name, anchor in found]


def test_links_and_anchors_resolve():
    broken = [
        f"{page.name}: {target.name}#{anchor}"
        for page in PAGES
        for target, anchor in links(page)
        if not target.exists() or (anchor and anchor not in anchors(target))
    ]
    assert not broken, broken


def test_the_readme_leads_to_every_page():
    assert {target for target, _ in links(PAGES[0])} >= set(PAGES[1:])


def client_words(line):
    """Up to the command that it would start, or the shell's next operator."""
    lexer = shlex.shlex(line.split("samptrace-ctl ", 1)[1], posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    own = itertools.takewhile(lambda word: word not in ("--", "|", ">", "&&", ";"), lexer)
    return [STAND_INS.get(word, word) for word in own]


def test_command_lines_parse():
    """With --help last, the options are read and nothing is done."""
    lines = {
        command.line
        for page in PAGES
        if page.name != "adding-a-probe.md"  # tests/guide builds its probe, and uses it
        for command in pages.commands(page)
        if re.search(r"samptrace-ctl [a-z]", command.line) and "[OPTION" not in command.line
    }
    assert len(lines) > 50
    for line in sorted(lines):
        assert ctl(*client_words(line), "--help").stdout.startswith("Usage: "), line


main(globals())
