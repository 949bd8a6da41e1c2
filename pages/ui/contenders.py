"""The models that answer on the Draw page."""

import streamlit as st

from pages.ui.board import Contender
from pages.ui.race_watch import refresh_when_race_ends
from pages.ui.run_picker import pick_run
from softmax_engine.drawing import classifier
from softmax_engine.drawing.classifier import DigitModel
from softmax_engine.drawing.features import N_FEATURES
from softmax_engine.measuring.race_result import Race

_DIGITS = tuple("0123456789")
_RIVALS = {"raced": "Your raced model", "pixels": "Plain pixels, fully trained"}


def best_contender() -> Contender:
    about = f"Softmax regression on {N_FEATURES:,} measures of which way the ink runs."
    return Contender("Stroke features", about, classifier.best_model())


def _reads_digits(race: Race) -> bool:
    best = race.furthest
    is_digits = race.data.picture_shape == (28, 28) and race.target.class_names == _DIGITS
    is_whole = race.n_features == 28 * 28
    return is_digits and is_whole and best is not None and best.test_error is not None


def _raced(race: Race) -> Contender:
    best = race.furthest
    assert best and best.fit.weights is not None and best.test_error is not None
    about = (
        f"Pixels, after {best.fit.steps:,} steps on {race.n_samples:,} rows."
        f" Test error {best.test_error:.1%}."
    )
    theta = best.fit.weights / race.settings.training.temperature
    return Contender("Your raced model", about, DigitModel(theta))


def rival_control() -> Contender:
    left, right = st.columns(2)
    with right:
        refresh_when_race_ends()
        race = pick_run("draw", _reads_digits)
    choice = left.radio(
        "Compare with",
        list(_RIVALS),
        index=0 if race else 1,
        format_func=_RIVALS.__getitem__,
        key="rival" if race else None,
        help="Race on MNIST digits, and the model that you trained can answer here.",
        disabled=race is None,
        bind="query-params" if race else None,
    )
    if race and choice == "raced":
        return _raced(race)
    about = "The same softmax regression, on the 784 pixels alone."
    return Contender("Plain pixels", about, classifier.pixel_model())
