"""The file that was named at launch, and a check that follows its saves."""

import argparse
from dataclasses import dataclass, field
from pathlib import Path

import streamlit as st

from pages.ui import jobs
from pages.ui.server import WORKER
from softmax_engine.checking.client import check_file
from softmax_engine.checking.report import Report

SLOT = "check"
_SECONDS_BETWEEN_LOOKS = 1.0

Stamp = tuple[int, int] | None


def launched_with() -> Path | None:
    """The server's own command line is the only source: nothing from a browser is ever run."""
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    parser.add_argument("--code", type=Path, nargs="?")
    path: Path | None = parser.parse_known_args()[0].code
    return path


def _stamp(path: Path) -> Stamp:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_mtime_ns, status.st_size


@dataclass
class Watch:
    path: Path
    stamps: dict[Path, Stamp] = field(default_factory=dict)  # of it and its imports, as checked
    previous: Report | None = None  # of the last save that had something to judge
    n_saves: int = 0

    @property
    def race_slot(self) -> str:
        """A race belongs to the save that ran it."""
        return f"your-race-{self.n_saves}"

    @property
    def report(self) -> Report | None:
        job = jobs.job_in(SLOT)
        return job.latest if job else None

    def check(self) -> None:
        self.stamps = {path: _stamp(path) for path in (self.path, *self.stamps)}
        jobs.start(SLOT, check_file, self.path, True, worth_showing=lambda r: r.has_verdict)

    def has_changed(self) -> bool:
        for imported in map(Path, self.report.imported if self.report else ()):
            self.stamps.setdefault(imported, _stamp(imported))
        return any(_stamp(path) != stamp for path, stamp in self.stamps.items())

    def check_new_save(self) -> None:
        is_complete = self.report is not None and self.report.share_done == 1
        # A save that came too soon to be timed would be a poor thing to compare with.
        if self.report and self.report.verdicts and (is_complete or not self.previous):
            self.previous = self.report
        if race := jobs.job_in(self.race_slot):
            WORKER.stop(race)
        self.n_saves += 1
        self.check()


def watch(path: Path) -> Watch:
    """The tab's watch on the file. Starts a check on the first visit and after each save."""
    if "code-watch" not in st.session_state:
        st.session_state["code-watch"] = Watch(path)
        st.session_state["code-watch"].check()
    watched: Watch = st.session_state["code-watch"]
    if watched.has_changed():
        watched.check_new_save()
    return watched


@st.fragment(run_every=_SECONDS_BETWEEN_LOOKS)
def rerun_on_save(watched: Watch) -> None:
    if watched.has_changed():
        st.rerun()
