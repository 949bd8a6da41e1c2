"""Scaling: how each rung's time grows with the size of the problem."""

import streamlit as st

from pages.ui import jobs
from pages.ui.chart import chart, preload
from pages.ui.controls import budget_control, data_control, implementations_control
from pages.ui.text import legend, plain, table
from softmax_engine.datasets.catalogue import describe
from softmax_engine.explaining import scaling
from softmax_engine.figures.scaling import scaling_lines
from softmax_engine.settings import Settings

with st.sidebar:
    data = data_control()
    description = describe(data)
    axes = scaling.AXES if description.model == "softmax" else scaling.AXES[:2]
    axis = st.radio(
        "Grow the number of",
        axes,
        key="axis",
        help="One size grows while the others stay the same.",
        bind="query-params",
    )
    names, budget = implementations_control(description.model), budget_control()


def measure() -> None:
    settings = Settings(data, None, description.training, names, budget)
    jobs.start("scaling", scaling.run_scaling, settings, axis)


def show(result: scaling.Scaling) -> None:
    rungs = tuple(result.rung(name) for name in result.curves)
    st.markdown(f"**{plain('Measuring…' if result.activity else scaling.headline(result))}**")
    legend(rungs)
    chart(scaling_lines(result), "scaling", f"Time against {result.axis}", 340)
    st.caption(
        f"With {result.fixed}. On log-log axes the slope is the order of growth and the gap is the"
        " constant. Dotted lines are estimates; dashed ones mark an overtaking."
    )
    table(scaling.table(result), rungs)
    st.caption(plain(" ".join(scaling.remarks(result))))


st.title("How time grows with size", anchor=False)
if names and not jobs.job_in("scaling"):
    measure()
jobs.live_view(
    "scaling",
    "Measure",
    measure,
    show,
    show_before=preload,
    can_start=bool(names),
    remark="Does vectorizing change the slope, or only the height?",
)
