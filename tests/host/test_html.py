#!/usr/bin/python3 -B
# SPDX-License-Identifier: GPL-2.0
"""The HTML report, as a user sees it in Chromium."""

import functools
import itertools
import json
import re

from browser import Browser
from hosting import AWKWARD, ROOT, VIEWS, as_json, ctl, example, main, run, scratch

browser = functools.cache(Browser)
numbers = itertools.count()


def page(*words):
    path = scratch(f"{next(numbers)}.html")
    ctl(*words, "--format", "html", "-o", path)
    browser().open(path)
    return browser()


def column(shown, number):
    return shown.each(f".rows td:nth-child({number})")


def cells(shown, title):
    """The first table's column with this heading."""
    return shown.evaluate(
        f"""{{ const table = document.querySelector(".rows table");
        const index = [...table.rows[0].cells].findIndex(
            (cell) => cell.textContent === {json.dumps(title)});
        [...table.tBodies[0].rows].map((row) => row.cells[index].textContent) }}"""
    )


def focused(shown, expression):
    return shown.evaluate(f"document.activeElement.{expression}")


def many_stacks(seed):
    path = scratch(f"stacks-{seed}.data")
    run(ROOT / "build/tests/make-recording", "--stacks", 12000, seed, path)
    return path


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


def test_a_click_or_a_drag_selects_time():
    shown = page("report", "locks", "-i", example("phases"))
    whole = cells(shown, "Total wait")
    shown.click(".timeline .slot")
    assert cells(shown, "Lock") == ["early_lock", "steady_lock"]
    assert cells(shown, "Total wait") == ["20 ms", "1 ms"] and "late_lock" not in widths(shown)

    shown.drag(".timeline .plot", 0.747, 0.503)
    assert shown.each(".status")[0].startswith("Selected: 20 s to 30 s")
    rows = as_json("report", "locks", "-i", example("phases"), "--from", "20s", "--to", "30s")
    late, steady = (row for row in rows["locks"] if not row["own"])
    assert cells(shown, "Lock") == [late["lock"], steady["lock"]]
    assert cells(shown, "Contended") == [str(late["contended"]), str(steady["contended"])]
    assert cells(shown, "Contended %")[0] == f"~{late['contended_pct']:.1f}"
    assert cells(shown, "Max wait") == ["20 ms", "1 ms"]
    assert cells(shown, "Top caller") == ["serve", "-"]
    assert shown.each(".box")[0] == "all: ~1.03 s" and "early_lock" not in widths(shown)

    shown.click(".timeline button", "Show all")
    assert cells(shown, "Total wait") == whole and "early_lock" in widths(shown)
    shown.assert_quiet()


def test_rows_by_interval_are_selected_and_filtered_by_their_whole_time():
    shown = page("report", "locks", "-i", example("phases"), "--interval", "1s")
    assert shown.each("figcaption")[0].startswith("21.000 s · late_lock")
    shown.type(".rows input[type=search]", "1.000 s")
    assert cells(shown, "Time") == ["1.000 s"] * 2
    shown.type(".rows input[type=search]", "lock")
    shown.drag(".timeline .plot", 0.76, 0.79)
    assert cells(shown, "Time") == ["30.000 s"] * 2 + ["31.000 s"] * 2
    assert "early_lock" not in widths(shown)
    shown.assert_quiet()


def test_a_long_sleep_is_in_every_step_that_it_covers():
    shown = page("report", "switches", "-i", example("phases"))
    shown.choose(".timeline", "Off CPU")
    assert len(shown.each(".timeline .filled")) == 61 and "500 ms" in shown.each(".peak")[0]
    shown.drag(".timeline .plot", 0.503, 0.747)
    shown.choose(".flame", "Off CPU")
    assert cells(shown, "Off CPU") == ["~10 s"] and shown.each(".box")[0] == "all: ~10 s"


def test_amounts_at_a_moment_are_not_added_up_over_steps():
    for view in "malloc", "kmalloc":
        shown = page("report", view, "-i", example("heap"))
        live = shown.each("th.bar")[0]
        assert cells(shown, live) == ["~100 KiB"] and shown.each(".peak") == ["peak ~100 KiB"]
        shown.drag(".timeline .plot", 0.505, 0.595)
        assert cells(shown, live) == ["-"] and cells(shown, "Samples") == ["10"]
        assert "whole run" in shown.each(".flame footer")[0]
        shown.assert_quiet()


def test_a_flame_graph_has_the_samples_of_its_table():
    for keys in "lock", "stack":
        words = "report", "locks", "-i", example("old"), "--by", keys
        samples = sum(row["samples"] for row in as_json(*words)["locks"])
        shown = page(*words)
        shown.choose(".flame", "Samples")
        assert shown.each(".box")[0] == f"all: {samples:,}"


def test_a_row_leads_to_its_stacks():
    def leaves():
        return shown.evaluate(
            """[...document.querySelectorAll(".box")].filter((node) => !node.box.children.size)
                .map((node) => node.box.name).sort()"""
        )

    shown = page("report", "-i", example("old"))
    shown.click(".rows td", "rq_lock")
    assert leaves() == ["try_to_wake_up"]
    shown.click(".flame button", "Show all rows")
    assert len(leaves()) == 3
    shown.click("nav button", "Mappings")
    shown.click(".rows td", "server")
    assert leaves() == ["grow_buffer"] and shown.each(".only span") == ["Stacks of server"]
    shown.click("nav button", "Allocations")
    shown.click(".rows td", "grow_buffer (buffer.c:30)")
    assert shown.each(".box")[0] == "all: ~3.13 MiB"
    shown = page("report", "locks", "-i", example("phases"), "--by", "stack")
    shown.click(".rows tbody tr:last-child td:nth-child(2)")
    assert leaves() == ["rare_path"]
    shown = page("diff", "locks", example("old"), example("new"), "--metric", "wait,acquired")
    shown.click(".rows + .rows td", "rq_lock")
    assert set(leaves()) == {"try_to_wake_up"} and "~1.68k/s" in shown.each(".box")[0]
    shown.assert_quiet()


def test_search_shows_what_is_thin_or_outside_the_zoom():
    shown = page("report", "locks", "-i", example("phases"))
    assert "rare_path" not in widths(shown)
    shown.type(".flame input", " rare ")
    assert shown.each(".match", "[node.box.name, node.offsetWidth]") == [["rare_path", 4]]
    shown.click(".box", "early_lock")
    assert shown.each(".found") == ["Matches: <0.1% of all, <0.1% outside the zoom"]
    shown.click(".hits button", "rare_path")
    assert widths(shown)["rare_path"] == 100
    shown.assert_quiet()


def test_a_diff_opens_with_its_findings_and_signs_its_increases():
    shown = page("diff", "locks", example("new"), example("old"), "--metric", "wait")
    assert shown.each(".page > *", "node.className")[:2] == ["masthead", "card findings"]
    assert "console_sem" in shown.each(".finding")[1]
    assert not any("sampling noise" in line for line in shown.each(".finding"))
    assert dict(zip(cells(shown, "Lock"), cells(shown, "Change"))) == {
        "mm_struct.mmap_lock": "-180 ms",
        "console_sem": "+10.0 ms",
        "rq_lock": "0",
    }
    shown.click("th button", "Ratio")
    assert cells(shown, "Ratio") == ["∞", "1.00x", "0.10x"]


def test_the_filter_takes_words_and_looks_at_what_is_shown():
    shown = page("report", "locks", "-i", example("old"))
    for text, count in ("  rwsem   mmap ", 1), ("lock", 3), ("rwsem rq_", 0), (" ", 3):
        shown.type(".rows input[type=search]", text)
        assert len(cells(shown, "Lock")) == count, text
    shown = page("diff", "locks", example("old"), example("new"), "--metric", "wait")
    shown.type(".rows input[type=search]", "second")
    assert not cells(shown, "Lock")
    shown.click(".rows label")
    assert len(cells(shown, "Lock")) == 3


def test_sorting_follows_what_can_be_seen():
    shown = page("report", "locks", "-i", ROOT / "tests/data/contended.samptrace")
    shown.click(".rows footer button", "Show more")
    shown.click("th button", "Contended %")
    texts = [text for text in cells(shown, "Contended %") if text[0].isdigit()]
    numbers = [float(re.match(r"\d+\.\d", text)[0]) for text in texts]
    assert any(".." in text for text in texts) and numbers == sorted(numbers, reverse=True), texts
    shown.click(".rows label")
    shown.click("th button", "P99")
    shown.click(".rows label")
    assert "P99" in shown.each("th") and "P50" not in shown.each("th")


def test_bars_rows_and_boxes_work_by_keyboard():
    shown = page("report", "locks", "-i", example("phases"))
    shown.with_node(".timeline select", "", "node.focus()")
    shown.press("Tab", "ArrowRight")
    assert shown.each(".tooltip div")[0] == "0.5 s to 1 s"
    shown.press("Enter")
    shown.press("ArrowRight", "ArrowRight", shift=True)
    assert shown.each(".status")[0].startswith("Selected: 0.5 s to 2 s")
    shown.press("Escape")
    assert not shown.each(".chosen")

    shown.with_node(".rows th:last-child button", "", "node.focus()")
    shown.press("Tab", "ArrowDown", "Enter")
    assert shown.each(".only span") == ["Stacks of early_lock · mutex"]
    shown.click(".flame button", "Show all rows")
    shown.with_node(".flame input", "", "node.focus()")
    shown.press("Tab", "ArrowDown", "ArrowRight")
    assert focused(shown, "ariaLabel").startswith("early_lock, ~1 s")
    shown.press("Enter")
    assert widths(shown)["start_up"] == 100 and focused(shown, "box.name") == "early_lock"
    shown.press("Escape", "Tab")
    assert "late_lock" in widths(shown) and shown.each(".tooltip div")[1] == "Count: 1"
    shown.assert_quiet()


def test_a_reload_keeps_the_tab():
    shown = page("report", "-i", example("old"))
    shown.click("nav button", "System calls")
    shown.reload()
    assert shown.each("nav [aria-current=true]") == ["System calls"] == shown.each(".rows h2")


def test_samptraces_own_rows_are_left_out_unless_asked_for():
    shown = page("report", "locks", "-i", example("phases"))
    assert "--own" in shown.each(".rows footer")[0] and "run_command" not in widths(shown)
    shown = page("report", "locks", "-i", example("phases"), "--own")
    assert cells(shown, "Lock")[0] == "samptrace:st_control_lock" and "run_command" in widths(shown)


def test_thin_stacks_are_merged_and_the_sums_stay():
    old, new = many_stacks(1), many_stacks(2)
    shown = page("report", "locks", "-i", old, "--by", "lock,caller", "--top", 0)
    assert "thin stacks" in shown.each(".flame footer")[0]
    shown.choose(".flame", "Contended")
    assert shown.each(".box")[0] == "all: ~12k"
    shown.drag(".timeline .plot", 0.001, 0.999)
    assert shown.evaluate("document.querySelector('.box').box.value") == 12000
    assert "no times for" in shown.each(".rows footer")[0]
    options = "--totals", "--metric", "switches", "--by", "process,caller"
    shown = page("diff", "switches", old, new, *options)
    assert "more are left out" in shown.each(".rows footer")[0]
    assert "thin stacks" in shown.each(".flame footer")[0]
    assert shown.evaluate("document.querySelector('.box').box.old") == 12000
    assert shown.evaluate("document.getElementById('data').textContent.length") < 1_500_000
    shown.assert_quiet()


def test_very_many_rows_are_selected_in_longer_steps():
    run(ROOT / "build/tests/make-recording", 390_000, "samples.data")
    words = "report", "locks", "-i", "samples.data", "--by", "thread,caller"
    shown = page(*words)
    step = float(re.search(r"of (\d+) ms", shown.each(".timeline h2")[0])[1]) / 1000
    shown.click(".timeline .plot")
    start, end = re.findall(r"([\d.]+) s", shown.each(".status")[0])
    assert len(shown.each(".chosen")) == round((float(end) - float(start)) / step) > 1
    (row,) = as_json(*words[:4], "--by", "host", "--from", start, "--to", end)["locks"]
    shown.choose(".flame", "Samples")
    assert shown.each(".box")[0] == f"all: {row['samples']:,}"


def test_names_and_headings_stay_in_view():
    """Whether the middle of each is what a click there would hit."""
    is_seen = """{ const { x, y, width, height } = node.getBoundingClientRect();
        return node.contains(document.elementFromPoint(x + width / 2, y + height / 2)) }"""
    for width in 700, 400:
        browser().resize(width, 800)
        shown = page("report", "locks", "-i", example("crowd"))
        shown.click(".rows footer button", "Show more")
        shown.point(".rows tbody tr:nth-child(100) td.bar")
        assert shown.with_node(".scroll", "", "node.scrollTop * node.scrollLeft")
        for selector in "th.pinned", "th.bar", "tbody tr:nth-child(100) td:first-child":
            assert shown.each(selector, is_seen) == [True], (width, selector)


def test_a_narrow_window_does_not_scroll_sideways():
    browser().resize(400, 800)
    shown = page("report", "-i", example("awkward"))
    assert shown.evaluate("document.documentElement.scrollWidth") <= 400


main(globals())
