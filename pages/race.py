"""The home page: train on several rungs, and watch."""

import streamlit as st

from pages.ui import jobs, tab_race
from pages.ui.controls import race_controls
from pages.ui.race_view import show_ladder, show_race
from pages.ui.text import plain
from softmax_engine.measuring.race_result import Race

settings, description = race_controls()
st.title("Race loops against vectors", anchor=False)
last = tab_race.current_job()

if settings is None:
    remark = "Choose at least one implementation."
elif last and last.arguments[0] != settings:
    remark = "The settings have changed since this result. Start again to use them."
else:
    remark = "The same mathematics, written in several ways. How much does the way matter?"


def start() -> None:
    if settings:
        tab_race.start(settings)


def show(race: Race) -> None:
    with st.container():
        if race.save_error:
            st.warning(plain(race.save_error))
    show_race(race)
    if not race.results:  # still loading or compiling
        show_ladder(description)


jobs.live_view(
    tab_race.SLOT,
    "Start the race",
    on_start=start,
    show=show,
    show_before=lambda: show_ladder(description),
    can_start=settings is not None,
    remark=remark,
)
