"""Runs `vidalign review` as a user does, and drives its page in Chromium."""

import shutil
import signal
import subprocess
from contextlib import contextmanager

from playwright.sync_api import sync_playwright

from tests.footage import COMMAND

CHROMIUM = shutil.which("chromium")
STATE = "(await import('./state.js')).state"


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        flags = ["--disable-gpu", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=flags)


@contextmanager
def review_command(out, *options):
    """Gives the address that it prints."""
    with subprocess.Popen(
        [*COMMAND, "review", out, "--no-browser", *options], stdout=subprocess.PIPE, text=True
    ) as server:
        try:
            yield server.stdout.readline().strip()
        finally:
            server.send_signal(signal.SIGTERM)


class Reviewer:
    """Each act returns once the page has shown its effect."""

    def __init__(self, browser, address, size=(1360, 860)):
        self.page = browser.new_page(viewport=dict(zip(("width", "height"), size, strict=True)))
        self.errors, self.requests = [], []
        self.page.on("pageerror", lambda error: self.errors.append(str(error)))
        self.page.on("request", lambda request: self.requests.append(request.url))
        self.page.goto(address)
        self.page.locator("#videos-list [aria-current=true]").wait_for()
        self.settle()

    def state(self, expression):
        return self.page.evaluate(f"async () => {{ const state = {STATE}; return {expression}; }}")

    def until(self, condition):
        self.page.evaluate(f"""async () => {{
            const state = {STATE}, player = await import('./player.js'), deadline = Date.now() + 60000;
            while (!({condition})) {{
                if (Date.now() > deadline) throw new Error({condition!r});
                await new Promise((resolve) => setTimeout(resolve, 5));
            }}
        }}""")

    def settle(self):
        is_shown = "state.video?.name === player.openName() && state.shown?.row === state.row"
        self.until(f"!state.saving && ({is_shown} || !state.video && !document.getElementById('problem').hidden)")

    def press(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)
            self.settle()

    def go_to(self, row):
        self.page.evaluate(f"async () => (await import('./player.js')).goTo({row})")

    def open(self, video):
        self.page.locator("#videos-list .row", has_text=video).click()
        self.settle()

    def name(self, name):
        self.page.keyboard.press("n")
        self.page.locator("#name").fill(name)
        with self.page.expect_response("**/apply"):
            self.page.keyboard.press("Enter")
        self.settle()

    def on_screen(self, point):
        """Where a point of the video lies in the window."""
        return self.page.evaluate(
            """async (point) => {
                const { canvas, view } = await import('./stage.js'), { left, top } = canvas.getBoundingClientRect();
                const [x, y] = (await import('./painting.js')).toCanvas(canvas, view)(point);
                return [left + x / devicePixelRatio, top + y / devicePixelRatio];
            }""",
            list(map(float, point)),
        )

    def click(self, point):
        self.page.mouse.click(*self.on_screen(point))
        self.settle()

    def drag(self, start, end, seconds=0):
        self.page.mouse.move(*self.on_screen(start))
        self.page.mouse.down()
        self.page.mouse.move(*self.on_screen(end), steps=2)
        self.page.wait_for_timeout(1000 * seconds)
        self.page.mouse.up()
        self.settle()

    def text(self, element):
        return self.page.locator(f"#{element}").inner_text()
