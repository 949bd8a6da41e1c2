"""Lets a page choose which trained run to look at."""

from collections.abc import Callable

import streamlit as st

from pages.ui import jobs, tab_race
from pages.ui.text import plain
from softmax_engine.measuring import summary
from softmax_engine.measuring.race_result import Race
from softmax_engine.storage.store import SavedRun, Store, StoreError

_UNSAVED = "unsaved"


def _is_trained(race: Race) -> bool:
    best = race.furthest
    return best is not None and best.fit.weights is not None


def _label(run: SavedRun) -> str:
    best = run.race.furthest
    if best is None or best.test_error is None:
        return run.title
    return f"{run.title} · test error {summary.format_error(run.race, best.test_error)}"


def _load(key: str, run_id: str) -> Race | None:
    """The same object on every rerun, so that a page can tell when its run has changed."""
    kept: Race | None = st.session_state.get(f"{key}:loaded")
    if kept is None or kept.run_id != run_id:
        run = Store().load(run_id)
        kept = st.session_state[f"{key}:loaded"] = run.race if run else None
    return kept


def pick_run(key: str, suits: Callable[[Race], bool]) -> Race | None:
    """A selector over the tab's last race, which it starts at, and the saved runs.

    `suits` sees saved runs with arrays of the right shapes that hold only zeros.
    """
    job = jobs.job_in(tab_race.SLOT)
    last: Race | None = job.latest if job and job.done else None
    if last and not (_is_trained(last) and suits(last)):
        last = None
    last_id = last and (last.run_id or _UNSAVED)
    labels = {last_id: "This tab's last race"} if last_id else {}
    try:
        for run in Store().outlines()[0]:
            if _is_trained(run.race) and suits(run.race):
                label = _label(run)
                # Streamlit tells options apart by their text.
                labels[run.id] = f"{label} · {run.id[:6]}" if label in labels.values() else label
    except StoreError as error:
        st.caption(plain(str(error)))
    if not labels:
        return None

    linked = st.query_params.get(tab_race.URL_KEY)
    first = linked if linked in labels else last_id
    chosen = st.selectbox(
        "Run",
        list(labels),
        index=list(labels).index(first) if first else None,
        format_func=labels.__getitem__,
        placeholder="Choose a saved run",
        key=f"{key}-run-{last_id}",
        help="Every race is saved. Name and compare them on the Runs page.",
    )
    if chosen and chosen != linked:
        st.query_params[tab_race.URL_KEY] = chosen
    elif linked and not chosen:
        del st.query_params[tab_race.URL_KEY]
    if chosen is None or chosen == last_id:
        return last if chosen else None
    try:
        return _load(key, chosen)
    except StoreError as error:
        st.warning(plain(str(error)))
        return None
