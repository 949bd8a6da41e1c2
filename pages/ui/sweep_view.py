"""The temperature by regularization sweep, whose cells lead to the Race page."""

from dataclasses import replace

import streamlit as st

from pages.ui import jobs
from pages.ui.chart import chart
from pages.ui.controls import controls_for, open_race_page
from softmax_engine.datasets.catalogue import is_shipped
from softmax_engine.figures import model as figures
from softmax_engine.inspecting.sweep import REGULARIZATIONS, TEMPERATURES, Cell, Sweep, run_sweep
from softmax_engine.settings import Settings
from softmax_engine.storage import shelf


def _race_with(sweep: Sweep, cell: Cell, n_samples: int) -> None:
    choice = sweep.settings.data
    if is_shipped(choice) or any(entry.choice == choice for entry in shelf.entries().values()):
        settings = replace(sweep.settings, training=sweep.training(cell))
        open_race_page(choice, controls_for(settings, n_samples))
    st.info("To race on this run's data, bring its file in on the Data page first.")


def sweep_view(settings: Settings, n_samples: int) -> None:
    def show(sweep: Sweep) -> None:
        sweep = sweep if sweep.settings == settings else Sweep(settings)  # of another run
        description = "Held-out error by temperature and regularization"
        click = chart(figures.sweep_grid(sweep), "sweep", description, 300, clickable=True)
        st.caption(figures.sweep_caption(sweep))
        if click:
            row, column = click["point"]
            _race_with(sweep, (TEMPERATURES[row], REGULARIZATIONS[column]), n_samples)
        if st.button("Race with the best cell", disabled=sweep.best is None) and sweep.best:
            _race_with(sweep, sweep.best, n_samples)

    st.subheader("Which temperature and regularization are best?", anchor=False)
    jobs.live_view(
        "sweep",
        "Start the sweep",
        on_start=lambda: jobs.start("sweep", run_sweep, settings),
        show=show,
        show_before=lambda: show(Sweep(settings)),
        remark="Trains once for each cell. Click a cell to load it into the Race page.",
    )
