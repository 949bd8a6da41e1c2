"""Time against size, on log-log axes."""

import math
from typing import Any

from softmax_engine.explaining.scaling import FUNCTION, Scaling, linear_estimate
from softmax_engine.figures.style import GREY, Figure, axis, figure, label, seconds_axis
from softmax_engine.units import format_seconds


def _line(name: str, points: dict[int, float], colour: str, is_estimate: bool) -> dict[str, Any]:
    return {
        "mode": "lines" if is_estimate else "lines+markers",
        "name": label(name),
        "x": list(points),
        "y": list(points.values()),
        "text": [format_seconds(seconds, is_estimate) for seconds in points.values()],
        "hovertemplate": "%{x:,}: %{text}",
        "line": {"color": colour, "width": 2.5, "dash": "dot" if is_estimate else "solid"},
    }


def scaling_lines(scaling: Scaling) -> Figure:
    traces = []
    for name, points in scaling.curves.items():
        rung, at_full = scaling.rung(name), linear_estimate(points, scaling.full_size)
        traces.append(_line(rung.label, points, rung.colour, is_estimate=False))
        if at_full and scaling.full_size not in points and not scaling.activity:
            rest = {max(points): points[max(points)], scaling.full_size: at_full}
            traces.append(_line(f"{rung.label} (estimate)", rest, rung.colour, is_estimate=True))
    times = [seconds for trace in traces for seconds in trace["y"]] or [1e-3]
    crossings = [
        {
            "type": "line",
            "x0": crossing.size,
            "x1": crossing.size,
            "yref": "paper",
            "y0": 0,
            "y1": 1,
        }
        | {"line": {"color": GREY, "width": 1, "dash": "dash"}}
        for crossing in scaling.crossings()
    ]
    sizes = [-0.1 + (scaling.axis == "classes") * 0.3, math.log10(scaling.full_size) + 0.1]
    return figure(
        traces,
        xaxis=axis(
            scaling.axis, type="log", range=sizes, tickformat=",", dtick="D2" if sizes[1] < 3 else 1
        ),
        yaxis=seconds_axis(f"time for one {FUNCTION}", min(times) / 2, max(times) * 2, 10),
        shapes=crossings,
        uirevision=f"{scaling.settings} {scaling.axis}",
    )
