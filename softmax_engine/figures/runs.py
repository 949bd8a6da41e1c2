"""Several saved runs on one chart. Each is drawn by the rung that got furthest."""

import html
from collections.abc import Sequence

from softmax_engine.figures.style import Figure, axis, figure, label, seconds_axis
from softmax_engine.measuring import summary
from softmax_engine.measuring.race_result import Race
from softmax_engine.models.ladder import OTHER_COLOUR
from softmax_engine.storage.store import SavedRun
from softmax_engine.storage.tables import differences
from softmax_engine.training.result import spaced_steps
from softmax_engine.units import format_ratio, format_seconds

# None of them is a rung's colour.
_COLOURS = (
    OTHER_COLOUR,
    "#E0529C",
    "#17A8B8",
    "#A6761D",
    "#8FAE1B",
    "#7F8C9A",
    "#B03A3A",
    "#4455EE",
)
MOST_OVERLAID = len(_COLOURS)
_POINTS_A_CURVE = 400


def best_rung(race: Race) -> str:
    best = race.furthest
    return next(name for name, result in race.results.items() if best in (result, None))


def _letter(place: int) -> str:
    return chr(ord("A") + place)


def swatches(entries: Sequence[tuple[str, str]]) -> str:
    """Colours and their names, as HTML."""
    return " &emsp; ".join(
        f'<span style="display:inline-block"><span style="color:{colour}">■</span>'
        f" {html.escape(text)}</span>"
        for colour, text in entries
    )


def legend_html(runs: Sequence[SavedRun]) -> str:
    return swatches([(_COLOURS[at], f"{_letter(at)}: {run.title}") for at, run in enumerate(runs)])


def overlay(runs: Sequence[SavedRun], by_seconds: bool) -> Figure:
    traces, times, costs = [], [], []
    for place, run in enumerate(runs):
        fit = run.race.results[best_rung(run.race)].fit
        shown = spaced_steps(len(fit.costs), _POINTS_A_CURVE)
        times += fit.times[shown][fit.times[shown] > 0].tolist()
        costs += fit.costs[shown].tolist()
        traces.append(
            {
                "type": "scatter",
                "mode": "lines+markers" if len(shown) < 12 else "lines",
                "name": label(f"{_letter(place)}: {run.title}"),
                "x": (fit.times[shown] if by_seconds else shown).tolist(),
                "y": fit.costs[shown].tolist(),
                # Equal runs coincide, so each is narrower than the one beneath it.
                "line": {"color": _COLOURS[place], "width": 5 - 3 * place / max(1, len(runs) - 1)},
            }
        )
    is_wide = 0 < 30 * min(costs, default=0) < max(costs, default=0)
    scale = {"type": "log"} if is_wide else {"rangemode": "tozero"}
    low, high = min(times, default=1) / 1.5, max(times, default=1) * 1.5
    return figure(
        traces,
        xaxis=seconds_axis("time (log scale)", low, high) if by_seconds else axis("step"),
        yaxis=axis("cost", exponentformat="power", **scale),
        uirevision=" ".join(run.id for run in runs),
    )


def cost_caption(runs: Sequence[SavedRun]) -> str:
    ends = {
        _letter(place): float(best.fit.costs[-1])
        for place, run in enumerate(runs)
        if (best := run.race.furthest)
    }
    if not ends:
        return "None of these runs got through its data once."
    lowest, highest = min(ends, key=ends.__getitem__), max(ends, key=ends.__getitem__)
    if f"{ends[lowest]:.4g}" == f"{ends[highest]:.4g}":
        return f"They end at the same cost, {ends[lowest]:.4g}."
    return (
        f"{lowest} ends lowest, at {ends[lowest]:.4g}, and {highest} highest,"
        f" at {ends[highest]:.4g}."
    )


def seconds_caption(runs: Sequence[SavedRun]) -> str:
    seconds = {
        _letter(place): best.fit.seconds
        for place, run in enumerate(runs)
        if (best := run.race.furthest) and best.fit.status == "finished"
    }
    if len(seconds) < 2:
        return "The same curves against the clock."
    first, last = min(seconds, key=seconds.__getitem__), max(seconds, key=seconds.__getitem__)
    return (
        f"{first} finished in {format_seconds(seconds[first])}, and {last} took"
        f" {format_ratio(seconds[last] / seconds[first])} as long."
    )


def comparison_table(runs: Sequence[SavedRun]) -> list[dict[str, str]]:
    rows = []
    for place, (run, differing) in enumerate(zip(runs, differences(runs), strict=True)):
        race, name = run.race, best_rung(run.race)
        result = race.results[name]
        row = {
            "Run": _letter(place),
            "Drawn": race.rung(name).label,
            "Whole fit": summary.format_duration(race.duration(name)),
            "Last cost": f"{result.fit.costs[-1]:.6g}" if len(result.fit.costs) else "none",
            "Test error": summary.format_error(race, result.test_error),
        }
        rows.append(row | differing)
    return rows
