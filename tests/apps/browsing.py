"""A workbench on loopback, and a browser page that must neither log an error nor ask anything of another server."""

import contextlib
import re
import signal
import subprocess
import sys

import numpy as np
from playwright.sync_api import expect

from aftermap.grid.lonlat import to_lonlat
from tests.builders import METRES

PATIENCE_MS = 120_000


@contextlib.contextmanager
def serving(folder, *arguments):
    """Yields the address that `aftermap serve` prints."""
    command = [sys.executable, "-m", "aftermap", "serve", "--port", "0", "--home", folder, *arguments]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as server:
        try:
            said = ""
            while not (found := re.search(r"http://127\.0\.0\.1:\d+", said)):
                more = server.stdout.readline()
                assert more, said
                said += more
            yield found[0]
        finally:
            server.send_signal(signal.SIGINT)


@contextlib.contextmanager
def visiting(chromium, address, *, refusals=(), width=1280, height=800):
    """`refusals` are the HTTP statuses that the test provokes, which a browser logs."""
    expect.set_options(timeout=PATIENCE_MS)
    page = chromium.new_page(viewport={"width": width, "height": height}, reduced_motion="reduce")
    page.set_default_timeout(PATIENCE_MS)
    errors, urls = [], []
    page.on("console", lambda message: message.type == "error" and errors.append(message.text))
    page.on("pageerror", lambda error: errors.append(str(error)))
    page.on("request", lambda request: urls.append(request.url))
    with contextlib.closing(page):
        page.goto(address)
        yield page
    assert [error for error in errors if not any(f"status of {status}" in error for status in refusals)] == []
    assert [url for url in urls if not url.startswith((f"{address}/", "data:"))] == []


def open_tab(page, name):
    page.get_by_role("tab", name=name).click()
    return page.get_by_role("tabpanel", name=name)


def ask(page, question):
    panel = open_tab(page, "Ask")
    panel.get_by_label("Question").fill(question)
    page.keyboard.press("Enter")
    return panel


def click_map(page, point):
    """`point` is in the builders' metres."""
    [placed] = to_lonlat(np.array([point]), METRES)
    locate = "async (at) => (await import('/static/map.js')).map.latLngToContainerPoint(at)"
    pixel = page.evaluate(locate, [placed.y, placed.x])
    page.locator("#map").click(position={"x": pixel["x"], "y": pixel["y"]})


def download(page, link):
    with page.expect_download() as waiting:
        link.click()
    return waiting.value.path().read_bytes()
