#!/usr/bin/python3 -B
# SPDX-License-Identifier: GPL-2.0
"""The memory views in other programs, and what the preloaded library must leave as it was.

memory.samptrace is of 'hoarder mixed 2000' in a guest, with --preload and every memory probe.
"""

import os
import pathlib
import re

from hosting import ROOT, as_json, ctl, main, run, tool

LIBRARY = ROOT / "libsamptrace-preload.so"
RECORDING = ROOT / "tests/data/memory.samptrace"

PLUGIN = """
#include <new>
extern "C" int catches(unsigned long size)
{
    int failures = !operator new[](size, std::nothrow);

    try { operator delete(operator new(size)); } catch (const std::bad_alloc &) { failures++; }
    try { operator delete[](operator new[](size)); } catch (const std::bad_alloc &) { failures++; }
    return failures;
}"""
LOOKER = """
#include <dlfcn.h>
#include <errno.h>
#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
int main(int argc, char **argv)
{
    int at_start = errno;
    const char *pending = dlerror();
    int (*catches)(unsigned long) = argc > 1 ? dlsym(dlopen(argv[1], RTLD_NOW), "catches") : 0;
    void *block = malloc(100);

    printf("%d %d %zu", at_start, !pending, malloc_usable_size(block));
    printf(" %d", !dlsym(RTLD_DEFAULT, "mallocx"));
    if (catches)
        printf(" %d %d", catches(100), catches(1ul << 60));
    free(block);
}"""


def test_a_profile_has_the_four_heap_types_and_opens_on_what_is_in_use():
    for view in "malloc", "kmalloc":
        ctl("report", view, "-i", RECORDING, "--format", "pprof", "-o", "heap.pb.gz")
        raw = run(tool("pprof"), "-raw", "heap.pb.gz").stdout
        usual = "alloc_objects/count alloc_space/bytes inuse_objects/count inuse_space/bytes[dflt]"
        assert usual in raw, raw[:1000]
    ctl("report", "malloc", "-i", RECORDING, "--format", "pprof", "-o", "heap.pb.gz")
    top = run(tool("pprof"), "-top", "-cum", "-unit=B", "heap.pb.gz").stdout
    leak = as_json("report", "malloc", "-i", RECORDING, "--caller", "site_leak")["malloc"][0]
    assert re.search(rf" {leak['live_bytes']}B .* site_leak$", top, re.M), top
    assert "Type: inuse_space" in top and "site_churn" not in top, top


def test_every_format_and_diff_take_the_memory_views():
    for view in "malloc", "faults", "kmalloc", "memory":
        for form in "table", "json", "csv", "folded", "html":
            assert (
                "hoarder"
                in ctl("report", view, "-i", RECORDING, "--format", form, "--by", "process").stdout
            )
        assert ctl("report", view, "-i", RECORDING, "--interval", "100ms").stdout
        changes = as_json("diff", view, RECORDING, RECORDING)["diff"]
        assert changes and not any(row["difference"] for row in changes), changes


def test_a_program_sees_no_difference():
    pathlib.Path("plugin.cc").write_text(PLUGIN)
    pathlib.Path("looker.c").write_text(LOOKER)
    run("g++", "-shared", "-fPIC", "-o", "plugin.so", "plugin.cc")
    for build, words in [
        (["gcc"], ["./plugin.so"]),
        (["gcc", "-fsanitize=address"], []),
        (["musl-gcc"], []),
    ]:
        run(*build, "-D_GNU_SOURCE", "-o", "looker", "looker.c")
        bare = run("./looker", *words)
        under = run("./looker", *words, env={**os.environ, "LD_PRELOAD": str(LIBRARY)})
        assert (under.stdout, under.stderr) == (bare.stdout, ""), (build, bare, under)
        assert not words or bare.stdout.endswith(" 0 3"), bare


if __name__ == "__main__":
    main(globals())
