#!/usr/bin/python3 -B
# SPDX-License-Identifier: GPL-2.0
"""samptrace's own threads and locks, in a recording of a whole host."""

from hosting import ROOT, as_json, ctl, main

HOST = ROOT / "tests/data/stuck.samptrace"
NOTE = "samptrace's own threads and locks are left out; --own shows them."


def test_tables_leave_them_out_and_say_so():
    for view in "locks", "mmap", "switches":
        words = "report", view, "-i", HOST, "--by", "thread", "--top", 0
        table, asked = ctl(*words).stdout, ctl(*words, "--own").stdout
        assert NOTE in table and "samptrace-" not in table, table
        assert NOTE not in asked and "samptrace-read" in asked, asked
        rows = as_json(*words)[view]
        assert all(row["own"] == row["comm"].startswith("samptrace-") for row in rows), rows


def test_a_table_that_would_have_only_them_says_so():
    table = ctl("report", "mmap", "-i", HOST, "--caller", "libelf*").stdout
    assert "Nothing to show" in table and NOTE in table, table


def test_explain_leaves_their_stalls_out():
    words = "explain", "-i", HOST, "--idle", "--top", 0
    assert any(stall["own"] for stall in as_json(*words)["stalls"])
    text = ctl(*words).stdout
    assert NOTE in text and ", samptrace-" not in text, text
    assert ", samptrace-" in ctl(*words, "--own").stdout


main(globals())
