#!/usr/bin/python3 -B
# SPDX-License-Identifier: GPL-2.0
"""Chains as text and on the page, and the timeline in Chromium's trace viewer."""

import functools
import json
import pathlib

from browser import Browser
from hosting import as_json, assert_plain, ctl, example, main, refusal, scratch

browser = functools.cache(Browser)

# Chromium's trace viewer, as Debian has it for "go tool trace".
VIEWER = pathlib.Path("/usr/share/go-1.19/src/cmd/trace/static")

# What the viewer's own importer has made of the file.
MODEL = """(() => {
    const model = new tr.Model();

    new tr.importer.Import(model, new tr.importer.ImportOptions()).importTraces([%s]);
    const threads = model.getAllThreads();

    return {
        warnings: model.importWarnings.map((each) => each.message),
        slices: Object.fromEntries(threads.map((thread) => [thread.tid,
            thread.sliceGroup.slices.map((each) => [each.title, Math.round(each.duration)])])),
        names: threads.map((thread) => thread.name),
        calls: threads.flatMap((thread) => thread.asyncSliceGroup.slices.map((each) => each.title)),
        arrows: model.flowEvents.map(({ startSlice: from, endSlice: to }) =>
            [from.parentContainer.tid, to.parentContainer.tid, to.title]),
    };
})()"""


def test_equal_chains_are_told_once():
    text = ctl("explain", "-i", example("stall")).stdout
    assert_plain(text)
    lines = [" ".join(line.split()) for line in text.splitlines()[3:]]
    assert lines[0].endswith("shop[100] stalled for 312 ms (97% explained)"), text
    assert lines[1] == "311 ms waited for mutex cart_lock in add_item (cart.c:88)"
    assert lines[2].startswith("308 ms held by ") and lines[2].endswith("in send_batch (log.c:41)")
    assert lines[3:] == [
        "304 ms woken by logd[300], which waited for disk I/O in fsync < rotate (logd.c:130)",
        "Seen 2 times, 624 ms in all.",
    ]
    stalls = as_json("explain", "-i", example("stall"))["stalls"]
    assert [[step["tid"] for step in each["chain"]] for each in stalls] == [[100, 200, 300]] * 2
    assert len(as_json("explain", "-i", example("stall"), "--to", "5s")["stalls"]) == 1
    assert (
        as_json("explain", "-i", example("stall"), "--comm", "logd")["stalls"][0]["root"] == "disk"
    )
    assert "No chosen thread" in ctl("explain", "-i", example("stall"), "--slow", "1s").stdout


def test_what_cannot_be_explained_says_why():
    assert "--probe stall" in ctl("explain", "-i", example("old")).stderr
    assert "no length" in ctl("report", "malloc", "-i", example("old"), "--worst", 3).stderr
    for words, cause in [
        (["explain"], "-d SECS"),
        (["explain", example("stall")], "put -i"),
        (["explain", "-i", example("stall"), "--format", "csv"], "cannot hold a chain"),
        (["explain", "-i", example("stall"), "--slow", "5us"], "100us or more"),
        (["explain", "-i", example("stall"), "--rate", "5", "--slow", "1s"], "is for a watch"),
        (["report", "--format", "trace"], "-d SECS"),
        (["diff", example("old"), example("new"), "--format", "trace"], "no events"),
        (["set-rate", "8", "futex"], "no totals"),
    ]:
        assert cause in refusal(*words), words


def test_the_page_has_the_chains():
    shown = browser()
    for command in "explain", "report":
        ctl(command, "-i", example("stall"), "--format", "html", "-o", scratch(f"{command}.html"))
        shown.open(scratch(f"{command}.html"))
        shown.click("nav button", "Stalls")
        steps = shown.each(".chain td:nth-child(2)")
        assert len(steps) == 3 and steps[0] == "waited for mutex cart_lock", steps
        assert "Seen 2 times" in shown.each(".chain footer")[0]
        shown.assert_quiet()


def test_a_trace_viewer_reads_the_timeline():
    trace = ctl("report", "-i", example("stall"), "--to", "5s", "--format", "trace").stdout
    viewer = browser()
    page = f"<script src='file://{VIEWER}/webcomponents.min.js'></script>"
    pathlib.Path("viewer.html").write_text(page + (VIEWER / "trace_viewer_full.html").read_text())
    viewer.open("viewer.html")
    model = viewer.evaluate(MODEL % json.dumps(trace))
    assert not model["warnings"] and {"shop", "logd"} <= set(model["names"]), model
    assert model["slices"]["300"] == [["disk I/O", 304], ["run queue", 1], ["wake", 0]], model
    assert model["slices"]["100"][0] == ["mutex", 311] and model["calls"] == ["read"], model
    assert sorted(model["arrows"]) == [[200, 100, "run queue"], [300, 200, "run queue"]], model


if __name__ == "__main__":
    main(globals())
