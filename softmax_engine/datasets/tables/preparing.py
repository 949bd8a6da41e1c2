"""Makes a data set of a table, and says exactly what it did."""

import re
from collections import Counter
from dataclasses import replace

import numpy as np

from softmax_engine.datasets import limits
from softmax_engine.datasets.assembling import assemble, byte_divisor
from softmax_engine.datasets.dataset import ColumnUse, Dataset, Target
from softmax_engine.datasets.splitting import bands, split_rows
from softmax_engine.datasets.tables import features
from softmax_engine.datasets.tables.columns import Column
from softmax_engine.datasets.tables.features import Encoding, counted
from softmax_engine.datasets.tables.table import Table
from softmax_engine.datasets.tables.target import (
    Outcomes,
    default_target,
    picture_side,
    read_outcomes,
)
from softmax_engine.errors import InputError
from softmax_engine.problem import Array, Features
from softmax_engine.settings import SCALES, DataChoice

_PIXEL_NAME = re.compile(r"(pixel|px|pix|p|column)?[ _.]?\d+([x_]\d+)?", re.I)
_MOST_FLOAT64_VALUES = 50_000_000
_ROWS_A_BLOCK = 4096


def _wishes(table: Table, choice: DataChoice) -> dict[str, str]:
    """What the user asked for each column that they named."""
    wishes: dict[str, str] = {}
    for setting, wish in (
        ("as_numbers", "numbers"),
        ("as_categories", "categories"),
        ("leave_out", "left out"),
    ):
        for name in getattr(choice, setting):
            column = table.find(name, setting)
            if wishes.setdefault(column.name, wish) != wish:
                raise InputError(
                    f"names {name!r}, which is also to be {wishes[column.name]}", setting
                )
    return wishes


def _pixel_columns(table: Table, others: list[Column], wishes: dict[str, str]) -> list[Column]:
    """Empty unless the rows are square pictures."""
    used = [
        c
        for c in others
        if wishes.get(c.name) != "left out" and not features.why_unusable(table, c)
    ]
    is_bytes = all(c.values.dtype == np.uint8 and wishes.get(c.name) != "categories" for c in used)
    is_named_so = len(used) == 784 or all(_PIXEL_NAME.fullmatch(c.name) for c in used)
    return used if picture_side(len(used)) and is_bytes and is_named_so else []


def _encoding(table: Table, column: Column, wish: str, train: Array, scale: str) -> Encoding:
    reason = (
        "by your choice"
        if wish == "left out"
        else ""
        if wish
        else features.why_unusable(table, column)
    )
    if reason:
        return features.left_out(column, reason)
    if column.doubt and not wish:
        raise table.fault(column, *column.doubt)
    if (wish or column.kind) == "numbers":
        return features.encode_numbers(table, column, train, scale)
    return features.encode_categories(column, train)


def _transposed(by_feature: Array) -> Array:
    """In blocks that stay in the cache, which is several times faster."""
    by_row = np.empty(by_feature.shape[::-1], by_feature.dtype)
    for at in range(0, len(by_row), _ROWS_A_BLOCK):
        by_row[at : at + _ROWS_A_BLOCK] = by_feature[:, at : at + _ROWS_A_BLOCK].T
    return by_row


def _pixels(columns: list[Column], rows: Array, n_train: int) -> Features:
    limits.check_memory(2 * len(rows) * len(columns), "preparing it", "Use a part of its rows")
    values = _transposed(np.array([column.values[rows] for column in columns]))
    return Features(values, byte_divisor(values[:n_train]))


def _encoded(encodings: list[Encoding], rows: Array) -> Features:
    n_features = sum(len(encoding.names) for encoding in encodings)
    if not n_features:
        reasons = "; ".join(f"{e.use.name!r} is left out ({e.use.detail})" for e in encodings[:4])
        raise InputError(f"no column is left to learn from: {reasons or 'it has only the target'}")
    kind = np.dtype(np.float64 if len(rows) * n_features <= _MOST_FLOAT64_VALUES else np.float32)
    limits.check_memory(
        2 * len(rows) * n_features * kind.itemsize,
        f"preparing {len(rows):,} rows of {n_features:,} features",
        "Leave out columns with many categories, or use a part of the rows",
    )
    by_feature, at = np.empty((n_features, len(rows)), kind), 0
    for encoding in encodings:
        if encoding.encode:
            by_feature[at : at + len(encoding.names)] = encoding.encode(rows)
            at += len(encoding.names)
    return Features(_transposed(by_feature))


def _columns_sentence(uses: list[ColumnUse], n_features: int, side: int | None) -> str:
    roles = Counter(use.role for use in uses)
    used = " and ".join(
        f"{counted(roles[role], 'column')} of {role}"
        for role in ("numbers", "categories")
        if roles[role]
    )
    sentence = f"{counted(n_features, 'feature')} from {used}."
    if side:
        sentence = f"{n_features:,} pixels, recognised as pictures of {side} × {side}."
    dropped = [f"{use.name} ({use.detail})" for use in uses if use.role == "left out"]
    more = f" and {len(dropped) - 6:,} more" * (len(dropped) > 6)
    return f"{sentence} Left out: {', '.join(dropped[:6])}{more}." if dropped else sentence


def _rows_sentence(table: Table, outcomes: Outcomes) -> str:
    dropped = np.delete(table.row_numbers, outcomes.rows)
    if not len(dropped):
        return "None dropped."
    listed = ", ".join(map(str, dropped[:5])) + ", …" * (len(dropped) > 5)
    return f"Dropped {counted(len(dropped), 'row')} with no target: {listed}."


def _target_sentence(column: Column, why: str, outcomes: Outcomes) -> str:
    holds = f"from {outcomes.values.min():.4g} to {outcomes.values.max():.4g}"
    if outcomes.labels:
        holds = f"{len(outcomes.labels):,} classes"
    if outcomes.n_merged:
        holds += f", after merging {counted(outcomes.n_merged, 'other spelling')}"
    return f"{column.name}{f' ({why})' * bool(why)}: {holds}."


def choose_target(table: Table, choice: DataChoice) -> tuple[Column, str]:
    return (table.find(choice.target, "target"), "") if choice.target else default_target(table)


def prepare(label: str, table: Table, choice: DataChoice) -> Dataset:
    (column, why), wishes = choose_target(table, choice), _wishes(table, choice)
    if wishes.get(column.name) == "left out":
        raise InputError(f"names the target, {column.name!r}", "leave_out")
    others = [other for other in table.columns if other is not column]
    pixels = _pixel_columns(table, others, wishes)
    side = picture_side(len(pixels))
    outcomes = read_outcomes(table, column, choice.model, wishes.get(column.name, ""), bool(pixels))
    if outcomes.labels:
        split = split_rows(outcomes.values, choice, is_like_mnist=side == 28)
    else:
        split = split_rows(bands(outcomes.values), choice, False, by="the target's size")
    order, n_train = np.concatenate([split.train, split.test]), len(split.train)
    rows, targets = outcomes.rows[order], outcomes.values[order]

    as_pixels = {c.name: Encoding(ColumnUse(c.name, "numbers", "a pixel")) for c in pixels}
    encodings = [
        as_pixels.get(c.name)
        or _encoding(table, c, wishes.get(c.name, ""), rows[:n_train], choice.scale)
        for c in others
    ]
    matrix = _pixels(pixels, rows, n_train) if pixels else _encoded(encodings, rows)
    scaling = f"Pixels are divided by {matrix.divisor:g}."
    if not pixels:
        scaling = (
            f"{SCALES[choice.scale]}, blanks filled with medians; learnt from the training rows."
        )
    target = Target(column.name, tuple(outcomes.labels))
    if not outcomes.labels:
        offset, scale = features.centre_and_spread(targets[:n_train], "standard")
        target, targets = (
            replace(target, offset=offset, scale=scale),
            targets / scale - offset / scale,
        )
        scaling += " The target is standardized, and errors are given in its own units."

    uses = [ColumnUse(column.name, "target"), *(encoding.use for encoding in encodings)]
    size = f"{counted(len(table.row_numbers), 'row')} and {counted(len(table.columns), 'column')}"
    model = "Softmax" if outcomes.labels else "Linear"
    preparation = {
        "File": f"{size}: {'; '.join(table.notes)}.",
        "Target": _target_sentence(column, why, outcomes),
        "Model": f"{model} regression, because {outcomes.reason}.",
        "Columns": _columns_sentence(uses, matrix.n_features, side),
        "Rows": _rows_sentence(table, outcomes),
        "Scaling": scaling,
        "Split": str(split),
    }
    shape = (side, side) if side else None
    dataset = assemble(label, matrix, targets, n_train, target, preparation, shape)
    names = tuple(name for encoding in encodings for name in encoding.names)
    return replace(dataset, feature_names=names, columns=tuple(uses))
