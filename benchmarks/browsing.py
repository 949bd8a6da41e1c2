"""Starts a real dashboard on a free loopback port, and a browser to use it with."""

import shutil
import socket
import subprocess
import sys
import time
import urllib.request
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from playwright.sync_api import Browser, Page, sync_playwright

ROOT = Path(__file__).parents[1]
STREAMLIT_RUN = (sys.executable, "-m", "streamlit", "run", "dashboard.py")


@dataclass
class Server:
    url: str
    process: subprocess.Popen[bytes]


@contextmanager
def running_dashboard(
    command: Sequence[str] = STREAMLIT_RUN,
    script_arguments: Sequence[str] = (),
    cwd: Path = ROOT,
    env: Mapping[str, str] | None = None,
) -> Iterator[Server]:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    options = ["--server.port", str(port), "--server.headless", "true", *script_arguments]
    process = subprocess.Popen([*command, *options], cwd=cwd, env=env, stdout=subprocess.DEVNULL)
    try:
        url = f"http://127.0.0.1:{port}"
        _wait_until_healthy(url, process)
        yield Server(url, process)
    finally:
        process.terminate()
        process.wait(30)


def _wait_until_healthy(url: str, process: subprocess.Popen[bytes]) -> None:
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    for _ in range(1200):
        assert process.poll() is None, "the dashboard ended while starting"
        try:
            direct.open(f"{url}/_stcore/health", timeout=5).close()
            return
        except OSError:
            time.sleep(0.05)
    raise TimeoutError("the dashboard did not start")


def find_chromium() -> str | None:
    names = ("chromium", "chromium-browser", "google-chrome", "chrome")
    return next(filter(None, map(shutil.which, names)), None)


@contextmanager
def chromium() -> Iterator[Browser]:
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=find_chromium())


def watch_clicks(page: Page) -> None:
    """Notes the time of each click, key and upload in the page, until it is loaded again."""
    page.evaluate("""() => ['pointerup', 'keydown', 'change'].forEach(kind =>
        document.addEventListener(kind, () => window.clickedAt = performance.now(), true))""")


def seconds_until(page: Page, selector: str) -> float:
    """From the last click. Polls, because Playwright's own waiting backs off to half a second."""
    for _ in range(6000):
        if page.locator(selector).count():
            return float(page.evaluate("(performance.now() - window.clickedAt) / 1000"))
        time.sleep(0.02)
    raise TimeoutError(selector)


def press(page: Page, name: str) -> None:
    page.get_by_role("button", name=name).first.click()
