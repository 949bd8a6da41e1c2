"""Finds the totals and notes that people put under a table."""

import math
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from softmax_engine.datasets.reading.header import MOST_FOOTER_ROWS
from softmax_engine.datasets.tables.columns import read_column

_SUMMARY = r"(?i)^\s*(grand )?(totals?|sum|summe|gesamt|average|mean):?\s*$"
_COLUMNS_TO_ADD_UP, _ROWS_TO_GLANCE_AT = 20, 8


def _is_note(columns: list[Any]) -> bool:
    first, *others = (column[-1].as_py() for column in columns)
    is_worded = isinstance(first, str) and any(map(str.isalpha, first))
    return is_worded and len(others) > 1 and all(cell in ("", None) for cell in others)


def _is_marked_as_summary(column: Any) -> bool:
    if not pa.types.is_string(column.type):
        return False
    if not pc.match_substring_regex(column[-1:], _SUMMARY)[0].as_py():
        return False
    return bool(pc.sum(pc.equal(column, column[-1])).as_py() == 1)  # or it is a category


def _ends_with_its_sum(column: Any, mark: str) -> bool:
    if column.type == pa.uint8() or len(column) < _ROWS_TO_GLANCE_AT:
        return False
    for cells in (column[-_ROWS_TO_GLANCE_AT:], column):
        numbers = np.nan_to_num(read_column("", cells, mark).numbers, posinf=0, neginf=0)
        # Sizes that double also end in about their sum.
        if not numbers[-1] / 2.5 > numbers[:-1].max() > 0:
            return False
    with np.errstate(over="ignore"):
        return math.isclose(numbers[-1], numbers[:-1].sum(), rel_tol=1e-4)


def _last_row_holds(columns: list[Any], mark: str) -> str:
    if _is_note(columns):
        return "a note"
    is_sum = (_ends_with_its_sum(column, mark) for column in columns[-_COLUMNS_TO_ADD_UP:])
    return "totals" if any(map(_is_marked_as_summary, columns)) or any(is_sum) else ""


def find_footer(columns: list[Any], mark: str) -> list[str]:
    """What each of the last rows that are not data holds, from the top down."""
    footer: list[str] = []
    while len(footer) < MOST_FOOTER_ROWS and len(columns[0]) > 2:
        if not (holds := _last_row_holds(columns, mark)):
            break
        footer.insert(0, holds)
        columns = [column[:-1] for column in columns]
    return footer
