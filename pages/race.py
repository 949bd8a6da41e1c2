"""The home page: train on several rungs, and watch."""

import streamlit as st

from pages.ui import jobs
from pages.ui.controls import race_controls
from pages.ui.race_view import show_ladder, show_race
from softmax_engine.measuring.race import run_race

settings, description = race_controls()
last = jobs.job_in("race")

if settings is None:
    remark = "Choose at least one implementation."
elif last and last.arguments != (settings,):
    remark = "The settings have changed since this result. Start again to use them."
else:
    remark = "The same mathematics, written in several ways. How much does the way matter?"

st.title("Race loops against vectors", anchor=False)
jobs.live_view(
    "race",
    "Start the race",
    on_start=lambda: jobs.start(
        "race", run_race, settings, worth_showing=lambda r: bool(r.furthest)
    ),
    show=show_race,
    show_before=lambda: show_ladder(description),
    can_start=settings is not None,
    remark=remark,
)
