"""Lets a page choose which trained run to look at."""

from collections.abc import Callable

from pages.ui import jobs
from softmax_engine.measuring.race_result import Race


def pick_run(key: str, suits: Callable[[Race], bool]) -> Race | None:
    """The tab's last race, if it has ended with trained weights and suits the page."""
    job = jobs.job_in("race")
    race: Race | None = job.latest if job and job.done else None
    best = race.furthest if race else None
    return race if race and best and best.fit.weights is not None and suits(race) else None
