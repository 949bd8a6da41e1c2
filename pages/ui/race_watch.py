"""For pages that use the tab's last race, and may be opened before it has ended."""

import streamlit as st

from pages.ui import jobs, tab_race


def refresh_when_race_ends() -> None:
    """Call it before looking at the race, so that an end in between is not missed."""
    job = jobs.job_in(tab_race.SLOT)

    @st.fragment(run_every=0.5)
    def watch() -> None:
        if job and job.done:
            st.rerun()

    with st.container():  # always there, so that what follows keeps its place on the page
        if job and not job.done:
            watch()
