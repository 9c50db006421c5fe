#!/usr/bin/python3 -B
# SPDX-License-Identifier: GPL-2.0
"""The HTML report, as a user sees it in Chromium."""

import functools
import itertools

from browser import Browser
from hosting import AWKWARD, VIEWS, ctl, example, main, scratch

browser = functools.cache(Browser)
numbers = itertools.count()


def page(*words):
    path = scratch(f"{next(numbers)}.html")
    ctl(*words, "--format", "html", "-o", path)
    browser().open(path)
    return browser()


def column(shown, number):
    return shown.each(f".rows td:nth-child({number})")


def widths(shown):
    """Of the flame graph's boxes, in percent, as they are laid out."""
    share = "node.getBoundingClientRect().width / node.parentNode.getBoundingClientRect().width"
    return dict(shown.each(".box", f"[node.box.name, Math.round(100 * {share})]"))


def tooltip(shown, selector, text=""):
    shown.point(selector, text)
    return shown.each(".tooltip div")


def each_tab(shown):
    tabs = shown.each("nav button")
    assert len(tabs) == len(VIEWS)
    for tab in tabs:
        shown.click("nav button", tab)
        yield tab
    shown.assert_quiet()


def test_every_view_has_its_parts_and_nothing_is_fetched():
    shown = page("report", "-i", example("old"))
    assert shown.each(".figure") == ["10.0 s", "2 CPUs", "1 in 8", "nothing lost"]
    for tab in each_tab(shown):
        parts = ["timeline", "rows", "flame"] + ["histograms"] * (
            tab not in ("Functions", "Tracepoints")
        )
        assert shown.each(".card", "node.classList[1]") == parts
        assert shown.each("td") and shown.each(".box") and shown.each(".filled")


def test_tables_sort_and_filter():
    shown = page("report", "locks", "-i", example("old"))
    assert column(shown, 1) == ["mm_struct.mmap_lock", "console_sem", "rq_lock"]
    shown.click("th button", "Acquired")
    assert column(shown, 3) == ["~16.8k", "~4.10k", "-"]
    shown.click("th button", "Acquired")
    assert column(shown, 3) == ["~4.10k", "~16.8k", "-"]
    assert tooltip(shown, "td", "~16.8k") == ["95% interval: 16.2k to 17.5k"]
    shown.click("th button", "Lock")
    assert column(shown, 1) == ["console_sem", "mm_struct.mmap_lock", "rq_lock"]
    assert "P99" not in shown.each("th")
    shown.click(".rows label")
    assert "P99" in shown.each("th")
    shown.type(".rows input[type=search]", "RWSEM")
    assert column(shown, 1) == ["mm_struct.mmap_lock"]
    shown.assert_quiet()


def test_long_tables_sort_all_their_rows():
    shown = page("report", "locks", "-i", example("crowd"))
    assert column(shown, 1)[0] == "lock_299" and "8 of 300 rows" in shown.each(".rows footer")[0]
    for _ in range(2):
        shown.click("th button", "Total wait")
    assert column(shown, 1)[0] == "lock_0"
    for _ in range(2):
        shown.click("footer button", "Show more")
    assert len(column(shown, 1)) == 300


def test_flame_graph_zooms_and_searches():
    shown = page("report", "locks", "-i", example("old"))
    whole = widths(shown)
    assert (whole["vm_mmap_pgoff"], whole["console_lock"], whole["futex_wake"]) == (65, 32, 3)
    assert tooltip(shown, ".box", "rq_lock") == ["rq_lock", "~8 ms, 2.6% of all"]
    shown.click(".box", "rq_lock")
    assert widths(shown)["futex_wake"] == 100 and "console_lock" not in widths(shown)
    shown.click(".flame button", "Zoom out")
    assert widths(shown) == whole
    shown.type(".flame input", "Console")
    assert shown.each(".match") == ["console_sem", "console_lock"]
    assert shown.each(".found") == ["Matches: 32.5% of all"]
    shown.choose(".flame", "Acquired")
    assert shown.each(".box")[0] == "all: ~20.9k" and widths(shown)["rq_lock"] == 80
    shown.assert_quiet()


def test_timelines_and_histograms():
    shown = page("report", "locks", "-i", example("old"))
    assert len(shown.each(".timeline .filled")) == 100
    assert tooltip(shown, ".timeline .slot") == ["0 s to 0.1 s", "Total wait: 3.08 ms"]
    shown.choose(".timeline", "Contended")
    assert shown.each(".peak") == ["peak 10"]
    assert tooltip(shown, "figure .filled") == ["1.05 ms to 2.10 ms", "Count: 100"]
    shown = page("report", "mmap", "-i", example("old"), "--interval", "2s", "--from", "4s")
    assert len(shown.each(".timeline .slot")) == 3
    assert tooltip(shown, "figure .filled")[1] == "Count: ~320"
    shown.assert_quiet()


def test_differential_flame_graph():
    shown = page("diff", example("old"), example("new"))
    assert {"UP", "GONE", "noise"} <= set(shown.each(".verdict"))
    assert tooltip(shown, ".box", "vm_mmap_pgoff")[1:] == [
        "~20 ms/s → ~200 ms/s",
        "Change: ~+180 ms/s",
        "64.9% → 99.6% of all",
        "Holds a significant change",
    ]
    colour = r"getComputedStyle(node).backgroundColor.match(/\d+/g).map(Number)"
    colours = shown.each(".box", f"[node.box.name, {colour}]")
    redness = {name: red - blue for name, (red, _, blue) in colours}
    assert redness["vm_mmap_pgoff"] > 80 and redness["console_lock"] < -80, redness
    assert redness["futex_wake"] == 0
    for _ in each_tab(shown):
        assert shown.each(".flame h2") == ["Differential flame graph"]


def test_awkward_names_stay_text():
    awkward = example("awkward")
    for words in ("report", "-i", awkward, "--worst", 3), ("diff", awkward, awkward):
        shown = page(*words, "--by", "thread,cgroup")
        assert AWKWARD[3] in shown.each(".facts")[0]
        for _ in each_tab(shown):
            shown.click("footer button", "Show more")
            assert set(shown.each("td.key")) >= set(AWKWARD)
            assert set(shown.each(".box")) >= set(AWKWARD)
            assert shown.each("img, script", "node.tagName") == ["SCRIPT", "SCRIPT"]
        assert tooltip(shown, ".box", "</script>")[0] == AWKWARD[3]


def test_losses_warnings_and_stuck_waits_are_in_view():
    shown = page("report", "-i", example("awkward"))
    assert shown.each(".figure.bad") == ["9 lost"] and "stuck_lock" in shown.each("td")
    assert any("7 of 1000 records were dropped" in text for text in shown.each(".warning"))


def test_a_page_without_rows_says_so():
    shown = page("report", "mmap", "-i", example("old"), "--comm", "nobody")
    assert shown.each("h2") == ["Nothing to show for mmap."]
    shown.assert_quiet()
    shown = page("diff", example("old"), example("new"), "--comm", "nobody")
    assert any("nothing was compared" in text for text in shown.each(".warning"))
    shown.assert_quiet()


def test_a_narrow_window_does_not_scroll_sideways():
    browser().resize(420, 800)
    shown = page("report", "-i", example("awkward"))
    assert shown.evaluate("document.documentElement.scrollWidth") <= 420


main(globals())
