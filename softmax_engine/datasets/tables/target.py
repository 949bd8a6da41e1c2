"""Which column to predict, and with which model."""

import math
from dataclasses import dataclass

import numpy as np

from softmax_engine.datasets.assembling import check_classes
from softmax_engine.datasets.tables.columns import Column, name_key, number_categories
from softmax_engine.datasets.tables.table import Table
from softmax_engine.errors import InputError
from softmax_engine.problem import Array

_USUAL_NAMES = ("target", "label", "class", "species", "outcome", "survived", "diagnosis")
_MOST_NUMBERED_CLASSES = 20
_FEWEST_PIXELS = 64


@dataclass(frozen=True, eq=False)
class Outcomes:
    rows: Array  # those that have one
    values: Array  # for those rows: class numbers, or real values
    labels: list[str]  # empty for real values
    reason: str  # for the model
    n_merged: int = 0


def picture_side(n_columns: int) -> int | None:
    side = math.isqrt(n_columns)
    return side if side**2 == n_columns >= _FEWEST_PIXELS else None


def default_target(table: Table) -> tuple[Column, str]:
    """The likeliest column, and why."""
    usable = [c for c in table.columns if c.kind != "empty" and c.name not in table.indexes]
    usable = usable or table.columns
    by_name = {name_key(column.name): column for column in usable}
    for name in _USUAL_NAMES:
        if name in by_name:
            return by_name[name], "chosen for its name"
    if picture_side(len(usable) - 1) and not table.has_header:
        # A corner's pixel is nearly always the background, and labels vary.
        first, last = (np.bincount(usable[at].categories.codes + 1).max() for at in (0, -1))
        if first < last:
            return usable[0], "the first column"
    return usable[-1], "the last column"


def _looks_like_classes(column: Column, known: Array, is_pictures: bool) -> bool:
    distinct = np.unique(known)
    if len(distinct) <= 2:
        return True
    if not np.array_equal(distinct, distinct.round()) or 2 * len(distinct) > len(known):
        return False
    is_named_so = name_key(column.name) in ("label", "class", "category")
    return len(distinct) <= _MOST_NUMBERED_CLASSES or is_named_so or is_pictures


def read_outcomes(
    table: Table, column: Column, model: str, kind: str, is_pictures: bool
) -> Outcomes:
    """`model` and `kind` are the user's own choices, if any."""
    where = f"the target column {column.name!r}"
    if column.doubt and not kind and model != "softmax":
        raise table.fault(column, *column.doubt)
    model = model or ("softmax" if kind == "categories" else "")
    is_text = column.kind != "numbers" or (column.doubt is not None and model == "softmax")
    if is_text and kind != "numbers":
        categories = column.categories
        if model == "linear" and categories.labels:
            message = f"must be softmax, since {where} holds text such as {categories.labels[0]!r}"
            raise InputError(message, "model")
        reason = "the target is text"
    else:
        numbers = table.finite_numbers(column)
        rows = np.flatnonzero(~np.isnan(numbers))
        known = numbers[rows].astype(np.float64)
        if model == "linear" or not (model or _looks_like_classes(column, known, is_pictures)):
            if not len(known) or known.min() == known.max():
                raise InputError(f"{where} never changes, so there is nothing to learn")
            return Outcomes(
                rows, known, [], "you chose it" if model else "the target is a quantity"
            )
        categories, reason = number_categories(numbers), "the target's numbers look like classes"
    rows = np.flatnonzero(categories.codes >= 0)
    if not len(rows):
        raise InputError(f"{where} is empty")
    check_classes(categories.labels, where)
    if len(categories.labels) == len(rows) > 10:
        raise InputError(f"{where} is different in every row, so it has no classes to learn")
    reason = "you chose it" if model else reason
    return Outcomes(rows, categories.codes[rows], categories.labels, reason, categories.n_merged)
