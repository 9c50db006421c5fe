#!/usr/bin/python3 -B
# SPDX-License-Identifier: GPL-2.0
"""make install, the man page and the completion. "make test-packages" does the slow rest."""

import glob
import os
import re
import shlex
import subprocess

from hosting import main

TOP = os.path.dirname(os.path.dirname(os.path.dirname(os.path.realpath(__file__))))
CLIENT = f"{TOP}/samptrace-ctl"
RELEASE = "6.12.0-test"
ENVIRONMENT = {"PATH": f"{TOP}:{os.environ['PATH']}", "LC_ALL": "C.UTF-8", "MANWIDTH": "80"}


def run(*command, status=0, **options):
    result = subprocess.run(command, capture_output=True, text=True, env=ENVIRONMENT, **options)
    assert result.returncode == status, result
    return result


def read(path):
    with open(path) as file:
        return file.read()


def write(path, text, mode=0o644):
    os.makedirs(os.path.dirname(os.path.abspath(path)), exist_ok=True)
    with open(path, "w") as file:
        file.write(text)
    os.chmod(path, mode)


def files(directory):
    return {
        os.path.relpath(f"{parent}/{name}", directory)
        for parent, _, names in os.walk(directory)
        for name in names
    }


def make(*words, status=0):
    """In a tree of links to the source, with stand-ins for the module and its headers."""
    if not os.path.exists("source"):
        os.mkdir("source")
        for name in "Makefile", "debian", "tests", "samptrace-ctl", "libsamptrace-preload.so":
            os.symlink(f"{TOP}/{name}", f"source/{name}")
        copies = "Kbuild", "docs", "include", "kmod", "packaging"
        run("cp", "-r", *(f"{TOP}/{name}" for name in copies), "source")
        write("source/packaging/systemd/a.service", "ExecStart=/usr/bin/samptrace-ctl report\n")
        write("source/samptrace.ko", "a module")
        write("source/headers/.config", "")
        write("source/headers/include/generated/utsrelease.h", f'#define UTS_RELEASE "{RELEASE}"')
    command = "make -s -C source -o samptrace-ctl -o module KDIR=headers".split()
    return run(*command, f"DESTDIR={os.getcwd()}/a root's", *words, status=status, umask=0o077)


def test_uninstall_takes_back_what_install_put():
    others = {"opt/st/bin/other", "opt/st/share/doc/samptrace/notes"}
    for path in others:
        write(f"a root's/{path}", "")
    make("install-client", "install-module", "PREFIX=/opt/st")
    installed = files("a root's") - others
    assert installed >= {
        "opt/st/bin/samptrace-ctl",
        "opt/st/lib/samptrace/libsamptrace-preload.so",
        "opt/st/share/man/man1/samptrace-ctl.1",
        "opt/st/share/bash-completion/completions/samptrace-ctl",
        "opt/st/share/doc/samptrace/docs/install.md",
        f"lib/modules/{RELEASE}/updates/samptrace.ko",
    }, installed
    for path in installed:
        mode = 0o755 if "/bin/" in path else 0o644
        assert os.stat(f"a root's/{path}").st_mode & 0o777 == mode, path
    assert run("a root's/opt/st/bin/samptrace-ctl", "--version").stdout.startswith("samptrace")
    for unit in glob.glob("source/packaging/systemd/*.service"):
        text = read(f"a root's/opt/st/lib/systemd/system/{os.path.basename(unit)}")
        assert "/opt/st/bin/samptrace-ctl" in text and "/usr/bin/samptrace" not in text, text
    for _ in range(2):
        make("uninstall", "PREFIX=/opt/st")
        assert files("a root's") == others


def test_a_refusal_installs_nothing():
    write("a root's/taken/share", "")
    for words, reason in [
        (["install", "PREFIX=~/local"], "not absolute"),
        (["install", "PREFIX=/a b|c"], "cannot name"),
        (["install", "PREFIX=/taken"], "cannot write in"),
        (["install-module", "SIGN_KEY=key"], "both SIGN_KEY and SIGN_CERT"),
        (["install-module", "SIGN_KEY=key", "SIGN_CERT=certificate"], "not signed"),
    ]:
        assert reason in make(*words, status=2).stderr, words
        assert files("a root's") == {"taken/share"}


def test_dkms_gets_the_whole_source():
    version = run(CLIENT, "--version").stdout.split()[1]
    make("install-dkms")
    tree = f"a root's/usr/src/samptrace-{version}"
    assert f'PACKAGE_VERSION="{version}"' in read(f"{tree}/dkms.conf")
    for directory in "kmod", "include":
        assert files(f"{tree}/{directory}") == files(f"{TOP}/{directory}")
    assert read(f"{TOP}/debian/changelog").startswith(f"samptrace ({version})")
    make("uninstall-dkms")
    assert not files("a root's")


def test_dkms_admits_every_kernel_from_5_10_on():
    dkms = re.search('BUILD_EXCLUSIVE_KERNEL="(.*)"', read(f"{TOP}/packaging/dkms.conf.in"))[1]
    for series in ((major, minor) for major in range(3, 12) for minor in range(20)):
        assert bool(re.match(dkms, "%d.%d.0-1-amd64" % series)) == (series >= (5, 10)), series


def test_status_and_dkms_ask_for_the_options_that_the_module_needs_and_no_more():
    def options_in(text):
        unwinders = re.findall(r"CONFIG_UNWINDER_\w+", text)
        architecture = "CONFIG_X86_64", "CONFIG_ARM64", "CONFIG_CPU_LITTLE_ENDIAN"
        implied = {*architecture, "CONFIG_MODULES", *unwinders}
        return set(re.findall(r"CONFIG_\w+", text)) - implied, bool(unwinders)

    errors = re.findall(r"#\s*error (.*)", read(f"{TOP}/kmod/base/requirements.h"))
    needed = options_in(" ".join(errors))
    assert "CONFIG_SMP" in needed[0]
    table = re.search(r"kernel_options\[\] = .*?};", read(f"{TOP}/client/machine/diagnose.c"), re.S)
    assert options_in(table[0]) == options_in(read(f"{TOP}/packaging/dkms.conf.in")) == needed


def choices(*words):
    """What the client offers in place of a name that it does not know."""
    return set(run(CLIENT, *words, status=2).stderr.split("choose from ")[1].strip().split(", "))


def options(command):
    text = run(CLIENT, "help", command).stdout
    described = re.findall(r"^  (?:-., |    )(--[\w-]+)", text, re.M)
    listed = ", ".join(re.findall(r"^  (--.*)", text, re.M))
    return {*described, *re.findall(r"--[\w-]+", listed)}


def test_the_man_page_misses_nothing():
    make("build/samptrace-ctl.1")
    result = run("man", "--warnings", "--local-file", "source/build/samptrace-ctl.1")
    assert result.stderr == "" and not re.search("@[A-Z_]+@", result.stdout), result.stderr
    words = set(re.findall(r"[\w-]+", result.stdout))
    for command in choices("?"):
        section = re.search(rf"^   {command}\n((?: {{4}}.*\n|\n)+)", result.stdout, re.M)[1]
        assert options(command) - {"--help"} <= set(re.findall(r"--[\w-]+", section)), command
        assert set(re.findall(r"[\w-]+", run(CLIENT, "help", command).stdout)) - words <= {"Usage"}
    for option in "--by", "--probe", "--format":
        assert choices("report", option, "?") - {"arg:NAME"} <= words, option
    assert choices("report", "?") <= words
    module = "".join(map(read, glob.glob(f"{TOP}/kmod/**/*.c", recursive=True)))
    parameters = set(re.findall(r"^module_param\w*\((\w+)", module, re.M))
    assert "cpu_budget" in parameters and parameters <= words, parameters


def typed(lines, key):
    """Each line as a real bash leaves it after the key."""
    script = (
        "unset HISTFILE; . /usr/share/bash-completion/bash_completion; "
        f". {shlex.quote(TOP)}/packaging/samptrace-ctl.bash\n"
    )
    script += "".join(f"samptrace-ctl {line}{key}\x01echo '\x05'\n" for line in lines)
    result = run("bash", "--norc", "-i", input=script, start_new_session=True)
    assert "command not found" not in result.stderr and "No such" not in result.stderr, result
    return [line.removeprefix("samptrace-ctl ") for line in result.stdout.splitlines()]


def expect_offers(expected):
    for (line, words), found in zip(expected.items(), typed(expected, "\x1b*"), strict=True):
        offered = found.removeprefix(line[: line.rfind(" ") + 1]).split()
        assert set(offered) == words, (line, offered, words)


def test_completion_misses_nothing():
    probes = choices("set-rate", "1", "?") - {"func", "tracepoint"} | {"func:", "tracepoint:"}
    expect_offers(
        {
            "": choices("?"),
            "help ": choices("?"),
            "report ": choices("report", "?"),
            "report --by ": choices("report", "--by", "?") - {"arg:NAME"} | {"arg:"},
            "report --format ": choices("report", "--format", "?"),
            "report -Y ": choices("report", "--type", "?"),
            "record --probe ": probes,
            "set-rate 128 ": probes - {"malloc", "futex", "oncpu", "stall", "fault", "kmalloc"},
            **{f"{command} --": options(command) for command in choices("?")},
        }
    )


def test_completion_follows_the_line():
    write("one.data", "")
    os.mkdir("symbols")
    expected = {
        "diff --debug-dir s": "diff --debug-dir symbols/",
        "set": "set-rate ",
        "sel": "selftest ",
        "set-rate of": "set-rate off ",
        "set-rate 8 mutex fu": "set-rate 8 mutex func:",
        "report --json sw": "report --json switches ",
        "report --comm locks sw": "report --comm locks switches ",
        "report locks sw": "report locks sw",
        "report --form": "report --format ",
        "report --format=js": "report --format=json ",
        "report --type mutex,rwsem:W": "report --type mutex,rwsem:W ",
        "report --type mutex,pcpu": "report --type mutex,pcpu-sem",
        "report locks --by lock,ca": "report locks --by lock,caller ",
        "report switches --by cau": "report switches --by cause ",
        "report --rate lo": "report --rate lo",
        "report -i a b o": "report -i a b one.data ",
        "diff locks o": "diff locks one.data ",
        "record -o o": "record -o one.data ",
        "record o": "record o",
        "record --trigger lo": "record --trigger locks:",
        "record --probe mmap,fun": "record --probe mmap,func:",
        "record -- samptrace-c": "record -- samptrace-ctl ",
        "record -- samptrace-ctl stat": "record -- samptrace-ctl status ",
        "nonsense --": "nonsense --",
    }
    for (line, wanted), found in zip(expected.items(), typed(expected, "\t"), strict=True):
        assert found == wanted, (line, found)


if __name__ == "__main__":
    main(globals())
