#!/usr/bin/python3 -B
# SPDX-License-Identifier: GPL-2.0
"""Names and lines from each form of debug info, at once or after the recording."""

import contextlib
import http.server
import json
import lzma
import os
import pathlib
import re
import socket
import struct
import threading

from hosting import ROOT, as_json, assert_plain, ctl, main, refusal, run

SOURCE = ROOT / "tests/data/user/subject.c"
LINES = {
    found[1]: number
    for number, line in enumerate(SOURCE.read_text().splitlines(), 1)
    if (found := re.search(r"line of (\w+)", line))
}
WHOLE = [f"{name}:{LINES[name]}" for name in ("leaf", "inlined", "middle", "outer")]
BARE = ["leaf", "middle", "outer"]


def sh(script):
    return run("sh", "-ec", script).stdout


def build(flags="-g", output="subject"):
    sh(f"gcc -O2 -D_GNU_SOURCE -I{ROOT}/include -pthread {flags} {SOURCE} -o {output}")


def build_stripped(flags="-g"):
    """Its debug file is in a package's layout, but is not installed."""
    build(flags)
    sh(
        "mkdir -p unpacked/usr/lib/debug; "
        "objcopy --only-keep-debug subject unpacked/usr/lib/debug/names; strip subject"
    )
    return pathlib.Path("unpacked/usr/lib/debug/names")


def build_id(path="subject"):
    return re.search(r"Build ID: (\w+)", sh(f"readelf -n {path} 2>/dev/null || true"))[1]


def record(mode="plain", output="data"):
    return int(run(ROOT / "build/tests/record-subject", output, os.getcwd(), mode).stdout)


def short(frame):
    return re.sub(r" \(.*/subject\.c(:\d+)\)", r"\1", frame)


def stack(*words, **options):
    """The frames inside run(), or the first two if that has no name; and the warnings."""
    output = ctl("report", "--json", "--by", "stack", "-i", "data", *words, **options).stdout
    result = json.loads(output)
    (row,) = result["malloc"]
    frames = [short(frame) for frame in row["stack"]]
    names = [frame.split(":")[0] for frame in frames]
    return frames[: names.index("run") if "run" in names else 2], result["warnings"]


def callers(*words):
    rows = as_json("report", "-i", "data", *words)["malloc"]
    return sorted((short(row["caller"]), row["calls"]) for row in rows)


def assert_warned(found, frames, *parts):
    assert found[0] == frames and len(found[1]) == 1, found
    assert all(part in found[1][0] for part in parts), found


def is_offset(frame):
    return re.fullmatch(r"subject\+0x[0-9a-f]+", frame)


def embed(packed):
    pathlib.Path("packed").write_bytes(packed)
    sh("objcopy -R .gnu_debugdata --add-section .gnu_debugdata=packed subject")


def test_minidebuginfo():
    embed(lzma.compress(build_stripped("").read_bytes()))
    record()
    assert stack() == (BARE, []), stack()


def test_minidebuginfo_that_is_damaged_or_huge():
    whole = build_stripped("").read_bytes()
    huge = lzma.compress(whole + bytes(129 << 20), preset=0)
    for packed in lzma.compress(whole)[:-40], lzma.compress(b"no ELF"), huge:
        embed(packed)
        record()
        frames, warnings = stack()
        assert all(map(is_offset, frames)), frames
        assert ".gnu_debugdata is damaged, or would unpack to over 128 MiB" in warnings[0]


def test_split_dwarf():
    for version in 4, 5:
        build(f"-gdwarf-{version} -gsplit-dwarf")
        record()
        assert stack() == (WHOLE, []), stack()


def test_split_dwarf_without_its_other_half():
    build("-g -gsplit-dwarf -DLEAF=other")
    (half,) = pathlib.Path().glob("*.dwo")
    half.rename("foreign")
    build("-g -gsplit-dwarf")
    for change in f"mv foreign {half}", f"rm {half}", f"mkfifo {half}":
        sh(change)
        record()
        assert_warned(stack(), BARE, "subject lacks", f"{half} is missing", "-gsplit-dwarf")


def test_zstd_gives_lines_or_says_why_not():
    build()
    sh("objcopy --compress-debug-sections=zstd subject")
    record()
    if float(sh("pkg-config --modversion libdw")) >= 0.189:
        assert stack() == (WHOLE, []), stack()
        return
    assert_warned(stack(), BARE, "zstd", "objcopy --compress-debug-sections=zlib")
    sh("objcopy --compress-debug-sections=zlib subject converted")
    assert stack("--debug-dir", "converted") == (WHOLE, [])


def test_debug_info_that_would_unpack_to_too_much():
    build("-g -gz=zlib")
    offset = re.search(r"\.debug_info +\w+ +\w+ (\w+)", sh("readelf -SW subject"))[1]
    with open("subject", "r+b") as file:
        file.seek(int(offset, 16) + 8)
        file.write(struct.pack("<Q", 5 << 30))
    record()
    assert_warned(stack(), BARE, "over 4 GiB")


def share_with_twin(options):
    """Moves the debug info to .debug/, where dwz takes a part of it into "common"."""
    build()
    sh(
        "mkdir .debug; objcopy --only-keep-debug subject .debug/subject.debug; cd .debug; "
        f"cp subject.debug twin; dwz {options} -m common -r subject.debug twin; rm twin; cd ..; "
        "objcopy -S --add-gnu-debuglink=.debug/subject.debug subject"
    )


def test_dwz_with_a_link_from_the_debug_file():
    share_with_twin("")
    record()
    assert stack() == (WHOLE, []), stack()


def test_dwz_without_the_shared_file():
    share_with_twin("")
    sh("mkdir elsewhere; mv .debug/common elsewhere/renamed")
    record()
    assert_warned(stack(), BARE, "dwz", "common, which is missing")
    assert stack("--debug-dir", ".debug", "--debug-dir", "elsewhere") == (WHOLE, [])


def test_dwz_in_the_form_of_dwarf_5():
    share_with_twin("-5")
    record()
    assert_warned(stack(), [WHOLE[0], *WHOLE[2:]], "inlined functions are left out", "dwz -5")


def test_an_unnamed_function_is_one_row():
    for flags in "-fPIE -pie", "-static":
        debug = build_stripped(flags)
        record("sites")
        found = re.search(r"(\w+) t two_sites", sh(f"nm {debug}"))
        start = int(found[1], 16) - (0x400000 if flags == "-static" else 0)
        assert (f"subject+{start:#x}", 2) in callers() and len(callers()) == 2, callers()


def test_the_report_says_what_lacks_names():
    build_stripped()
    record()
    warning = ctl("report", "-i", "data").stderr
    for part in f"subject (build ID {build_id()})", "-dbgsym", "--debug-dir DIR", "--debuginfod":
        assert part in warning, warning
    assert "libc" not in warning and warning.count("\n") == 1, warning
    assert "build ID" not in ctl("report", "-i", "data", "--comm", "another").stderr
    assert as_json("report", "-i", "data", "--caller", "leaf")["warnings"]
    build_stripped("-Wl,--build-id=none")
    record()
    assert "there is no build ID" in ctl("report", "-i", "data").stderr


def test_names_come_afterwards_by_build_id():
    debug = build_stripped()
    record()
    sh(
        "mkdir wrong; mv subject unpacked/a-stripped-copy; "
        "mkfifo unpacked/fifo; ln -s . unpacked/up"
    )
    build("-g -DLEAF=other", "wrong/subject")
    frames, (warning,) = stack("--debug-dir", "wrong")
    assert all(map(is_offset, frames)) and "no debug file with the same build ID" in warning
    for path in "unpacked", debug:
        assert stack("--debug-dir", "wrong", "--debug-dir", path) == (WHOLE, [])
    assert callers("--debug-dir", "unpacked", "--caller", "leaf") == [(WHOLE[0], 1)]
    assert "name a directory" in refusal("report", "-i", "data", "--debug-dir", "absent")


def test_lines_come_afterwards_for_what_had_names():
    build()
    sh("cp subject unstripped; strip -g subject")
    record()
    assert stack() == (BARE, []) and stack("--debug-dir", "unstripped") == (WHOLE, [])


def test_callers_are_chosen_again():
    build_stripped("")
    record("sites")
    assert len(callers()) == 2 and callers("--debug-dir", "unpacked") == [("two_sites", 3)]


def test_diff_matches_two_builds_by_their_names():
    for side, flags in ("old", "-g"), ("new", "-g -O1"):
        build_stripped(flags).rename(f"unpacked/{side}")
        record("sites", side)
    result = as_json("diff", "old", "new", "--debug-dir", "unpacked", "--metric", "calls")
    assert "two_sites" in json.dumps(result) and "subject+" not in json.dumps(result), result
    assert "no names" not in str(result["warnings"])
    assert "old: functions in subject" in ctl("diff", "old", "new").stderr


def test_a_binary_of_an_awkward_name_stays_text():
    build_stripped()
    sh("""mv subject "$(printf 'a\\033[2J\\nb')"; ln -s a* subject""")
    record()
    warning = ctl("report", "-i", "data").stderr
    assert_plain(warning)
    assert r"a\x1b[2J" in warning and warning.count("\n") == 1, warning


@contextlib.contextmanager
def debuginfod(files):
    """Serves them by build ID on loopback. Gives the environment, and the IDs asked for."""
    asked = []

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(re.fullmatch("/buildid/(.*)/debuginfo", self.path)[1])
            body = files.get(asked[-1], b"")
            self.send_response(200 if body else 404)
            self.send_header("Content-Length", len(body))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *words):
            pass

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield environment(server.server_port), asked
        finally:
            server.shutdown()


def environment(port):
    return {
        "DEBUGINFOD_URLS": f"http://127.0.0.1:{port}",
        "DEBUGINFOD_CACHE_PATH": os.path.abspath(f"cache-{port}"),
    }


def test_debuginfod_is_asked_only_when_allowed():
    share_with_twin("")
    paths = ".debug/subject.debug", ".debug/common"
    files = {build_id(path): pathlib.Path(path).read_bytes() for path in paths}
    sh("rm -r .debug")
    with debuginfod(files) as (env, asked):
        run(ROOT / "build/tests/record-subject", "data", os.getcwd(), "plain", env=env)
        assert all(map(is_offset, stack(env=env)[0])) and not asked
        assert stack("--debuginfod", env=env) == (WHOLE, [])
        assert set(files) <= set(asked) and len(asked) == len(set(asked)), asked


def test_debuginfod_that_lies_or_is_down():
    build_stripped()
    record()
    build("-g -DLEAF=other", "other")
    with debuginfod({build_id(): pathlib.Path("other").read_bytes()}) as (env, asked):
        frames, (warning,) = stack("--debuginfod", env=env)
    assert build_id() in asked and all(map(is_offset, frames)) and "same build ID" in warning
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        frames, warnings = stack("--debuginfod", env=environment(deaf.getsockname()[1]))
    assert all(map(is_offset, frames)) and "debuginfod failed" in warnings[1], warnings
    refused = ctl("report", "-i", "data", "--debuginfod", env={}, status=2)
    assert "set DEBUGINFOD_URLS" in refused.stderr


def test_a_jit_map_that_is_written_at_exit():
    build("")
    os.remove(f"/tmp/perf-{record('jit-late')}.map")
    assert stack() == (["leaf", "Shop.checkOut", "call_jit"], []), stack()
    piped = ctl(
        "report", "-i", "-", "--by", "stack", input=open("data", "rb").read(), encoding=None
    )
    assert b"Shop.checkOut" in piped.stdout
    record("jit")
    assert_warned(stack(), ["leaf", "[jit]+0x20000005", "call_jit"], "/tmp/perf-PID.map")


if __name__ == "__main__":
    if os.uname().machine == "x86_64":
        main(globals())
    print("skip names: its program is written for x86-64")
