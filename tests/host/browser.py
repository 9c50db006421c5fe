# SPDX-License-Identifier: GPL-2.0
"""Headless Chromium, driven through its debugging pipe."""

import base64
import json
import os
import pathlib
import select
import shutil
import subprocess

from hosting import PATIENCE, scratch, start

FLAGS = """--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking
    --disable-component-update --disable-sync --hide-scrollbars --remote-debugging-pipe""".split()
KEY_CODES = dict(Tab=9, Enter=13, Escape=27, ArrowLeft=37, ArrowUp=38, ArrowRight=39, ArrowDown=40)


class Browser:
    def __init__(self, width=1280, height=900, scale=1):
        program = shutil.which("chromium") or shutil.which("chromium-browser")
        assert program, "chromium is not on PATH"
        flags = FLAGS + [f"--user-data-dir={scratch('chromium')}"]
        if os.geteuid() == 0:
            flags.append("--no-sandbox")
        # It reads descriptor 3 and writes 4.
        self.process = start(
            *("sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >&2', "-", program, *flags),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            bufsize=0,
        )
        self.unread, self.calls, self.events, self.session = b"", 0, [], {}
        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", flatten=True, **target)
        for domain in "Page", "Runtime", "Network", "Log":
            self.call(f"{domain}.enable")
        self.resize(width, height, scale)

    def receive(self):
        while b"\0" not in self.unread:
            assert select.select([self.process.stdout], [], [], PATIENCE)[0], "chromium hangs"
            data = self.process.stdout.read(1 << 20)
            assert data, "chromium has ended"
            self.unread += data
        text, self.unread = self.unread.split(b"\0", 1)
        message = json.loads(text)
        if "method" in message:
            self.events.append(message)
        return message

    def call(self, method, **params):
        self.calls += 1
        request = {"id": self.calls, "method": method, "params": params, **self.session}
        self.process.stdin.write(json.dumps(request).encode() + b"\0")
        while (reply := self.receive()).get("id") != self.calls:
            pass
        assert "error" not in reply, (method, reply)
        return reply["result"]

    def seen(self, *methods):
        return [event["params"] for event in self.events if event["method"] in methods]

    def resize(self, width, height, scale=1):
        size = dict(width=width, height=height, deviceScaleFactor=scale, mobile=False)
        self.call("Emulation.setDeviceMetricsOverride", **size)

    def open(self, path):
        self.events.clear()
        self.url = pathlib.Path(path).absolute().as_uri()
        self.call("Page.navigate", url=self.url)
        while not self.seen("Page.loadEventFired") or self.evaluate("location.href") != self.url:
            self.receive()

    def reload(self):
        self.events.clear()
        self.call("Page.reload")
        while not self.seen("Page.loadEventFired"):
            self.receive()

    def assert_quiet(self):
        """The page has raised nothing, logged nothing, and asked for nothing but itself."""
        self.evaluate("0")
        noise = self.seen("Runtime.exceptionThrown", "Runtime.consoleAPICalled", "Log.entryAdded")
        assert not noise, noise
        requests = [event["request"]["url"] for event in self.seen("Network.requestWillBeSent")]
        assert requests == [self.url], requests

    def evaluate(self, expression):
        reply = self.call("Runtime.evaluate", expression=expression, returnByValue=True)
        assert "exceptionDetails" not in reply, (expression, reply)
        return reply["result"].get("value")

    def each(self, selector, expression="node.textContent"):
        nodes = f"document.querySelectorAll({json.dumps(selector)})"
        return self.evaluate(f"[...{nodes}].map((node) => {expression})")

    def with_node(self, selector, text, statements):
        return self.evaluate(
            f"""{{ const node = [...document.querySelectorAll({json.dumps(selector)})].find(
                (node) => node.textContent.startsWith({json.dumps(text)})); {statements} }}"""
        )

    def point(self, selector, text=""):
        """Moves the mouse to the first such element whose text starts with this."""
        place = self.with_node(
            selector,
            text,
            """node.scrollIntoView({block: "center", inline: "center"});
            const box = node.getBoundingClientRect();
            ({x: box.x + box.width / 2, y: box.y + box.height / 2})""",
        )
        self.call("Input.dispatchMouseEvent", type="mouseMoved", **place)
        return place

    def click(self, selector, text=""):
        place = self.point(selector, text)
        for kind in "mousePressed", "mouseReleased":
            self.call("Input.dispatchMouseEvent", type=kind, button="left", clickCount=1, **place)

    def drag(self, selector, start, end):
        """From one share of the element's width to another."""
        middle = self.point(selector)
        width = self.with_node(selector, "", "node.getBoundingClientRect().width")
        for kind, share in ("mousePressed", start), ("mouseMoved", end), ("mouseReleased", end):
            place = dict(x=middle["x"] + (share - 0.5) * width, y=middle["y"])
            buttons = dict(button="left", buttons=int(kind != "mouseReleased"), clickCount=1)
            self.call("Input.dispatchMouseEvent", type=kind, **buttons, **place)

    def press(self, *keys, shift=False):
        for key in keys:
            code = dict(key=key, windowsVirtualKeyCode=KEY_CODES[key], modifiers=8 * shift)
            for kind in "rawKeyDown", "keyUp":
                self.call("Input.dispatchKeyEvent", type=kind, **code)

    def type(self, selector, text):
        self.click(selector)
        self.with_node(selector, "", "node.select()")
        self.call("Input.insertText", text=text)

    def choose(self, selector, text):
        self.with_node(
            f"{selector} option",
            text,
            'node.selected = true; node.parentNode.dispatchEvent(new Event("change"))',
        )

    def screenshot(self, path):
        data = self.call("Page.captureScreenshot")["data"]
        pathlib.Path(path).write_bytes(base64.b64decode(data))
