"""The dashboard as users feel it, in Chromium, with the kernels already compiled."""

import re
import statistics
import time
from collections.abc import Callable, Iterator

import psutil
from playwright.sync_api import Page

from benchmarks.browsing import Server, chromium, running_dashboard
from softmax_engine.measuring.race import run_fits
from softmax_engine.reporter import Reporter
from softmax_engine.settings import Settings
from softmax_engine.units import format_seconds

Row = tuple[str, str]
CURVE = ".chart .scatterlayer .trace"
# A page's group in the menu, what shows that it has opened, and what ends its own measuring.
PAGES = {
    "Draw": ("", "canvas", ""),
    "Model": ("", "h1:has-text('model')", ""),
    "Array basics": ("Why vectors win", ".matrices", "text=were checked"),
    "Code": ("Why vectors win", ".listing", "text=peak memory >> nth=1"),
    "Scaling": ("Why vectors win", "h1:has-text('grows')", "text=as fast as"),
    "Traps": ("Why vectors win", "text=def stacked", "text=were checked"),
    "Your code": ("Your own", "h1:has-text('Your code')", ""),
    "Data": ("Your own", "h1:has-text('Data')", ""),
    "Runs": ("Your own", "h1:has-text('Runs')", ""),
    "Race": ("", "h1:has-text('Race')", ""),
}
_WATCH = """() => {
    window.clickedAt = null;
    document.addEventListener('pointerup', () => window.clickedAt = performance.now(), true);
}"""


def _seconds_until(page: Page, selector: str) -> float:
    """From the last click. Polls, because Playwright's own waiting backs off to half a second."""
    for _ in range(6000):
        if page.locator(selector).count():
            return float(page.evaluate("(performance.now() - window.clickedAt) / 1000"))
        time.sleep(0.02)
    raise TimeoutError(selector)


def _press(page: Page, name: str) -> None:
    page.get_by_role("button", name=name).first.click()


def _open(page: Page, url: str) -> None:
    page.goto(url)
    page.get_by_text("How much does the way matter").wait_for(timeout=120_000)
    page.wait_for_function("window.Plotly")
    page.evaluate(_WATCH)
    time.sleep(0.5)


def _median(measure: Callable[[], float]) -> str:
    return format_seconds(statistics.median(measure() for _ in range(5)))


def _race(page: Page, url: str) -> Iterator[Row]:
    first_points, stops = [], []
    for query in ("", "", "", "?rows=60000", "?rows=60000"):
        _open(page, url + query)
        _press(page, "Start the race")
        first_points.append(_seconds_until(page, CURVE))
        time.sleep(2.5)
        _press(page, "Stop")
        stops.append(_seconds_until(page, "text=Off the clock: loading"))
    for work, times in (("click to first point", first_points), ("Stop", stops)):
        middle, worst = (format_seconds(pick(times)) for pick in (statistics.median, max))
        yield f"Race: {work}", f"{middle} (slowest {worst})"

    def fit_from_page() -> float:
        _open(page, f"{url}?rows=60000&implementations=Compiled")
        _press(page, "Start the race")
        time.sleep(3)  # polling would take a core from the fit
        _seconds_until(page, "text=Off the clock: loading")
        value, unit = re.findall(
            r"steps and ([\d.]+) (m?s)", page.locator("h3").first.inner_text()
        )[0]
        return float(value) / (1000 if unit == "ms" else 1)

    def fit_from_python() -> float:
        return run_fits(Settings(), Reporter()).results["compiled"].fit.seconds

    yield "Full MNIST fit from the page", _median(fit_from_page)
    yield "The same fit from Python", _median(fit_from_python)
    _open(page, url)
    _press(page, "Start the race")
    yield (
        "Race: whole default result",
        format_seconds(_seconds_until(page, "text=Off the clock: loading")),
    )
    time.sleep(1)
    page.get_by_text("L-BFGS", exact=True).click()
    yield "Race: a control change", format_seconds(_seconds_until(page, "text=have changed"))


def _pages(page: Page) -> Iterator[Row]:
    for title, (group, opened, measured) in PAGES.items():
        if group:
            page.get_by_text(group, exact=True).click()
        page.locator("a:visible").filter(has_text=re.compile(f"{title}$")).first.click()
        text = format_seconds(_seconds_until(page, opened))
        if measured:
            text += f"; its result {format_seconds(_seconds_until(page, measured))}"
        yield f"Switch to {title}", text
        time.sleep(2)


def _idle_share(server: Server) -> float:
    time.sleep(10)  # for the last page's own work to end
    parent = psutil.Process(server.process.pid)
    family = [parent, *parent.children(recursive=True)]
    before = sum(sum(process.cpu_times()[:2]) for process in family)
    time.sleep(10)
    return float(sum(sum(process.cpu_times()[:2]) for process in family) - before) / 10


def report() -> Iterator[Row]:
    yield "Action", "Time"
    with chromium() as browser:
        page = browser.new_page(viewport={"width": 1366, "height": 768})
        with running_dashboard() as server:
            _open(page, server.url)  # fills the kernels' cache
            page.goto("about:blank")
        began = time.perf_counter()
        with running_dashboard() as server:
            page.goto(server.url)
            while not page.get_by_role("button", name="Start the race").count():
                time.sleep(0.02)
            yield "Launch to a usable first page", format_seconds(time.perf_counter() - began)
            yield from _race(page, server.url)
            yield from _pages(page)
            yield "CPU of an idle server and worker", f"{_idle_share(server):.1%} of a core"
