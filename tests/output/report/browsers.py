"""Chromium and Firefox behind the few actions that the report's tests need.

Playwright drives Chromium. It cannot drive Debian's Firefox, which speaks WebDriver BiDi itself.
"""

import base64
import itertools
import json
import re
import shutil
import subprocess
import time
from contextlib import contextmanager

QUIET = [
    *("--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update"),
]

HEIGHT = 640
# Keys, as WebDriver spells them.
UP, DOWN, ESCAPE = "\ue013", "\ue015", "\ue00c"
KEYS = {"\b": "Backspace", "\t": "Tab", UP: "ArrowUp", DOWN: "ArrowDown", ESCAPE: "Escape"}
CATCH_DOWNLOAD = """void (window.caught = new Promise((done) => {
  let blob;
  URL.createObjectURL = (given) => ((blob = given), "blob:caught");
  HTMLAnchorElement.prototype.click = function () {
    const reader = new FileReader();
    reader.onload = () => done([this.download, reader.result]);
    reader.readAsDataURL(blob);
  };
}))"""


class Tab:
    """`trouble` gathers whatever the page logs, throws or requests."""

    def all(self, selector, of="textContent"):
        return self.js(f"[...document.querySelectorAll({selector!r})].map((each) => each.{of})")

    def text(self, selector):
        return " ".join(" ".join(self.all(selector, "innerText")).split())

    def shows(self, selector):
        return any(self.all(selector, "checkVisibility()"))

    def on(self, selector, action):
        return self.js(f"((it) => {action})(document.querySelector({selector!r}))")

    def click(self, selector):
        self.on(selector, "it.scrollIntoView({ block: 'center', inline: 'end' })")
        self.press(selector)

    def press(self, selector):
        """Click, or on a phone tap, what is in sight."""
        box = self.on(selector, "(it.getClientRects()[0]).toJSON()")
        self.click_at(round(box["x"] + box["width"] / 2), round(box["y"] + box["height"] / 2))

    def top(self, selector):
        return self.on(selector, "it.getBoundingClientRect().top")

    def enter(self, selector):
        self.on(selector, "it.focus()")
        self.keys("\n")

    def search(self, text):
        self.on("#search", "(it.focus(), it.select())")
        self.keys(text or "\b")

    def choose(self, selector, value):
        """Take an option by the arrow keys. Each is a change, so return how many it took."""
        index = self.all(f"{selector} option", "value").index(value)
        steps = index - self.on(selector, "(it.focus({ preventScroll: true }), it.selectedIndex)")
        for _ in range(abs(steps)):
            self.keys(DOWN if steps > 0 else UP)
        return abs(steps)

    def download(self, selector):
        """Click, and return the name and the content of the file that the page offers."""
        self.js(CATCH_DOWNLOAD)
        self.click(selector)
        name, url = self.js("caught")
        return name, base64.b64decode(url.partition("base64,")[2])

    def wait(self):
        """Let the page hear of a scroll or a resize."""
        self.js("new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))")

    def travel(self, steps):
        """Go Back or Forward, and wait until the page has heard of it."""
        heard = "addEventListener('popstate', () => setTimeout(done), { once: true })"
        self.js(f"new Promise((done) => {{ {heard}; history.go({steps}); }})")

    def until(self, condition):
        give_up = time.monotonic() + 30
        while not self.js(condition):
            assert time.monotonic() < give_up, condition
            time.sleep(0.02)


class Chromium(Tab):
    def __init__(self, page):
        self.page, self.trouble = page, []
        page.set_default_timeout(120_000)
        page.on("console", lambda message: self.trouble.append(message.text))
        page.on("pageerror", self.trouble.append)
        page.on("request", lambda to: to.is_navigation_request() or self.trouble.append(to.url))

    def open(self, url, width):
        self.page.goto("about:blank")
        self.resize(width)
        self.page.goto(url)

    def resize(self, width, height=HEIGHT):
        self.page.set_viewport_size({"width": width, "height": height})

    def js(self, expression):
        return self.page.evaluate(expression)

    def click_at(self, x, y):
        is_phone = self.page.viewport_size["width"] < 500
        (self.page.touchscreen.tap if is_phone else self.page.mouse.click)(x, y)

    def keys(self, text):
        if key := KEYS.get(text):
            self.page.keyboard.press(key)
        else:
            self.page.keyboard.type(text)


class Firefox(Tab):
    def __init__(self, socket):
        self._socket, self._ids, self.trouble = socket, itertools.count(), []
        self._send("session.new", capabilities={})
        self._context = self._new_tab()

    def open(self, url, width):
        # In the old tab, the last page could still write to its history and so cancel the load.
        old, self._context = self._context, self._new_tab()
        self._send("browsingContext.close", context=old)
        self.resize(width)
        # Firefox's own wait can miss the end of a load, so the page is asked.
        self._send("browsingContext.navigate", context=self._context, url=url, wait="none")
        self.until("location.protocol == 'file:' && document.readyState == 'complete'")

    def resize(self, width, height=HEIGHT):
        size = {"width": width, "height": height}
        self._send("browsingContext.setViewport", context=self._context, viewport=size)

    def _new_tab(self):
        context = self._send("browsingContext.create", type="tab")["context"]
        events = ["log.entryAdded", "network.beforeRequestSent"]
        self._send("session.subscribe", events=events, contexts=[context])
        return context

    def js(self, expression):
        answer = self._send(
            "script.evaluate",
            expression=f"Promise.resolve({expression}).then((it) => JSON.stringify(it ?? null))",
            target={"context": self._context},
            awaitPromise=True,
        )
        assert answer["type"] == "success", answer
        return json.loads(answer["result"]["value"])

    def click_at(self, x, y):
        presses = [{"type": kind, "button": 0} for kind in ("pointerDown", "pointerUp")]
        self._act("pointer", [{"type": "pointerMove", "x": x, "y": y}, *presses])

    def keys(self, text):
        keys = text.translate({ord("\n"): "\ue007", ord("\b"): "\ue003", ord("\t"): "\ue004"})
        self._act("key", [{"type": t, "value": key} for key in keys for t in ("keyDown", "keyUp")])

    def _act(self, device, actions):
        source = {"type": device, "id": device, "actions": actions}
        self._send("input.performActions", context=self._context, actions=[source])

    def _send(self, method, **params):
        """Wait for this command's own answer: one that an earlier test gave up on may yet come."""
        number = next(self._ids)
        self._socket.send(json.dumps({"id": number, "method": method, "params": params}))
        while (message := json.loads(self._socket.recv())).get("id") != number:
            if message["type"] == "event":
                self._hear(message["params"])
        assert message["type"] == "success", message
        return message["result"]

    def _hear(self, event):
        said = event["request"]["url"] if "request" in event else str(event["text"])
        if not (event.get("navigation") or said.startswith("data:")):
            self.trouble.append(said)


@contextmanager
def chromium(_):
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)
        yield Chromium(browser.new_page(has_touch=True))


@contextmanager
def firefox(profile):
    from websocket import create_connection

    command = ["firefox-esr", "--headless", "--profile", profile, "--remote-debugging-port=0"]
    log = profile / "log"
    with log.open("w") as errors, subprocess.Popen(command, stderr=errors) as process:
        try:
            while not (address := re.search(r"ws://\S+(?=\n)", log.read_text())):
                assert process.poll() is None, log.read_text()
                time.sleep(0.1)
            socket = create_connection(f"{address[0]}/session", 120, suppress_origin=True)
            yield Firefox(socket)
        finally:
            process.terminate()
