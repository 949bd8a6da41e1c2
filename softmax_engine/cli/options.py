"""The options that `fit` and `bench` share, and the settings that they make."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, TypeVar

import click

from softmax_engine.datasets.catalogue import describe
from softmax_engine.errors import InputError
from softmax_engine.models import catalogue
from softmax_engine.settings import (
    DEFAULT_STEPS,
    RANGES,
    SOLVERS,
    DataChoice,
    Settings,
    check_choice,
    check_range,
)

Command = TypeVar("Command", bound=Callable[..., Any])

json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")


def number_option(name: str, default: float | None = None) -> Callable[[Command], Command]:
    def parse(_context: click.Context, _option: click.Parameter, text: str | None) -> object:
        if text is None:
            return None
        try:
            value: object = int(text) if RANGES[name].whole else float(text)
        except ValueError:
            value = text
        check_range(name, value)
        return value

    return click.option(
        f"--{name.replace('_', '-')}",
        type=str,
        default=default,
        show_default=default is not None,
        callback=parse,
        metavar="NUMBER",
        help=RANGES[name].help,
    )


def training_options(command: Command) -> Command:
    options: list[Callable[[Command], Command]] = [
        click.option("--data", default="mnist", show_default=True, help="mnist or boston."),
        click.option("--leave-out", multiple=True, metavar="COLUMN", help="A column not to use."),
        click.option("--model", help="softmax or linear. The data's own by default."),
        click.option("--solver", help="gd (gradient descent, the default) or lbfgs."),
        *(number_option(name) for name in ("rows", "steps", "learning_rate", "l2", "temperature")),
        json_option,
    ]
    for option in reversed(options):
        command = option(command)
    return command


def make_settings(
    implementations: tuple[str, ...],
    budget: float | None,
    data: str,
    leave_out: tuple[str, ...],
    model: str | None,
    solver: str | None,
    rows: int | None,
    **numbers: Any,
) -> Settings:
    """Whatever was not given comes from the data set's own defaults."""
    choice = DataChoice(data, leave_out)
    description = describe(choice)
    if model is not None:
        check_choice("model", model, catalogue.models())
        if model != description.model:
            raise InputError(f"must be {description.model} for {data}, not {model!r}", "model")
    training = description.training
    if solver is not None and solver != training.solver:
        check_choice("solver", solver, SOLVERS)
        training = replace(training, solver=solver, steps=DEFAULT_STEPS[solver])
    given = {name: value for name, value in numbers.items() if value is not None}
    return Settings(choice, rows, replace(training, **given), implementations, budget)
